"""A number for each job from outside: predictions, or another simulator's start times."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.errors import SchedbenchError
from schedbench.traces.log import MAX_SECONDS
from schedbench.traces.trace import Trace

_LATEST = 20 * MAX_SECONDS


@dataclass(frozen=True, eq=False)
class ByJob:
    source: str  # for messages
    values: Floats
    job_id: Ints | None = None  # None until it has met the trace whose order it is in

    def __str__(self) -> str:
        return self.source

    @classmethod
    def from_array(cls, values: Any, option: str) -> "ByJob":
        try:
            return cls(f"the array of {option}", np.array(values, float))
        except (TypeError, ValueError) as error:
            raise SchedbenchError(f"The array of {option} must hold numbers: {error}.") from None

    def tied_to(self, trace: Trace) -> "ByJob":
        """Known by id from now on, so that it fits the trace's windows and replicates too."""
        if self.job_id is not None:
            return self
        if self.values.shape != (len(trace),):
            raise SchedbenchError(
                f"{trace.name} has {len(trace):,} jobs, but {self} has shape {self.values.shape}. "
                "Give one number for each job, in the trace's order."
            )
        return replace(self, job_id=trace.job_id)

    def of(self, trace: Trace) -> Floats:
        """The number of each of the trace's jobs, in the trace's order."""
        ids = self.tied_to(trace).job_id
        assert ids is not None
        order = np.argsort(ids, kind="stable")
        if len(twice := np.flatnonzero(np.diff(ids[order]) == 0)):
            raise SchedbenchError(f"Job {ids[order[twice[0]]]} is in {self} twice.")
        rows = order[np.searchsorted(ids, trace.job_id, sorter=order).clip(max=len(ids) - 1)]
        if len(missing := trace.job_id[ids[rows] != trace.job_id]):
            raise SchedbenchError(
                f"Job {missing[0]} of {trace.name} is not in {self}, which lacks "
                f"{len(missing):,} of its jobs."
            )
        if len(bad := np.flatnonzero(~(np.abs(values := self.values[rows]) <= _LATEST))):
            raise SchedbenchError(
                f"Job {trace.job_id[bad[0]]} has {str(values[bad[0]]).replace('nan', 'NaN')} in "
                f"{self}. Give every job a number of seconds."
            )
        return values

    def others_in_the_way(self, trace: Trace) -> Ints:
        """The ids of the other jobs among these starts, but for those that the trace's log shows
        to have ended before its first job arrived, or to have arrived after its last one started.
        """
        assert self.job_id is not None
        whole, others = trace._whole, ~np.isin(self.job_id, trace.job_id)
        ids, starts = self.job_id[others], self.values[others]
        known, own, row = np.intersect1d(ids, whole.job_id, return_indices=True)
        before = starts[own] + whole.run[row] <= trace.submit.min()
        after = whole.submit[row] > self.of(trace).max()
        return np.setdiff1d(ids, known[before | after])


def is_array(value: Any) -> bool:
    return isinstance(value, list | tuple) or hasattr(value, "__array__")
