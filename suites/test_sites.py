"""Replays of what a real Slurm did, predictions of changes that were then made, and forecasts.

A case measures `replay(load_site(folder))`, with another folder's settings for a prediction.
"""

import pytest

LOOSELY_CORRELATED = {"H", "H-susp", "W"}  # Their first waits fall short of the others' 0.8.


@pytest.mark.suite("sites")
def test_sites(case, benchmark, measure, assert_recorded):
    values = benchmark.pedantic(measure, (case,))

    assert_recorded(case, values, rel=2e-9)
    if "error_of_squeue" in values:
        assert values["error"] <= 0.5 * values["error_of_squeue"]
        assert values["error"] <= 0.9 * values["error_of_constant"]
    if "change" in case.config:
        assert values["mean_wait"] == pytest.approx(values["recorded_mean_wait"], rel=0.20)
    elif "mean_wait" in values:
        assert values["mean_wait"] == pytest.approx(values["recorded_mean_wait"], rel=0.15)
        assert (values["correlation"] < 0.8) == (case.id in LOOSELY_CORRELATED)
    if "mean_turnaround" in values:
        real = values["recorded_mean_turnaround"]
        assert values["mean_turnaround"] == pytest.approx(real, rel=0.10)
