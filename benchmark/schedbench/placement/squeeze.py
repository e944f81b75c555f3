"""Find room for left-over tasks by pushing others out. Only mixed demands ever need this."""

import numpy as np
from numpy.random import Generator

from schedbench.arrays import Floats, Ints
from schedbench.kernels.jit import inlined, kernel, piece
from schedbench.placement.layout import NOWHERE, TRIALS, Layout, evict, has_room, move
from schedbench.placement.problem import RESOURCES, Problem
from schedbench.placement.sampling import shuffle

MAX_TRIALS = 200_000_000
STEPS_PER_TASK = 10_000
PRIORITY_STEP = 0.2


def squeeze_in(problem: Problem, layout: Layout, rng: Generator, effort: float = 1.0) -> bool:
    """Place every task that is still NOWHERE, and say whether that worked."""
    if layout.node_of.min() != NOWHERE:
        return True
    tasks, nodes = len(problem.role), len(problem.free)
    steps = int(effort * min(STEPS_PER_TASK * tasks, MAX_TRIALS // (tasks + nodes)))
    layout.running[TRIALS] += (tasks + nodes) * _push_around(
        problem,
        layout,
        rng,
        steps,
        problem.size + 1 / tasks,
        np.arange(tasks),
        np.empty_like(problem.free),
        np.empty(nodes),
    )
    return bool(layout.node_of.min() != NOWHERE)


@kernel
def _push_around(
    problem: Problem,
    layout: Layout,
    rng: Generator,
    steps: int,
    priority: Floats,
    order: Ints,
    room: Ints,
    damage: Floats,
) -> int:
    """Return the steps taken. Each places one task, where those it pushes out matter least.

    A task gains priority whenever it has to push, so the awkward ones come to stay put.
    """
    for step in range(steps):
        task = _most_urgent(layout, priority)
        if task == NOWHERE:
            return step
        shuffle(rng, order)
        node = _least_damaged(problem, layout, task, priority, order, room, damage)
        if not has_room(problem, layout, task, node):
            priority[task] += PRIORITY_STEP * rng.random()
        for other in order:
            if layout.node_of[other] == node and _in_the_way(
                problem, layout.room, task, other, node
            ):
                evict(problem, layout, other)
        move(problem, layout, task, node)
    return steps


@piece
def _most_urgent(layout: Layout, priority: Floats) -> int:
    chosen = NOWHERE
    for task, node in enumerate(layout.node_of):
        if node == NOWHERE and (chosen == NOWHERE or priority[task] > priority[chosen]):
            chosen = task
    return chosen


@inlined
def _in_the_way(problem: Problem, room: Ints, task: int, other: int, node: int) -> bool:
    """Whether `other` holds something that `task` lacks on `node`."""
    blocks = False
    for resource in range(RESOURCES):
        lacking = problem.demand[task, resource] > room[node, resource]
        blocks |= lacking and problem.demand[other, resource] > 0
    return blocks


@piece
def _least_damaged(
    problem: Problem,
    layout: Layout,
    task: int,
    priority: Floats,
    order: Ints,
    room: Ints,
    damage: Floats,
) -> int:
    """Try pushing tasks out of every node, in `order`, until `task` would fit there."""
    for node in range(len(damage)):
        damage[node] = 0
        for resource in range(RESOURCES):
            room[node, resource] = layout.room[node, resource]
            if problem.demand[task, resource] > problem.free[node, resource]:
                damage[node] = np.inf
    for other in order:
        node = layout.node_of[other]
        if node != NOWHERE and _in_the_way(problem, room, task, other, node):
            damage[node] += priority[other]
            for resource in range(RESOURCES):
                room[node, resource] += problem.demand[other, resource]
    chosen = 0
    for node in range(len(damage)):
        if damage[node] < damage[chosen]:
            chosen = node
    return chosen
