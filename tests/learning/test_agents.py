"""Agents from outside, the backfill environment, and Gymnasium's vector interface."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

import schedbench.learning  # noqa: F401
from schedbench import Agent, SchedbenchError, load_trace, save_network, simulate
from schedbench.console import note_once
from tests.batch.made_up import trace_of, traces

IDS = ["schedbench/JobPicker-v0", "schedbench/Zones-v0", "schedbench/Backfill-v0"]


def last_row(observation, mask):
    return mask.nonzero()[0][-1]


def newest_first(job, machine):
    return -job.submit


def backfilling(act, trace, **options):
    env = gymnasium.make(IDS[2], traces=trace, **options)
    return simulate(trace, algorithm=Agent(act, env)).start.tolist()


@settings(max_examples=60)
@given(
    traces(),
    st.sampled_from(["fcfs", "wfp3", "multifactor", newest_first]),
    st.sampled_from([2, 32]),
)
def test_backfilling_the_first_job_is_easy_and_none_is_none(trace, policy, rows):
    for row, backfill in ((1, "easy"), (0, "none")):
        starts = backfilling(lambda _, mask: row * int(mask[1]), trace, policy=policy, rows=rows)  # noqa: B023
        assert starts == simulate(trace, policy, backfill).start.tolist()


def test_an_agent_may_be_allowed_to_delay_the_head():
    trace = trace_of([(0, 10, 3, 10), (1, 5, 4, 5), (2, 100, 1, 100)], 4)
    assert backfilling(last_row, trace) == [0, 10, 15]
    assert backfilling(last_row, trace, protect_head=False) == [0, 102, 2]


def test_a_policy_that_gives_nan_in_an_environment_is_named_with_the_job():
    def score(job, machine):
        return np.nan if job.width == 3 else job.submit

    trace = trace_of([(0, 9, 2, 9, 1), (1, 9, 3, 9, 1)], 4)
    env = gymnasium.make(IDS[2], traces=trace, policy=score, jobs=2)
    with pytest.raises(
        SchedbenchError, match=rf"test_agents.py.*job {trace.job_id[1]} the score NaN"
    ):
        env.reset(seed=0)


def test_the_backfill_reward_is_the_gain_over_easy():
    env = gymnasium.make(IDS[2], jobs=300)
    check_env(env.unwrapped, skip_render_check=True)
    env.reset(options={"start": 0})
    rewards, over = [], False
    while not over:
        _, reward, over, _, info = env.step(0)
        rewards.append(reward)
    jobs = load_trace("synthetic").window(0, 300)
    none, easy = (simulate(jobs, backfill=each).metrics.mean_bsld for each in ("none", "easy"))
    assert (info["objective"], info["reference"]) == (none, easy)
    assert sum(rewards) == rewards[-1] == pytest.approx(1 - none / easy)


@pytest.mark.parametrize(
    ("name", "protocol", "rules"),
    [
        (IDS[0], "rlscheduler", {}),
        (
            IDS[1],
            "standard",
            {"backfill": "next-release", "backfill_order": "fcfs", "selection": "commit"},
        ),
    ],
)
def test_a_saved_network_and_its_agent_agree_on_other_jobs(tmp_path, capsys, name, protocol, rules):
    whole = load_trace("synthetic", protocol)
    env = gymnasium.make(name, **{"traces" if rules else "trace": whole.window(50, 150)}, rows=8)
    torch.manual_seed(0)
    features = env.observation_space.shape[1]
    network = torch.nn.Sequential(
        torch.nn.Linear(features, 4), torch.nn.ReLU(), torch.nn.Linear(4, 1)
    )
    network[0].bias.data.fill_(1)  # Dead units would make ties, which go to the earlier job.
    save_network(network, env, file := tmp_path / "own.safetensors")

    def act(observation, mask):
        return network(torch.from_numpy(observation[mask]))[:, 0].argmax().item()

    unseen, overlapping = whole.window(1000, 400), whole.window(150, 400)
    as_agent = simulate(unseen, algorithm=Agent(act, env)).start
    assert as_agent.tolist() == simulate(unseen, file, **rules).start.tolist()
    assert "trained on" not in capsys.readouterr().err
    for options in ({"algorithm": Agent(act, env)}, {"policy": file}):
        note_once.cache_clear()
        simulate(overlapping, **options)
        assert "was trained on 50 of these 400 jobs" in capsys.readouterr().err
    with pytest.raises(SchedbenchError, match="has Linear, Tanh"):
        save_network(torch.nn.Sequential(network[0], torch.nn.Tanh()), env, file)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (
            lambda observation, mask: len(mask) - 1,
            r"test_agents.py, line \d+\) chose 63, with job 1",
        ),
        (lambda observation, mask: 0.5, "chose 0.5"),
        (lambda observation, mask: 1 / 0, r"ZeroDivisionError.*test_agents.py, line \d+"),
    ],
)
def test_a_broken_agent_is_named(act, message):
    trace = trace_of([(0, 10, 3, 10)], 4)
    with pytest.raises(SchedbenchError, match=message):
        simulate(trace, algorithm=Agent(act, gymnasium.make(IDS[1], traces=trace)))


def play(env, steps=20):
    return [
        env.step(last_row(None, env.unwrapped.action_masks()))[0].tolist() for _ in range(steps)
    ]


@pytest.mark.parametrize("name", IDS)
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_by_itself(name, duplicate):
    env = gymnasium.make(name, jobs=1000).unwrapped
    env.reset(seed=1)
    play(env)
    twin = duplicate(env)
    assert play(twin) == play(env)
    assert gymnasium.make(name, scales=env.scales).unwrapped.scales == env.scales


@pytest.mark.parametrize("name", IDS)
def test_the_vector_interface(name):
    envs, single = gymnasium.make_vec(name, 3, jobs=500), gymnasium.make(name, jobs=500)
    first, _ = envs.reset(seed=[5, 6, 7])
    assert first[1].tolist() == single.reset(seed=6)[0].tolist()
    before, *_ = envs.step(np.zeros(3, int))
    after, info = envs.reset(
        seed=[None, 6, None], options={"reset_mask": np.array([False, True, False])}
    )
    assert after.tolist() == [before[0].tolist(), first[1].tolist(), before[2].tolist()]
    assert info["_start"].tolist() == [False, True, False]
    assert np.array_equal(envs.call("action_masks"), envs.action_masks())
    assert envs.get_attr("scales") == (single.unwrapped.scales,) * 3
