"""CMA-ES over a policy's weights. Every candidate is tried in the engine itself."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from schedbench.arrays import Floats
from schedbench.console import progress
from schedbench.host import usable_cores
from schedbench.learning.checkpoint import Checkpoint
from schedbench.nets.model_file import Model

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "Could not import matplotlib")
    import cma

SEARCH, TRAINING, VALIDATION = range(3)  # separate streams of random numbers


class Trial(NamedTuple):
    """How a genome did on some windows."""

    cost: float
    value: float  # the objective


class Evolved(NamedTuple):
    model: Model
    curve: list[dict[str, Any]]  # the objective on validation, by step
    chosen: int  # its best point


@dataclass
class Search(ABC):
    """A learner of any problem says what a genome means, what it is tried on, and what that costs.

    `settings` has generations, population, windows, step_size, learning_rate and validations.
    """

    settings: Any
    seed: int
    sources: Sequence[Any]  # of the windows, such as logs
    options: ClassVar[dict[str, Any]] = {}  # further ones of pycma

    @abstractmethod
    def model(self, genome: Floats) -> Model: ...

    @abstractmethod
    def trial(self, windows: Sequence[Any], genome: Floats) -> Trial: ...

    @abstractmethod
    def window(self, source: Any, rng: np.random.Generator, centre: Floats, pool: Executor) -> Any:
        """The work that all of one generation's candidates are tried on."""

    @abstractmethod
    def validation(self) -> Sequence[Any]: ...

    def evolve(self, start: Floats, store: Checkpoint | None = None) -> Evolved:
        """The network that did best on validation. One seed gives one result, on any cores."""
        settings, saved = self.settings, store.load() if store else None
        # The costs so far are the whole state: told them again, the search retraces its steps.
        costs = list(saved.arrays["costs"]) if saved else []
        search = self._strategy(start)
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
                    windows = self._windows(generation, search.mean, pool)
                    trials = pool.map(partial(self.trial, windows), candidates)
                    costs.append(np.array([trial.cost for trial in trials]))
                search.tell(candidates, costs[generation].tolist())
                centres.append(search.mean.copy())
                if generation + 1 in stops:
                    # Fresh windows keep the centre wandering, and its average is the better policy.
                    genomes[generation + 1], centres = np.mean(centres, axis=0), []
                    if fresh and store:
                        store.save({"costs": np.array(costs)}, {})
                advance(1)
            validate = partial(self.trial, self.validation())
            curve = dict(zip(genomes, pool.map(validate, genomes.values()), strict=True))

        if store:
            store.discard()
        chosen = min(curve, key=lambda step: curve[step].cost)
        points = [{"step": step, "value": trial.value} for step, trial in curve.items()]
        return Evolved(self.model(genomes[chosen]), points, list(curve).index(chosen))

    def _windows(self, generation: int, centre: Floats, pool: Executor) -> list[Any]:
        """The sources take turns."""
        rng, sources = np.random.default_rng([self.seed, TRAINING, generation]), self.sources
        turns = range(generation * self.settings.windows, (generation + 1) * self.settings.windows)
        return [self.window(sources[turn % len(sources)], rng, centre, pool) for turn in turns]

    def _strategy(self, start: Floats) -> Any:
        rng = np.random.default_rng([self.seed, SEARCH])
        options = {
            "popsize": self.settings.population,
            "CMA_diagonal": True,  # There are too few generations to learn a full covariance.
            "CMA_cmean": self.settings.learning_rate,
            "randn": lambda *shape: rng.standard_normal(shape),
            "seed": np.nan,  # Leaves numpy's global generator alone.
            "verbose": -9,
        }
        return cma.CMAEvolutionStrategy(start, self.settings.step_size, options | self.options)
