"""Small schedules that can be worked out on paper."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from schedbench import Multifactor, SchedbenchError, check_schedule, load_trace, simulate
from tests.batch.made_up import trace_of

# On 10 processors. Job 2 is blocked until 100, when there will be 2 extra processors.
BLOCKED = [(0, 100, 6, 100), (1, 50, 8, 50), (2, 500, 2, 500), (3, 500, 2, 500), (4, 96, 2, 96)]


@pytest.mark.parametrize(
    ("rules", "starts"),
    [
        ({"backfill": "none"}, [0, 100, 100, 150, 150]),
        ({"backfill": "easy"}, [0, 100, 2, 150, 4]),
        ({"backfill": "easy", "depth": 1}, [0, 100, 2, 150, 150]),
        ({"backfill": "shadow"}, [0, 100, 100, 150, 150]),
        ({"backfill": "next-release"}, [0, 100, 100, 150, 4]),
        ({"backfill": "conservative"}, [0, 100, 2, 150, 4]),
    ],
)
def test_backfills(rules, starts):
    assert simulate(trace_of(BLOCKED, 10), **rules).start.tolist() == starts


def test_metrics():
    trace = trace_of([(0, 100, 2, 100, 1), (0, 5, 2, 5, 2), (10, 20, 1, 20, 2)], 2)
    schedule = simulate(trace)
    assert schedule.start.tolist() == [0, 100, 105]
    bsld = [1, 105 / 10, 115 / 20]
    second_user = (bsld[1] + bsld[2]) / 2
    assert schedule.metrics.as_dict() == pytest.approx(
        {
            "jobs": 3,
            "mean_bsld": sum(bsld) / 3,
            "mean_slowdown": (1 + 21 + 5.75) / 3,
            "mean_wait": 65,
            "p95_wait": 99.5,
            "p99_wait": 99.9,
            "max_wait": 100,
            "total_wait": 195,
            "mean_turnaround": 320 / 3,
            "makespan": 125,
            "utilization": 230 / 250,
            "worst_user_bsld": second_user,
            "jain_index": (1 + second_user) ** 2 / (2 * (1 + second_user**2)),
        }
    )
    assert schedule.to_frame()[["end", "wait"]].to_numpy().tolist() == [
        [100, 0],
        [105, 100],
        [125, 95],
    ]


@pytest.mark.parametrize(
    ("starts", "message"),
    [
        ([0, 100], "expected 5 start times"),
        ([0, 100, np.nan, 150, 150], "Job 3 never starts"),
        ([0, 100, 1, 150, 150], "Job 3 starts at 1, before it is submitted at 2"),
        ([0, 99, 100, 150, 150], "Job 2 overfills the machine at 99: 14 of 10"),
    ],
)
def test_the_checker_names_the_fault(starts, message):
    with pytest.raises(SchedbenchError, match=message):
        check_schedule(trace_of(BLOCKED, 10), starts)


@pytest.mark.parametrize(
    ("protocol", "rules", "message"),
    [
        ("standard", {"backfill": "EASY"}, "Unknown backfill 'EASY'"),
        ("standard", {"backfill": "conservative", "policy": "sjf"}, "only fcfs"),
        ("standard", {"backfill": "conservative", "estimates": "history"}, "promises"),
        ("standard", {"backfill": "conservative", "selection": "commit"}, "no head"),
        ("standard", {"backfill": "none", "backfill_order": "sjf"}, "without backfill"),
        ("standard", {"backfill": "shadow", "depth": 3}, "belong to easy"),
        ("standard", {"reservations": 0}, "whole number from 1"),
        ("standard", {"seed": 1.5}, "whole number"),
        ("rlscheduler", {"backfill": "easy"}, "has no easy"),
        ("rlscheduler", {"selection": "rerank"}, "always commits"),
        ("rlscheduler", {"estimates": "history"}, "never corrects"),
    ],
)
def test_combinations_without_meaning_are_refused(protocol, rules, message):
    with pytest.raises(SchedbenchError, match=message):
        simulate(trace_of(BLOCKED, 10, protocol), **rules)


def test_fair_share_puts_the_light_user_first():
    trace = trace_of([(0, 100, 1, 100, 1), (1, 10, 1, 10, 1), (2, 10, 1, 10, 2)], 1)
    assert simulate(trace, Multifactor()).start.tolist() == [0, 110, 100]
    assert simulate(trace, Multifactor(fair_share=0)).start.tolist() == [0, 100, 110]


def test_the_seed_decides_everything_random():
    trace = load_trace("synthetic").window(500, 2000)
    first, again, other = (simulate(trace, "random", warm_start=True, seed=s) for s in (1, 1, 2))
    assert np.array_equal(first.start, again.start)
    assert not np.array_equal(first.start, other.start)


def test_a_trace_changed_by_hand_is_still_safe():
    trace = trace_of(BLOCKED, 10)
    as_floats = replace(trace, submit=trace.submit.astype(np.float32))
    assert np.array_equal(simulate(as_floats).start, simulate(trace).start)
    with pytest.raises(SchedbenchError, match="wider than its 4 processors"):
        simulate(replace(trace, procs=4, nodes=4))
    with pytest.raises(SchedbenchError, match="differ in length"):
        replace(trace, run=trace.run[:2])


def test_time_past_the_limit_is_refused():
    with pytest.raises(SchedbenchError, match="8,000 years"):
        simulate(trace_of([(0, 10**10, 1, 10**10)] * 30, 1))


def test_simulating_imports_nothing_heavy():
    code = (
        "import sys, schedbench as s; s.simulate(s.load_trace('synthetic')).metrics.as_dict();"
        "print(*{'torch', 'dvc', 'matplotlib', 'pandas', 'gymnasium'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
