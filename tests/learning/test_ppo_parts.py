"""The vectorised parts of PPO, each beside the obvious way to compute it."""

import numpy as np
import pytest
import torch

from schedbench.learning.envs.episodes import Window
from schedbench.learning.envs.job_picker import JobPickerEpisodes
from schedbench.learning.ppo.credit import Credit, advantages, assign_credit
from schedbench.learning.ppo.policy import RowScorer, log_chance_and_entropy
from schedbench.learning.ppo.rollouts import play
from schedbench.nets.model_file import Model
from tests.learning.playing import crowded, scores_of, trace_of

TRACE = crowded("rlscheduler", 0)


def played(objective="mean_bsld", score=lambda rows: 0 * rows[:, 0]):
    episodes = JobPickerEpisodes(3, TRACE, jobs=40, objective=objective)
    return episodes, play(episodes, [Window(0, 7, 0)] * 3, score, np.random.default_rng(0))


def test_the_network_sees_neither_empty_rows_nor_lone_choices():
    asked = []
    _, rollout = played(score=lambda rows: asked.append(len(rows)) or 0 * rows[:, 0])
    assert sum(asked) == rollout.choices.sum() == len(rollout.rows)
    assert rollout.choices.min() == 2
    assert rollout.rows[:, 7].min() > 0
    assert len(rollout.pick) < rollout.steps == 3 * 40


def test_picks_follow_the_softmax():
    trace = trace_of("rlscheduler", 4, (0, 9, 4, 9), (0, 9, 4, 9), (1, 9, 1, 9), (1, 9, 2, 9))
    episodes, windows = JobPickerEpisodes(1000, trace, rows=2), [Window(0, 0, 0)] * 1000
    rollout = play(episodes, windows, lambda rows: 4 * rows[:, 2], np.random.default_rng(0))
    assert rollout.pick.mean() == pytest.approx(np.e / (1 + np.e), abs=0.04)


def test_a_decision_is_charged_its_excess_cost_until_the_next():
    episodes, rollout = played("mean_slowdown")
    rewards = assign_credit(episodes, rollout, 3, np.full(81, 5.0)).rewards
    jobs, starts = TRACE.window(7, 40), [episodes.schedule(n).start for n in range(3)]
    scale = (5 + np.mean([episodes.schedule(n).metrics.mean_slowdown for n in range(3)])) / 2

    def costs(time):
        return [np.mean((np.clip(time, jobs.submit, s) - jobs.submit) / jobs.run) for s in starts]

    for n in range(3):
        times = [*rollout.time[rollout.episode == n], np.inf]
        leads = [(np.mean(costs(time)) - costs(time)[n]) / scale for time in times]
        assert rewards[rollout.episode == n] == pytest.approx(np.diff(leads), abs=1e-9)


@pytest.mark.parametrize(("objective", "sign"), [("max_wait", -1), ("utilization", 1)])
def test_other_objectives_pay_at_the_end(objective, sign):
    episodes, rollout = played(objective)
    credit = assign_credit(episodes, rollout, 3, None)
    values = np.array([getattr(episodes.schedule(n).metrics, objective) for n in range(3)])
    last = credit.following < 0
    expected = sign * (values / values.mean() - 1)
    assert credit.rewards[last] == pytest.approx(expected[rollout.episode[last]])
    assert not credit.rewards[~last].any()


@pytest.mark.parametrize("gae_lambda", [0, 0.9, 1])
def test_advantages_are_the_backward_recursion(gae_lambda):
    rewards, values = np.random.default_rng(0).normal(size=(2, 23))
    following = np.array([*range(2, 23), -1, -1])
    expected = np.zeros(23)
    for step in reversed(range(23)):
        expected[step] = rewards[step] - values[step]
        if (after := following[step]) >= 0:
            expected[step] += values[after] + gae_lambda * expected[after]
    assert advantages(Credit(rewards, None, following), values, gae_lambda) == pytest.approx(
        expected
    )


def test_the_ragged_softmax_and_its_gradient_are_torchs():
    scores = torch.tensor([0.3, -2.0, 90.0, 91.0, 89.5], requires_grad=True)
    ours = torch.stack(log_chance_and_entropy(scores, np.array([2, 3]), np.array([1, 0])))
    each = [torch.distributions.Categorical(logits=part) for part in scores.split([2, 3])]
    chances = torch.stack([each[0].logits[1], each[1].logits[0]])
    theirs = torch.stack([chances, torch.stack([part.entropy() for part in each])])
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(x.sum(), scores) for x in (ours, theirs)))


def test_exported_layers_score_raw_features_as_the_trained_network_does():
    rollout = played()[1]
    policy = RowScorer((32, 16, 8), rollout)
    exported = scores_of(Model(policy.layers(), "", "", 0), rollout.rows)
    assert exported == pytest.approx(policy.score(rollout.rows), abs=1e-5)
