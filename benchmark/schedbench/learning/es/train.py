"""Evolving a network that scores each job from its own features."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.arrays import Floats
from schedbench.batch.features import evolved
from schedbench.batch.simulation import run
from schedbench.learning.checkpoint import Checkpoint
from schedbench.learning.es.learner import EvolutionSettings, first_genome, layers_of
from schedbench.learning.es.search import VALIDATION, Search, Trial
from schedbench.learning.task import PAPER_STARTS, Task, sign_of, training_record
from schedbench.nets.model_file import Model
from schedbench.traces.trace import Trace


def train_evolution(
    task: Task, settings: EvolutionSettings, *, checkpoint: Path | None = None
) -> Model:
    start = first_genome(settings.hidden, backfills=task.config.backfill != "none")
    return _Evolution(task, settings).train("es", start, checkpoint)


class BatchSearch(Search):
    """A search whose windows are jobs of a task's logs."""

    def __init__(self, task: Task, settings: Any) -> None:
        super().__init__(settings, task.seed, task.train)
        self.task, self.sign = task, sign_of(task.objective)

    def train(self, learner: str, start: Floats, checkpoint: Path | None) -> Model:
        model, curve, chosen = self.evolve(start, Checkpoint(checkpoint, self.task, self.settings))
        record = training_record(learner, self.task, self.settings, curve, chosen)
        return replace(model, training=record)


class _Evolution(BatchSearch):
    def model(self, genome: Floats) -> Model:
        return Model(layers_of(genome), evolved.NAME, self.task.train[0].protocol, self.task.seed)

    def trial(self, windows: Sequence[Trace], genome: Floats) -> Trial:
        """Costs are logarithms, so that a quiet window or log counts as much as a crowded one."""
        objective, config = (
            self.task.objective,
            replace(self.task.config, policy=self.model(genome)),
        )
        results = [run(window, config).metrics for window in windows]
        values = [getattr(metrics, objective) for metrics in results]
        tails = np.log1p([metrics.max_wait for metrics in results])
        cost = np.mean(self.settings.tail_weight * tails - self.sign * np.log1p(values))
        return Trial(float(cost), float(np.mean(values)))

    def window(
        self, trace: Trace, rng: np.random.Generator, centre: Floats, pool: Executor
    ) -> Trace:
        """The hardest of a few draws, since crowded spells make most of a log's mean and tail."""
        drawn = [draw(trace, self.settings.window_jobs, rng) for _ in range(self.settings.draws)]
        costs = pool.map(lambda window: self.trial([window], centre).cost, drawn)
        return drawn[np.argmax(list(costs))]

    def validation(self) -> Sequence[Trace]:
        if not self.task.in_sample:
            return self.task.validation
        rng = np.random.default_rng([self.task.seed, VALIDATION])
        traces = self.task.validation * self.settings.validation_windows
        return [draw(trace, self.settings.window_jobs, rng) for trace in traces]


def draw(trace: Trace, jobs: int, rng: np.random.Generator) -> Trace:
    """A random window, though never one of the paper's test windows."""
    jobs = min(jobs, len(trace))
    while (start := int(rng.integers(len(trace) - jobs + 1))) in PAPER_STARTS:
        pass
    return trace.window(start, jobs)
