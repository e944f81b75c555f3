"""Each entry under `leaderboard` in params.yaml, on the last 30% of each log of bench-v1.

Its records are in recorded/leaderboard/, a file for each entry.
"""

import pytest


@pytest.mark.suite("leaderboard")
def test_leaderboard(case, benchmark, measure, assert_recorded):
    # One of the 8 replicates, drawn afresh, must give its recorded start times. If it does not,
    # or with --thorough, all are played.
    values = benchmark.pedantic(measure, (case,))

    assert_recorded(case, values, rel=2e-9)
    assert 1 <= values["mean_bsld"] <= values["worst_user_bsld"]
