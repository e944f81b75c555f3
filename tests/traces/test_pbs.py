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


def held(job, hosts, asked="place=scatter:excl", *, assigned=None, start=100, cpus=1):
    """A job's E record, after an S record if that says what it was assigned."""
    slots = "+".join(f"{host}/0*{cpus}" for host in hosts)
    facts = f"exec_host={slots} Resource_List.{asked}"
    begun = record("S", job, start, more=f"{facts} resource_assigned.ncpus={assigned}")
    return begun * bool(assigned) + record("E", job, start, start + 60, facts)


@pytest.mark.parametrize("asked", ["place=excl", "place=free"])
@pytest.mark.parametrize("cpus", [0, 1])
def test_a_job_is_as_wide_as_its_s_record_says(load, asked, cpus):
    """A node may be exclusive whatever its jobs ask for."""
    content = held(1, "ab", asked, assigned=128, cpus=cpus) + held(2, "c", "place=free")
    assert load(content, procs=256).width.tolist() == [128, 1]


@pytest.mark.parametrize(
    "asked",
    [
        *("place=excl", "place=scatter:exclhost", "place=pack:excl:group=rack"),
        *("nodes=2:ppn=1#excl", "naccesspolicy=singlejob", "x=NACCESSPOLICY:SINGLEJOB"),
    ],
)
def test_exclusive_jobs_on_nodes_of_unknown_size_need_that_size(load, asked):
    content = held(1, "aba", asked) + held(2, "c", "place=shared:group=excl")
    with pytest.raises(SchedbenchError, match=r"1 exclusive jobs .* --columns node_cpus=64"):
        load(content, procs=256)
    assert load(content, procs=256, columns="node_cpus=64").width.tolist() == [128, 1]


def test_a_nodes_size_is_known_once_jobs_have_shown_all_the_machines_cpus(load):
    content = held(1, "a", "place=free", cpus=64) + held(2, "b", cpus=32) + held(3, "ab")
    assert load(content, procs=96).width.tolist() == [64, 32, 96]


def test_jobs_that_started_before_the_log_began(load):
    content = held(1, "a", start=0) + held(2, "c", start=0) + held(3, "ab", assigned=128)
    trace = load(content, procs=256)
    assert (trace.width.tolist(), trace.cleaning["dropped_unsized"]) == ([64, 128], 1)
    with pytest.raises(SchedbenchError, match="1 exclusive jobs"):
        load(content + held(4, "c", start=200), procs=256)


@pytest.mark.parametrize("columns", ["node_cpus=0", "node_cpus=many", "width=nodect"])
def test_only_a_nodes_size_can_be_given(load, columns):
    with pytest.raises(SchedbenchError, match="takes only node_cpus=N"):
        load(held(1, "a"), procs=64, columns=columns)


def test_a_shared_job_with_no_cpus_is_counted_and_left_out(load):
    trace = load(held(1, "a", "ncpus=0", cpus=0) + held(2, "a", "ncpus=1"), procs=4)
    assert (trace.job_id.tolist(), trace.cleaning["dropped_no_width"]) == ([2], 1)
