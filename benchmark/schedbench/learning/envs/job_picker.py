"""`schedbench/JobPicker-v0`: RLScheduler's environment. One step is one pick."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from schedbench.arrays import Bools, Floats, Floats32, Ints, Records
from schedbench.batch import stepper
from schedbench.batch.features import picker
from schedbench.batch.pool.loops import run_rlscheduler
from schedbench.batch.pool.state import ARRIVAL_ORDER, FIXED_FUNCTION, PICKER_NETWORK, Sim
from schedbench.batch.scorer import Scorer
from schedbench.batch.spec import Scheduler
from schedbench.core.calling import built_in, call
from schedbench.core.schedule import Schedule
from schedbench.core.views import Policy
from schedbench.errors import SchedbenchError
from schedbench.kernels import draws
from schedbench.kernels.jit import inlined, kernel
from schedbench.kernels.layout import natural
from schedbench.kernels.pinning import pinned
from schedbench.learning.envs.episodes import (
    PLAYING,
    Episodes,
    TraceLike,
    Window,
    largest,
    play,
    scales_in_order,
    show,
    trace_under,
)
from schedbench.learning.references import WINDOW, window_references
from schedbench.traces.trace import Trace

FILTER_RANGE = (10, 150)
SKIP_SECONDS = 360
EMPTY_ROW = np.array([0, 1, 1, 1, 1, 1, 1, 0], np.float32)
SKIP_ROW = np.array([1, 1, 1, 1, 1, 1, 1, 0], np.float32)


class JobPickerEpisodes(Episodes):
    protocol, features, scale_names = "rlscheduler", picker.NAME, picker.SCALES

    def __init__(
        self,
        count: int,
        trace: TraceLike = "synthetic",
        *,
        jobs: int = WINDOW,
        rows: int = picker.ROWS,
        backfill: str | None = "none",
        estimates: str = "requested",
        objective: str = "mean_bsld",
        skip: bool = False,
        shuffle: bool = False,
        warm_start: bool = False,
        critic_view: bool = False,
        filtering: bool | tuple[float, float] = False,
        references: Floats | None = None,
        scales: Mapping[str, float] | None = None,
    ) -> None:
        trace = trace_under(trace, self.protocol)
        config = Scheduler(backfill=backfill, estimates=estimates, warm_start=warm_start)
        scales = largest([trace], picker.SCALES) if scales is None else scales
        values = scales_in_order(scales, picker.SCALES)
        scorer = Scorer(PICKER_NETWORK, ARRIVAL_ORDER, rows=rows, scales=values)
        super().__init__(
            count, [trace], [scorer], config.under(self.protocol), jobs, objective, rows, [values]
        )
        self._options = bool(skip), bool(shuffle)
        if references is not None:
            self.references = self._checked(references)
        bounds = FILTER_RANGE if filtering is True else filtering
        self._starts = self._admitted(bounds) if bounds else None

        # This protocol keeps a negative estimate as the log has it.
        low = np.float32(min(0, trace.estimate.min() / scales["run"]))
        self.observation_space = queue = spaces.Box(low, 1, (rows, picker.FEATURES))
        self._critic_views: Floats32 | None = None
        if critic_view:
            self._critic_views = np.zeros((count, self._length(0), 3), np.float32)
            whole = spaces.Box(low, 1, self._critic_views.shape[1:])
            self.observation_space = spaces.Dict(queue=queue, window=whole)

    @cached_property
    def references(self) -> Floats:
        """The SJF reference of every start."""
        return window_references(self.traces[0], self.config, self._length(0))

    def begin(self, index: int, window: Window) -> None:
        super().begin(index, window)
        if self._critic_views is not None:
            jobs, view = self.jobs_in(window), self._critic_views[index]
            view[:, 0] = np.maximum(0, jobs.submit - jobs.submit[0]) / picker.WAIT_SCALE
            view[:, 1] = self.sims[index].jobs.request[-len(jobs) :] / self.scorers[0].scales[0]
            view[:, 2] = jobs.width / jobs.procs
            np.minimum(view, picker.HIGH, out=view)

    def step(self, actions: Any) -> Any:
        queues = np.empty((self.count, self.rows, picker.FEATURES), np.float32)
        self._call(step_all, self._rows_chosen(actions), queues, *self._options)
        if self._critic_views is None:
            return queues
        return {"queue": queues, "window": self._critic_views.copy()}

    def settle(self, index: int) -> tuple[float, dict[str, Any]]:
        schedule = self.schedule(index)
        value = self.value_of(schedule)
        sjf, f1 = self._replays(index, schedule.trace)
        margin = self.sign * value - max(self.sign * sjf, self.sign * f1)
        return self.sign * value, {"objective": value, "sjf": sjf, "f1": f1, "margin": margin}

    def _replays(self, index: int, jobs: Trace) -> Iterator[float]:
        """The objective under SJF and F1, in the scratch space of an episode that is over."""
        sim, first = self.sims[index], int(self.slots[index]["first"])
        rules = sim.rules._replace(scorer=FIXED_FUNCTION)
        sim = sim._replace(rules=rules, start=np.empty_like(sim.start))
        address = pinned(sim)
        for name in ("sjf", "f1"):
            call(run_rlscheduler, address, built_in(name), first)
            yield self.value_of(Schedule(jobs, sim.start[first:]))

    def _draw_start(self, trace: int, rng: np.random.Generator) -> int:
        if self._starts is None:
            return super()._draw_start(trace, rng)
        return int(self._starts[rng.integers(len(self._starts))])

    def _checked(self, references: Floats) -> Floats:
        trace, jobs = self.traces[0], self._length(0)
        if np.shape(references) != (len(trace) - jobs + 1,):
            raise SchedbenchError(
                f"{trace.name} has {len(trace) - jobs + 1} windows of {jobs} jobs, but the "
                f"references have shape {np.shape(references)}. Compute them for these windows, "
                "or leave them out."
            )
        return np.asarray(references)

    def _admitted(self, bounds: tuple[float, float]) -> Ints:
        if np.shape(bounds) != (2,):
            raise SchedbenchError(f"filtering is False, True or a pair of bounds, not {bounds!r}.")
        trace, (low, high) = self.traces[0], bounds
        table = self.references
        starts = np.flatnonzero((low < table) & (table < high))
        if len(starts) == 0:
            raise SchedbenchError(
                f"No window of {trace.name} has an SJF reference between {low:g} and {high:g}: "
                f"they run from {table.min():.4g} to {table.max():.4g}. Widen the filter, or turn "
                "it off."
            )
        return starts


@kernel
def step_all(
    sims: Any,
    policy: Policy,
    slots: Records,
    masks: Bools,
    actions: Ints,
    observations: Floats32,
    skip: bool,
    shuffle: bool,
) -> None:
    """Advance every episode. `masks` comes filled with False."""
    for index in range(len(slots)):
        sim, slot = sims[index], slots[index]
        if skip and slot.phase == PLAYING and actions[index] == slot.rows and _can_skip(sim, slot):
            stepper.idle(sim, SKIP_SECONDS)
        else:
            play(sim, policy, slot, actions[index])
        show(sim, slot, observations[index], masks[index])
        for row in range(natural(slot.rows), observations.shape[1]):
            for feature in range(picker.FEATURES):
                observations[index, row, feature] = EMPTY_ROW[feature]
        if shuffle:
            _shuffle(sim, observations[index], slot.rows)
        if skip and _can_skip(sim, slot):
            masks[index, slot.rows] = True
            for feature in range(picker.FEATURES):
                observations[index, slot.rows, feature] = SKIP_ROW[feature]


@inlined
def _can_skip(sim: Sim, slot: Any) -> bool:
    return 0 < slot.rows < len(sim.visible) and stepper.can_idle(sim)


@inlined
def _shuffle(sim: Sim, observation: Floats32, rows: int) -> None:
    state, visible = sim.state[0], sim.visible
    for row in range(1, rows):
        other = int((row + 1) * draws.draw(sim.options.seed, state.now + state.started, row))
        visible[row], visible[other] = visible[other], visible[row]
        one, another = observation[row], observation[other]
        for feature in range(picker.FEATURES):
            one[feature], another[feature] = another[feature], one[feature]
