"""Place waiting tasks a node at a time, looking ahead to the room in its rack and domain.

Best-fit sees only the tasks already placed, so it cannot tell that an empty rack would hold the
whole job. Here a group attracts by what it holds and by what it could still take.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from schedbench.arrays import Floats, Ints
from schedbench.kernels.jit import inlined, kernel, piece
from schedbench.placement.layout import NOWHERE, TRIALS, Layout, has_room, move, occupancy
from schedbench.placement.problem import LEVELS, RESOURCES, Problem
from schedbench.placement.sampling import below

ANCHOR_RATE = 0.4
ANCHOR_APPEAL = 1e6


class Outlook(NamedTuple):
    """Working space for `refill`."""

    slots: Floats  # [group] how many more tasks it could take
    appeal: Floats  # [group] a random factor on its slots, so that no two refills are alike
    mean_demand: Floats  # [resource]
    waiting: Ints


def blank_outlook(problem: Problem) -> Outlook:
    groups = problem.group.max() + 1
    return Outlook(
        slots=np.zeros(groups),
        appeal=np.zeros(groups),
        mean_demand=problem.demand.sum(axis=0, dtype=object).astype(float) / len(problem.role),
        waiting=np.zeros_like(problem.role),
    )


def task_orders(problem: Problem, how_many: int, rng: Generator) -> Ints:
    """Shuffles of the tasks. Some lean to large ones first, which pack well; some to small."""
    lean = 8 * rng.random((how_many, 1)) - 4
    keys = rng.random((how_many, len(problem.size))) + lean * problem.size
    return np.argsort(keys, axis=1, kind="stable")


@kernel
def refill(problem: Problem, layout: Layout, outlook: Outlook, order: Ints, rng: Generator) -> bool:
    """Place the tasks that are NOWHERE, in `order`, and say whether all found room."""
    waiting, left = outlook.waiting, 0
    for task in order:
        if layout.node_of[task] == NOWHERE:
            waiting[left] = task
            left += 1
    _count_slots(problem, layout, outlook)
    _draw_appeal(problem, outlook, rng)
    while left:
        node = _most_promising(problem, layout, outlook, waiting[0], left)
        if node == NOWHERE:
            return False
        queue, left = waiting[:left], 0
        for task in queue:
            if has_room(problem, layout, task, node):
                move(problem, layout, task, node)
            else:
                waiting[left] = task
                left += 1
        _update_slots(problem, layout, outlook, node)
    return True


@piece
def _count_slots(problem: Problem, layout: Layout, outlook: Outlook) -> None:
    for group in range(len(outlook.slots)):
        outlook.slots[group] = 0
    for node in range(len(problem.free)):
        _update_slots(problem, layout, outlook, node)


@inlined
def _update_slots(problem: Problem, layout: Layout, outlook: Outlook, node: int) -> None:
    slots = float(len(problem.role))
    for resource in range(RESOURCES):
        if outlook.mean_demand[resource] > 0:
            slots = min(slots, layout.room[node, resource] / outlook.mean_demand[resource])
    change = slots - outlook.slots[node]
    for level in range(LEVELS):
        outlook.slots[problem.group[node, level]] += change


@piece
def _draw_appeal(problem: Problem, outlook: Outlook, rng: Generator) -> None:
    """Mostly faint noise, at times loud; and now and then one group that must be filled first."""
    loudness = rng.random()
    for group in range(len(outlook.appeal)):
        outlook.appeal[group] = 1 + loudness * loudness * (2 * rng.random() - 1)
    if rng.random() < ANCHOR_RATE:
        node, level = below(rng, len(problem.free)), below(rng, LEVELS)
        outlook.appeal[problem.group[node, level]] = ANCHOR_APPEAL


@piece
def _most_promising(
    problem: Problem, layout: Layout, outlook: Outlook, task: int, left: int
) -> int:
    chosen, most = NOWHERE, -np.inf
    for node in range(len(problem.free)):
        if has_room(problem, layout, task, node):
            promise = 0.0
            for level in range(LEVELS):
                group = problem.group[node, level]
                saving = problem.pair_cost[level + 1] - problem.pair_cost[level]
                # Pairs grow as the square: m tasks that join n add m (2 n + m).
                joining = outlook.appeal[group] * min(outlook.slots[group], left)
                promise += saving * (2 * occupancy(layout, group) + joining)
            if promise > most:
                chosen, most = node, promise
    layout.running[TRIALS] += len(problem.free)
    return chosen
