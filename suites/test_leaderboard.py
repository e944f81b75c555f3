"""Each entry under `leaderboard` in params.yaml, on the last 30% of each log of bench-v1.

A case measures `simulate(log.part("test").shaken(seed), **options)`, as `schedbench.bench` does.
The records are in recorded/leaderboard/, a file for each entry.
"""

import pytest


@pytest.mark.suite("leaderboard")
def test_leaderboard(case, benchmark, measure, assert_recorded):
    # All 8 replicates are played, and each must give its recorded start times.
    values = benchmark.pedantic(measure, (case,))

    assert_recorded(case, values, rel=2e-9)
