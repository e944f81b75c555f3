"""Fitting a forecaster, and then evolving the network that scores the queue with its help."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from schedbench.arrays import Floats
from schedbench.batch.features.forecast import view
from schedbench.batch.simulation import run
from schedbench.batch.spec import Scheduler
from schedbench.errors import SchedbenchError
from schedbench.learning.es.search import Trial
from schedbench.learning.es.train import BatchSearch, draw
from schedbench.learning.forecast.fitting import fit
from schedbench.learning.forecast.learner import ForecastSettings, first_genome, layers_of
from schedbench.learning.task import Task
from schedbench.nets.model_file import Model
from schedbench.nets.network import Layer
from schedbench.traces.protocols import same_loop
from schedbench.traces.trace import Trace

LOADS = (0.95, 1.15)  # of a window, as factors
WIDTH_POWERS, SPEEDS = (0, 0.5, 1), (1, 2, 4)  # of one on another machine
VALIDATION_REPLICATES = 4


class _Window(NamedTuple):
    jobs: Trace
    slowdown: float  # This and the next are under FCFS with EASY.
    longest_wait: int


def train_forecast(
    task: Task, settings: ForecastSettings, *, checkpoint: Path | None = None
) -> Model:
    if not same_loop("standard", task.train[0].protocol):
        raise SchedbenchError("The forecast learner runs under protocol blind or standard only.")
    forecaster = fit(task.train, settings.forecaster, settings.fitting_steps, task.seed)
    search = _Forecasting(task, settings, forecaster)
    return search.train("forecast", first_genome(settings.hidden), checkpoint)


class _Forecasting(BatchSearch):
    # All of a generation share one window's luck, which CMA-ES would take for a reason to widen.
    options: ClassVar = {"AdaptSigma": False, "CMA_on": 0}

    def __init__(
        self, task: Task, settings: ForecastSettings, forecaster: tuple[Layer, ...]
    ) -> None:
        super().__init__(task, settings)
        self.forecaster = forecaster

    def model(self, genome: Floats) -> Model:
        about = view.NAME, self.task.train[0].protocol, self.task.seed
        scales = {"guard": self.settings.guard}
        return Model(layers_of(genome), *about, scales, forecaster=self.forecaster)

    def trial(self, windows: Sequence[_Window], genome: Floats) -> Trial:
        config, costs, values = replace(self.task.config, policy=self.model(genome)), [], []
        for jobs, _, longest_wait in windows:
            metrics = run(jobs, config).metrics
            values.append(getattr(metrics, self.task.objective))
            allowed = self.settings.tail_limit * max(longest_wait, view.LEAST_YARDSTICK)
            tail = self.settings.tail_weight * math.log(max(1, metrics.max_wait / allowed))
            costs.append(tail - self.sign * math.log(max(values[-1], 1e-9)))
        return Trial(float(np.mean(costs)), float(np.mean(values)))

    def window(
        self, trace: Trace, rng: np.random.Generator, _centre: Floats, pool: Executor
    ) -> _Window:
        """The hardest of a few draws, since crowded spells make most of a log's mean and tail."""
        drawn = [self._varied(trace, rng) for _ in range(self.settings.draws)]
        return max(pool.map(_under_fcfs, drawn), key=lambda window: window.slowdown)

    def validation(self) -> list[_Window]:
        seeds = range(VALIDATION_REPLICATES)
        return [_under_fcfs(_alone(t).shaken(seed)) for t in self.task.validation for seed in seeds]

    def _varied(self, trace: Trace, rng: np.random.Generator) -> Trace:
        jobs = _alone(draw(trace, self.settings.window_jobs, rng))
        if rng.random() < self.settings.reshaped:
            jobs = reshaped(jobs, rng.choice(WIDTH_POWERS), int(rng.choice(SPEEDS)))
        return jobs.with_load(rng.uniform(*LOADS))


def reshaped(jobs: Trace, power: float, speed: int) -> Trace:
    """Narrower jobs that come `speed` times as fast, on a machine that keeps the load the same."""
    width = np.rint(jobs.width.astype(float) ** power).astype(np.int64)
    share = float(
        np.dot(width.astype(float), jobs.run) / np.dot(jobs.width.astype(float), jobs.run)
    )
    procs = max(int(width.max()), round(speed * jobs.procs * share))
    return replace(jobs, width=width, procs=procs, nodes=procs, submit=jobs.submit // speed)


def _alone(jobs: Trace) -> Trace:
    """Cut off from its log, so that no later job can be moved into it."""
    return replace(jobs, _source=None, _offset=0)


def _under_fcfs(jobs: Trace) -> _Window:
    metrics = run(jobs, Scheduler()).metrics
    return _Window(jobs, metrics.mean_bsld, metrics.max_wait)
