"""A workload as it was recorded, before any protocol has cleaned it."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from schedbench.arrays import Bools, Ints, Records
from schedbench.errors import SchedbenchError
from schedbench.traces.trace import MAX_JOBS, MAX_SECONDS

UNKNOWN = -1
FIELDS = (
    "job_id", "submit", "wait", "run", "allocated", "requested", "requested_time",
    "memory", "status", "user", "group", "executable", "queue", "partition",
)  # fmt: skip
MAX_NUMBER = 10**15  # Decimals are read as doubles, which hold whole numbers exactly up to here.
LIMITS = dict.fromkeys(FIELDS, MAX_NUMBER) | dict.fromkeys(
    ("submit", "wait", "run", "requested_time"), MAX_SECONDS
)


@dataclass(frozen=True, eq=False)
class Log:
    name: str
    columns: dict[str, Ints]  # by the names in FIELDS; a field that was never recorded is absent
    path: Path | None = None
    procs: int | None = None
    nodes: int | None = None
    size_problem: str = ""  # why the file's own size cannot be trusted
    epoch: int | None = None  # the Unix time of submit time 0
    time_zone: str = "UTC"
    partition_names: dict[int, str] = field(default_factory=dict)
    user_names: dict[int, str] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)  # what reading and filtering left out

    def __str__(self) -> str:
        return str(self.path or self.name)

    def __len__(self) -> int:
        return len(self.columns["submit"])

    def __getitem__(self, name: str) -> Ints:
        if name in self.columns:
            return self.columns[name]
        return np.broadcast_to(np.int64(UNKNOWN), len(self))

    def keeping(self, keep: Bools, rule: str) -> "Log":
        """The records in `keep`, with the others counted under `rule`."""
        return replace(
            self,
            columns={name: column[keep] for name, column in self.columns.items()},
            counts={**self.counts, rule: int(np.count_nonzero(~keep))},
        )


class Collector:
    """Gathers a file's columns part by part, each in the smallest integers that hold it."""

    def __init__(self, source: object) -> None:
        self._source, self._jobs = source, 0
        self._parts: defaultdict[str, list[Records]] = defaultdict(list)

    def __len__(self) -> int:
        return self._jobs

    def add(self, columns: dict[str, Ints]) -> None:
        self._jobs += len(columns["submit"])
        check_job_count(self._source, self._jobs)
        for name, column in columns.items():
            smallest = np.min_scalar_type(-1 - np.abs(column).max(initial=0))
            self._parts[name].append(column.astype(smallest))

    def columns(self) -> dict[str, Ints]:
        """Join the parts, freeing each column's as it goes."""
        names = list(self._parts)
        return {name: np.concatenate(self._parts.pop(name), dtype=np.int64) for name in names}


def apply_drops(drops: dict[str, Bools]) -> tuple[Bools, dict[str, int]]:
    """Which records no rule drops, and the others counted under the first rule that does."""
    keep, counts = np.ones_like(next(iter(drops.values()))), {}
    for rule, hit in drops.items():
        counts[rule] = int(np.count_nonzero(hit & keep))
        keep &= ~hit
    return keep, counts


def check_job_count(source: object, jobs: int) -> None:
    if jobs > MAX_JOBS:
        raise SchedbenchError(f"{source} is past the limit of {MAX_JOBS:,} jobs. Split it by date.")


def check_unique(
    source: object, job_id: Ints, place: Callable[[int], str], shown: Ints | None = None
) -> None:
    """Refuse repeated ids. `place` and `shown` are where and how a record stands in its source."""
    order = np.argsort(job_id, kind="stable")
    repeats = np.flatnonzero(np.diff(job_id[order]) == 0)
    if len(repeats):
        first, second = order[repeats[0] : repeats[0] + 2]
        raise SchedbenchError(
            f"{source}, {place(second)}: job id {(job_id if shown is None else shown)[second]} is "
            f"repeated from {place(first)}. Remove one of the two, or give every job its own id."
        )


def renumber(labels: Ints, order: Ints) -> tuple[Ints, list[int]]:
    """Number labels from 1 as they first appear along `order`; also list the old ones in turn."""
    old, first_seen = np.unique(labels[order], return_index=True)
    in_turn = np.argsort(first_seen)
    in_turn = in_turn[old[in_turn] >= 0]
    new = np.full(len(old), UNKNOWN)
    new[in_turn] = np.arange(1, len(in_turn) + 1)
    return new[old.searchsorted(labels)], old[in_turn].tolist()
