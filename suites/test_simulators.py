"""Other simulators: pyss start by start, and a separate program on whole logs."""

import pytest

from schedbench import load_trace, simulate
from suites.outside import EXPECTED, printed, rows, table


@pytest.mark.parametrize(
    ("column", "backfill", "order"),
    [
        ("none", "none", "priority"),
        ("easy", "easy", "priority"),
        ("easy_sjf_order", "easy", "sjf"),
        ("conservative", "conservative", "priority"),
    ],
)
@pytest.mark.parametrize("name", ["tie-free-64", "tie-free-1000"])
def test_every_start_is_that_of_pyss(benchmark, name, column, backfill, order):
    trace = load_trace(EXPECTED / f"schedules/{name}.swf", "standard")

    schedule = benchmark.pedantic(simulate, (trace, "fcfs", backfill, order))

    starts = {int(row["job_id"]): int(row[column]) for row in table(f"schedules/{name}.csv")}
    assert schedule.start.tolist() == [starts[job] for job in trace.job_id]


@pytest.mark.parametrize(
    "row", rows("whole_logs.csv", "trace", "policy", "backfill", "backfill_order")
)
def test_a_whole_log_under_standard(benchmark, log, row):
    arguments = log(row["trace"], "standard"), row["policy"], row["backfill"], row["backfill_order"]

    assert_the_same_waits(benchmark.pedantic(simulate, arguments).metrics, row)


@pytest.mark.parametrize("row", rows("blind.csv", "trace", "policy", "backfill"))
def test_a_whole_log_under_blind(benchmark, log, row):
    arguments = log(row["trace"], "blind"), row["policy"], row["backfill"]

    assert_the_same_waits(benchmark.pedantic(simulate, arguments).metrics, row)


def assert_the_same_waits(metrics, row):
    assert metrics.jobs == int(row["jobs"])
    assert metrics.total_wait == int(row["total_wait"])
    assert metrics.max_wait == int(row["max_wait"])
    assert metrics.mean_bsld == printed(row["mean_bsld"])


@pytest.mark.suite("simulators")
def test_simulators(case, assert_recorded):
    """The same runs against recorded/simulators/, from which the report is made."""
    assert_recorded(case, rel=2e-9)
