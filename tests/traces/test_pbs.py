from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from schedbench.errors import SchedbenchError

BEGIN = 1_700_000_000
AUTUMN = 1_761_440_400  # when Europe's clocks went back in 2025


def record(kind, job, start, end=None, more="exec_host=n1/0-7", *, zone="UTC", begin=BEGIN):
    """Times count from `begin`. Torque's R record has no fields."""
    stamp = datetime.fromtimestamp(begin + (start if end is None else end), ZoneInfo(zone))
    message = f"user=u ctime={begin} etime={begin} start={begin + start} {more}"
    message += "" if end is None else f" end={begin + end} Exit_status=0"
    return f"{stamp:%m/%d/%Y %H:%M:%S};{kind};{job}.s;{message * (kind != 'R')}\n"


def log(*events, **options):
    return "".join(record(*event, **options) for event in events)


def waits_and_runs(trace):
    return list(zip(trace.recorded_wait.tolist(), trace.run.tolist(), strict=True))


@pytest.mark.parametrize("zone", ["UTC", "America/Denver", "Asia/Kathmandu"])
@pytest.mark.parametrize("copies", [1, 2])
def test_each_run_of_a_torque_job_is_read(load, zone, copies):
    runs = [("S", 1, 10), ("R", 1, 18_010), ("S", 1, 18_070), ("R", 1, 18_170), ("S", 1, 18_200)]
    trace = load(log(*runs, ("E", 1, 18_200, 21_800), zone=zone) * copies, procs=8)
    assert waits_and_runs(trace) == [(10, 18_000), (60, 100), (30, 3600)]
    assert trace.width.tolist() == [8, 8, 8]


@pytest.mark.parametrize(
    "events",
    [
        [("S", 1, 0), ("R", 1, 50)],
        [("S", 1, 0), ("R", 1, 49), ("E", 1, 0, 50)],
        [("S", 1, 0), ("E", 1, 0, 50), ("R", 1, 70)],
    ],
    ids=["never-run-again", "with-an-E-record-too", "queued-again-after-its-end"],
)
def test_a_run_counts_once(load, events):
    trace = load(log(*events), procs=8)
    assert waits_and_runs(trace) == [(0, 50)]
    assert not any(n for rule, n in trace.cleaning.items() if rule.startswith("dropped"))


@pytest.mark.parametrize(("start", "end"), [(0, 20_000), (6600, 7800), (7800, 20_000)])
def test_a_rerun_as_summer_time_ends_needs_the_zone(load, start, end):
    content = log(("S", 1, start), ("R", 1, end), zone="Europe/Berlin", begin=AUTUMN - 7200)
    with pytest.raises(SchedbenchError, match=r"line 2: .*summer time.*--timezone"):
        load(content, procs=8)
    assert load(content, procs=8, timezone="Europe/Berlin").run.tolist() == [end - start]
