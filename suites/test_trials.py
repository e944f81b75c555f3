"""Each entry under `trials` in params.yaml, and the baseline, as in test_leaderboard.py.

The records are in recorded/trial-leaderboard/, a file for each entry.
"""

import pytest


@pytest.mark.suite("trial-leaderboard")
def test_trials(case, benchmark, measure, assert_recorded):
    assert_recorded(case, benchmark.pedantic(measure, (case,)), rel=2e-9)
