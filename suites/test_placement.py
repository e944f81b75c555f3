"""Every placement method and GA variant under `placement` in params.yaml, on every instance.

A case measures `place(instance, method=method, seed=seed)` for each seed.
"""

import pytest

from schedbench import place
from suites.outside import EXPECTED, rows


@pytest.mark.parametrize("row", rows("placement.csv", "instance"))
def test_exact_finds_the_known_optimum(benchmark, row):
    instance = EXPECTED.with_name("instances") / f"{row['instance']}.json"

    placement = benchmark.pedantic(place, (instance,), {"method": "exact"})

    assert placement.cost == float(row["optimum"])


@pytest.mark.suite("placement")
def test_placement(case, benchmark, measure, assert_recorded):
    values = benchmark.pedantic(measure, (case,))

    # A seed fixes a placement, so each seed's cost must be the one in recorded/placement/.
    assert_recorded(case, values, rel=2e-9)
