"""`schedbench/Backfill-v0`: a policy orders the queue, and one step backfills a job, or none."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces
from numba import cloudpickle

from schedbench.arrays import Bools, Floats32, Ints, Records
from schedbench.batch import stepper
from schedbench.batch.pool import events
from schedbench.batch.pool.lanes import goes_before
from schedbench.batch.pool.releases import shadow_of
from schedbench.batch.pool.state import SINGLE_JOBS, Sim, may_backfill
from schedbench.batch.scorer import function_scorer, load_policy, scorer_for
from schedbench.batch.simulation import explained, naming_jobs, run
from schedbench.batch.spec import PolicyLike, Scheduler
from schedbench.core.calling import call
from schedbench.core.views import SIGNATURE, NonsenseError, Policy
from schedbench.errors import check_count
from schedbench.kernels.jit import inlined, kernel
from schedbench.kernels.layout import NONE
from schedbench.kernels.pinning import pinned_row
from schedbench.learning.envs.episodes import (
    FRESH,
    MAX_ROWS,
    OVER,
    PLAYING,
    Episodes,
    Traces,
    Window,
    largest,
    scales_in_order,
    traces_under,
)
from schedbench.plugins.files import copied, name_of
from schedbench.plugins.running import Compiled, compiled_form, in_python
from schedbench.traces.protocols import DEFAULT_PROTOCOL

WINDOW, ROWS, FEATURES = 1024, 32, 8
_LARGEST = np.finfo(np.float32).max


class BackfillEpisodes(Episodes):
    protocol, features, scale_names = DEFAULT_PROTOCOL, "backfill-v0", ("estimate",)

    def __init__(
        self,
        count: int,
        traces: Traces = "synthetic",
        *,
        policy: PolicyLike = "fcfs",
        jobs: int = WINDOW,
        rows: int = ROWS,
        protect_head: bool = True,
        estimates: str = "requested",
        objective: str = "mean_bsld",
        warm_start: bool = False,
        scales: Mapping[str, float] | None = None,
    ) -> None:
        loaded = traces_under(traces, self.protocol)
        check_count("rows", rows, 2, MAX_ROWS)
        policy = load_policy(policy, self.protocol)
        config = Scheduler(
            policy=policy, backfill="none", estimates=estimates, warm_start=warm_start
        )
        self._own = compiled_form(policy, SIGNATURE) if callable(policy) else None
        if callable(policy):
            scorer = naming_jobs(function_scorer(self._own or Compiled(policy, None)))
        else:
            scorer = scorer_for(policy, self.protocol)
        # Which function is called is settled at each step, and an address would not copy.
        scorer = replace(scorer, lanes=min(scorer.lanes, SINGLE_JOBS), function=None)
        scales = largest(loaded, self.scale_names) if scales is None else scales
        values = [scales_in_order(scales, self.scale_names)] * len(loaded)
        rules = config.under(self.protocol)
        super().__init__(
            count, loaded, [scorer] * len(loaded), rules, jobs, objective, rows, values
        )
        self._copies: dict[int, Policy] = {}  # of a policy in Python, one for each episode
        self._shown = np.zeros((count, rows), np.int64)  # the job in each row
        self._settings = values[0][0], bool(protect_head)
        self.observation_space = spaces.Box(0, _LARGEST, (rows, FEATURES))

    def begin(self, index: int, window: Window) -> None:
        super().begin(index, window)
        if callable(policy := self.config.policy) and not self._own:
            self._copies[index] = copied({"policy": policy})["policy"]

    def step(self, actions: Any) -> Floats32:
        observations = np.zeros((self.count, self.rows, FEATURES), np.float32)
        arrays = self.slots, self.masks, self._rows_chosen(actions), self._shown, observations
        self.masks[:] = False
        policy, everything = self.config.policy, slice(None)

        def step_with(function: Policy, sims: Any, part: slice) -> None:
            call(step_all, sims, function, *(each[part] for each in arrays), *self._settings)

        def step_own(own: Policy, sims: Any, part: slice) -> None:
            with in_python(own, name_of(policy), SIGNATURE, "policy", self._own) as compiled:
                step_with(compiled.function, sims, part)

        try:
            if not callable(policy):
                step_with(scorer_for(policy, self.protocol).compiled, self._sim_list, everything)
            elif self._own:
                step_own(self._own.source or policy, self._sim_list, everything)
            for index, own in self._copies.items():
                alone = pinned_row(1)
                alone[0] = self.sims[index]
                step_own(own, alone, slice(index, index + 1))
        except NonsenseError as error:
            index = next(i for i, sim in self.sims.items() if sim.state[0]["culprit"] != NONE)
            raise explained(error, self.sims[index], self._loaded[index], self.config) from None
        return observations

    def __getstate__(self) -> dict[str, Any]:
        """A copy of a function has no name that pickle could find it by."""
        return super().__getstate__() | {"_copies": cloudpickle.dumps(self._copies)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"_copies": cloudpickle.loads(state["_copies"])})

    def settle(self, index: int) -> tuple[float, dict[str, Any]]:
        schedule, seed = self.schedule(index), self.windows[index].seed
        value = self.value_of(schedule)
        easy = self.value_of(run(schedule.trace, replace(self.config, backfill="easy", seed=seed)))
        return self.sign * (value - easy) / (abs(easy) or 1), {
            "objective": value,
            "reference": easy,
        }

    def visible_jobs(self, index: int) -> Ints:
        self.check_begun()
        shown = self._shown[index, : self.slots[index]["rows"]]
        return self._loaded[index].job_id[shown[shown != NONE]]


@kernel
def step_all(
    sims: Any,
    policy: Policy,
    slots: Records,
    masks: Bools,
    actions: Ints,
    shown: Ints,
    observations: Floats32,
    scale: float,
    protect_head: bool,
) -> None:
    """Advance every episode. `observations` and `masks` come zeroed."""
    for index in range(len(slots)):
        sim, slot, own = sims[index], slots[index], shown[index]
        fresh, chose = slot.phase == FRESH, actions[index] > 0
        if fresh:
            stepper.begin(sim, slot.first)
        elif slot.phase == PLAYING and chose:
            events.start_now(sim, own[actions[index]])
        moves_on = fresh or (slot.phase == PLAYING and not chose)
        slot.rows = 1 if moves_on else _look(sim, own, observations[index], scale, protect_head)
        while slot.rows == 1 and events.has_work(sim):
            stepper.pass_next_instant(sim, policy)
            slot.rows = _look(sim, own, observations[index], scale, protect_head)
        slot.phase = PLAYING if slot.rows > 1 or fresh else OVER
        if slot.rows == 1:
            own[0] = NONE
        masks[index, : slot.rows] = True


@inlined
def _look(sim: Sim, shown: Ints, features: Floats32, scale: float, protect_head: bool) -> int:
    """Row 0 is the head. The jobs that may start follow in the policy's order."""
    state, head = sim.state[0], stepper.blocked(sim)
    if head == NONE:
        return 1
    shadow, extra = shadow_of(sim, sim.lanes[head].need)
    time_left, shown[0], rows = shadow - state.now, head, 1
    for index in range(state.lanes):
        lane = sim.lanes[index]
        in_time = lane.estimate <= time_left or not protect_head
        if may_backfill(lane.need, in_time, state.free, extra):
            row, rows = rows, min(rows + 1, len(shown))
            while row > 1 and goes_before(lane, sim.lanes[shown[row - 1]]):
                if row < len(shown):
                    shown[row] = shown[row - 1]
                row -= 1
            if row < len(shown):
                shown[row] = index
    for row in range(rows if rows > 1 else 0):
        lane, size = sim.lanes[shown[row]], sim.rules.size
        shown[row] = lane.job
        features[row, 0] = (state.now - sim.jobs.submit[lane.job]) / scale
        features[row, 1], features[row, 2] = lane.estimate / scale, lane.need / size
        features[row, 3], features[row, 4] = lane.estimate <= time_left, lane.need <= extra
        features[row, 5], features[row, 6] = time_left / scale, extra / size
        features[row, 7] = state.free / size
    return rows
