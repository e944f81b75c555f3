from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings

from schedbench.kernels.jit import kernel
from schedbench.placement import load_instance, place
from schedbench.placement.classic import a_few, breed_classic
from schedbench.placement.layout import empty_layout
from schedbench.placement.local_search import polish
from schedbench.placement.population import Brood, Population, choose_parents
from schedbench.placement.problem import as_problem
from schedbench.placement.refill import blank_outlook, refill, task_orders
from schedbench.placement.topology import breed_by_topology
from tests.placement import plain


def population_of(instance, genomes):
    costs = np.array([plain.cost(instance, genome) for genome in genomes], float)
    return Population(np.array(genomes), costs, np.zeros((len(genomes), len(instance.nodes)), bool))


def random_population(instance, seed):
    placements = (place(instance, method="random-fit", seed=seed + n) for n in range(4))
    return population_of(instance, [plain.genome_of(placement) for placement in placements])


def classic(problem, brood, rng):
    nodes = len(problem.free)
    layout = empty_layout(problem)
    breed_classic(problem, layout, brood, rng, np.arange(nodes), np.zeros(nodes, bool))


def by_topology(problem, brood, rng):
    orders = task_orders(problem, len(brood.mates), rng)
    breed_by_topology(problem, empty_layout(problem), brood, rng, blank_outlook(problem), orders)


def brood_of(instance, parent, mate, *, crosses, mutates, size=40):
    return Brood(
        population_of(instance, [parent] * size),
        np.array([mate] * size),
        np.full(size, crosses),
        np.full(size, mutates),
    )


def assert_sound(instance, population):
    for genome, cost, barred in zip(*population, strict=True):
        assert plain.is_valid(instance, genome)
        assert cost == pytest.approx(plain.cost(instance, genome), abs=1e-8)
        assert not barred[genome].any()


@pytest.mark.parametrize("breed", [classic, by_topology])
@pytest.mark.parametrize("rates", [(1, 0), (0, 1), (1, 1)], ids=["cross", "mutate", "both"])
@settings(max_examples=30)
@given(plain.instances(), plain.seeds)
def test_offspring_place_every_task_once_within_capacity(breed, rates, instance, seed):
    problem, rng = as_problem(instance), np.random.default_rng(seed)
    population = random_population(instance, seed)
    for _ in range(4):
        brood = choose_parents(population, 4, *rates, rng)
        breed(problem, brood, rng)
        population = brood.children
        assert_sound(instance, population)


@settings(max_examples=50)
@given(plain.instances(), plain.seeds)
def test_refill_keeps_within_capacity_and_owns_up_to_leftovers(instance, seed):
    problem, rng = as_problem(instance), np.random.default_rng(seed)
    layout = empty_layout(problem)
    worked = refill(problem, layout, blank_outlook(problem), task_orders(problem, 1, rng)[0], rng)
    assert plain.within_capacity(instance, layout.node_of)
    assert worked == (layout.node_of.min() >= 0)


@settings(max_examples=50)
@given(plain.instances(max_tasks=7), plain.seeds)
def test_local_search_is_sound_and_ends_where_no_move_or_swap_gains(instance, seed):
    problem, population = as_problem(instance), random_population(instance, seed)
    before = population.costs.copy()
    polish(problem, empty_layout(problem), population.genomes, population.costs, 10**9)
    assert_sound(instance, population)
    assert (population.costs <= before + 1e-8).all()

    genome = population.genomes[0].tolist()
    tasks = range(len(genome))
    near = [
        plain.changed(plain.changed(genome, one, genome[other]), other, genome[one])
        for one, other in combinations(tasks, 2)
    ]
    if not instance.load_weight:  # With it, one target for a whole kind is only a good guess.
        near += [plain.changed(genome, t, node) for t in tasks for node in range(len(problem.free))]
    costs = [plain.cost(instance, other) for other in near if plain.is_valid(instance, other)]
    assert min(costs, default=np.inf) >= population.costs[0] - 1e-8


def test_classic_mutation_bars_a_node_unless_that_leaves_no_room():
    for gpus, bars in (((1, 1, 1), 1), ((1, 1), 0)):
        instance = load_instance({"nodes": plain.cluster(*gpus), "ps": 1, "workers": 1})
        brood = brood_of(instance, [0, 1], [0, 1], crosses=False, mutates=True)
        classic(as_problem(instance), brood, np.random.default_rng(0))
        assert_sound(instance, brood.children)
        assert (brood.children.barred.sum(axis=1) == bars).all()


def test_classic_crossover_copies_a_node_of_the_mate_and_lifts_its_bar():
    instance = load_instance({"nodes": plain.cluster(2, 2), "ps": 1, "workers": 1})
    brood = brood_of(instance, [0, 0], [1, 1], crosses=True, mutates=False)
    brood.children.barred[:, 1] = True
    classic(as_problem(instance), brood, np.random.default_rng(0))
    outcomes = {(*genome, barred[1]) for genome, _, barred in zip(*brood.children, strict=True)}
    assert outcomes == {(0, 0, True), (1, 1, False)}


def test_topology_crossover_adopts_the_group_of_the_mate():
    instance = load_instance({"nodes": plain.cluster(1, 1, 0, 0, 2), "ps": 1, "workers": 1})
    brood = brood_of(instance, [0, 1], [4, 4], crosses=True, mutates=False)
    by_topology(as_problem(instance), brood, np.random.default_rng(0))
    assert (brood.children.genomes == 4).all()


@kernel
def draw_a_few(rng, nodes, at_most):
    return a_few(rng, nodes, at_most)


@pytest.mark.parametrize(("nodes", "most"), [(99, 1), (100, 2), (350, 4), (6000, 10)])
def test_a_few_grows_with_the_cluster_up_to_its_cap(nodes, most):
    rng = np.random.default_rng(0)
    assert {draw_a_few(rng, nodes, 10) for _ in range(500)} == set(range(1, most + 1))


def test_tournaments_of_three_pick_the_better_of_two_seven_times_in_eight():
    pair = Population(np.array([[0], [1]]), np.array([1.0, 2.0]), np.zeros((2, 2), bool))
    brood = choose_parents(pair, 10_000, 0.7, 0.5, np.random.default_rng(0))
    shares = [(brood.children.costs == 1).mean(), brood.crosses.mean(), brood.mutates.mean()]
    assert shares == pytest.approx([7 / 8, 0.7, 0.5], abs=0.02)
