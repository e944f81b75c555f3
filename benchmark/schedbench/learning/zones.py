"""`schedbench/Zones-v0`: rlskedge's environment. One step commits to one waiting job."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from schedbench.arrays import Floats32
from schedbench.batch.config import BACKFILL_ORDERS, Config, check_choice, check_count
from schedbench.batch.engine import zones_view
from schedbench.batch.engine.state import ARRIVAL_ORDER, NONE, ZONES_NETWORK
from schedbench.batch.scorer import Scorer
from schedbench.batch.simulation import run
from schedbench.errors import SchedbenchError
from schedbench.learning.episodes import (
    Episodes,
    TraceLike,
    Window,
    largest,
    scales_in_order,
    trace_under,
)
from schedbench.learning.gym_adapters import BatchedEnv, SingleEnv
from schedbench.learning.zones_step import PAID_BY_JOB, step_all
from schedbench.traces.trace import Trace

PROTOCOL = "standard"
WINDOW = 8192
MAX_ZONES = 1024
_LARGEST = np.finfo(np.float32).max
Traces = TraceLike | Sequence[TraceLike]


class ZonesEpisodes(Episodes):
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
        sources = [traces] if isinstance(traces, Trace | str | os.PathLike) else traces
        loaded = [trace_under(source, PROTOCOL) for source in sources]
        if not loaded:
            raise SchedbenchError("Zones was given no trace. Give it at least one.")
        check_count("zones", zones, 0, MAX_ZONES)
        check_choice("reference", reference, ("trace", "window"))
        check_choice("backfill order", backfill_order, BACKFILL_ORDERS)
        config = Config(
            backfill=backfill,
            backfill_order="priority" if backfill == "none" else backfill_order,
            estimates=estimates,
            selection="commit",
            warm_start=warm_start,
        ).under(PROTOCOL)
        scorers = [_scorer(trace, rows, scales) for trace in loaded]
        super().__init__(count, loaded, scorers, config, jobs, objective)
        self._needs_scores = backfill_order == "priority"
        self._paid = PAID_BY_JOB.index(objective) if objective in PAID_BY_JOB else NONE
        self._by_window = reference == "window"
        self._trace_references: dict[int, float] = {}
        self._references = np.zeros(count)

        self._shape = (count, rows, zones_view.JOB_FEATURES + zones)
        self.observation_space = spaces.Box(0, _LARGEST, self._shape[1:])
        self.action_space = spaces.Discrete(rows)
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
    scales = largest([trace], zones_view.SCALES) if scales is None else scales
    values = scales_in_order(scales, zones_view.SCALES)
    return Scorer(ZONES_NETWORK, ARRIVAL_ORDER, rows=rows, scales=values)


class ZonesEnv(SingleEnv):
    """The options are those of `ZonesEpisodes`; docs/environments.md explains them."""

    def __init__(
        self, traces: Traces = "synthetic", *, render_mode: None = None, **options: Any
    ) -> None:
        super().__init__(ZonesEpisodes(1, traces, **options))


class ZonesVectorEnv(BatchedEnv):
    def __init__(self, num_envs: int, traces: Traces = "synthetic", **options: Any) -> None:
        super().__init__(ZonesEpisodes(num_envs, traces, **options))
