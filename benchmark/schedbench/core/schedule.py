"""The answer to a simulation, and a check of it that shares no code with the engine."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from schedbench.arrays import Floats, Frame, Ints, frame_of
from schedbench.core.metrics import Metrics, bounded_slowdown
from schedbench.errors import SchedbenchError
from schedbench.traces.trace import Trace


@dataclass(frozen=True, eq=False)
class Schedule:
    """A start time for each job, in the trace's order."""

    trace: Trace
    start: Ints
    predictions: Ints | None = None  # each job's first, where run times were predicted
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

    def to_frame(self) -> Frame:
        facts = ("job_id", "user", "width", "estimate", "run", "submit")
        columns = {name: getattr(self.trace, name) for name in facts}
        outcomes = {name: getattr(self, name) for name in ("start", "end", "wait", "bsld")}
        predicted = {} if self.predictions is None else {"prediction": self.predictions}
        return frame_of(columns | outcomes | predicted)


def starts_digest(start: Ints) -> str:
    """Changes if any one job moves."""
    return hashlib.sha256(start.astype("<i8").tobytes()).hexdigest()[:12]


def check_schedule(trace: Trace, start: ArrayLike) -> None:
    """Raise SchedbenchError, naming the first fault, unless every job runs once, none starts
    before it is submitted, and the machine is never overfilled.

    `start` holds one time for each job, in the trace's order, and may come from any simulator.
    """
    times = np.asarray(start)
    if times.shape != (len(trace),) or times.dtype.kind not in "iuf":
        raise SchedbenchError(
            f"Every job must run once: expected {len(trace)} start times, and got an array of "
            f"{times.dtype} with shape {times.shape}."
        )
    if len(faults := np.flatnonzero(~np.isfinite(times))):
        raise SchedbenchError(f"Job {trace.job_id[faults[0]]} never starts.")
    if len(faults := np.flatnonzero(times < trace.submit)):
        job = faults[0]
        raise SchedbenchError(
            f"Job {trace.job_id[job]} starts at {times[job]}, before it is submitted at "
            f"{trace.submit[job]}."
        )
    # Ends come first in a stable sort, so nodes freed at an instant can be used at that instant.
    events = np.concatenate([times + trace.run, times])
    order = np.argsort(events, kind="stable")
    in_use = np.cumsum(np.concatenate([-trace._need, trace._need])[order])
    if len(faults := np.flatnonzero(in_use > trace.nodes)):
        job = order[faults[0]] - len(trace)
        unit = "processors" if trace.nodes == trace.procs else "nodes"
        raise SchedbenchError(
            f"Job {trace.job_id[job]} overfills the machine at {times[job]}: "
            f"{in_use[faults[0]]} of {trace.nodes} {unit} are in use."
        )
