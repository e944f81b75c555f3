"""A workload as it was recorded, before any protocol has cleaned it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from schedbench.arrays import Bools, Ints
from schedbench.errors import SchedbenchError
from schedbench.traces.trace import MAX_JOBS

UNKNOWN = -1
FIELDS = (
    "job_id", "submit", "wait", "run", "allocated", "requested", "requested_time",
    "memory", "status", "user", "group", "executable", "queue", "partition",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Log:
    name: str
    columns: dict[str, Ints]  # by the names in FIELDS; a field that was never recorded is absent
    procs: int | None = None
    nodes: int | None = None
    epoch: int | None = None  # the Unix time of submit time 0
    time_zone: str = "UTC"
    partition_names: dict[int, str] = field(default_factory=dict)
    user_names: dict[int, str] = field(default_factory=dict)
    dropped: dict[str, int] = field(default_factory=dict)  # records left out so far, by rule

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
            dropped={**self.dropped, rule: int(np.count_nonzero(~keep))},
        )


def check_job_count(source: object, jobs: int) -> None:
    if jobs > MAX_JOBS:
        raise SchedbenchError(f"{source} is past the limit of {MAX_JOBS:,} jobs. Split it by date.")


def check_unique(source: object, job_id: Ints, place: Callable[[int], str]) -> None:
    """Refuse repeated ids. `place` says where a record stands in its source."""
    order = np.argsort(job_id, kind="stable")
    repeats = np.flatnonzero(np.diff(job_id[order]) == 0)
    if len(repeats):
        first, second = order[repeats[0] : repeats[0] + 2]
        raise SchedbenchError(
            f"{source}, {place(second)}: job id {job_id[second]} is repeated from {place(first)}. "
            "Remove one of the two, or give every job its own id."
        )
