"""Where one method gains and loses against another: by width, run time, user or week."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Floats
from schedbench.batch.groups import GROUPINGS
from schedbench.core.schedule import Schedule
from schedbench.core.statistics import (
    MIN_REPLICATES,
    Interval,
    blocks_of,
    paired_ratio,
    replicated_ratio,
)
from schedbench.traces.trace import Trace


class JobGroup(NamedTuple):
    name: str
    jobs: int
    base_wait: float  # the baseline's mean, in seconds
    wait: float
    wait_ratio: Interval
    slowdown_ratio: Interval


def totals_by(kind: str, trace: Trace, schedules: Sequence[Schedule]) -> Floats:
    """The jobs, waits and slowdowns that each group adds to its totals, block by block.

    A week is a block itself, so the weeks are split by replicate.
    """
    grouping, blocks, order = GROUPINGS[kind](trace), blocks_of(trace), np.argsort(trace.job_id)
    parts = len(schedules) if kind == "week" else int(blocks.max()) + 1
    totals = np.zeros((3, len(grouping.names) * parts))
    for replicate, schedule in enumerate(schedules):
        # A replicate may order the jobs otherwise, and a window of it may have a few others.
        ids = schedule.trace.job_id
        rows = order[np.searchsorted(trace.job_id, ids, sorter=order).clip(max=len(trace) - 1)]
        cell = grouping.of_job[rows] * parts + (replicate if kind == "week" else blocks[rows])
        known = trace.job_id[rows] == ids
        for total, values in zip(totals, (known, schedule.wait, schedule.bsld), strict=True):
            total += np.bincount(cell, np.where(known, values, 0), len(total))
    return totals.reshape(3, -1, parts) / len(schedules)


def groups_of(kind: str, trace: Trace, own: Floats, baseline: Floats) -> list[JobGroup]:
    """Each group that has a job, from two results of `totals_by`."""

    def ratio(ours: Floats, theirs: Floats) -> Interval:
        if kind != "week":
            return paired_ratio(ours, theirs)
        chance = len(ours) >= MIN_REPLICATES
        return replicated_ratio([(ours, theirs)]) if chance else Interval(ours.sum() / theirs.sum())

    grouping, groups = GROUPINGS[kind](trace), []
    for place, count in enumerate(grouping.totals(np.ones(len(trace)))):
        if (filled := own[0, place] > 0).any():
            (jobs, wait, slowdown), (_, base_wait, base) = (
                t[:, place, filled] for t in (own, baseline)
            )
            old, new = (float(each.sum() / jobs.sum()) for each in (base_wait, wait))
            waits = ratio(np.maximum(wait, jobs), np.maximum(base_wait, jobs))  # 1 s at least
            groups.append(
                JobGroup(grouping.names[place], int(count), old, new, waits, ratio(slowdown, base))
            )
    return groups
