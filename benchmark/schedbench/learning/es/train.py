"""Evolving a scoring network with CMA-ES. Every candidate is tried in the engine itself."""

import warnings
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from schedbench.arrays import Floats
from schedbench.batch.features import evolved
from schedbench.batch.simulation import run
from schedbench.console import progress
from schedbench.host import usable_cores
from schedbench.learning.checkpoint import Checkpoint
from schedbench.learning.es.learner import EvolutionSettings, first_genome, layers_of
from schedbench.learning.objectives import sign_of
from schedbench.learning.task import PAPER_STARTS, Task, training_record
from schedbench.nets.model_file import Model
from schedbench.traces.trace import Trace

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "Could not import matplotlib")
    import cma

_SEARCH, _TRAINING, _VALIDATION = range(3)  # separate streams of random numbers


class _Trial(NamedTuple):
    """How a genome did on some windows."""

    cost: float
    value: float  # the objective


def train_evolution(
    task: Task, settings: EvolutionSettings, *, checkpoint: Path | None = None
) -> Model:
    """The network that did best on `task.validation`. One seed gives one result, on any cores."""
    store = Checkpoint(checkpoint, task, settings)
    saved = store.load()
    # The costs so far are the whole state: told them again, the search retraces its steps.
    costs = list(saved.arrays["costs"]) if saved else []
    start = first_genome(settings.hidden, backfills=task.config.backfill != "none")
    search = _search(start, settings, task.seed)
    stops = np.linspace(0, settings.generations, settings.validations + 1).round().astype(int)
    genomes, centres = {0: start}, []

    with (
        ThreadPoolExecutor(usable_cores()) as pool,
        progress("Evolving", settings.generations) as advance,
    ):
        for generation in range(settings.generations):
            candidates = search.ask()
            fresh = generation == len(costs)
            if fresh:
                windows = _training_windows(task, settings, generation, search.mean, pool)
                trials = pool.map(partial(_try, task, settings, windows), candidates)
                costs.append(np.array([trial.cost for trial in trials]))
            search.tell(candidates, costs[generation].tolist())
            centres.append(search.mean.copy())
            if generation + 1 in stops:
                # Fresh windows keep the centre wandering, and its average is the better policy.
                genomes[generation + 1], centres = np.mean(centres, axis=0), []
                if fresh:
                    store.save({"costs": np.array(costs)}, {})
            advance(1)
        validate = partial(_try, task, settings, _validation_windows(task, settings))
        curve = dict(zip(genomes, pool.map(validate, genomes.values()), strict=True))

    store.discard()
    chosen = min(curve, key=lambda step: curve[step].cost)
    points = [{"step": step, "value": trial.value} for step, trial in curve.items()]
    record = training_record("es", task, settings, points, list(curve).index(chosen))
    return replace(_model(task, genomes[chosen]), training=record)


def _search(start: Floats, settings: EvolutionSettings, seed: int) -> Any:
    rng = np.random.default_rng([seed, _SEARCH])
    options = {
        "popsize": settings.population,
        "CMA_diagonal": True,  # A few hundred generations are too few to learn a full covariance.
        "CMA_cmean": settings.learning_rate,
        "randn": lambda *shape: rng.standard_normal(shape),
        "seed": np.nan,  # Leaves numpy's global generator alone.
        "verbose": -9,
    }
    return cma.CMAEvolutionStrategy(start, settings.step_size, options)


def _model(task: Task, genome: Floats) -> Model:
    return Model(layers_of(genome), evolved.NAME, task.train[0].protocol, task.seed)


def _try(
    task: Task, settings: EvolutionSettings, windows: Sequence[Trace], genome: Floats
) -> _Trial:
    """Costs are logarithms, so that a quiet window or log counts as much as a crowded one."""
    sign, config = sign_of(task.objective), replace(task.config, policy=_model(task, genome))
    results = [run(window, config).metrics for window in windows]
    values = [getattr(metrics, task.objective) for metrics in results]
    tails = np.log1p([metrics.max_wait for metrics in results])
    cost = np.mean(settings.tail_weight * tails - sign * np.log1p(values))
    return _Trial(float(cost), float(np.mean(values)))


def _training_windows(
    task: Task, settings: EvolutionSettings, generation: int, centre: Floats, pool: Executor
) -> list[Trace]:
    """One generation's windows, which all its candidates share. The logs take turns.

    Each is the hardest of a few draws, since crowded spells make most of a log's mean and tail.
    """
    rng = np.random.default_rng([task.seed, _TRAINING, generation])
    windows = []
    for turn in range(generation * settings.windows, (generation + 1) * settings.windows):
        trace = task.train[turn % len(task.train)]
        drawn = [_draw(trace, settings.window_jobs, rng) for _ in range(settings.draws)]
        costs = pool.map(lambda window: _try(task, settings, [window], centre).cost, drawn)
        windows.append(drawn[np.argmax(list(costs))])
    return windows


def _validation_windows(task: Task, settings: EvolutionSettings) -> Sequence[Trace]:
    if not task.in_sample:
        return task.validation
    rng = np.random.default_rng([task.seed, _VALIDATION])
    traces = task.validation * settings.validation_windows
    return [_draw(trace, settings.window_jobs, rng) for trace in traces]


def _draw(trace: Trace, jobs: int, rng: np.random.Generator) -> Trace:
    """A random window, though never one of the paper's test windows."""
    jobs = min(jobs, len(trace))
    while (start := int(rng.integers(len(trace) - jobs + 1))) in PAPER_STARTS:
        pass
    return trace.window(start, jobs)
