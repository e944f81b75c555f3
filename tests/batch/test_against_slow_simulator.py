"""The engine gives the slow simulator's start times, job for job."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from schedbench import Multifactor, check_schedule
from schedbench.batch import assembly
from schedbench.batch.policies import FORMULAS
from schedbench.batch.simulation import run
from schedbench.batch.spec import OPTIONS, Scheduler
from tests.batch.made_up import trace_of, traces
from tests.batch.slow_simulator import SlowSimulator


def newest_first(job, machine):
    return -job.submit


def best_fit(job, machine):
    return abs(machine.free - job.width) + job.user * machine.waiting - machine.running


def by_user(job, machine):
    return job.user


def any_of(option):
    return st.sampled_from(list(OPTIONS[option].names))


policies = st.sampled_from([*FORMULAS, newest_first, best_fit, by_user])
anywhere = {
    "starvation_limit": st.sampled_from([None, None, 0, 20, 5000]),
    "warm_start": st.booleans(),
    "seed": st.integers(0, 3),
}
in_a_pass = anywhere | {
    "policy": policies,
    "backfill_order": any_of("backfill_order"),
    "estimates": st.sampled_from(["requested", "exact", "history"]),
    "selection": any_of("selection"),
}
RULES = {
    "none": st.builds(
        Scheduler, backfill=st.just("none"), **in_a_pass | {"backfill_order": st.just("priority")}
    ),
    "one-reservation": st.builds(
        Scheduler, backfill=st.sampled_from(["easy", "easy", "shadow", "next-release"]), **in_a_pass
    ),
    "profile": st.builds(
        Scheduler,
        reservations=st.sampled_from([1, 2, 3, "all"]),
        depth=st.sampled_from([None, None, 0, 1, 3, 10]),
        horizon=st.sampled_from([None, None, 0, 5, 2000]),
        **in_a_pass,
    ),
    "conservative": st.builds(
        Scheduler,
        backfill=st.just("conservative"),
        estimates=st.sampled_from(["requested", "exact"]),
        warm_start=st.booleans(),
    ),
}


def compare(whole, config):
    skipped = len(whole) // 4
    trace, before = whole.window(skipped), whole.window(0, skipped) if skipped else None
    start = run(trace, config).start
    assert start.tolist() == SlowSimulator(trace, config, before).run()
    check_schedule(trace, start)


@pytest.mark.parametrize("protocol", ["standard", "sc15"])
@pytest.mark.parametrize("rules", RULES)
@settings(max_examples=300)
@given(data=st.data())
def test_protocols_with_passes(protocol, rules, data):
    compare(data.draw(traces(protocol)), data.draw(RULES[rules]))


@settings(max_examples=300)
@given(
    traces(),
    st.builds(
        Scheduler,
        **in_a_pass
        | {
            "policy": st.sampled_from(["fcfs", "saf", "f1", "random", newest_first, by_user]),
            "backfill": st.sampled_from(["easy", "easy", "shadow", "next-release"]),
            "backfill_order": st.sampled_from(["priority", "fcfs", "sjf"]),
            "starvation_limit": st.none(),
        },
    ),
    st.sampled_from([0, 30]),
)
def test_the_tree_that_takes_over_a_deep_queue(trace, config, scans):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(assembly, "LEAST_SCANS", scans)
        patch.setattr(assembly, "SCANS_FOR_EACH_JOB", 0)
        compare(trace, config)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    "rules", [{"backfill": "conservative"}, {"policy": "saf", "reservations": "all"}], ids=str
)
def test_a_queue_so_deep_that_searches_start_from_earlier_ones(rules, seed):
    random, jobs = np.random.RandomState(seed), []
    while len(jobs) < 90:
        estimate, width = random.choice([30, 100, 100, 400]), random.choice([1, 2, 3, 5, 9, 13])
        for _ in range(random.choice([1, 1, 1, 1, 3])):
            jobs.append((len(jobs) // 3, random.randint(1, estimate + 1), width, estimate))
    compare(trace_of(jobs, 16, "sc15" if seed == 0 else "standard"), Scheduler(**rules))


@settings(max_examples=400)
@given(
    traces("rlscheduler"),
    st.builds(Scheduler, policy=policies, backfill=st.sampled_from(["none", "shadow"]), **anywhere),
)
def test_protocol_rlscheduler(trace, config):
    compare(trace, config)


@settings(max_examples=200)
@given(
    traces(),
    st.builds(
        Multifactor,
        age=st.sampled_from([0, 1000]),
        job_size=st.sampled_from([0, 1000]),
        # Not round, so that no sum falls on a whole number and hangs on its last bit.
        fair_share=st.sampled_from([0, 10_007.123]),
        max_age=st.sampled_from([50, 10**6]),
        half_life=st.sampled_from([0, 10**6]),
        favor_small=st.booleans(),
    ),
    st.sampled_from([1, 3]),
)
def test_multifactor(trace, weights, reservations):
    compare(trace, Scheduler(policy=weights, reservations=reservations))


@given(traces(), policies, any_of("backfill_order"), st.sampled_from(["rerank", "commit"]))
def test_easy_never_delays_the_head_past_its_shadow_time(trace, policy, order, selection):
    # Under rerank a job is sure to stay the head only if no later job can outrank it.
    policy = "fcfs" if selection == "rerank" else policy
    config = Scheduler(policy=policy, backfill_order=order, selection=selection)
    slow = SlowSimulator(trace, config)
    slow.run()
    assume(slow.shadows)
    start = run(trace, config).start
    assert all(start[head.index] <= shadow for head, shadow in slow.shadows)


@given(traces())
def test_conservative_keeps_every_promise(trace):
    config = Scheduler(backfill="conservative")
    slow = SlowSimulator(trace, config)
    slow.run()
    assert all(run(trace, config).start <= [job.first_promise for job in slow.jobs])
