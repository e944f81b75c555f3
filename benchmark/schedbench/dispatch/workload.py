"""Jobs with a demand for each of several resources, and a generator of them."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from schedbench.arrays import Bools, Floats, Ints
from schedbench.errors import SchedbenchError, check_count

CAPACITY = 10**9  # use is counted in billionths of a resource, so that it cannot drift
MAX_CLUSTERS = 10_000
MAX_RESOURCES = 1_000
MAX_STEPS = 100_000_000
MAX_DEMANDS = 50_000_000  # jobs x resources, for the generator

LONG_SHARE = 0.2
SHORT_STEPS, LONG_STEPS = (1, 60), (200, 300)
MEAN_DURATION = (1 - LONG_SHARE) * fmean(SHORT_STEPS) + LONG_SHARE * fmean(LONG_STEPS)
DOMINANT_DEMAND, OTHER_DEMAND = (0.025, 0.05), (0.005, 0.01)


class Workload:
    """Jobs in any order, kept as read-only arrays.

    `arrival` and `duration` are in steps. `demand` has a row for each job, with the share of one
    cluster that it needs of each resource. The first `steps` steps are measured: by default, as
    many as the jobs would span if none waited.
    """

    def __init__(
        self,
        arrival: ArrayLike,
        duration: ArrayLike,
        demand: ArrayLike,
        *,
        steps: int | None = None,
        resource_names: Sequence[str] = (),
        _rows: Sequence[int] = (),  # where the jobs stand in their file, for messages
    ) -> None:
        arrivals, durations, self.demand = _columns(arrival, duration, demand)
        check_count("resources", self.resources, 1, MAX_RESOURCES)
        numbered = (f"resource {number + 1}" for number in range(self.resources))
        self.resource_names, self._rows = tuple(resource_names) or tuple(numbered), _rows
        if len(self.resource_names) != self.resources:
            raise SchedbenchError(f"Give one name for each of the {self.resources} resources.")
        self.arrival = self._whole_steps("arrival", arrivals, least=0)
        self.duration = self._whole_steps("duration", durations, least=1)
        self._refuse_demand(~(self.demand >= 0), "Give a share of one cluster, from 0 to 1.")
        self._refuse_demand(self.demand > 1, "It can never fit: give a share, from 0 to 1.")
        if steps is not None:
            check_count("steps", steps, 1, MAX_STEPS)
        self.steps = int(steps or (self.arrival + self.duration).max(initial=1))
        for column in (self.arrival, self.duration, self.demand):
            column.flags.writeable = False

    def __len__(self) -> int:
        return len(self.arrival)

    def __repr__(self) -> str:
        return f"<Workload: {len(self)} jobs, {self.resources} resources, {self.steps} steps>"

    @property
    def resources(self) -> int:
        return self.demand.shape[1]

    def _units(self, exact_fit: bool) -> Ints:
        """The demands as integers, once it is sure that each job fits an idle cluster."""
        units = np.rint(self.demand * CAPACITY).astype(np.int64)
        if not exact_fit:
            self._refuse_demand(
                units == CAPACITY,
                "It can never fit, as use must stay below 1. Lower it, or allow an exact fit.",
            )
        return units

    def _whole_steps(self, name: str, values: Floats, least: int) -> Ints:
        valid = (values >= least) & (values <= MAX_STEPS) & (values == np.floor(values))
        if not valid.all():
            job = int(valid.argmin())
            raise SchedbenchError(
                f"{self._name(job)}: the {name} is {values[job]:.12g}. "
                f"Give a whole number of steps from {least} to {MAX_STEPS:,}."
            )
        return values.astype(np.int64)

    def _refuse_demand(self, wrong: Bools, advice: str) -> None:
        if wrong.any():
            job, resource = np.argwhere(wrong)[0]
            raise SchedbenchError(
                f"{self._name(job)}: the demand for {self.resource_names[resource]} is "
                f"{self.demand[job, resource]:.12g}. {advice}"
            )

    def _name(self, job: int) -> str:
        return f"Row {self._rows[job]}" if self._rows else f"Job {job}"


def generate_workload(
    *, clusters: int = 3, resources: int = 2, steps: int = 800, load: float = 0.7, seed: int = 0
) -> Workload:
    """Poisson arrivals, at the rate that keeps the mean use of `clusters` clusters at `load`."""
    check_count("clusters", clusters, 1, MAX_CLUSTERS)
    check_count("resources", resources, 1, MAX_RESOURCES)
    check_count("steps", steps, 1, MAX_STEPS)
    check_seed(seed)
    if not 0 < load < math.inf:
        raise SchedbenchError(f"The load is {load}. Give a target use above 0, such as 0.7.")
    rate = load * clusters / (MEAN_DURATION * mean_demand(resources))
    if rate * steps * resources > MAX_DEMANDS:
        raise SchedbenchError(
            f"That would be about {rate * steps:.3g} jobs, and the limit with {resources} "
            f"resources is {MAX_DEMANDS // resources:,}. Lower the steps, clusters or load."
        )
    rng = np.random.default_rng(seed)
    jobs = rng.poisson(rate * steps)
    arrival = np.sort(rng.integers(steps, size=jobs))
    duration = np.where(
        rng.random(jobs) < LONG_SHARE,
        rng.integers(*LONG_STEPS, size=jobs, endpoint=True),
        rng.integers(*SHORT_STEPS, size=jobs, endpoint=True),
    )
    # Drawn in whole units, so that no CPU rounds them differently.
    units = rng.integers(*_in_units(OTHER_DEMAND), size=(jobs, resources), endpoint=True)
    dominant = rng.integers(resources, size=jobs)
    units[np.arange(jobs), dominant] = rng.integers(
        *_in_units(DOMINANT_DEMAND), size=jobs, endpoint=True
    )
    return Workload(arrival, duration, units / CAPACITY, steps=steps)


def mean_demand(resources: int) -> float:
    """What a generated job adds, on average, to its cluster's mean use."""
    return (fmean(DOMINANT_DEMAND) + (resources - 1) * fmean(OTHER_DEMAND)) / resources


def check_seed(seed: int) -> None:
    check_count("the seed", seed, 0, np.iinfo(np.int64).max)


def _in_units(bounds: tuple[float, float]) -> tuple[int, int]:
    return round(bounds[0] * CAPACITY), round(bounds[1] * CAPACITY)


def _columns(*columns: ArrayLike) -> tuple[Floats, Floats, Floats]:
    try:
        arrival, duration, demand = (np.array(column, np.float64, order="C") for column in columns)
        if demand.ndim == 2 and arrival.shape == duration.shape == demand.shape[:1]:
            return arrival, duration, demand
    except (TypeError, ValueError):
        pass
    raise SchedbenchError(
        "A workload needs numbers: one arrival, one duration and one row of demands for each job."
    )
