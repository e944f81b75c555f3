"""Each model in models/ on the jobs that test it, and the heuristics that it is compared with.

A case measures `simulate(jobs, model_file)`. `learning` in params.yaml names the models, and
their records are in recorded/learning/.
"""

import pytest


@pytest.mark.suite("learning")
def test_learning(case, benchmark, measure, assert_recorded):
    values = benchmark.pedantic(measure, (case,))

    # The recorded weights must give the recorded schedule. Weights that `dvc repro` has just
    # trained here pass if their slowdown, p99 wait and longest wait are each at most
    # 1 + `quality_band` times the record's.
    assert_recorded(case, values, rel=2e-9)
