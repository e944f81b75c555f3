"""Gymnasium's two interfaces, single and batched, over a batch of episodes."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, create_empty_array

from schedbench.arrays import Bools, Floats, Ints
from schedbench.batch.schedule import Schedule
from schedbench.errors import SchedbenchError
from schedbench.learning.envs.episodes import OVER, Episodes

Info = dict[str, Any]


class SingleEnv(gymnasium.Env[Any, Any]):
    def __init__(self, episodes: Episodes) -> None:
        self._episodes = episodes
        self.observation_space = episodes.observation_space
        self.action_space = episodes.action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """`options` may fix the window's `start`, its `trace` and its `seed`."""
        super().reset(seed=seed)
        window = self._episodes.draw(self.np_random, options)
        self._episodes.begin(0, window)
        return _first(self._episodes.step(create_empty_array(self.action_space))), window._asdict()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        slot = self._episodes.slots[0]
        if slot["phase"] == OVER:
            raise SchedbenchError("No episode is under way. Call reset() first.")
        batch = {k: [v] for k, v in action.items()} if isinstance(action, Mapping) else [action]
        observation = _first(self._episodes.step(batch))
        over = bool(slot["phase"] == OVER)
        last_reward, info = self._episodes.settle(0) if over else (0.0, {})
        return observation, float(slot["reward"] + last_reward), over, False, info

    def action_masks(self) -> Bools:
        return self._episodes.masks[0]

    def visible_jobs(self) -> Ints:
        """The log's id of the job in each filled row."""
        return self._episodes.visible_jobs(0)

    def schedule(self) -> Schedule:
        """The schedule of the episode that has just ended."""
        return self._episodes.schedule(0)


class BatchedEnv(VectorEnv[Any, Any, Any]):
    """All episodes advance in one compiled call. One that ends is replaced in the next step."""

    def __init__(self, episodes: Episodes) -> None:
        self._episodes = episodes
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.num_envs = episodes.count
        self.single_observation_space = episodes.observation_space
        self.single_action_space = episodes.action_space
        self.observation_space = batch_space(episodes.observation_space, episodes.count)
        self.action_space = batch_space(episodes.action_space, episodes.count)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        infos = self._begin(list(range(self.num_envs)), options)
        no_actions = create_empty_array(self.single_action_space, self.num_envs)
        return self._episodes.step(no_actions), infos

    def step(self, actions: Any) -> tuple[Any, Floats, Bools, Bools, Info]:
        episodes = self._episodes
        episodes.check_begun()
        infos = self._begin(np.flatnonzero(episodes.slots["phase"] == OVER).tolist(), None)
        observations = episodes.step(actions)
        rewards, over = episodes.slots["reward"].copy(), episodes.slots["phase"] == OVER
        for index in np.flatnonzero(over).tolist():
            last_reward, info = episodes.settle(index)
            rewards[index] += last_reward
            self._add_info(infos, info, index)
        return observations, rewards, over, np.zeros_like(over), infos

    def action_masks(self) -> Bools:
        return self._episodes.masks

    def _begin(self, indices: list[int], options: Info | None) -> Info:
        infos: Info = {}
        for index in indices:
            window = self._episodes.draw(self.np_random, options)
            self._episodes.begin(index, window)
            self._add_info(infos, window._asdict(), index)
        return infos


def _first(batch: Any) -> Any:
    return {key: part[0] for key, part in batch.items()} if isinstance(batch, dict) else batch[0]
