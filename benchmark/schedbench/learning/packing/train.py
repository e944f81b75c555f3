"""The search's side of packing: a genome is a network, and a window is an order of arrival."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from schedbench.arrays import Floats
from schedbench.learning.es.learner import layers_of, linear_genome
from schedbench.learning.es.search import Search, Trial
from schedbench.learning.packing.settings import PackingSettings
from schedbench.nets.model_file import Model
from schedbench.packing import evolved
from schedbench.packing.arrivals import MOST_SEED, Arrivals, arrivals_of
from schedbench.packing.run import HEADLINE, run
from schedbench.packing.workload import PodList

# Validation has the seeds from the first on, and training those from the second. No report does.
_VALIDATION_SEED, _TRAINING_SEED = 1000, 2000
# These are rounded from earlier searches and probes, on the study's training lists and seeds.
_FIRST_SCORE = {
    "fragmentation": -1.2, "short_of_cpu": -0.6, "spare_cpu": -1.2, "short_of_memory": -0.1,
    "common_waste": -2.5, "certain_waste": -1.2, "no_room_for_wide": -0.2, "in_use": -0.3,
    "left_on_node": 0.4, "left_on_gpu": 0.1, "cpu_for_each": -0.2, "size": -0.8,
    "scarce": -1.6, "scarce_demand": -1.1, "barred": -0.5,
}  # fmt: skip


class _Window(NamedTuple):
    workload: PodList
    arrivals: Arrivals


def train_packing(lists: Sequence[PodList], settings: PackingSettings, seed: int) -> Model:
    start = linear_genome(_FIRST_SCORE, evolved.NAMES, settings.hidden)
    model, curve, chosen = _Packing(settings, seed, lists).evolve(start)
    record: dict[str, Any] = {"learner": "packing", "curve": curve}
    record |= {"lists": [each.name for each in lists]}
    record |= {"settings": settings.model_dump(mode="json"), "chosen": curve[chosen]["value"]}
    return replace(model, training=record)


class _Packing(Search):
    options: ClassVar[dict[str, Any]] = {"CMA_diagonal": False}  # There are few weights.

    def model(self, genome: Floats) -> Model:
        return Model(layers_of(genome, len(evolved.NAMES)), evolved.NAME, "packing", self.seed)

    def trial(self, windows: Sequence[_Window], genome: Floats) -> Trial:
        """Costs are logarithms, so that each list counts alike."""
        model = self.model(genome)
        left = [100 - run(own, model, 0, order).allocation[HEADLINE] for own, order in windows]
        return Trial(float(np.mean(np.log(np.maximum(left, 0.1)))), float(np.mean(left)))

    def window(
        self, source: PodList, rng: np.random.Generator, _centre: Floats, _pool: Executor
    ) -> _Window:
        return _window(source, int(rng.integers(_TRAINING_SEED, MOST_SEED)))

    def validation(self) -> list[_Window]:
        seeds = range(_VALIDATION_SEED, _VALIDATION_SEED + self.settings.validation_seeds)
        return [_window(each, seed) for each in self.sources for seed in seeds]


def _window(workload: PodList, seed: int) -> _Window:
    """Pods that come after the headline's demand cannot change it."""
    pods, nodes = arrivals_of(workload, seed)
    arrived = 100 * np.cumsum(workload.demands[workload.kind_of[pods]]) / workload.capacity
    return _Window(workload, Arrivals(pods[: np.searchsorted(arrived, HEADLINE + 1)], nodes))
