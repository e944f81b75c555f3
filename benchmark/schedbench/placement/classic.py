"""The crossover and mutation of YAO-scheduler's genetic algorithm."""

from numpy.random import Generator

from schedbench.arrays import Bools, Ints
from schedbench.kernels.jit import kernel, piece
from schedbench.placement.layout import (
    NOWHERE,
    Layout,
    evict,
    evict_group,
    has_room,
    move,
    restore,
    save,
    total_cost,
)
from schedbench.placement.population import Brood
from schedbench.placement.problem import Problem
from schedbench.placement.sampling import below, shuffle

NODES_PER_REPEAT = 100
MAX_CROSSOVER_NODES = 10
MAX_MUTATION_NODES = 50


@kernel
def breed_classic(
    problem: Problem, layout: Layout, brood: Brood, rng: Generator, nodes: Ints, bars: Bools
) -> None:
    """Turn each copy of a parent into its offspring. `nodes` and `bars` are working space."""
    children = brood.children
    for child in range(len(children.costs)):
        genome, kept_bars = children.genomes[child], children.barred[child]
        restore(problem, layout, genome)
        if brood.crosses[child] or brood.mutates[child]:
            shuffle(rng, nodes)
        if brood.crosses[child]:
            _copy(kept_bars, bars)
            worked = _cross(problem, layout, brood.mates[child], nodes, bars, rng)
            _keep_or_undo(problem, layout, worked, genome, bars, kept_bars)
        if brood.mutates[child]:
            _copy(kept_bars, bars)
            worked = _mutate(problem, layout, nodes, bars, rng)
            _keep_or_undo(problem, layout, worked, genome, bars, kept_bars)
        children.costs[child] = total_cost(problem, layout)


@piece
def _cross(
    problem: Problem, layout: Layout, mate: Ints, nodes: Ints, bars: Bools, rng: Generator
) -> bool:
    for _ in range(a_few(rng, len(nodes), MAX_CROSSOVER_NODES)):
        node = below(rng, len(nodes))
        bars[node] = False
        evict_group(problem, layout, node)
        for task in range(len(mate)):
            if mate[task] == node:
                move(problem, layout, task, node)
        if not _place_evicted(problem, layout, nodes, bars):
            return False
    return True


@piece
def _mutate(problem: Problem, layout: Layout, nodes: Ints, bars: Bools, rng: Generator) -> bool:
    for _ in range(a_few(rng, len(nodes), MAX_MUTATION_NODES)):
        node = below(rng, len(nodes))
        bars[node] = True
        evict_group(problem, layout, node)
    if not _place_evicted(problem, layout, nodes, bars):
        return False
    evict(problem, layout, below(rng, len(layout.node_of)))
    return _place_evicted(problem, layout, nodes, bars)


@piece
def a_few(rng: Generator, nodes: int, at_most: int) -> int:
    return min(1 + below(rng, nodes // NODES_PER_REPEAT + 1), at_most)


@piece
def _place_evicted(problem: Problem, layout: Layout, nodes: Ints, bars: Bools) -> bool:
    """First-fit over the nodes that are not barred, in the offspring's own order."""
    for task in range(len(layout.node_of)):
        if layout.node_of[task] == NOWHERE:
            for node in nodes:
                if not bars[node] and has_room(problem, layout, task, node):
                    move(problem, layout, task, node)
                    break
            else:
                return False
    return True


@piece
def _keep_or_undo(
    problem: Problem, layout: Layout, worked: bool, genome: Ints, bars: Bools, kept_bars: Bools
) -> None:
    if worked:
        save(layout, genome)
        _copy(bars, kept_bars)
    else:
        restore(problem, layout, genome)


@piece
def _copy(source: Bools, target: Bools) -> None:
    for index, value in enumerate(source):
        target[index] = value
