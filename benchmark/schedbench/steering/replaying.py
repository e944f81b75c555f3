"""A replay in which a method sets SiteFactor and TimeMin."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np

from schedbench.arrays import Ints
from schedbench.batch.by_job import ByJob
from schedbench.batch.follower import OutOfSlotsError
from schedbench.batch.following import following, own_methods, pool_of
from schedbench.batch.spec import Scheduler
from schedbench.core.news import NEWS
from schedbench.core.views import SIGNATURE
from schedbench.kernels.hooks import address_of
from schedbench.kernels.jit import JIT_ENABLED
from schedbench.kernels.layout import NEVER
from schedbench.kernels.pinning import pinned, type_of
from schedbench.plugins.running import run_with_all
from schedbench.slurm.engine.state import ALL_MEMORY, Steering
from schedbench.slurm.factors import fixed_factors
from schedbench.slurm.model import SiteModel
from schedbench.slurm.run import Run
from schedbench.steering.levels import LEAST_STEP, step_for
from schedbench.steering.rounds import Steered, hear
from schedbench.traces.trace import COLUMNS, Trace


def steered_run(
    model: SiteModel,
    scheduler: Scheduler,
    period: int | None,
    budget: int,
    work: Callable[[Steering], Run],
) -> Run:
    """A round comes once a `period`, if there is one, and updates up to `budget` jobs."""
    jobs, values = _pool_of(model), model.values
    changing = values["PriorityWeightAge"] + values["PriorityWeightFairshare"]
    step = step_for(values, np.max(sum(fixed_factors(model))) + changing) if period else LEAST_STEP
    given = (
        _given(scheduler.estimates, model, jobs) if isinstance(scheduler.estimates, ByJob) else None
    )

    def attempt(slots: int, own: dict[str, Any]) -> Run:
        news, factors = np.zeros(1, NEWS), np.zeros(len(jobs), np.int64)
        with following(jobs, scheduler, own, slots=slots, predictions=given) as follower:
            steered = Steered(follower, news, factors, np.empty(slots, np.int64), step, budget)
            signature = numba.float64(type_of(steered), numba.int64) if JIT_ENABLED else None
            hook, predicts = address_of(hear, signature), scheduler.estimates != "requested"
            return work(Steering(news, factors, hook, pinned(steered), period or NEVER, predicts))

    slots = len(jobs) * (2 if model.victims.may_preempt.any() else 1)
    while True:
        try:
            return run_with_all(
                own_methods(scheduler), {"policy": SIGNATURE}, partial(attempt, slots)
            )
        except OutOfSlotsError:
            slots *= 4


def _pool_of(model: SiteModel) -> Trace:
    jobs, source = model.jobs, model.source
    nodes = model.hardware.nodes
    of_node = np.where(
        jobs["node_memory"] == ALL_MEMORY, nodes["memory"].max(), jobs["node_memory"]
    )
    memory = jobs["cpu_memory"] + of_node // jobs["least"]  # for each CPU, as in SWF
    columns = {name: source[name] for name in ("job_id", "user", "group")}
    columns |= {"width": jobs["cpus"], "estimate": jobs["limit"], "queue": jobs["partition"]}
    known = (memory > 0) & (of_node < ALL_MEMORY)
    return pool_of(int(nodes["cpus"].sum()), columns | {"memory": np.where(known, memory, -1)})


def _given(predictions: ByJob, model: SiteModel, jobs: Trace) -> Ints:
    """Only the jobs in the figures must have a prediction. Any other may keep its limit."""
    assert predictions.job_id is not None
    rows = model.source.counted | np.isin(jobs.job_id, predictions.job_id)
    found = jobs.estimate.copy()
    found[rows] = predictions.of(
        pool_of(jobs.procs, {name: getattr(jobs, name)[rows] for name in COLUMNS})
    )
    return found
