"""Replays of what a real Slurm did, and predictions of changes that were then really made.

A case measures `replay(load_site(folder))`, with another folder's settings for a prediction.
"""

import pytest


@pytest.mark.suite("sites")
def test_sites(case, benchmark, measure, assert_recorded):
    values = benchmark.pedantic(measure, (case,))

    assert_recorded(case, values, rel=2e-9)
    if "change" in case.config:
        assert values["mean_wait"] == pytest.approx(values["recorded_mean_wait"], rel=0.20)
    else:
        assert values["mean_wait"] == pytest.approx(values["recorded_mean_wait"], rel=0.15)
        assert values["correlation"] >= 0.8
