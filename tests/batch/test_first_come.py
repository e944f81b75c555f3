"""FCFS has a loop of its own, which must agree with the general one and give way to it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schedbench import simulate
from schedbench.batch import simulation
from schedbench.batch.pool.first_come import run_first_come
from tests.batch.made_up import trace_of, traces


def oldest_first(job, machine):
    return job.submit


def by_all_it_sees(job, gap):
    mine = job.submit + job.wait + job.estimate + job.width + job.user + job.id + job.request
    return (mine + gap.time_left + gap.extra + gap.free + gap.head.wait + gap.head.position) % 3 < 1


def finished(trace, **options):
    """Whether the loop reached the end, once for each time that it was tried."""
    answers, call = [], simulation.call

    def noting(kernel, *arguments, **how):
        answer = call(kernel, *arguments, **how)
        answers.extend([answer] * (kernel is run_first_come))
        return answer

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(simulation, "call", noting)
        start = simulate(trace, **options).start
    assert start.tolist() == simulate(trace, oldest_first, **options).start.tolist()
    return answers


@settings(max_examples=500)
@given(
    traces(),
    st.sampled_from(["easy", by_all_it_sees]),
    st.sampled_from(["requested", "exact"]),
    st.sampled_from([1, 1, 2]),
)
def test_it_agrees_with_the_general_loop(trace, backfill, estimates, overrun):
    trace = replace(trace, run=trace.run * overrun)
    assert finished(trace, backfill=backfill, estimates=estimates) == [True]


@pytest.mark.parametrize(
    ("procs", "job"),
    [
        (64, lambda n, r: (n, r.randint(100, 999), r.randint(1, 65), 1000 + n)),
        (10**5, lambda n, r: (0, n + 1, 1, n + 1)),
        (10**5, lambda n, r: (0, 6000 - n, 1, 10**5) if n % 2 else (0, 6000 - n, 1, 10**5 - n)),
    ],
    ids=["a deep queue", "many starts at once", "many running"],
)
def test_long_lists_are_left_to_the_general_loop(procs, job):
    random = np.random.RandomState(0)
    jobs = [job(number, random) for number in range(5000)]
    assert finished(trace_of([*jobs, (10**6, 1, 1, 1)], procs)) == [False]


def test_widths_too_large_to_pack_are_left_to_it_too():
    jobs = [(0, 9, 3, 9), (1, 5, 3, 5), (2, 20, 1, 20), (3, 20, 1, 20)]
    wide = [(submit, run, width << 25, estimate) for submit, run, width, estimate in jobs]
    assert finished(trace_of(jobs, 5)) == [True]
    assert finished(trace_of(wide, 5 << 25)) == []


def test_so_are_jobs_out_of_order():
    assert finished(trace_of([(0, 9, 2, 9), (20, 5, 2, 5), (10, 5, 2, 5)], 2)) == [False]
