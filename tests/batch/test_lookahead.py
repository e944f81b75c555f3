from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schedbench import SchedbenchError, load_trace, simulate
from schedbench.batch.lookahead import POLICIES
from schedbench.core.formulas import FORMULAS
from tests.batch.made_up import traces


def easy_pass(queue, now, free, ends):
    """The jobs that start. `ends` is the estimated end and the width of each running job."""
    started, shadow, extra = [], None, 0
    for job in queue:
        in_time = shadow is None or now + job.estimate <= shadow
        if job.width <= free and (in_time or job.width <= extra):
            started.append(job)
            free, extra = free - job.width, extra - job.width * (not in_time)
            ends = [*ends, (now + job.estimate, job.width)]
        elif shadow is None:
            free_at = {time: free + sum(w for end, w in ends if end <= time) for time, _ in ends}
            shadow = min(time for time in free_at if free_at[time] >= job.width)
            extra = free_at[shadow] - job.width
    return started


class SlowLookahead:
    def __init__(self, window=8, patience=3600, guard=172_800):
        self.window, self.patience, self.guard = window, patience, guard

    def decide(self, view):
        if not view.waiting:
            return
        ends = [(job.start + job.estimate, job.width) for job in view.running]
        orders = [sorted(view.waiting, key=self.key(name)) for name in POLICIES]
        planned = {job for order in orders for job in order[: self.window]}
        best = min(
            orders, key=lambda order: self.cost([j for j in order if j in planned], view, ends)
        )
        for job in easy_pass(best, view.now, view.free, ends):
            view.start(job)

    def key(self, policy):
        def key(job):
            facts = {name: float(getattr(job, name)) for name in ("wait", "estimate", "width")}
            facts = SimpleNamespace(**facts, submit=max(1, job.submit))
            return -np.inf if job.wait > self.guard else FORMULAS[policy](facts, None)

        return key

    def cost(self, queue, view, ends):
        now, free, total = view.now, view.free, 0
        while queue:
            for job in easy_pass(queue, now, free, ends):
                queue.remove(job)
                free, ends = free - job.width, [*ends, (now + job.estimate, job.width)]
                wait, late = now - job.submit, (now - job.submit) / self.patience
                slowdown = max(1, (wait + job.estimate) / max(job.estimate, 10))
                total += int(1000 * min(slowdown + late * late, 1e12))
            now = min(end for end, _ in ends)
            free += sum(width for end, width in ends if end == now)
            ends = [each for each in ends if each[0] != now]
        return total


@settings(max_examples=150)
@given(
    traces(),
    st.fixed_dictionaries(
        {
            "window": st.sampled_from([1, 3, 50]),
            "patience": st.sampled_from([5, 3600]),
            "guard": st.sampled_from([20, 10**9]),
        }
    ),
    st.sampled_from(["requested", "history"]),
)
def test_it_starts_what_a_plain_version_does(trace, params, estimates):
    fast, slow = (
        simulate(trace, algorithm=each, params=params, estimates=estimates).start
        for each in ("lookahead", SlowLookahead)
    )
    assert fast.tolist() == slow.tolist()


def test_it_follows_no_one_policy():
    trace = load_trace("synthetic", "blind").window(0, 3000)
    start = simulate(trace, algorithm="lookahead").start
    assert not any(np.array_equal(start, simulate(trace, policy).start) for policy in POLICIES)


@pytest.mark.parametrize(
    ("protocol", "options", "message"),
    [
        ("blind", {"params": {"window": 0}}, "look-ahead's window"),
        ("blind", {"params": {"guard": float("nan")}}, "guard must be 1 second or more"),
        ("blind", {"algorithm": "look-ahead"}, "FILE.py:NAME, or lookahead"),
        ("sc15", {}, "blind or standard only"),
    ],
)
def test_what_has_no_meaning_is_refused(protocol, options, message):
    with pytest.raises(SchedbenchError, match=message):
        simulate(load_trace("synthetic", protocol), **{"algorithm": "lookahead"} | options)
