import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from schedbench.dispatch import Workload, generate_workload, run_dispatch
from schedbench.dispatch.env import DispatchEnv
from schedbench.errors import SchedbenchError


@pytest.mark.filterwarnings("error")
def test_passes_the_gymnasium_checker():
    check_env(gymnasium.make("schedbench/Dispatch-v0", clusters=4, resources=3).unwrapped)


def test_taking_the_first_allowed_action_earns_what_first_fit_earns():
    workload = generate_workload(steps=200, load=2)
    env = DispatchEnv(workload=workload)
    env.reset()
    total, over = 0.0, False
    while not over:
        _, reward, _, over, _ = env.step(env.action_masks().argmax())
        total += reward
    expected = run_dispatch(workload, dispatcher="first-fit")
    assert expected.metrics.max_wait > 0
    assert total == pytest.approx(expected.histories.reward.sum())


def test_the_clock_moves_only_on_a_hold_or_when_no_job_waits():
    workload = Workload([2, 2, 6], [9, 9, 9], [[0.5], [0.75], [0.125]], steps=8)
    env = DispatchEnv(clusters=2, workload=workload)
    observation, info = env.reset()
    assert (observation.tolist(), info["clock"]) == ([[0], [0], [0.5]], 2)
    one_job, two_jobs = 1.3 * 0.5 - 0.5, 1.3 * 1.25 - 0.25
    for action, rows, reward, clock, mask in [
        (0, [0.5, 0, 0.75], 0, 2, [False, True, True]),
        (2, [0.5, 0, 0.75], one_job, 3, [False, True, True]),
        (0, [0.5, 0, 0.75], one_job, 4, [False, True, True]),  # no room, so it is held
        (1, [0.5, 0.75, 0.125], 2 * two_jobs, 6, [True, True, True]),
        (0, [0.625, 0.75, 0], 2 * (1.3 * 1.375 - 0.125), 8, [False, False, True]),
    ]:
        observation, earned, terminated, truncated, info = env.step(action)
        assert observation.ravel().tolist() == rows
        assert (earned, info["clock"]) == (pytest.approx(reward), clock)
        assert (terminated, truncated) == (False, clock == 8)
        assert env.action_masks().tolist() == mask


def test_each_episode_has_a_new_workload_unless_seeded():
    env = DispatchEnv()
    first, second, again = (env.reset(seed=seed)[0] for seed in (1, None, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("action", [-1, 4, 0.5])
def test_an_action_outside_the_space_is_refused(action):
    env = DispatchEnv()
    env.reset()
    with pytest.raises(SchedbenchError, match="Give 0 to 3"):
        env.step(action)
