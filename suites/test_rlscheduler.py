"""RLScheduler (Zhang et al., SC20): its published tables, and its own code on each window.

A case measures
`simulate(load_trace(trace, "rlscheduler").window(start, 1024), policy, backfill)`.
A published cell is the mean over the paper's ten windows.
"""

import pytest

from suites.outside import printed, rows


@pytest.mark.parametrize("policy", ["fcfs", "wfp3-published", "unicep-published", "sjf", "f1"])
@pytest.mark.parametrize("row", rows("published_rlscheduler.csv", "trace", "backfill", "metric"))
def test_a_published_cell(measured, row, policy):
    values = measured("rlscheduler", f"{row['trace']}/{policy}/{row['backfill']}")
    assert values[row["metric"]] == printed(row[policy])


@pytest.mark.parametrize(
    "row", rows("rlscheduler_windows.csv", "trace", "policy", "backfill", "start")
)
def test_a_window(measured, row):
    values = measured("rlscheduler", "{trace}/{policy}/{backfill}/start={start}".format(**row))
    assert values["total_wait"] == int(row["total_wait"])
    assert values["mean_bsld"] == printed(row["mean_bsld"])
    assert values["mean_slowdown"] == printed(row["mean_slowdown"])
    assert values["utilization"] == printed(row["utilization"])


@pytest.mark.suite("rlscheduler")
def test_rlscheduler(case, assert_recorded):
    """Those runs, and the trials of the released models, against recorded/rlscheduler/. Each row of
    expected/rlscheduler_models.csv is a case too, whose windows must have the same total waits."""
    assert_recorded(case, rel=2e-9)
