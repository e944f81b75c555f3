"""A placement in the making, with running counts that price any change in constant time."""

from typing import NamedTuple

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.kernels.jit import inlined, kernel, piece
from schedbench.placement.problem import (
    CPUS,
    CROSS_DOMAIN,
    DOMAIN,
    GPUS,
    IN_USE,
    LEAVING_PAIRS,
    LEVELS,
    MEMORY,
    NODE,
    PS,
    RACK,
    RESOURCES,
    WORKER,
    Problem,
)

NOWHERE = -1
CLUSTER = -1  # The last row of `placed`.

# The entries of `running`. TRIALS counts candidates looked at: a clock that every machine shares.
NETWORK, LOAD_SUM, USED_NODES, TRIALS = range(4)

# A gain below this share of the cost is taken for rounding.
TOLERANCE = 1e-11


class Layout(NamedTuple):
    node_of: Ints  # [task] or NOWHERE
    room: Ints  # [node, resource]
    placed: Ints  # [group, role] how many tasks
    running: Floats


def empty_layout(problem: Problem) -> Layout:
    return Layout(
        node_of=np.full(len(problem.role), NOWHERE),
        room=problem.free.copy(),
        placed=np.zeros((problem.group.max() + 2, 2), np.int64),
        running=np.zeros(TRIALS + 1),
    )


@inlined
def has_room(problem: Problem, layout: Layout, task: int, node: int) -> bool:
    demand, room = problem.demand, layout.room
    return (
        demand[task, GPUS] <= room[node, GPUS]
        and demand[task, CPUS] <= room[node, CPUS]
        and demand[task, MEMORY] <= room[node, MEMORY]
    )


@inlined
def occupancy(layout: Layout, group: int) -> int:
    return layout.placed[group, PS] + layout.placed[group, WORKER]


@inlined
def cost_to_role(problem: Problem, layout: Layout, node: int, role: int) -> float:
    """The cost of the pairs between one task on `node` and every placed task of `role`."""
    on_node = layout.placed[node, role]
    in_rack = layout.placed[problem.group[node, RACK], role]
    in_domain = layout.placed[problem.group[node, DOMAIN], role]
    return (
        problem.pair_cost[NODE] * on_node
        + problem.pair_cost[RACK] * (in_rack - on_node)
        + problem.pair_cost[DOMAIN] * (in_domain - in_rack)
        + problem.pair_cost[CROSS_DOMAIN] * (layout.placed[CLUSTER, role] - in_domain)
    )


@inlined
def task_load(problem: Problem, task: int, node: int, partners_here: int) -> float:
    """The load that `task` adds to `node`, which holds that many tasks of the other role."""
    rate, demand = problem.load_rate, problem.demand
    # Its pairs with partners elsewhere leave the node, and those with partners here no longer do.
    leaving = problem.role_total[1 - problem.role[task]] - 2 * partners_here
    return (
        rate[node, GPUS] * demand[task, GPUS]
        + rate[node, CPUS] * demand[task, CPUS]
        + rate[node, MEMORY] * demand[task, MEMORY]
        + rate[node, LEAVING_PAIRS] * leaving
    )


@inlined
def mean_load(layout: Layout) -> float:
    return layout.running[LOAD_SUM] / max(layout.running[USED_NODES], 1.0)


@kernel
def total_cost(problem: Problem, layout: Layout) -> float:
    return layout.running[NETWORK] + problem.load_weight * mean_load(layout)


@inlined
def added_cost(problem: Problem, layout: Layout, task: int, node: int) -> float:
    """How much the total would rise if `task` were put on `node`."""
    partner = 1 - problem.role[task]
    network = cost_to_role(problem, layout, node, partner)
    if problem.load_weight == 0:
        return network
    load = layout.running[LOAD_SUM] + task_load(problem, task, node, layout.placed[node, partner])
    used = layout.running[USED_NODES]
    if occupancy(layout, node) == 0:
        load += problem.load_rate[node, IN_USE]
        used += 1
    return network + problem.load_weight * (load / used - mean_load(layout))


@piece
def _account(problem: Problem, layout: Layout, task: int, node: int, sign: int) -> None:
    role = problem.role[task]
    load = task_load(problem, task, node, layout.placed[node, 1 - role])
    if occupancy(layout, node) + min(sign, 0) == 0:  # The node's first task, or its last.
        load += problem.load_rate[node, IN_USE]
        layout.running[USED_NODES] += sign
    layout.running[LOAD_SUM] += sign * load
    layout.running[NETWORK] += sign * cost_to_role(problem, layout, node, 1 - role)
    for resource in range(RESOURCES):
        layout.room[node, resource] -= sign * problem.demand[task, resource]
    for level in range(LEVELS):
        layout.placed[problem.group[node, level], role] += sign
    layout.placed[CLUSTER, role] += sign


@piece
def move(problem: Problem, layout: Layout, task: int, node: int) -> None:
    """Take `task` from where it is, and put it on `node`. Either may be NOWHERE."""
    origin = layout.node_of[task]
    for place, sign in ((origin, -1), (node, 1)):
        if place != NOWHERE:
            _account(problem, layout, task, place, sign)
    layout.node_of[task] = node


@inlined
def evict(problem: Problem, layout: Layout, task: int) -> None:
    # As an int64, or numba would compile `move` a second time for the constant.
    move(problem, layout, task, np.int64(NOWHERE))  # type: ignore[arg-type]


@piece
def evict_group(problem: Problem, layout: Layout, group: int) -> None:
    for task, node in enumerate(layout.node_of):
        if node != NOWHERE and in_group(problem, node, group):
            evict(problem, layout, task)


@inlined
def in_group(problem: Problem, node: int, group: int) -> bool:
    return (
        group == node or group == problem.group[node, RACK] or group == problem.group[node, DOMAIN]
    )


@piece
def restore(problem: Problem, layout: Layout, genome: Ints) -> None:
    """Make the layout that of `genome`, which gives a node for each task."""
    for task, node in enumerate(genome):
        if layout.node_of[task] != node:
            move(problem, layout, task, node)


@piece
def save(layout: Layout, genome: Ints) -> None:
    for task, node in enumerate(layout.node_of):
        genome[task] = node
