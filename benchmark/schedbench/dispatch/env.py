"""`schedbench/Dispatch-v0`: choose a cluster for the front job, or hold it for a step."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from schedbench.arrays import Bools, Floats32
from schedbench.dispatch.clusters import has_room
from schedbench.dispatch.engine import act
from schedbench.dispatch.learned import job_waits, observe
from schedbench.dispatch.reward import reward_terms, weigh
from schedbench.dispatch.state import (
    CLOCK,
    DEFAULT_WEIGHTS,
    FRONT,
    NONE,
    REWARD,
    RewardWeights,
    State,
    new_state,
)
from schedbench.dispatch.workload import Workload, generate_workload
from schedbench.errors import SchedbenchError
from schedbench.kernels.jit import kernel

# Episodes draw their workloads' seeds from here up, which leaves all smaller seeds unseen.
FIRST_EPISODE_SEED = 2**32


class DispatchEnv(gymnasium.Env[Floats32, np.int64]):
    """An episode is one workload: `workload` if given, or else a newly generated one.

    The observation has a row of use for each cluster, then the front job's demand. Action
    `clusters` holds the job, and so does the choice of a cluster that has no room.
    """

    def __init__(
        self,
        *,
        clusters: int = 3,
        resources: int = 2,
        steps: int = 800,
        load: float = 0.7,
        workload: Workload | None = None,
        weights: RewardWeights = DEFAULT_WEIGHTS,
        exact_fit: bool = True,
        render_mode: None = None,
    ) -> None:
        self._clusters, self._workload = clusters, workload
        self._generator: dict[str, Any] = {"resources": resources, "steps": steps, "load": load}
        self._rules: dict[str, Any] = {"weights": weights, "exact_fit": exact_fit}
        self._state = self._new_state(FIRST_EPISODE_SEED)
        self._shape = (clusters + 1, self._state.use.shape[1])
        self._mask = np.ones(clusters + 1, np.bool_)
        self.observation_space = spaces.Box(0, 1, self._shape, np.float32)
        self.action_space = spaces.Discrete(clusters + 1)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats32, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = self._new_state(FIRST_EPISODE_SEED + int(self.np_random.integers(2**62)))
        observation, _, info = self._advance(NONE)
        return observation, info

    def step(self, action: np.int64 | int) -> tuple[Floats32, float, bool, bool, dict[str, Any]]:
        if not 0 <= action <= self._clusters or action != int(action):
            raise SchedbenchError(
                f"Action {action} is neither a cluster nor the hold. Give 0 to {self._clusters}."
            )
        observation, reward, info = self._advance(int(action))
        return observation, reward, False, info["clock"] >= self._state.steps, info

    def action_masks(self) -> Bools:
        """True for each cluster with room, and for the hold."""
        return self._mask.copy()

    def _new_state(self, seed: int) -> State:
        workload = self._workload
        if workload is None:
            workload = generate_workload(clusters=self._clusters, seed=seed, **self._generator)
        return new_state(workload, self._clusters, histories=False, **self._rules)

    def _advance(self, action: int) -> tuple[Floats32, float, dict[str, Any]]:
        observation = np.empty(self._shape, np.float32)
        reward, rate, clock = _step(self._state, action, observation, self._mask)
        return observation, float(reward), {"clock": int(clock), "reward_rate": float(rate)}


@kernel
def _step(
    state: State, action: int, observation: Floats32, mask: Bools
) -> tuple[float, float, int]:
    """Take `action` (NONE at a reset) and run on to the next decision."""
    clusters = len(state.total)
    earned_before = state.sums[REWARD]
    if action != NONE and state.counts[CLOCK] < state.steps:
        act(state, action if action < clusters and mask[action] else NONE)
    while state.counts[CLOCK] < state.steps and not job_waits(state):
        act(state, NONE)
    observe(state, observation)
    for cluster in range(clusters):
        mask[cluster] = job_waits(state) and has_room(state, state.counts[FRONT], cluster)
    use, within, between = reward_terms(state)
    rate = weigh(state, use, within, between)
    return state.sums[REWARD] - earned_before, rate, state.counts[CLOCK]
