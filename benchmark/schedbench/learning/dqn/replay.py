"""The DQN's experience: environments as the network sees them, and the replay memory."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from schedbench.arrays import Floats32, Ints
from schedbench.dispatch.env import DispatchEnv
from schedbench.dispatch.learned import encode, feature_count
from schedbench.dispatch.workload import DOMINANT_DEMAND, OTHER_DEMAND, mean_demand
from schedbench.kernels.jit import kernel
from schedbench.learning.dqn_settings import DqnSettings


class Transition(NamedTuple):
    """One decision, or a batch of them as arrays or tensors."""

    features: Any
    choice: Any  # an output of the network
    reward: Any
    discount: Any
    next_features: Any
    next_allowed: Any


class Actor:
    """One environment, which starts its next episode by itself."""

    def __init__(self, env: DispatchEnv, settings: DqnSettings, seed: int) -> None:
        self._env, self._settings, self._unit = env, settings, _job_effect(settings)
        self._look(*env.reset(seed=seed))

    def step(self, choice: int) -> Transition:
        """Act, and shape the reward with the standing reward rate as its potential.

        Most of a step's reward is owed to jobs placed long ago. Learning only the change leaves
        the best policy as it is, and makes one decision's effect large enough to see.

        A hold is charged, because the network cannot see the queue that builds up behind it.
        Left free, it learns to keep the clusters idle, and so perfectly balanced, for ever.
        """
        features, rate, clock = self.features, self._rate, self._clock
        held_freely = choice == self._settings.clusters and self.allowed[:-1].any()
        observation, earned, _, truncated, info = self._env.step(self.actions[choice])
        self._look(observation, info)
        elapsed = self._clock - clock
        discount = self._settings.discount**elapsed
        change = (1 - discount) * earned / max(1, elapsed) + discount * self._rate - rate
        reward = change / self._unit - self._settings.hold_cost * held_freely
        transition = Transition(features, choice, reward, discount, self.features, self.allowed)
        if truncated:
            self._look(*self._env.reset())
        return transition

    def _look(self, observation: Floats32, info: dict[str, Any]) -> None:
        rows, resources = observation.shape
        self.features = np.empty(feature_count(rows - 1, resources), np.float32)
        self.actions = np.empty(rows, np.int64)
        _encode(observation, self.features, self.actions)
        self.allowed = self._env.action_masks()[self.actions]
        self._rate, self._clock = info["reward_rate"], info["clock"]


class Replay:
    """The latest `size` transitions."""

    def __init__(self, size: int, actor: Actor) -> None:
        like = Transition(
            actor.features, np.int64(0), np.float32(0), np.float32(0), actor.features, actor.allowed
        )
        self._columns = [np.zeros((size, *part.shape), part.dtype) for part in like]
        self._size, self._added = size, 0

    def add(self, transitions: Sequence[Transition]) -> None:
        rows = (self._added + np.arange(len(transitions))) % self._size
        for column, values in zip(self._columns, zip(*transitions, strict=True), strict=True):
            column[rows] = values
        self._added += len(transitions)

    def sample(self, count: int, rng: np.random.Generator) -> Transition:
        rows = rng.integers(min(self._added, self._size), size=count)
        return Transition(*(column.take(rows, axis=0) for column in self._columns))


def _job_effect(settings: DqnSettings) -> float:
    """About how far one job can move the reward rate: the unit in which values are learned."""
    use, within, between = map(abs, settings.weights)
    resource_gaps = (settings.resources - 1) * (fmean(DOMINANT_DEMAND) - fmean(OTHER_DEMAND))
    share = mean_demand(settings.resources)
    return (use + between * (settings.clusters - 1)) * share + within * resource_gaps or 1.0


@kernel
def _encode(observation: Floats32, features: Floats32, actions: Ints) -> None:
    encode(observation, features, actions)
