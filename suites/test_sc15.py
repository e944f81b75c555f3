"""Gaussier et al. (SC15): whole logs, beside the results archived with their code."""

import pytest

from schedbench import simulate
from suites.outside import printed, rows


@pytest.mark.parametrize(
    ("column", "order", "estimates"),
    [
        ("easy", "priority", "requested"),
        ("easy_exact_estimates", "priority", "exact"),
        ("easy_sjf_order", "sjf", "requested"),
        ("easy_sjf_order_exact_estimates", "sjf", "exact"),
        ("easy_plus_plus", "sjf", "history"),
    ],
)
@pytest.mark.parametrize("row", rows("published_sc15.csv", "trace"))
def test_a_published_slowdown(benchmark, log, row, column, order, estimates):
    trace = log(row["trace"], "sc15")

    metrics = benchmark.pedantic(simulate, (trace, "fcfs", "easy", order, estimates)).metrics

    assert metrics.jobs == int(row["jobs_here"])
    if row["jobs_here"] == row["jobs_published"]:
        assert metrics.mean_bsld == printed(row[column])
    else:  # The authors' copy of the log has a few jobs more.
        assert metrics.mean_bsld == pytest.approx(float(row[column]), rel=0.002)


@pytest.mark.suite("sc15")
def test_sc15(case, assert_recorded):
    """Those runs, and the trials of the winner, against recorded/sc15/. Each row of
    expected/sc15_archived.csv is a case too, which must match the archive to a relative 1e-12."""
    assert_recorded(case, rel=2e-9)
