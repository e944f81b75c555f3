import csv
import json
import os
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings

from schedbench.errors import SchedbenchError
from schedbench.placement import GaSettings, evolution, generate_instance, load_instance, place
from schedbench.placement.methods import GENETIC_METHODS, METHODS
from tests.placement import plain

SUITES = Path(__file__).parents[2] / "suites"
FOLDER = SUITES / "instances"
OPTIMA = {
    row["instance"]: int(row["optimum"])
    for row in csv.DictReader((SUITES / "expected/placement.csv").read_text().splitlines())
}
HEURISTICS = [method for method in METHODS if method != "exact"]
SMALL = FOLDER / "t020.json"


@pytest.mark.parametrize("name", OPTIMA)
def test_exact_gives_the_known_optimum(name):
    placement = place(FOLDER / f"{name}.json", method="exact")
    assert placement.cost == OPTIMA[name]
    assert plain.is_valid(placement.instance, plain.genome_of(placement))


@settings(max_examples=60)
@given(plain.instances(max_tasks=5, max_nodes=4, mixed=False))
def test_exact_agrees_with_brute_force(instance):
    placement = place(instance, method="exact")
    assert plain.is_valid(instance, plain.genome_of(placement))
    assert placement.cost == plain.brute_force(instance)


@pytest.mark.parametrize("name", OPTIMA)
def test_ga_is_within_one_percent_of_the_known_optimum(name):
    assert place(FOLDER / f"{name}.json", seed=100).cost <= 1.01 * OPTIMA[name]


