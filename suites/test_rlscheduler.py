"""RLScheduler (Zhang et al., SC20): its published tables, and its own code on each window."""

from statistics import fmean

import pytest

from schedbench import simulate
from suites.outside import printed, rows

STARTS, JOBS = (1981, 2756, 4299, 8850, 3316, 2714, 5228, 7762, 4022, 7085), 1024


@pytest.mark.parametrize("policy", ["fcfs", "wfp3-published", "unicep-published", "sjf", "f1"])
@pytest.mark.parametrize("row", rows("published_rlscheduler.csv", "trace", "backfill", "metric"))
def test_a_published_cell(benchmark, log, row, policy):
    windows = [log(row["trace"], "rlscheduler").window(start, JOBS) for start in STARTS]

    schedules = benchmark.pedantic(lambda: [simulate(w, policy, row["backfill"]) for w in windows])

    assert fmean(getattr(each.metrics, row["metric"]) for each in schedules) == printed(row[policy])


@pytest.mark.parametrize(
    "row", rows("rlscheduler_windows.csv", "trace", "policy", "backfill", "start")
)
def test_a_window(benchmark, log, row):
    window = log(row["trace"], "rlscheduler").window(int(row["start"]), int(row["jobs"]))

    metrics = benchmark.pedantic(simulate, (window, row["policy"], row["backfill"])).metrics

    assert metrics.total_wait == int(row["total_wait"])
    assert metrics.mean_bsld == printed(row["mean_bsld"])
    assert metrics.mean_slowdown == printed(row["mean_slowdown"])
    assert metrics.utilization == printed(row["utilization"])


@pytest.mark.suite("rlscheduler")
def test_rlscheduler(case, assert_recorded):
    """Those runs, and the trials of the released models, against recorded/rlscheduler/. Each row of
    expected/rlscheduler_models.csv is a case too, whose windows must have the same total waits."""
    assert_recorded(case, rel=2e-9)
