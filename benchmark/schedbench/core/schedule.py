"""The answer to a simulation, and a check of it that shares no code with the engine."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from schedbench.arrays import Floats, Frame, Ints, frame_of
from schedbench.core.metrics import Metrics, bounded_slowdown
from schedbench.errors import SchedbenchError
from schedbench.traces.trace import Trace

WASTED = "wasted_share"


class Runs(NamedTuple):
    """Some runs of a trace's jobs."""

    row: Ints  # the job's place in the trace
    start: Ints
    end: Ints


@dataclass(frozen=True, eq=False)
class Schedule:
    """For each job, in the trace's order, the start of the run that finishes it."""

    trace: Trace
    start: Ints
    predictions: Ints | None = None  # each job's first, where run times were predicted
    killed: Runs | None = None  # the trials that did not finish their jobs, under `trial`
    _files: tuple[Path, ...] = ()  # those of its methods

    @cached_property
    def metrics(self) -> Metrics:
        return Metrics(self.trace, self.start)

    @property
    def end(self) -> Ints:
        return self.start + self.trace.run

    @property
    def wait(self) -> Ints:
        return self.start - self.trace.submit

    @property
    def bsld(self) -> Floats:
        """Each job's bounded slowdown."""
        return bounded_slowdown(self.wait, self.trace.run)

    @property
    def prediction_quality(self) -> dict[str, float]:
        """Accuracy is the smaller of prediction and run time over the larger. Empty if none."""
        if self.predictions is None:
            return {}
        both = self.predictions, self.trace.run
        return {
            "prediction_accuracy": float(np.mean(np.minimum(*both) / np.maximum(*both))),
            "short_prediction_share": float(np.mean(self.predictions < self.trace.run)),
        }

    @property
    def waste(self) -> dict[str, float]:
        """The work of the killed trials, as a share of the jobs' own. Empty without `trial`."""
        if self.killed is None:
            return {}
        width, (row, start, end) = self.trace.width.astype(float), self.killed
        return {WASTED: float(np.sum(width[row] * (end - start)) / np.sum(width * self.trace.run))}

    @property
    def runs(self) -> Runs:
        """The run that finishes each job, and after those the killed ones."""
        return _runs(self.trace, self.start, self.killed)

    def to_frame(self) -> Frame:
        facts = ("job_id", "user", "width", "estimate", "run", "submit")
        columns = {name: getattr(self.trace, name) for name in facts}
        outcomes = {name: getattr(self, name) for name in ("start", "end", "wait", "bsld")}
        predicted = {} if self.predictions is None else {"prediction": self.predictions}
        return frame_of(columns | outcomes | predicted | self._trial_columns())

    def _trial_columns(self) -> dict[str, Ints]:
        if self.killed is None:
            return {}
        row, start, end = self.killed
        return {"wasted": np.bincount(row, end - start, len(self.start)).astype(np.int64)}


def _runs(trace: Trace, start: Ints, killed: Runs | None) -> Runs:
    whole = Runs(np.arange(len(start)), start, start + trace.run)
    return whole if killed is None else Runs(*map(np.append, whole, killed))


def starts_digest(start: Ints) -> str:
    """Changes if any one job moves."""
    return hashlib.sha256(start.astype("<i8").tobytes()).hexdigest()[:12]


def check_schedule(trace: Trace, start: ArrayLike, killed: Any = None) -> None:
    """Raise SchedbenchError, naming the first fault, unless every job runs once, none starts
    before it is submitted, and the machine is never overfilled.

    `start` holds one time for each job, in the trace's order, and may come from any simulator.
    `killed` holds the trials that did not finish their jobs, as three arrays: each one's row in
    the trace, its start and its end.
    """
    times = np.asarray(start)
    if times.shape != (len(trace),) or times.dtype.kind not in "iuf":
        raise SchedbenchError(
            f"Every job must run once: expected {len(trace)} start times, and got an array of "
            f"{times.dtype} with shape {times.shape}."
        )
    if len(faults := np.flatnonzero(~np.isfinite(times))):
        raise SchedbenchError(f"Job {trace.job_id[faults[0]]} never starts.")
    if killed is not None:
        _check_trials(trace, times, killed := _read_runs(trace, killed))
    row, begin, end = _runs(trace, times, killed)
    if len(faults := np.flatnonzero(begin < trace.submit[row])):
        job = row[faults[0]]
        raise SchedbenchError(
            f"Job {trace.job_id[job]} starts at {begin[faults[0]]}, before it is submitted at "
            f"{trace.submit[job]}."
        )
    # Ends come first in a stable sort, so nodes freed at an instant can be used at that instant.
    order, need = np.argsort(np.concatenate([end, begin]), kind="stable"), trace._need[row]
    in_use = np.cumsum(np.concatenate([-need, need])[order])
    if len(faults := np.flatnonzero(in_use > trace.nodes)):
        run = order[faults[0]] - len(row)
        unit = "processors" if trace.nodes == trace.procs else "nodes"
        raise SchedbenchError(
            f"Job {trace.job_id[row[run]]} overfills the machine at {begin[run]}: "
            f"{in_use[faults[0]]} of {trace.nodes} {unit} are in use."
        )


def _read_runs(trace: Trace, given: Any) -> Runs:
    with suppress(TypeError, ValueError):
        row, _, _ = columns = np.array([*given], float, ndmin=2)
        if np.isfinite(columns).all() and np.isin(row, np.arange(len(trace))).all():
            return Runs(row.astype(np.int64), *map(np.asarray, given[1:]))
    raise SchedbenchError(
        "Give the killed trials as three arrays of numbers, of one length: (row, start, end). A "
        f"row is a job's place in the trace, from 0 to {len(trace) - 1:,}."
    )


def _check_trials(trace: Trace, start: Ints, killed: Runs) -> None:
    row, lasted = killed.row, killed.end - killed.start
    for wrong, fault in (
        (np.bincount(row)[row] > 1, "has more than one trial"),
        (lasted <= 0, "has a trial that does not end after it starts"),
        (lasted >= trace.run[row], "is killed on a trial that was long enough to finish it"),
        (killed.end > start[row], "starts before its trial has ended"),
    ):
        if wrong.any():
            raise SchedbenchError(f"Job {trace.job_id[row[wrong.argmax()]]} {fault}.")