@pytest.mark.parametrize("seed", range(20))
def test_ga_is_within_one_percent_on_generated_instances(seed):
    rng = random.Random(seed)
    shape = {"nodes": 48, "racks": rng.randint(6, 24), "domains": rng.randint(1, 6)}
    shape |= {"max_gpus": rng.choice([2, 4, 8]), "seed": seed}
    free = sum(node.gpus for node in generate_instance(ps=1, workers=1, **shape).nodes)
    tasks = min(rng.randint(free // 8, free), 100)
    ps = rng.choice([1, tasks // 4, tasks // 2])
    instance = generate_instance(ps=ps, workers=tasks - ps, **shape)
    assert place(instance, seed=seed).cost <= 1.01 * place(instance, method="exact").cost


@settings(max_examples=25)
@given(plain.instances(max_tasks=4, max_nodes=4))
def test_ga_finds_the_optimum_of_tiny_mixed_instances(instance):
    assert place(instance).cost == pytest.approx(plain.brute_force(instance))


@pytest.mark.parametrize("method", HEURISTICS)
@settings(max_examples=30)
@given(plain.instances(), plain.seeds)
def test_every_method_is_valid_and_scored_as_from_scratch(method, instance, seed):
    brief = GaSettings(population=4, patience=3) if method in GENETIC_METHODS else None
    placement = place(instance, method=method, seed=seed, settings=brief)
    genome = plain.genome_of(placement)
    assert plain.is_valid(instance, genome)
    assert placement.network_cost == plain.network_cost(instance, genome)
    assert placement.load_cost == pytest.approx(plain.load_cost(instance, genome))
    assert placement.cost == pytest.approx(plain.cost(instance, genome))


@pytest.mark.parametrize("method", ["first-fit", "best-fit"])
@settings(max_examples=50)
@given(plain.instances())
def test_fits_follow_their_rule(method, instance):
    spare = {"id": "spare", "rack": "spare", "domain": 0, "gpus": 30}
    instance = load_instance(dict(instance) | {"nodes": [*instance.nodes, spare]})
    genome = plain.genome_of(place(instance, method=method))
    for task, chosen in enumerate(genome):
        rest = [-1] * (len(genome) - task - 1)
        costs = {
            node: plain.cost(instance, option)
            for node in range(len(instance.nodes))
            if plain.within_capacity(instance, option := [*genome[:task], node, *rest])
        }
        if method == "first-fit":
            assert chosen == min(costs)
        else:
            assert costs[chosen] == pytest.approx(min(costs.values()))


def test_random_fit_is_even_among_nodes_with_room():
    instance = load_instance({"nodes": plain.cluster(1, 8, *[0] * 40), "ps": 1, "workers": 0})
    chosen = Counter(
        place(instance, method="random-fit", seed=seed).assignment[0].node for seed in range(200)
    )
    assert chosen.keys() == {"n0", "n1"}
    assert 80 < chosen["n0"] < 120


def test_load_cost_of_a_worked_example():
    nodes = plain.cluster(4, 0)
    nodes[0] |= {"gpus_used": 1, "cpus": 10, "memory": 8, "memory_used": 4, "bandwidth": 4}
    nodes[1] |= {"cpus": 20}
    tasks = [{"role": "worker", "gpus": 2, "cpus": 5}, {"role": "ps", "gpus": 0, "cpus": 10}]
    placement = place({"nodes": nodes, "tasks": tasks, "load_weight": 2}, method="first-fit")
    first, second = (5 / 10 + 4 / 8 + 2 * 1 / 4 + 3 * 3 / 4) / 7, 10 / 20 / 7
    assert placement.cost == pytest.approx(1 + 2 * 100 * (first + second) / 2)


@pytest.mark.parametrize("method", HEURISTICS)
def test_a_job_is_placed_even_if_the_plain_rule_gets_stuck(method):
    tasks = [{"role": "worker", "gpus": gpus} for gpus in (1, 1, 2, 2, 3, 3, 5, 7)]
    placement = place({"nodes": plain.cluster(8, 6, 5, 5), "tasks": tasks}, method=method)
    assert plain.is_valid(placement.instance, plain.genome_of(placement))


def test_decimal_demands_add_up_exactly():
    node = plain.cluster(4)[0] | {"cpus": 0.7, "cpus_used": 0.4}
    task = {"role": "worker", "cpus": 0.1}
    assert len(place({"nodes": [node], "tasks": [task] * 3}, method="first-fit").assignment) == 3
    with pytest.raises(SchedbenchError, match=r"needs 0\.4 CPUs, and the nodes have 0\.3 free"):
        place({"nodes": [node], "tasks": [task] * 4})


@pytest.mark.parametrize("method", ["random-fit", *GENETIC_METHODS])
def test_the_seed_decides_the_result(method):
    first, again, other = (place(SMALL, method=method, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first.assignment != other.assignment


def test_results_are_the_same_without_the_compiler():
    script = """
from schedbench.placement import *
shape = dict(ps=3, workers=6, nodes=12, racks=4, domains=2)
mixed = load_instance(generate_instance(**shape, mixed=True), load_weight=2)
brief = GaSettings(population=6, patience=3)
results = [place(mixed, method=m, settings=brief) for m in ("ga", "ga-classic")]
results += [place(mixed, method="best-fit"), place(generate_instance(**shape), method="exact")]
answer = [result.to_dict() for result in results]
"""
    compiled = {}
    exec(script, compiled)
    interpreted = subprocess.check_output(
        [sys.executable, "-W", "error", "-c", f"{script}import json; print(json.dumps(answer))"],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    assert json.loads(interpreted) == compiled["answer"]


@pytest.mark.parametrize(("method", "patience"), [("ga", 15), ("ga-classic", 50)])
def test_search_stops_after_its_patience_and_returns_the_best_seen(method, patience):
    placement = place(SMALL, method=method)
    assert list(placement.history) == sorted(placement.history, reverse=True)
    assert placement.history.count(placement.cost) == patience + 1


def test_a_time_limit_or_the_work_limit_ends_the_search(monkeypatch):
    endless = GaSettings(patience=10**9)
    assert len(place(SMALL, method="ga-classic", settings=endless, time_limit=1e-9).history) == 1
    monkeypatch.setattr(evolution, "MAX_TRIALS", 100_000)
    assert 1 < len(place(SMALL, settings=endless).history) < 100


def test_settings_switch_the_parts_off():
    idle = {"crossover_rate": 0, "mutation_rate": 0, "patience": 2}
    bare, seeded, polished = (
        place(FOLDER / "t050.json", settings=GaSettings(**idle, start=start, local_search=search))
        for start, search in (("random", False), ("seeded", False), ("seeded", True))
    )
    assert bare.history == (bare.cost,) * 3
    assert bare.cost > seeded.cost > polished.cost


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ({"ps": 1, "workers": 1, "load_weight": 1}, "network cost only"),
        ({"tasks": [{"id": "big", "role": "ps", "gpus": 2}]}, "task 'big' has demands"),
        ({"tasks": [{"role": "ps", "cpus": 2}]}, "task 'ps0' has demands"),
        ({"ps": 1000, "workers": 1000}, "too large for 'exact'"),
    ],
)
def test_exact_refuses_what_it_cannot_prove(job, cause):
    with pytest.raises(SchedbenchError, match=cause):
        place({"nodes": plain.cluster(*[8] * 600, per_domain=200), **job}, method="exact")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "worst-fit"}, "Choose from first-fit"),
        ({"seed": -1}, "seed"),
        ({"seed": None}, "seed"),
        ({"time_limit": float("nan")}, "time limit"),
        ({"settings": {"population": 4}}, "GaSettings"),
        ({"method": "exact", "time_limit": 1}, "not 'exact'"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(SchedbenchError, match=cause):
        place(SMALL, **options)


@pytest.mark.parametrize(
    "setting",
    [{"population": 1}, {"mutation_rate": 2}, {"start": "warm"}, {"elitism": 1}, {"patience": 0}],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(SchedbenchError, match=next(iter(setting))):
        GaSettings(**setting)
