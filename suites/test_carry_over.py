"""The leaderboard's entries on the sites under `carry_over` in params.yaml, and real steered runs.

A case measures `replay(load_site(folder), **options)`. The records are in
recorded/site-leaderboard/.
"""

import pytest


@pytest.mark.suite("site-leaderboard")
def test_carry_over(case, benchmark, measure, assert_recorded):
    values = benchmark.pedantic(measure, (case,))

    assert_recorded(case, values, rel=2e-9)
