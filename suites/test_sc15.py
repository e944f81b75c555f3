"""Gaussier et al. (SC15): whole logs, beside the results archived with their code.

Each case measures `simulate(load_trace(trace, "sc15"), "fcfs", "easy", order, estimates)`.
"""

import pytest

from suites.outside import printed, rows

COLUMNS = (
    *("easy", "easy_exact_estimates", "easy_sjf_order"),
    *("easy_sjf_order_exact_estimates", "easy_plus_plus"),
)


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("row", rows("published_sc15.csv", "trace"))
def test_a_published_slowdown(measured, row, column):
    values = measured("sc15", f"{row['trace']}/{column}")
    assert values["jobs"] == int(row["jobs_here"])
    if row["jobs_here"] == row["jobs_published"]:
        assert values["mean_bsld"] == printed(row[column])
    else:  # The authors' copy of the log has a few jobs more.
        assert values["mean_bsld"] == pytest.approx(float(row[column]), rel=0.002)


@pytest.mark.suite("sc15")
def test_sc15(case, assert_recorded):
    """Those runs, and the trials of the winner, against recorded/sc15/. Each row of
    expected/sc15_archived.csv is a case too, which must match the archive to a relative 1e-12."""
    assert_recorded(case, rel=2e-9)
