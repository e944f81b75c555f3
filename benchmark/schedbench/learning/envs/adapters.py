"""Gymnasium's two interfaces, single and batched, over a batch of episodes."""

import pkgutil
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, create_empty_array

from schedbench.arrays import Bools, Floats, Ints
from schedbench.core.schedule import Schedule
from schedbench.errors import SchedbenchError, check_count
from schedbench.learning.envs.action_spaces import RowOfEach
from schedbench.learning.envs.episodes import OVER, PLAYING, Episodes

Info = dict[str, Any]
_OF_MAKE = ("render_mode", "max_episode_steps", "disable_env_checker")


class OverEpisodes:
    """An environment's episodes and its options, with which an agent can view another trace."""

    def __init__(self, episodes: str, count: int, options: Info) -> None:
        """`episodes` names the class that takes the options, which docs/learning.md explains."""
        # `make_vec` hands over the keywords that `make` keeps for itself.
        self._options = {name: value for name, value in options.items() if name not in _OF_MAKE}
        self._episodes: Episodes = pkgutil.resolve_name(episodes)(count, **self._options)

    @property
    def scales(self) -> dict[str, float]:
        """The divisors of the features. With several traces, those of the present episode."""
        return dict(self._episodes.scales[self._episodes.trace_of(0)])


class SingleEnv(OverEpisodes, gymnasium.Env[Any, Any]):
    def __init__(self, episodes: str, **options: Any) -> None:
        super().__init__(episodes, 1, options)
        self.observation_space = self._episodes.observation_space
        self.action_space = self._episodes.action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Begin an episode. `options` may fix the window's `start`, its `trace` and its `seed`."""
        super().reset(seed=seed)
        window = self._episodes.draw(self.np_random, options)
        self._episodes.begin(0, window)
        return first_of(
            self._episodes.step(create_empty_array(self.action_space))
        ), window._asdict()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        slot = self._episodes.slots[0]
        if slot["phase"] == OVER:
            raise SchedbenchError("No episode is under way. Call reset() first.")
        batch = {k: [v] for k, v in action.items()} if isinstance(action, Mapping) else [action]
        observation = first_of(self._episodes.step(batch))
        over = bool(slot["phase"] == OVER)
        last_reward, info = self._episodes.settle(0) if over else (0.0, {})
        return observation, float(slot["reward"] + last_reward), over, False, info

    def action_masks(self) -> Bools:
        return self._episodes.masks[0].copy()

    def visible_jobs(self) -> Ints:
        """The log's id of the job in each filled row."""
        return self._episodes.visible_jobs(0)

    def schedule(self) -> Schedule:
        """The schedule of the episode that has just ended."""
        return self._episodes.schedule(0)


class BatchedEnv(OverEpisodes, VectorEnv[Any, Any, Any]):
    """Many episodes that advance in one compiled call. One that ends is replaced a step later."""

    def __init__(self, episodes: str, num_envs: int, **options: Any) -> None:
        super().__init__(episodes, num_envs, options)
        batch, limit = self._episodes, options.get("max_episode_steps")
        self._limit = sys.maxsize if limit in (None, -1) else limit
        check_count("max_episode_steps", self._limit, 1, sys.maxsize)
        self._steps = np.zeros(batch.count, np.int64)  # of each episode so far
        self._generators: dict[int, np.random.Generator] = {}  # of those with a seed of their own
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.num_envs = batch.count
        self.single_observation_space = batch.observation_space
        self.single_action_space = batch.action_space
        self.observation_space = batch_space(batch.observation_space, batch.count)
        self.action_space = RowOfEach(batch.masks)
        if isinstance(batch.action_space, spaces.Dict):
            scores = batch_space(batch.action_space["scores"], batch.count)
            self.action_space = spaces.Dict(row=self.action_space, scores=scores)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Any, Info]:
        """Begin new episodes. One seed serves them all in turn, and a list gives each its own."""
        episodes, options = self._episodes, dict(options or {})
        chosen = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != bool or not chosen.any():
            raise SchedbenchError(
                f"reset_mask needs {self.num_envs} booleans, with one or more true."
            )
        if not chosen.all():
            episodes.check_begun()
        indices = np.flatnonzero(chosen).tolist()
        if seed is None or isinstance(seed, int | np.integer):
            super().reset(seed=None if seed is None else int(seed))
            self._generators = self._generators if seed is None else {}
        elif len(seed) != self.num_envs:
            raise SchedbenchError(f"Give one seed, or a list of {self.num_envs}, not {len(seed)}.")
        else:
            seeded = (index for index in indices if seed[index] is not None)
            self._generators |= {index: seeding.np_random(seed[index])[0] for index in seeded}
        infos, others = self._begin(indices, options), episodes.slots[~chosen]
        episodes.slots["phase"][~chosen] = OVER  # A step only shows these.
        observations = episodes.step(create_empty_array(self.single_action_space, self.num_envs))
        episodes.slots[~chosen] = others
        return observations, infos

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """What a single environment's method or attribute would give, for each episode."""
        episodes = self._episodes
        of_each: dict[str, Callable[[int], Any]] = {
            "action_masks": lambda index: episodes.masks[index].copy(),
            "visible_jobs": episodes.visible_jobs,
            "schedule": episodes.schedule,
            "scales": lambda index: dict(episodes.scales[episodes.trace_of(index)]),
            "observation_space": lambda _: self.single_observation_space,
            "action_space": lambda _: self.single_action_space,
        }
        if name not in of_each or arguments or keywords:
            raise SchedbenchError(f"call takes one of {', '.join(of_each)}, and no arguments.")
        return tuple(map(of_each[name], range(self.num_envs)))

    get_attr = call

    def step(self, actions: Any) -> tuple[Any, Floats, Bools, Bools, Info]:
        episodes = self._episodes
        episodes.check_begun()
        ended = (episodes.slots["phase"] == OVER) | (self._steps >= self._limit)
        infos = self._begin(np.flatnonzero(ended).tolist(), None)
        playing = episodes.slots["phase"] == PLAYING
        observations = episodes.step(actions)
        self._steps += playing
        rewards, over = episodes.slots["reward"].copy(), episodes.slots["phase"] == OVER
        for index in np.flatnonzero(over).tolist():
            last_reward, info = episodes.settle(index)
            rewards[index] += last_reward
            self._add_info(infos, info, index)
        return observations, rewards, over, self._steps >= self._limit, infos

    def action_masks(self) -> Bools:
        return self._episodes.masks.copy()

    def _begin(self, indices: list[int], options: Info | None) -> Info:
        infos: Info = {}
        for index in indices:
            window = self._episodes.draw(self._generators.get(index, self.np_random), options)
            self._episodes.begin(index, window)
            self._steps[index] = 0
            self._add_info(infos, window._asdict(), index)
        return infos


def first_of(batch: Any) -> Any:
    return {key: part[0] for key, part in batch.items()} if isinstance(batch, dict) else batch[0]
