"""The parts of the reproductions that need no outside file."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schedbench.experiments.papers.referee import Cast, Trial, showing, tally
from schedbench.experiments.papers.rlscheduler.released import uniforms
from schedbench.experiments.papers.sc17.kernel import MESSAGE, POLICIES, SECOND, waits


def trial(recorded, samples, **rivals):
    methods = {name: showing(first, rest, 10) for name, (first, rest) in rivals.items()}
    own = showing(recorded, samples, 30)
    return Trial("log", methods | {"own": own}, Cast(["own"], list(rivals), "fcfs"))


@pytest.mark.parametrize(
    ("recorded", "wins", "verdict"),
    [(1, 9, "holds"), (3, 10, "holds"), (1, 8, "unsteady"), (1, 5, "luck"), (3, 8, "no gain")],
)
def test_a_gain_must_recur_to_hold(recorded, wins, verdict):
    found = trial(recorded, [1] * wins + [3] * (10 - wins), fcfs=(2, [2] * 10))
    assert (found.wins, found.survival, found.tail) == (wins, verdict, 3)


def test_a_rival_that_was_unlucky_once_is_still_the_one_to_beat():
    found = trial(3, [3] * 10, fcfs=(4, [4] * 10), unlucky=(9, [2] * 10))
    assert (found.pair, found.recorded, found.survival) == (("own", "fcfs"), 0.75, "luck")


def test_verdicts_are_named_by_log_and_counted_by_setting():
    assert tally({"A": "luck", "B": "holds", "C": "holds"}, "") == "Holds on B, C. Luck on A."
    assert tally({"A, x": "worse", "A, y": "worse"}, "cells") == "Of 2 cells: worse in 2."
    assert tally({}, "logs") == "Not tested."


def test_the_draws_are_tensorflows():
    assert uniforms(0, 0, 2).tolist() == [0.7524549106544887, 0.44114935042967307]
    assert uniforms(4, 1, 2).tolist() == [0.8469850699924193, 0.5938893359971735]


def plain_sc17(submit, run, width, told, procs, policy, backfills):
    """The original's steps, with none of the kernel's shortcuts."""
    queue, running, begin, clock = list(range(len(submit))), [], {}, 0

    def score(job):
        r, n, wait = told[job], width[job], now - submit[job]
        if policy == "unicep":
            return -(wait + 1e-20) / (math.log2(n) * r) if n > 1 else -math.inf
        age = 0.0073580361 * math.log10(submit[job]) if submit[job] else -math.inf
        return (0.2188093701 * r) * (0.0000000049 * n) + age if policy == "f3" else 0

    def free():
        running[:] = [job for job in running if begin[job] + run[job] * SECOND > clock]
        return procs - sum(width[job] for job in running)

    def backfill(window):
        left = {j: told[j] - np.float32(now - begin[j] / SECOND) for j in running}
        extra = free() - width[window[0]]
        while extra < 0:
            choice, bound = None, 2**31 - 1
            for job, remaining in left.items():
                if remaining < bound and remaining != -1:
                    choice, bound = job, int(remaining)
            extra += width[choice]
            del left[choice]
        fitting = [job for job in window[1:] if width[job] <= free()]
        first = [job for job in fitting if told[job] <= bound or width[job] <= extra][:1]
        return first + [job for job in window if job not in first]

    while queue:
        now, idle = clock // SECOND, free()
        window = [job for job in queue[:32] if submit[job] <= now] if len(begin) >= 16 else []
        for a, b in np.ndindex((len(window),) * 2) if policy == "sjf" else ():
            if told[window[a]] < told[window[b]]:
                window[a], window[b] = window[b], window[a]
        window.sort(key=score)
        blocked = backfills and window and width[window[0]] > idle
        queue[: len(window)] = backfill(window) if blocked else window
        waited, clock = submit[queue[0]] > now, max(clock, submit[queue[0]] * SECOND)
        if width[queue[0]] <= free():
            clock = begin[queue[0]] = clock + MESSAGE
            running.append(queue.pop(0))
        elif not waited:
            ends = [begin[job] + run[job] * SECOND for job in running]
            clock = min(ends + [time * SECOND for time in submit if time > now])
    return [(begin[job] - time * SECOND) / SECOND for job, time in enumerate(submit)]


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from(["fcfs", "sjf", "unicep", "f3"]), st.booleans())
def test_sc17s_kernel_is_the_plain_scheduler(seed, policy, backfills):
    random = np.random.RandomState(seed)
    submit = np.cumsum(random.randint(0, 6, 80) * (np.arange(80) > 0))
    jobs = (
        submit,
        random.randint(1, 60, 80),
        random.randint(1, 9, 80),
        10 * random.randint(1, 6, 80),
    )
    for column in jobs[1:]:
        column.flags.writeable = False  # as a trace's are

    compiled = waits(*jobs, 12, POLICIES.index(policy), backfills, 32)

    assert compiled.tolist() == plain_sc17(*(each.tolist() for each in jobs), 12, policy, backfills)
