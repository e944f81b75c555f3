"""Improve a placement by moving one task, or swapping two, until neither helps."""

from schedbench.arrays import Floats, Ints
from schedbench.kernels.jit import inlined, kernel, piece
from schedbench.placement.fits import cheapest_node
from schedbench.placement.layout import (
    LOAD_SUM,
    NOWHERE,
    TOLERANCE,
    TRIALS,
    USED_NODES,
    Layout,
    cost_to_role,
    mean_load,
    move,
    occupancy,
    restore,
    save,
    task_load,
    total_cost,
)
from schedbench.placement.problem import IN_USE, LEVELS, NODE, PS, RESOURCES, Problem


@kernel
def polish(problem: Problem, layout: Layout, genomes: Ints, costs: Floats, max_trials: int) -> None:
    """Improve each genome in place, and update its cost. None is begun past `max_trials`."""
    for member in range(len(genomes)):
        restore(problem, layout, genomes[member])
        while layout.running[TRIALS] < max_trials:
            before = total_cost(problem, layout)
            least_gain = TOLERANCE * (before + _rounding_scale(problem))
            _move_tasks(problem, layout, least_gain)
            _swap_tasks(problem, layout, least_gain)
            if total_cost(problem, layout) >= before - least_gain:
                break
        save(layout, genomes[member])
        costs[member] = total_cost(problem, layout)


@inlined
def _rounding_scale(problem: Problem) -> float:
    return max(problem.pair_cost) + problem.load_weight


@piece
def _move_tasks(problem: Problem, layout: Layout, least_gain: float) -> None:
    """Tasks of one kind share a cheapest node, so one scan of the nodes serves them all."""
    for kind in range(len(problem.kind_start) - 1):
        tasks = problem.by_kind[problem.kind_start[kind] : problem.kind_start[kind + 1]]
        target = cheapest_node(problem, layout, tasks[0])
        for task in tasks:
            if target == NOWHERE:
                break
            if move_change(problem, layout, task, target) < -least_gain:
                move(problem, layout, task, target)
                target = cheapest_node(problem, layout, task)


@inlined
def move_change(problem: Problem, layout: Layout, task: int, there: int) -> float:
    """How much the total would change if a placed task went `there`."""
    here, partner = layout.node_of[task], 1 - problem.role[task]
    change = cost_to_role(problem, layout, there, partner)
    change -= cost_to_role(problem, layout, here, partner)
    if problem.load_weight == 0 or here == there:
        return change
    opens, closes = occupancy(layout, there) == 0, occupancy(layout, here) == 1
    load = layout.running[LOAD_SUM]
    load += task_load(problem, task, there, layout.placed[there, partner])
    load -= task_load(problem, task, here, layout.placed[here, partner])
    load += opens * problem.load_rate[there, IN_USE] - closes * problem.load_rate[here, IN_USE]
    used = layout.running[USED_NODES] + opens - closes
    return change + problem.load_weight * (load / used - mean_load(layout))


@piece
def _swap_tasks(problem: Problem, layout: Layout, least_gain: float) -> None:
    for kind in range(len(problem.kind_start) - 1):
        start, stop = problem.kind_start[kind], problem.kind_start[kind + 1]
        # Without a load cost, only swapping a server with a worker can gain.
        if problem.load_weight == 0 and start >= problem.role_total[PS]:
            return
        others = problem.by_kind[stop if problem.load_weight > 0 else problem.role_total[PS] :]
        for task in problem.by_kind[start:stop]:
            chosen, least = NOWHERE, -least_gain
            for other in others:
                change = swap_change(problem, layout, task, other)
                if change < least and _can_swap(problem, layout, task, other):
                    chosen, least = other, change
            layout.running[TRIALS] += len(others)
            if chosen != NOWHERE:
                here = layout.node_of[task]
                move(problem, layout, task, layout.node_of[chosen])
                move(problem, layout, chosen, here)


@inlined
def _can_swap(problem: Problem, layout: Layout, task: int, other: int) -> bool:
    here, there = layout.node_of[task], layout.node_of[other]
    for resource in range(RESOURCES):
        extra = problem.demand[other, resource] - problem.demand[task, resource]
        if extra > layout.room[here, resource] or -extra > layout.room[there, resource]:
            return False
    return True


@inlined
def swap_change(problem: Problem, layout: Layout, task: int, other: int) -> float:
    """How much the total would change if two placed tasks traded nodes."""
    here, there = layout.node_of[task], layout.node_of[other]
    if here == there:
        return 0.0
    change = 0.0
    role, other_role = problem.role[task], problem.role[other]
    if role != other_role:
        change += cost_to_role(problem, layout, there, other_role)
        change -= cost_to_role(problem, layout, here, other_role)
        change += cost_to_role(problem, layout, here, role)
        change -= cost_to_role(problem, layout, there, role)
        # Both moves were priced as if the two met on one node, but they stay as far apart.
        change += 2 * (_pair_cost(problem, here, there) - problem.pair_cost[NODE])
    if problem.load_weight > 0:
        load = _load_change(problem, layout, task, other) + _load_change(
            problem, layout, other, task
        )
        change += problem.load_weight * load / layout.running[USED_NODES]
    return change


@inlined
def _pair_cost(problem: Problem, node: int, other: int) -> float:
    apart = 0
    for level in range(LEVELS):
        apart += problem.group[node, level] != problem.group[other, level]
    return problem.pair_cost[apart]


@inlined
def _load_change(problem: Problem, layout: Layout, leaver: int, comer: int) -> float:
    node = layout.node_of[leaver]
    leaver_role, comer_role = problem.role[leaver], problem.role[comer]
    comer_partners = layout.placed[node, 1 - comer_role] - (leaver_role != comer_role)
    gone = task_load(problem, leaver, node, layout.placed[node, 1 - leaver_role])
    return task_load(problem, comer, node, comer_partners) - gone
