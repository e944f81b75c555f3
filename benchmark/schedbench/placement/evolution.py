"""The generation loop that both genetic algorithms share."""

import time

import numpy as np
from numpy.random import Generator

from schedbench.arrays import Ints
from schedbench.placement.classic import breed_classic
from schedbench.placement.fits import random_fit
from schedbench.placement.layout import TOLERANCE, TRIALS, Layout, empty_layout, total_cost
from schedbench.placement.local_search import polish
from schedbench.placement.population import Population, choose_parents
from schedbench.placement.problem import Problem
from schedbench.placement.refill import Outlook, blank_outlook, refill, task_orders
from schedbench.placement.settings import Plan
from schedbench.placement.squeeze import squeeze_in
from schedbench.placement.topology import breed_by_topology

# Bounds the work on a large job, as a time limit would, but alike on every machine.
MAX_TRIALS = 300_000_000
MEMBERS_PER_ELITE = 4


def evolve(
    problem: Problem, plan: Plan, fallback: Layout, rng: Generator, time_limit: float
) -> tuple[Ints, list[float]]:
    """Return the best genome ever seen, and its cost at the start and after each generation.

    `fallback` is a complete layout, which stands in for a starting member that finds no room.
    """
    deadline = time.monotonic() + time_limit
    layout, outlook = empty_layout(problem), blank_outlook(problem)
    population = _first_population(problem, plan, fallback, outlook, rng)
    if plan.local_search:
        polish(problem, layout, population.genomes, population.costs, MAX_TRIALS)
    best = population.best(1)
    history, stale = [float(best.costs[0])], 0
    while (
        stale < plan.patience
        and layout.running[TRIALS] < MAX_TRIALS
        and time.monotonic() < deadline
    ):
        population = _next_generation(problem, plan, population, layout, outlook, rng)
        stale += 1
        if population.costs.min() < history[-1] - TOLERANCE * abs(history[-1]):
            best, stale = population.best(1), 0
        history.append(float(best.costs[0]))
    return best.genomes[0], history


def _first_population(
    problem: Problem, plan: Plan, fallback: Layout, outlook: Outlook, rng: Generator
) -> Population:
    genomes, costs = [], []
    for _ in range(plan.population):
        layout = empty_layout(problem)
        if plan.start == "seeded":
            refill(problem, layout, outlook, task_orders(problem, 1, rng)[0], rng)
        else:
            random_fit(problem, layout, rng)
        if not squeeze_in(problem, layout, rng, effort=1 / plan.population):
            layout = fallback
        genomes.append(layout.node_of)
        costs.append(total_cost(problem, layout))
    barred = np.zeros((plan.population, len(problem.free)), np.bool_)
    # Cheapest first, since on a large job local search may run out of trials before the last.
    cheapest_first = np.argsort(costs, kind="stable")
    return Population(np.array(genomes), np.array(costs), barred).take(cheapest_first)


def _next_generation(
    problem: Problem,
    plan: Plan,
    parents: Population,
    layout: Layout,
    outlook: Outlook,
    rng: Generator,
) -> Population:
    elite = parents.best(max(plan.population // MEMBERS_PER_ELITE, 1) if plan.elitism else 0)
    size = plan.population - len(elite.costs)
    brood = choose_parents(parents, size, plan.crossover_rate, plan.mutation_rate, rng)
    if plan.operators == "classic":
        nodes = len(problem.free)
        breed_classic(problem, layout, brood, rng, np.arange(nodes), np.zeros(nodes, np.bool_))
    else:
        breed_by_topology(problem, layout, brood, rng, outlook, task_orders(problem, size, rng))
    if plan.local_search:
        polish(problem, layout, brood.children.genomes, brood.children.costs, MAX_TRIALS)
    return elite.joined(brood.children)
