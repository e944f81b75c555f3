from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from schedbench import check_schedule, simulate
from schedbench.batch.assembly import assemble
from schedbench.batch.features.evolved import FEATURES, NAME, NAMES, ROWS, observe
from schedbench.batch.pool import events
from schedbench.batch.pool.lanes import dequeue
from schedbench.batch.pool.users import shape_of
from schedbench.batch.scorer import scorer_for
from schedbench.batch.spec import Scheduler
from schedbench.kernels.jit import kernel
from schedbench.kernels.layout import NEVER
from schedbench.nets.model_file import Model
from schedbench.nets.network import Layer
from tests.batch.made_up import trace_of, traces

RULES = [
    ("standard", {}),
    ("standard", {"estimates": "history", "backfill_order": "sjf"}),
    ("standard", {"reservations": 3}),
    ("sc15", {}),
    ("rlscheduler", {"backfill": "none"}),
    ("rlscheduler", {"backfill": "shadow"}),
]


def linear(weights, protocol="standard"):
    layer = Layer(np.array([weights], np.float32), np.zeros(1, np.float32))
    return Model((layer,), NAME, protocol, seed=0)


@kernel
def _look_after(sim, instants, slots):
    """Start whatever fits for some instants, and then observe the queue."""
    events.reset(sim, 0)
    state = sim.state[0]
    for _ in range(instants):
        if events.has_work(sim):
            while state.lanes > 0 and sim.lanes[0].need <= state.free:
                job = sim.lanes[0].job
                dequeue(sim, 0)
                events.launch(sim, job)
        if events.has_work(sim):
            events.take_instant(sim, NEVER)
    for job in range(len(slots)):
        slots[job] = shape_of(sim, job)[1]
    return observe(sim, sim.network.units, 0)


def log2(value):
    """Straight lines between the powers of two."""
    return np.interp(value, 2.0 ** np.arange(40), np.arange(40))


def running_mean(values, weight, default):
    mean = values[0] if values else default
    for value in values[1:]:
        mean += weight * (value - mean)
    return mean


def slow_features(trace, sim, slots, job):
    state, need = sim.state[0], trace.width[job]
    started = sim.started[: state.started].tolist()
    end = sim.start + trace.run
    running = [each for each in started if end[each] > state.now]
    waiting = [each for each in range(state.arrived) if each not in started]
    free_at = {
        time: trace.procs
        - sum(
            trace.width[each] for each in running if sim.start[each] + trace.estimate[each] > time
        )
        for time in [state.now, *(sim.start + trace.estimate)[running]]
    }
    soonest = min(time for time, free in free_at.items() if free >= need)

    own = trace.user == trace.user[job]
    done = [each for each in sorted(started, key=end.item) if own[each] and each not in running]
    alike = []
    for each in done:
        if (trace.width[each], trace.estimate[each]) == (need, trace.estimate[job]):
            alike.append(each)
        elif slots[each] == slots[job]:
            alike = []
    runs, requests = log2(trace.run), log2(trace.estimate)
    ratio = running_mean(list((runs - requests)[done]), 0.3, -3)
    gap = trace.submit[job] - trace.submit[job - 1] if job and own[job - 1] else np.inf
    wait = state.now - trace.submit[job]
    return {
        "estimate": (requests[job] - 12) * 3 / 8,
        "share": 3 * need / trace.procs,
        "log_share": (log2(need) - log2(trace.procs) + 4) / 2,
        "serial": need == 1,
        "wait": wait / 172_800,
        "log_wait": (log2(wait) - 10) / 5,
        "fits": 1 if soonest == state.now else -1,
        "delay": (log2(soonest - state.now) - 6) * 0.16,
        "spare": 4 * (free_at[soonest] - need) / trace.procs,
        "free": 4 * free_at[state.now] / trace.procs,
        "queue": (log2(len(waiting)) - 4) * 3 / 8,
        "expected_run": (running_mean(list(runs[alike]), 0.5, requests[job] + ratio) - 9) * 3 / 8,
        "repeat": bool(alike),
        "user_run": (running_mean(list(runs[done]), 0.3, 9) - 9) * 3 / 8,
        "user_accuracy": (ratio + 3) * 3 / 8,
        "user_queue": (log2(own[waiting].sum()) - 2) / 2,
        "gap": (log2(min(gap, 4096)) - 8) / 4,
    }


@given(traces(), st.integers(1, 60))
def test_features_match_a_slow_version(trace, instants):
    scorer = scorer_for(linear(np.zeros(FEATURES)), "standard")
    sim, slots = assemble(trace, Scheduler().under("standard"), scorer), np.empty(len(trace), int)
    for row in range(_look_after(sim, instants, slots)):
        seen = dict(zip(NAMES, sim.network.units[:FEATURES, row].tolist(), strict=True))
        expected = slow_features(trace, sim, slots, sim.lanes[row].job)
        assert seen == pytest.approx({k: float(v) for k, v in expected.items()}, abs=1e-5)


@pytest.mark.parametrize(("protocol", "rules"), RULES)
@given(data=st.data())
def test_the_run_time_of_an_unfinished_job_changes_no_earlier_start(protocol, rules, data):
    trace = data.draw(traces(protocol))
    job = data.draw(st.integers(0, len(trace) - 1))
    model = linear(np.random.default_rng(job).standard_normal(FEATURES), protocol)
    run = trace.run.copy()
    run[job] = data.draw(st.integers(1, max(1, trace.estimate[job])))
    before = simulate(trace, model, **rules).start
    after = simulate(replace(trace, run=run), model, **rules).start
    revealed = before[job] + min(run[job], trace.run[job])
    assert np.array_equal(np.minimum(before, revealed), np.minimum(after, revealed))


def test_a_queue_longer_than_the_rows_is_scored_whole():
    estimates = np.random.default_rng(0).permutation(ROWS + 20) + 10
    trace = trace_of([(0, 5, 1 + each % 4, each) for each in estimates], procs=4)
    start = simulate(trace, linear([-(name == "estimate") for name in NAMES])).start
    check_schedule(trace, start)
    assert np.array_equal(start, simulate(trace, "sjf").start)
