import json
import subprocess
import sys
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from schedbench.dispatch import RewardWeights, Workload, generate_workload, run_dispatch
from schedbench.errors import SchedbenchError
from tests.dispatch import slow_dispatch as slow

# What the Cluster class of CS6381Project gives when job i joins the queue of cluster i % M.
ORIGINAL = json.loads(Path(__file__).with_name("original_cluster.json").read_text())


@pytest.mark.parametrize("case", ORIGINAL, ids=["2 resources", "3 resources"])
def test_matches_the_original_cluster_class(case):
    jobs = {key: [job[key] for job in case["jobs"]] for key in case["jobs"][0]}
    workload = Workload(jobs["arrival"], jobs["duration"], jobs["demand"], steps=case["steps"])
    result = run_dispatch(
        workload, clusters=case["clusters"], dispatcher="round-robin-queued", exact_fit=False
    )
    assert result.start.tolist() == jobs["start"]
    assert result.finish.tolist() == jobs["finish"]
    for key, history in [
        ("utilization", result.histories.use),
        ("mean_utilization", result.histories.mean_use),
        ("imbalance", result.histories.imbalance),
    ]:
        assert_allclose(history.swapaxes(0, 1), case[key], rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    "dispatcher", ["round-robin", "round-robin-queued", "first-fit", "least-load", "greedy"]
)
@settings(max_examples=40)
@given(
    workload=slow.workloads(),
    clusters=st.integers(1, 5),
    weights=st.sampled_from([RewardWeights(), RewardWeights(2, 0.25, 3), RewardWeights(1, 1, 0)]),
    exact_fit=st.booleans(),
)
def test_matches_the_slow_version(dispatcher, workload, clusters, weights, exact_fit):
    rules = {"clusters": clusters, "dispatcher": dispatcher, "weights": weights}
    result = run_dispatch(workload, exact_fit=exact_fit, **rules)
    expected = slow.SlowDispatch(workload, exact_fit=exact_fit, **rules)
    assert dict(enumerate(result.start)) == expected.start
    assert dict(enumerate(result.cluster)) == expected.cluster

    steps = expected.history[: workload.steps]
    pairs = max(1, clusters * (clusters - 1) // 2)
    for name, values in {
        "use": steps,
        "imbalance": [[slow.imbalance(cluster) for cluster in use] for use in steps],
        "spread": [slow.gaps(map(slow.mean, use)) / pairs for use in steps],
        "reward": [slow.reward(use, weights) for use in steps],
    }.items():
        values = np.array(values, float)
        assert_allclose(getattr(result.histories, name), values, atol=1e-12)
        assert getattr(result.metrics, f"mean_{name}") == pytest.approx(values.mean(), abs=1e-12)


def test_waits_count_jobs_that_start_after_the_measured_steps():
    workload = Workload([0, 0, 1], [4, 2, 1], [[0.6]] * 3, steps=2)
    metrics = run_dispatch(workload, clusters=1).metrics
    assert (metrics.jobs, metrics.steps, metrics.max_wait, metrics.makespan) == (3, 2, 5, 7)
    assert metrics.mean_wait == (0 + 4 + 5) / 3
    assert metrics.mean_slowdown == pytest.approx((1 + 3 + 6) / 3)


def test_jobs_may_outlast_a_turn_of_the_wheel():
    result = run_dispatch(Workload([0, 0, 0], [2048, 3000, 1], [[0.6]] * 3), clusters=1)
    assert result.start.tolist() == [0, 2048, 5048]


def test_a_job_may_fill_a_cluster_unless_exact_fit_is_off():
    workload = Workload([0, 0], [1, 1], [[0.5, 0.5], [0.2, 1]])
    assert run_dispatch(workload).metrics.max_wait == 0
    with pytest.raises(SchedbenchError, match=r"Job 1: .*resource 2 is 1\. It can never fit"):
        run_dispatch(workload, exact_fit=False)


@pytest.mark.parametrize(("dispatcher", "shares"), [("random", 2), ("random-queued", 3)])
def test_random_is_uniform_and_only_probing_avoids_a_full_cluster(dispatcher, shares):
    jobs = 1500
    workload = Workload(range(jobs + 1), [jobs + 1] + [1] * jobs, [[0.9]] + [[0.5]] * jobs)
    chosen = run_dispatch(workload, dispatcher=dispatcher).cluster
    counts = np.bincount(chosen[1:], minlength=3)
    assert_allclose(counts[counts > 0], [jobs / shares] * shares, rtol=0.1)


def test_the_seed_decides_random_choices():
    workload = generate_workload(steps=50)
    first, again, other = (
        run_dispatch(workload, dispatcher="random", seed=seed).cluster.tolist()
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_histories_are_optional_and_change_no_metric():
    workload = generate_workload(steps=100)
    without = run_dispatch(workload, histories=False)
    assert without.histories is None
    assert without.metrics == run_dispatch(workload).metrics


def test_a_workload_may_be_empty():
    result = run_dispatch(generate_workload(steps=2, load=1e-9))
    assert astuple(result.metrics) == (0, 2, 0, 0, 0, 0, 0, 0, 1, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dispatcher": "best"}, "Unknown dispatcher 'best'.*least-load"),
        ({"dispatcher": 3}, "Unknown dispatcher 3"),
        ({"clusters": 0}, "clusters must be a whole number"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"weights": RewardWeights(use=np.nan)}, "three finite weights"),
        ({"clusters": 100}, "Run without histories"),
        ({"clusters": 1000, "histories": False}, "limit of 1,000,000,000 cluster-steps"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(SchedbenchError, match=message):
        run_dispatch(Workload([0], [1], [[0.1]], steps=2_000_000), **options)


def test_dispatching_imports_nothing_heavy():
    script = (
        "import sys; from schedbench.dispatch import *; run_dispatch(generate_workload(steps=5));"
        "print({'torch', 'pandas', 'matplotlib', 'gymnasium'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
