"""A workload as it was recorded, before any protocol has cleaned it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from schedbench.arrays import Bools, Ints
from schedbench.errors import SchedbenchError

DAY, WEEK = 86_400, 7 * 86_400
MAX_JOBS = 20_000_000
MAX_PROCS = 1_000_000_000
MAX_SECONDS = 10_000_000_000  # 317 years: the limit for every time and duration in a log
UNKNOWN = -1
FIELDS = (
    "job_id", "submit", "wait", "run", "allocated", "requested", "requested_time",
    "memory", "status", "user", "group", "executable", "queue", "partition",
    "preceding_job", "think_time",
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
    cluster_names: dict[int, str] = field(default_factory=dict)  # of a further column, `cluster`
    reason_names: dict[int, str] = field(default_factory=dict)  # of another, `reason`
    counts: dict[str, int] = field(default_factory=dict)  # what reading and filtering left out
    notes: tuple[str, ...] = ()  # sentences on what else could mislead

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

    def noting(self, note: str) -> "Log":
        return replace(self, notes=(*self.notes, note)) if note else self

    @property
    def peak(self) -> int:
        """The most processors in use at once, going by the recorded waits."""
        ran = (self["wait"] >= 0) & (self["run"] > 0) & (self["allocated"] > 0)
        start, width = (self["submit"] + self["wait"])[ran], self["allocated"][ran]
        order = np.argsort(np.append(start + self["run"][ran], start), kind="stable")
        return int(np.cumsum(np.append(-width, width)[order]).max(initial=0))


def apply_drops(drops: dict[str, Bools]) -> tuple[Bools, dict[str, int]]:
    """Which records no rule drops, and the others counted under the first rule that does."""
    keep, counts = np.ones_like(next(iter(drops.values()))), {}
    for rule, hit in drops.items():
        counts[rule] = int(np.count_nonzero(hit & keep))
        keep &= ~hit
    return keep, counts


def chosen_labels(log: Log, kind: str, names: dict[int, str], wanted: str) -> Bools:
    """The jobs of some partitions or clusters, named with commas between them."""
    present = [number for number in np.unique(log[kind]).tolist() if number != UNKNOWN]
    if not present:
        raise SchedbenchError(f"{log} records no {kind}s. Leave out --{kind}.")
    labels = {number: names.get(number, str(number)) for number in present}
    chosen = []
    for name in map(str.strip, wanted.split(",")):
        numbers = [number for number in present if labels[number] == name]
        if kind == "partition":  # SWF knows them by number.
            numbers = numbers or [number for number in present if str(number) == name]
        if not numbers:
            raise SchedbenchError(
                f"{log} has no jobs in {kind} {name!r}. "
                f"Choose from {', '.join(map(repr, sorted(set(labels.values()))[:50]))}."
            )
        chosen += numbers
    return np.isin(log[kind], chosen)


def nears_job_limit(jobs: int) -> bool:
    """Whether there are so many jobs that counting the file's rest costs little more."""
    return jobs > MAX_JOBS // 20


def check_job_count(source: object, jobs: int) -> None:
    if jobs > MAX_JOBS:
        raise SchedbenchError(f"{source} is past the limit of {MAX_JOBS:,} jobs. Split it by date.")


def renumber(labels: Ints, order: Ints) -> tuple[Ints, list[int]]:
    """Number labels from 1 as they first appear along `order`; also list the old ones in turn."""
    old, first_seen = np.unique(labels[order], return_index=True)
    in_turn = np.argsort(first_seen)
    in_turn = in_turn[old[in_turn] >= 0]
    new = np.full(len(old), UNKNOWN)
    new[in_turn] = np.arange(1, len(in_turn) + 1)
    return new[old.searchsorted(labels)], old[in_turn].tolist()
