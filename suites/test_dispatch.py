"""Every dispatcher, shape and load under `dispatch` in params.yaml, on the same seeded workloads.

A case measures `run_dispatch(generate_workload(load=load, seed=seed), dispatcher=dispatcher)`.
The records are in recorded/dispatch/SHAPE.json.
"""

import pytest


@pytest.mark.suite("dispatch")
def test_dispatch(case, benchmark, measure, assert_recorded):
    values = benchmark.pedantic(measure, (case,))

    # A DQN that `dvc repro` has just trained here passes if its reward is at most 0.02 a cluster
    # lower, and its longest wait at most 1.5 times the record's plus 2 steps.
    assert_recorded(case, values, rel=2e-9)
