"""A crossover and a mutation that work on whole nodes, racks and domains."""

from numpy.random import Generator

from schedbench.arrays import Ints
from schedbench.kernels.jit import kernel, piece
from schedbench.placement.fits import cheapest_node
from schedbench.placement.layout import (
    NOWHERE,
    Layout,
    cost_to_role,
    evict_group,
    in_group,
    move,
    restore,
    save,
    total_cost,
)
from schedbench.placement.population import Brood
from schedbench.placement.problem import LEVELS, Problem
from schedbench.placement.refill import Outlook, refill
from schedbench.placement.sampling import below

MAX_EVICTED_GROUPS = 3
BEST_FIT_RATE = 0.25


@kernel
def breed_by_topology(
    problem: Problem, layout: Layout, brood: Brood, rng: Generator, outlook: Outlook, orders: Ints
) -> None:
    """Turn each copy of a parent into its offspring, or leave it be if the tasks find no room."""
    children = brood.children
    for child in range(len(children.costs)):
        genome, order = children.genomes[child], orders[child]
        restore(problem, layout, genome)
        if brood.crosses[child]:
            _adopt_group(problem, layout, brood.mates[child], rng)
        if brood.mutates[child]:
            for _ in range(1 + below(rng, MAX_EVICTED_GROUPS)):
                evict_group(problem, layout, _busy_group(problem, genome, rng))
        if rng.random() < BEST_FIT_RATE:
            worked = _place_cheaply(problem, layout, order)
        else:
            worked = refill(problem, layout, outlook, order, rng)
        if worked:
            save(layout, genome)
            children.costs[child] = total_cost(problem, layout)


@piece
def _busy_group(problem: Problem, genome: Ints, rng: Generator) -> int:
    """The node, rack or domain of a random task."""
    node = genome[below(rng, len(genome))]
    return problem.group[node, below(rng, LEVELS)]


@piece
def _adopt_group(problem: Problem, layout: Layout, mate: Ints, rng: Generator) -> None:
    """Fill one group as the mate does. Tasks of a kind are alike, so the best to spare are sent."""
    group = _busy_group(problem, mate, rng)
    evict_group(problem, layout, group)
    for kind in range(len(problem.kind_start) - 1):
        tasks = problem.by_kind[problem.kind_start[kind] : problem.kind_start[kind + 1]]
        for model in tasks:
            if in_group(problem, mate[model], group):
                move(problem, layout, _most_spare(problem, layout, tasks, group), mate[model])


@piece
def _most_spare(problem: Problem, layout: Layout, tasks: Ints, group: int) -> int:
    """One of `tasks` that is waiting, or else the one outside `group` whose pairs cost most."""
    chosen, most = NOWHERE, -1.0
    for task in tasks:
        node = layout.node_of[task]
        if node == NOWHERE:
            return task
        if not in_group(problem, node, group):
            cost = cost_to_role(problem, layout, node, 1 - problem.role[task])
            if cost > most:
                chosen, most = task, cost
    return chosen


@piece
def _place_cheaply(problem: Problem, layout: Layout, order: Ints) -> bool:
    for task in order:
        if layout.node_of[task] == NOWHERE:
            node = cheapest_node(problem, layout, task)
            if node == NOWHERE:
                return False
            move(problem, layout, task, node)
    return True
