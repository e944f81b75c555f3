"""`schedbench/Zones-v0`: rlskedge's environment. One step commits to one waiting job."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from schedbench.arrays import Bools, Floats, Floats32, Ints, Records
from schedbench.batch import stepper
from schedbench.batch.features import zones as zones_view
from schedbench.batch.pool import events
from schedbench.batch.pool.state import ARRIVAL_ORDER, ZONES_NETWORK, Sim
from schedbench.batch.scorer import Scorer
from schedbench.batch.simulation import run
from schedbench.batch.spec import OPTIONS, Scheduler
from schedbench.core.metrics import SLOWDOWN_BOUND
from schedbench.core.views import Policy
from schedbench.errors import SchedbenchError, check_choice, check_count
from schedbench.kernels import heap
from schedbench.kernels.jit import inlined, kernel, piece
from schedbench.kernels.layout import NONE
from schedbench.learning.envs.episodes import (
    PLAYING,
    Episodes,
    Traces,
    Window,
    largest,
    play,
    scales_in_order,
    show,
    traces_under,
)
from schedbench.traces.protocols import DEFAULT_PROTOCOL
from schedbench.traces.trace import Trace

WINDOW = 8192
MAX_ZONES = 1024
_LARGEST = np.finfo(np.float32).max


class ZonesEpisodes(Episodes):
    protocol, takes_scores = DEFAULT_PROTOCOL, True
    features, scale_names = zones_view.NAME, zones_view.SCALES

    def __init__(
        self,
        count: int,
        traces: Traces = "synthetic",
        *,
        jobs: int = WINDOW,
        rows: int = zones_view.ROWS,
        zones: int = zones_view.ZONES,
        backfill: str | None = "next-release",
        backfill_order: str = "fcfs",
        estimates: str = "requested",
        objective: str = "mean_bsld",
        reference: str = "trace",
        warm_start: bool = False,
        scales: Mapping[str, float] | None = None,
    ) -> None:
        loaded = traces_under(traces, self.protocol)
        check_count("zones", zones, 0, MAX_ZONES)
        check_choice("reference", reference, ("trace", "window"))
        check_choice("backfill order", backfill_order, OPTIONS["backfill_order"].names)
        config = Scheduler(
            backfill=backfill,
            backfill_order="priority" if backfill == "none" else backfill_order,
            estimates=estimates,
            selection="commit",
            warm_start=warm_start,
        ).under(self.protocol)
        scorers = [_scorer(trace, rows, scales) for trace in loaded]
        values = [scorer.scales for scorer in scorers]
        super().__init__(count, loaded, scorers, config, jobs, objective, rows, values)
        self._needs_scores = backfill_order == "priority"
        self._paid = PAID_BY_JOB.index(objective) if objective in PAID_BY_JOB else NONE
        self._by_window = reference == "window"
        self._trace_references: dict[int, float] = {}
        self._references = np.zeros(count)

        self._shape = (count, rows, zones_view.JOB_FEATURES + zones)
        self.observation_space = spaces.Box(0, _LARGEST, self._shape[1:])
        if self._needs_scores:
            scores = spaces.Box(-1, 1, (rows,))  # Only their order counts, so any range will do.
            self.action_space = spaces.Dict(row=self.action_space, scores=scores)

    def begin(self, index: int, window: Window) -> None:
        super().begin(index, window)
        if self._by_window:
            self._references[index] = self._under_sjf(self.jobs_in(window), window.seed)
            return
        if window.trace not in self._trace_references:
            whole = self._under_sjf(self.traces[window.trace], self.config.seed)
            self._trace_references[window.trace] = whole
        self._references[index] = self._trace_references[window.trace]

    def step(self, actions: Any) -> Floats32:
        rows, scores = self._rows_and_scores(actions)
        observations = np.zeros(self._shape, np.float32)
        chosen = self._rows_chosen(rows)
        self._call(step_all, chosen, scores, observations, self._paid, self._references)
        return observations

    def settle(self, index: int) -> tuple[float, dict[str, Any]]:
        value = self.value_of(self.schedule(index))
        reference = float(self._references[index])
        unpaid = self.sign * (value - reference) if self._paid == NONE else 0.0
        return unpaid, {"objective": value, "reference": reference}

    def _under_sjf(self, jobs: Trace, seed: int) -> float:
        return self.value_of(run(jobs, replace(self.config, policy="sjf", seed=seed)))

    def _rows_and_scores(self, actions: Any) -> tuple[Any, Floats32]:
        if not (self._needs_scores or isinstance(actions, Mapping)):
            return actions, np.zeros(self.masks.shape, np.float32)
        if isinstance(actions, Mapping) and actions.keys() == {"row", "scores"}:
            scores = np.array(actions["scores"], np.float32, order="C")
            if scores.shape == self.masks.shape and not np.isnan(scores).any():
                return actions["row"], scores
        raise SchedbenchError(
            "To order the backfill, an action is {'row': the pick, 'scores': one number for each "
            f"of the {self.rows} rows}}, with no NaN. The highest score goes first."
        )


def _scorer(trace: Trace, rows: int, scales: Mapping[str, float] | None) -> Scorer:
    if scales is None:  # The longest true run time would tell of jobs that have not ended.
        scales = {"run": largest([trace], ["estimate"])["estimate"]}
    values = scales_in_order(scales, zones_view.SCALES)
    return Scorer(ZONES_NETWORK, ARRIVAL_ORDER, rows=rows, scales=values)


# The objectives that are means over jobs, and so can be paid as each job finishes.
PAID_BY_JOB = ("mean_bsld", "mean_slowdown", "mean_turnaround", "mean_wait")
BOUNDED_SLOWDOWN, SLOWDOWN, TURNAROUND, WAIT = range(4)


@kernel
def step_all(
    sims: Any,
    policy: Policy,
    slots: Records,
    masks: Bools,
    actions: Ints,
    scores: Floats32,
    observations: Floats32,
    objective: int,
    references: Floats,
) -> None:
    """Advance every episode. The outputs come zeroed, and `objective` indexes PAID_BY_JOB."""
    for index in range(len(slots)):
        sim, slot = sims[index], slots[index]
        paid = objective != NONE and slot.phase == PLAYING
        owed = _owed(sim, objective, references[index]) if paid else 0.0
        started = sim.state[0].started
        if slot.phase == PLAYING:
            stepper.prefer(sim, scores[index], slot.rows)
        play(sim, policy, slot, actions[index])
        show(sim, slot, observations[index], masks[index])
        slot.reward = _reward(sim, objective, references[index], owed, started) if paid else 0.0


@piece
def _reward(sim: Sim, objective: int, reference: float, owed: float, started: int) -> float:
    """The reward for the jobs that finished since `owed` was due and `started` had started."""
    for order in range(started, sim.state[0].started):
        owed += _gain(sim, objective, reference, sim.started[order])
    return owed - _owed(sim, objective, reference) if events.has_work(sim) else owed


@piece
def _owed(sim: Sim, objective: int, reference: float) -> float:
    """What the running jobs will earn when they finish."""
    total = 0.0
    for entry in range(sim.state[0].endings):
        total += _gain(sim, objective, reference, sim.started[heap.ordinal_of(sim.endings[entry])])
    return total


@inlined
def _gain(sim: Sim, objective: int, reference: float, job: int) -> float:
    wait, run = sim.start[job] - sim.jobs.submit[job], sim.jobs.run[job]
    if job < sim.state[0].first:
        return 0.0
    if objective == BOUNDED_SLOWDOWN:
        return reference - max(1.0, (wait + run) / max(run, SLOWDOWN_BOUND))
    if objective == SLOWDOWN:
        return reference - (wait + run) / run
    return reference - (wait + run if objective == TURNAROUND else wait)
