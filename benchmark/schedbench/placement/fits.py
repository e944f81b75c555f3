"""First-fit, random-fit and best-fit. Each leaves out a task for which it finds no room."""

import numpy as np
from numpy.random import Generator

from schedbench.kernels.jit import kernel, piece
from schedbench.placement.layout import (
    NOWHERE,
    TRIALS,
    Layout,
    added_cost,
    cost_to_role,
    has_room,
    move,
)
from schedbench.placement.problem import Problem
from schedbench.placement.sampling import below

BLIND_DRAWS = 16


@kernel
def first_fit(problem: Problem, layout: Layout) -> None:
    for task in range(len(problem.role)):
        for node in range(len(problem.free)):
            if has_room(problem, layout, task, node):
                move(problem, layout, task, node)
                break


@kernel
def random_fit(problem: Problem, layout: Layout, rng: Generator) -> None:
    for task in range(len(problem.role)):
        move(problem, layout, task, _random_node(problem, layout, task, rng))


@kernel
def best_fit(problem: Problem, layout: Layout) -> None:
    for task in range(len(problem.role)):
        move(problem, layout, task, cheapest_node(problem, layout, task))


@piece
def _random_node(problem: Problem, layout: Layout, task: int, rng: Generator) -> int:
    """Any node with room, each as likely. A few blind draws usually spare the full scan."""
    for _ in range(BLIND_DRAWS):
        node = below(rng, len(problem.free))
        if has_room(problem, layout, task, node):
            return node
    chosen, seen = NOWHERE, 0
    for node in range(len(problem.free)):
        if has_room(problem, layout, task, node):
            seen += 1
            if below(rng, seen) == 0:
                chosen = node
    return chosen


@piece
def cheapest_node(problem: Problem, layout: Layout, task: int) -> int:
    """The node where `task` adds least cost. Ties go nearest its own role, then to the first."""
    chosen, least, nearest = NOWHERE, np.inf, np.inf
    for node in range(len(problem.free)):
        if has_room(problem, layout, task, node):
            cost = added_cost(problem, layout, task, node)
            if cost <= least:
                distance = cost_to_role(problem, layout, node, problem.role[task])
                if cost < least or distance < nearest:
                    chosen, least, nearest = node, cost, distance
    layout.running[TRIALS] += len(problem.free)
    return chosen
