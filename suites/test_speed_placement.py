"""How fast `ga` is beside the original program, and how far it and `exact` scale."""

from pathlib import Path

import pytest

from schedbench.placement import generate_instance, place
from suites.outside import table

pytestmark = pytest.mark.speed
SUITES = Path(__file__).parent
REFERENCES = {
    row.pop("instance"): {name: float(row[name]) for name in row} for row in table("placement.csv")
}


def timed(benchmark, instance, method, rounds):
    """The placement, and the seconds of the median round."""
    place(SUITES / "instances/t005.json", method=method)
    placement = benchmark.pedantic(place, (instance,), {"method": method}, rounds=rounds)
    benchmark.extra_info["seconds"] = round(benchmark.stats.stats.median, 3)
    return placement, benchmark.stats.stats.median


@pytest.mark.parametrize("name", [name for name, row in REFERENCES.items() if row["tasks"] >= 50])
def test_ga_against_the_original(benchmark, name):
    """Reading the file is included."""
    placement, seconds = timed(benchmark, SUITES / f"instances/{name}.json", "ga", rounds=5)
    assert placement.cost <= 1.01 * REFERENCES[name]["optimum"]
    benchmark.extra_info["speedup"] = round(REFERENCES[name]["yao_ga_median_seconds"] / seconds)


@pytest.mark.parametrize("mixed", [False, True], ids=["one-gpu", "mixed"])
def test_ga_places_2000_tasks_on_6000_nodes(benchmark, mixed):
    shape = {"nodes": 6000, "racks": 400, "domains": 12}
    instance = generate_instance(ps=666, workers=1334, **shape, mixed=mixed)
    placement, _ = timed(benchmark, instance, "ga", rounds=1)
    assert placement.cost < place(instance, method="best-fit").cost


def test_exact_places_200_tasks_on_600_nodes(benchmark):
    placement, _ = timed(benchmark, SUITES / "instances/t200.json", "exact", rounds=3)
    assert placement.cost == REFERENCES["t200"]["optimum"]
