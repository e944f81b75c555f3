"""Carastan-Santos and de Camargo (SC17): every sequence, beside the original program's outputs.

A case runs a policy in the paper's own simulator, which is experiments/papers/sc17/kernel.py.
"""

import pytest

from suites.outside import table

OUTSIDE = {
    (row["trace"], row["setting"], row["policy"]): row for row in table("sc17_sequences.csv")
}


@pytest.mark.suite("sc17")
def test_sc17(case, benchmark, measure, assert_recorded):
    values = benchmark.pedantic(measure, (case,))

    assert_recorded(case, values, rel=2e-9)
    if "sequences" in case.config:
        row = OUTSIDE[case.config["trace"], case.config["setting"], case.config["policy"]]
        for source in filter(row.get, ("original", "reference")):
            theirs = [float(text) for text in row[source].split()]
            assert values["slowdowns"] == pytest.approx(theirs, rel=1e-6)
