"""From scores to SiteFactors, with as few updates as the new order needs.

A job's SiteFactor is its *level* times a *step*. The step is larger than any priority that Slurm
gives by itself, so a higher level always goes first. Level 0 leaves a job to Slurm.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.errors import SchedbenchError
from schedbench.kernels.jit import kernel
from schedbench.kernels.layout import NONE
from schedbench.slurm.rules import WEIGHTS

MOST_FACTOR = 2_147_483_645
LEAST_STEP, LEAST_LEVELS = 2**10, 15
_SPACING = 4  # At either end of the queue, new jobs take 1 / 4 of their share of the room.


def step_for(values: Mapping[str, Any], highest: float) -> int:
    """A power of two, from the site's settings and the highest priority of its own."""
    weights = sum(values[f"PriorityWeight{name}"] for name in WEIGHTS)
    most = int(max(highest, weights + sum(values["PriorityWeightTRES"].values())))
    step = max(LEAST_STEP, 1 << most.bit_length())
    if MOST_FACTOR // step < LEAST_LEVELS:
        raise SchedbenchError(
            f"Slurm's own priorities reach {most:,}, which leaves SiteFactor too little room to "
            "order the queue. Divide all the priority weights by 100."
        )
    return step


@kernel
def relevel(scores: Floats, levels: Ints, top: int, budget: int) -> int:
    """Change up to `budget` levels, so that they fall as the scores rise. Returns how many.

    Of equal scores the earlier goes first. A job gets level 0 if its score is NaN, or if `top`
    better jobs have taken every level.
    """
    order = np.argsort(scores, kind="mergesort")[: min(top, np.sum(scores == scores))]
    count = len(order)
    # A job's slack is its level less the jobs from it on, which each need a level of their own.
    slack, room = np.empty(count, np.int64), top - count
    for place in range(count):
        slack[place] = levels[order[place]] - (count - place)
    wanted, after = np.zeros(len(levels), np.int64), count
    last, before = _longest_run(slack, room)
    while after > 0:
        high = room if last == NONE else slack[last]
        low, gaps = 0 if after == count else slack[after], after - last
        spacing = (high - low) // gaps
        if (last == NONE) != (after == count):
            spacing = min(spacing, room // (_SPACING * count))
        for place in range(max(last, 0), after):
            own = (
                high - spacing * (place - last) if last != NONE else low + spacing * (after - place)
            )
            wanted[order[place]] = own + count - place
        after, last = max(last, 0), before[last] if last != NONE else NONE
    return _front_first(wanted, levels, budget)


@kernel
def _longest_run(slack: Ints, room: int) -> tuple[int, Ints]:
    """The most jobs that can keep their levels: the last of them, and the one before each."""
    ends, before, length = np.empty(len(slack), np.int64), np.empty(len(slack), np.int64), 0
    for place in range(len(slack)):
        if 0 <= slack[place] <= room:
            low, high = 0, length
            while low < high:
                middle = (low + high) // 2
                low, high = (
                    (middle + 1, high) if slack[ends[middle]] >= slack[place] else (low, middle)
                )
            before[place], ends[low] = ends[low - 1] if low else NONE, place
            length = max(length, low + 1)
    return ends[length - 1] if length else NONE, before


@kernel
def _front_first(wanted: Ints, levels: Ints, budget: int) -> int:
    """The changes that matter first are those of jobs that are at the front, or should be."""
    changes = np.flatnonzero(wanted != levels)
    if len(changes) > budget:
        depths = np.empty(len(changes))
        for index, job in enumerate(changes):
            depths[index] = -max(wanted[job], levels[job])
        for index in np.argsort(depths, kind="mergesort")[:budget]:
            levels[changes[index]] = wanted[changes[index]]
        return budget
    for job in changes:
        levels[job] = wanted[job]
    return len(changes)
