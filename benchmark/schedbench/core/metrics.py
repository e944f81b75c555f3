"""Scoring a schedule, from its start times alone."""

from functools import cached_property

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.traces.protocols import protocol_named
from schedbench.traces.trace import Trace

SLOWDOWN_BOUND = 10  # seconds
METRICS = (
    "jobs", "mean_bsld", "mean_slowdown", "mean_wait", "p95_wait", "p99_wait", "max_wait",
    "total_wait", "mean_turnaround", "makespan", "utilization", "worst_user_bsld", "jain_index",
)  # fmt: skip
HIGHER_IS_BETTER = frozenset({"utilization", "jain_index"})


def bounded_slowdown(wait: Ints, run: Ints) -> Floats:
    return np.maximum(1, (wait + run) / np.maximum(run, SLOWDOWN_BOUND))


class Metrics:
    """Times are in seconds. Each metric is computed when it is read."""

    def __init__(self, trace: Trace, start: Ints) -> None:
        self._trace, self._start = trace, start
        self._wait = start - trace.submit

    def as_dict(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in METRICS}

    def __repr__(self) -> str:
        return f"Metrics({', '.join(f'{k}={v:.6g}' for k, v in self.as_dict().items())})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Metrics) and self.as_dict() == other.as_dict()

    @property
    def jobs(self) -> int:
        return len(self._wait)

    @property
    def mean_bsld(self) -> float:
        return float(self._bsld.mean())

    @property
    def mean_slowdown(self) -> float:
        return float(np.mean((self._wait + self._trace.run) / self._trace.run))

    @property
    def mean_wait(self) -> float:
        return self.total_wait / self.jobs

    @property
    def p95_wait(self) -> float:
        return float(np.percentile(self._wait, 95))

    @property
    def p99_wait(self) -> float:
        return float(np.percentile(self._wait, 99))

    @property
    def max_wait(self) -> int:
        return int(self._wait.max())

    @property
    def total_wait(self) -> int:
        return int(self._wait.sum())

    @property
    def mean_turnaround(self) -> float:
        return (self.total_wait + int(self._trace.run.sum())) / self.jobs

    @property
    def makespan(self) -> int:
        """The time from the first submission to the last end."""
        return int((self._start + self._trace.run).max() - self._trace.submit[0])

    @property
    def utilization(self) -> float:
        """The share of the machine in use. `rlscheduler` ends it at the last start."""
        trace, span = self._trace, self.makespan
        if protocol_named(trace.protocol).ends_at_last_start:
            span = int(self._start.max() - trace.submit[0]) or span
        return float(np.sum(trace.run * trace.width.astype(float))) / (trace.procs * span)

    @property
    def worst_user_bsld(self) -> float:
        """The highest mean bounded slowdown of any user. Unknown users count as one."""
        return float(self._user_bsld.max())

    @property
    def jain_index(self) -> float:
        """Jain's index of the users' mean bounded slowdowns, which is 1 when all are equal."""
        means = self._user_bsld
        return float(means.sum() ** 2 / (len(means) * np.sum(means * means)))

    @cached_property
    def _bsld(self) -> Floats:
        return bounded_slowdown(self._wait, self._trace.run)

    @cached_property
    def _user_bsld(self) -> Floats:
        jobs = np.bincount(self._trace._user_index)
        return np.bincount(self._trace._user_index, self._bsld)[jobs > 0] / jobs[jobs > 0]
