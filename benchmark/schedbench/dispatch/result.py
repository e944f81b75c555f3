"""What a dispatch gives back: starts, metrics and histories."""

import math
from dataclasses import dataclass

import numpy as np

from schedbench.arrays import Floats, Frame, Ints, frame_of
from schedbench.dispatch.state import IMBALANCE, REWARD, SPREAD, USE, State, arrival_order
from schedbench.dispatch.workload import Workload


@dataclass(frozen=True)
class DispatchMetrics:
    """The first four means are over the measured steps. The rest cover every job."""

    jobs: int
    steps: int
    mean_reward: float
    mean_use: float
    mean_imbalance: float
    mean_spread: float
    mean_wait: float
    max_wait: int
    mean_slowdown: float
    makespan: int


@dataclass(frozen=True, eq=False)
class Histories:
    """Row t holds the values at the end of step t."""

    use: Floats  # (steps, clusters, resources)
    imbalance: Floats  # (steps, clusters)
    spread: Floats  # (steps,): the gap in mean use between two clusters, averaged over all pairs
    reward: Floats  # (steps,)

    @property
    def mean_use(self) -> Floats:
        """(steps, clusters)"""
        return self.use.mean(axis=2)

    def to_frame(self) -> Frame:
        """One row for each step and cluster. Resources are numbered, in the workload's order."""
        step, cluster = np.indices(self.imbalance.shape).reshape(2, -1)
        resources = enumerate(self.use.reshape(len(step), -1).T, start=1)
        return frame_of(
            {"step": step, "cluster": cluster}
            | {f"use_{number}": use for number, use in resources}
            | {"mean_use": self.mean_use.ravel(), "imbalance": self.imbalance.ravel()}
        )


@dataclass(frozen=True, eq=False, repr=False)
class DispatchResult:
    """Arrays follow the workload's job order."""

    workload: Workload
    cluster: Ints
    start: Ints
    metrics: DispatchMetrics
    histories: Histories | None

    def __repr__(self) -> str:
        return f"<DispatchResult: {self.metrics}>"

    @property
    def finish(self) -> Ints:
        return self.start + self.workload.duration

    def to_frame(self) -> Frame:
        """One row for each job."""
        arrival = self.workload.arrival
        return frame_of(
            {
                "job": np.arange(len(arrival)),
                "arrival": arrival,
                "duration": self.workload.duration,
                "cluster": self.cluster,
                "start": self.start,
                "finish": self.finish,
                "wait": self.start - arrival,
            }
        )


def collect(workload: Workload, state: State) -> DispatchResult:
    """The result of a run that is over."""
    cluster, start = np.empty((2, len(workload)), np.int64)
    order = arrival_order(workload)
    cluster[order], start[order] = state.cluster, state.start
    return DispatchResult(workload, cluster, start, _metrics(state), _histories(state))


def _metrics(state: State) -> DispatchMetrics:
    jobs = len(state.start)
    wait = state.start - state.arrival
    means = (state.sums / state.steps).tolist()
    return DispatchMetrics(
        jobs=jobs,
        steps=state.steps,
        mean_reward=means[REWARD],
        mean_use=means[USE],
        mean_imbalance=means[IMBALANCE],
        mean_spread=means[SPREAD],
        mean_wait=int(wait.sum()) / max(1, jobs),
        max_wait=int(wait.max(initial=0)),
        mean_slowdown=1 + math.fsum((wait / state.duration).tolist()) / max(1, jobs),
        makespan=int((state.start + state.duration).max(initial=0)),
    )


def _histories(state: State) -> Histories | None:
    if len(state.step_history) == 0:
        return None
    spread, reward = state.step_history[:, SPREAD], state.step_history[:, REWARD]
    return Histories(state.use_history, state.imbalance_history, spread, reward)
