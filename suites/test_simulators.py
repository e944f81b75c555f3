"""Other simulators: pyss start by start, and a separate program on whole logs.

Each case measures `simulate(load_trace(trace, protocol), policy, backfill, backfill_order)`.
"""

import pytest

from suites.outside import printed, rows


@pytest.mark.parametrize("backfill", ["none", "easy", "easy/backfill_order=sjf", "conservative"])
@pytest.mark.parametrize("name", ["tie-free-64", "tie-free-1000"])
def test_every_start_is_that_of_pyss(measured, name, backfill):
    """`other_starts` counts the jobs whose start differs from that in expected/schedules/."""
    assert measured("simulators", f"{name}/fcfs/{backfill}")["other_starts"] == 0


@pytest.mark.parametrize(
    "row", rows("whole_logs.csv", "trace", "policy", "backfill", "backfill_order")
)
def test_a_whole_log_under_standard(measured, row):
    order = (
        "" if row["backfill_order"] == "priority" else f"/backfill_order={row['backfill_order']}"
    )
    case = f"{row['trace']}/{row['policy']}/{row['backfill']}{order}"
    assert_the_same_waits(measured("simulators", case), row)


@pytest.mark.parametrize("row", rows("blind.csv", "trace", "policy", "backfill"))
def test_a_whole_log_under_blind(measured, row):
    case = f"{row['trace']}/{row['policy']}/{row['backfill']}/protocol=blind"
    assert_the_same_waits(measured("simulators", case), row)


def assert_the_same_waits(values, row):
    assert values["jobs"] == int(row["jobs"])
    assert values["total_wait"] == int(row["total_wait"])
    assert values["max_wait"] == int(row["max_wait"])
    assert values["mean_bsld"] == printed(row["mean_bsld"])


@pytest.mark.suite("simulators")
def test_simulators(case, assert_recorded):
    """The same runs against recorded/simulators/, from which the report is made."""
    assert_recorded(case, rel=2e-9)
