"""A number for each job from outside: predictions, or another simulator's start times."""

import csv
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.errors import SchedbenchError
from schedbench.traces.formats import read_log
from schedbench.traces.formats.table import header_among
from schedbench.traces.source import OPENING_LINES
from schedbench.traces.text import excerpt, line_error, read_blocks
from schedbench.traces.trace import MAX_SECONDS, Trace

# The titles that each kind of column goes by, best first.
_TITLES = {
    "estimates": ("prediction", "predicted", "estimate"),
    "starts": ("start", "starting_time", "start_time"),
}
_IDS = ("job_id", "id")
_GROUPED = re.compile(r"\s*[1-9]\d{0,2}\.\d{3}\s*")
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
        """In the trace's order."""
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


def read_by_job(path: Path, option: str) -> ByJob:
    """From a CSV with a job_id, or for starts also from SWF."""
    if not path.is_file():
        raise SchedbenchError(f"There is no file {path}, which was given as {option}.")
    if option == "starts" and ".swf" in path.name.lower():
        log = read_log(path)
        ran = (log["wait"] >= 0) & (log["run"] != 0)
        if not ran.any():
            raise SchedbenchError(f"{path} has no waits, and so no start times.")
        starts = (log["submit"] + log["wait"])[ran]
        return ByJob(path.name, starts.astype(float), log["job_id"][ran])
    return _read_table(path, option)


def _read_table(path: Path, option: str) -> ByJob:
    lines = [(n, text) for block in read_blocks(path) for n, text in block.numbered()]
    lines = [(n, text) for n, text in lines if text.strip(",;|\t ")]
    first, delimiter = header_among(lines[:OPENING_LINES], {*_IDS, *_TITLES[option]})
    lines = [(n, text) for n, text in lines if n >= first]
    header, *rows = [*csv.reader((text for _, text in lines), delimiter=delimiter)] or [[]]
    titles = [title.strip().lower().replace(" ", "_") for title in header]
    found = [
        next((titles.index(title) for title in choices if title in titles), None)
        for choices in (_IDS, _TITLES[option])
    ]
    if found[0] is None or found[1] is None or not rows:
        raise SchedbenchError(
            f"{path} needs a column job_id and one called {' or '.join(_TITLES[option])}, with a "
            "row for each job."
        )
    numbers = np.empty((len(rows), 2))
    for index, row in enumerate(rows):
        try:
            if len(row) != len(header):
                raise ValueError
            numbers[index] = float(row[found[0]]), float(row[found[1]])
            # Where cells end in semicolons, 86.400 may well be 86400.
            grouped = delimiter == ";" and any(
                _GROUPED.fullmatch(row[at]) for at in (found[0], found[1])
            )
            if grouped or not numbers[index, 0].is_integer():
                raise ValueError
        except ValueError:
            line, text = lines[index + 1]
            problem = f"{excerpt(text)} is not a row with a job's id and a plain number of seconds."
            raise line_error(path, line, problem) from None
    return ByJob(path.name, numbers[:, 1], numbers[:, 0].astype(np.int64))
