import pytest

from schedbench.errors import SchedbenchError
from schedbench.traces.cleaning import describe_cleaning
from tests.traces.samples import THREE_JOBS, job, swf

LOG = swf(
    job(1, submit=50, run=100, allocated=2, requested=4, limit=60),
    job(2, submit=10, run=30, allocated=-1, requested=3, limit=-1),
    job(3, submit=10, run=-1, allocated=1, limit=-1),
    job(4, run=0, allocated=0),
    job(5, allocated=0),
    job(6, allocated=9),
    job(7, submit=-1, limit=0),
    job(8, submit=10, run=5, allocated=5, limit=20),
    header="; MaxProcs: 8\n; MaxNodes: 3",
)


def jobs_of(trace):
    return list(zip(trace.job_id, trace.width, trace.estimate, trace.run, strict=True))


def hits(trace):
    return {rule: count for rule, count in trace.cleaning.items() if count}


def test_standard(load):
    trace = load(LOG, "standard")
    assert jobs_of(trace) == [(2, 3, 30, 30), (8, 5, 20, 5), (1, 2, 100, 100)]
    assert (trace.procs, trace.nodes) == (8, 8)
    assert trace.exact_estimate_share == 2 / 3
    assert trace.load == (90 + 25 + 200) / (8 * 40)
    assert describe_cleaning(trace.cleaning) == (
        "Dropped: no run time (2), no processors (1), wider than the machine (1), "
        "no submit time (1). Changed: width taken from the request (1), missing estimate set to "
        "the run time (1), estimate raised to the run time (1), listed out of order (1)."
    )


def test_sc15(load):
    trace = load(LOG, "sc15")
    assert jobs_of(trace) == [(8, 5, 20, 5), (1, 4, 60, 60)]
    assert hits(trace) == {
        "dropped_no_run_time": 2, "dropped_no_width": 1, "dropped_too_wide": 1,
        "dropped_no_submit_time": 1, "dropped_no_request": 1,
        "changed_width_from_allocation": 1, "changed_run_cut": 1, "changed_order": 1,
    }  # fmt: skip


def test_rlscheduler(load):
    trace = load(LOG, "rlscheduler")
    assert jobs_of(trace) == [
        (1, 4, 60, 100), (2, 3, 30, 30), (3, 1, -1, 10), (7, 1, 0, 10), (8, 5, 20, 5),
    ]  # fmt: skip
    assert (trace.procs, trace.nodes) == (8, 3)
    assert trace._need.tolist() == [2, 2, 1, 1, 2]
    assert hits(trace) == {
        "dropped_no_run_time": 1, "dropped_no_width": 1, "dropped_too_wide": 1,
        "changed_width_from_request": 2, "changed_estimate_missing": 2, "changed_run_negative": 1,
    }  # fmt: skip


def test_a_node_is_one_processor_unless_the_header_decides(load):
    assert load(THREE_JOBS, "rlscheduler").nodes == 8
    assert load(LOG, "rlscheduler", procs=16).nodes == 16


def test_nothing_left_says_why(load):
    with pytest.raises(SchedbenchError, match=r"No jobs .* no requested time \(1\)"):
        load(swf(job(1)), "sc15")


def test_unknown_protocol(load):
    with pytest.raises(SchedbenchError, match="Choose from: blind, standard, sc15, rlscheduler"):
        load(LOG, "easy")


def test_windows_count_kept_jobs(load):
    trace = load(LOG)
    assert trace.window(1, 2).job_id.tolist() == [8, 1]
    with pytest.raises(SchedbenchError, match="which has 3 jobs"):
        trace.window(2, 2)
