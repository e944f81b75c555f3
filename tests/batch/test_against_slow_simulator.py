"""The engine gives the slow simulator's start times, job for job."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from schedbench import Multifactor, SchedbenchError, check_schedule
from schedbench.batch import assembly
from schedbench.batch.simulation import run
from schedbench.batch.spec import OPTIONS, Scheduler
from schedbench.core.formulas import FORMULAS
from tests.batch.made_up import trace_of, traces
from tests.batch.slow_simulator import SlowSimulator


def newest_first(job, machine):
    return -job.submit


def best_fit(job, machine):
    return abs(machine.free - job.width) + job.user * machine.waiting - machine.running


def by_user(job, machine):
    return job.user


def untried_first(job, machine):
    return job.tried


def any_of(name):
    """Its default half of the time, where it is a number."""
    option, default = OPTIONS[name], getattr(Scheduler, name)
    if option.choices:
        return st.sampled_from([n for n in option.names if f"{name}={n}" not in UNTAUGHT])
    if isinstance(default, bool):
        return st.booleans()
    values = [n for n in (0, 1, 2, 3, 5, 10, 20, 2000, 5000) if option.least <= n <= option.most]
    values += [option.unlimited] * 3 if option.unlimited else []
    return st.just(default) | st.sampled_from(values)


@st.composite
def schedulers(draw, protocol="standard", **fixed):
    """Every option is drawn, and stays at its default if its value would have no meaning."""
    config = Scheduler(**{name: draw(values) for name, values in fixed.items()})
    drawn = {name: any_of(name) for name in OPTIONS if name not in UNTAUGHT}
    for name, values in ({"policy": policies} | drawn).items():
        if name not in fixed:
            with suppress(SchedbenchError):
                (changed := replace(config, **{name: draw(values)})).under(protocol)
                config = changed
    return config


# The slow simulator lacks these, and test_seams.py checks them.
UNTAUGHT = {"correction", "estimates=noisy", "estimates=gaussier", "estimates=gaussier-corrected"}
policies = st.sampled_from([*FORMULAS, newest_first, best_fit, by_user, untried_first])
ONE_RESERVATION = {
    "backfill": st.sampled_from(["easy", "easy", "shadow", "next-release"]),
    "reservations": st.just(1),
    "depth": st.none(),
    "horizon": st.none(),
}
RULES = {
    "none": schedulers(backfill=st.just("none")),
    "one-reservation": schedulers(**ONE_RESERVATION),
    "profile": schedulers(backfill=st.just("easy")),
    "conservative": schedulers(backfill=st.just("conservative")),
    "any": schedulers(),
}


def compare(whole, config):
    skipped = len(whole) // 4
    trace, before = whole.window(skipped), whole.window(0, skipped) if skipped else None
    schedule, slow = run(trace, config), SlowSimulator(trace, config, before)
    assert schedule.start.tolist() == slow.run()
    assert [*zip(*schedule.killed or (), strict=True)] == sorted(slow.killed)
    check_schedule(trace, schedule.start, schedule.killed)


@pytest.mark.parametrize("protocol", ["standard", "sc15"])
@pytest.mark.parametrize("rules", RULES)
@settings(max_examples=300)
@given(data=st.data())
def test_protocols_with_passes(protocol, rules, data):
    config = data.draw(RULES[rules])
    compare(
        data.draw(traces(protocol)), replace(config, trial=None) if protocol == "sc15" else config
    )


@settings(max_examples=300)
@given(
    traces(),
    schedulers(
        **ONE_RESERVATION,
        policy=st.sampled_from(["fcfs", "saf", "f1", "random", newest_first, by_user]),
        backfill_order=st.sampled_from(["priority", "fcfs", "sjf"]),
        starvation_limit=st.none(),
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
    "rules",
    [
        {"backfill": "conservative"},
        {"backfill": "conservative", "trial": 30},
        {"policy": "saf", "reservations": "all"},
    ],
    ids=str,
)
def test_a_queue_so_deep_that_searches_start_from_earlier_ones(rules, seed):
    random, jobs = np.random.RandomState(seed), []
    while len(jobs) < 90:
        estimate, width = random.choice([30, 100, 100, 400]), random.choice([1, 2, 3, 5, 9, 13])
        for _ in range(random.choice([1, 1, 1, 1, 3])):
            jobs.append((len(jobs) // 3, random.randint(1, estimate + 1), width, estimate))
    compare(
        trace_of(jobs, 16, "standard" if seed or "trial" in rules else "sc15"), Scheduler(**rules)
    )


@settings(max_examples=400)
@given(traces("rlscheduler"), schedulers("rlscheduler"))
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
    any_of("trial"),
)
def test_multifactor(trace, weights, reservations, trial):
    compare(trace, Scheduler(policy=weights, reservations=reservations, trial=trial))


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
