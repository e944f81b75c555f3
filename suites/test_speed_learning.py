"""Steps a second of the batched environments, with observations, masks and resets."""

import gymnasium
import numpy as np
import pytest

import schedbench.learning  # noqa: F401 (registers the environments)

pytestmark = pytest.mark.speed
ENVS, CALLS = 256, 1024


@pytest.mark.parametrize(
    ("name", "options"),
    [
        pytest.param("JobPicker-v0", {"trace": "synthetic"}, id="JobPicker"),
        pytest.param("JobPicker-v0", {"trace": "synthetic", "backfill": "shadow"}, id="shadow"),
        pytest.param("Zones-v0", {"traces": "synthetic"}, id="Zones"),
    ],
)
def test_random_play(benchmark, name, options):
    envs = gymnasium.make_vec(f"schedbench/{name}", num_envs=ENVS, **options)
    envs.reset(seed=0)
    rng = np.random.default_rng(0)

    def play():
        steps = 0
        for _ in range(CALLS):
            observations, _, ended, _, _ = envs.step(rng.integers(envs.action_masks().sum(axis=1)))
            steps += ENVS - int(ended.sum())  # The call after an ending only resets.
        return steps, observations

    steps, observations = benchmark.pedantic(play, rounds=3, warmup_rounds=1)
    assert observations in envs.observation_space
    benchmark.extra_info["steps_per_second"] = round(steps / benchmark.stats.stats.min)
