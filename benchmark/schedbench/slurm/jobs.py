"""A site's jobs: what each asked for and how long it ran, from sacct's export."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from schedbench.arrays import Bools, Ints, Records
from schedbench.errors import SchedbenchError
from schedbench.kernels.layout import NEVER, NONE
from schedbench.plugins.fingerprint import fingerprint
from schedbench.slurm.submit_line import parsed
from schedbench.slurm.tables import several_clusters
from schedbench.traces import repeats
from schedbench.traces.formats import opened, sacct, unread
from schedbench.traces.log import UNKNOWN, Log
from schedbench.traces.source import Reading, Source
from schedbench.traces.tables import titles_in
from schedbench.traces.text import line_error
from schedbench.traces.trace import SECONDS, SHARE

T = TypeVar("T")
TEXTS = (
    "JobID", "QOS", "ReqTRES", "AllocTRES", "ReqMem", "ReqGRES", "NNodes", "ReqNodes", "NodeList",
    "Constraints", "Reservation", "State",
)  # fmt: skip
_REQUIRED = (
    ("JobID", "JobIDRaw"),
    ("Submit",),
    ("Start",),
    ("ElapsedRaw", "Elapsed", "End"),
    ("NCPUS", "AllocCPUS", "ReqCPUS", "AllocTRES"),
)
_OF_RUNS = ("job_id", "task", "cluster", "user", "submit", "wait", "start", "end", "run", "place")
# What is assumed for want of any of these columns.
_NEEDED = {
    ("partition",): "Partition, so every job is in the default one",
    ("user",): "User, so all jobs are one user's",
    ("group",): "Account, so each job has its user's first one",
    ("QOS",): "QOS, so each job has its association's default",
    ("requested_time",): "TimelimitRaw, so backfill plans with each partition's MaxTime",
    ("ReqTRES", "ReqMem"): "ReqTRES, so no job needs memory or GPUs",
    ("NNodes",): "NNodes, so a job may spread over any number of nodes",
    ("Constraints",): "Constraints, so no job needs a feature",
}


class Flows(NamedTuple):
    """Which jobs wait for which, in the engine's form. See workflows.py."""

    gates: Records
    gated: Ints
    parents: Ints  # the job of each link, in order
    links: Records


@dataclass(frozen=True, eq=False)
class SiteJobs:
    """A site's jobs, as they became eligible. Times are Unix times, and memory is in KB.

    Names are codes of `texts`. shapes.py adds what each job needs, and window.py its part in the
    period that is replayed.
    """

    path: Path
    columns: dict[str, Ints]
    texts: list[str]  # The last one is empty, for code -1.
    notes: list[str] = field(default_factory=list)
    zoneless: bool = False  # whether its times were taken as UTC
    warning: str = ""  # for the top of every answer
    window: tuple[int, int] = (0, 0)  # the start and the end of the period
    usage: dict[tuple[str, str, str], float] = field(default_factory=dict)  # by association, then
    flows: Flows | None = None

    def __len__(self) -> int:
        return len(self.columns["submit"])

    def __getitem__(self, name: str) -> Ints:
        return self.columns.get(name, np.broadcast_to(np.int64(UNKNOWN), len(self)))

    @property
    def ran(self) -> Bools:
        """The others were cancelled while they waited, or still waited at the export."""
        return self["started"] > 0

    @property
    def finished(self) -> Bools:
        """Those that ran, and were over by the export."""
        return self.ran & (self["finished"] > 0)

    @property
    def pinned(self) -> Bools:
        """Those that were running as the window began."""
        return self["pinned"] > 0

    @property
    def counted(self) -> Bools:
        """Those in the figures: they became eligible in the window, and ran."""
        return self["counted"] > 0

    @property
    def last(self) -> int:
        """The window's end, or the log's if that comes first."""
        return min(self.window[1], int(self["end"].max()))

    @property
    def period(self) -> int:
        """The seconds of the window that the log covers."""
        return max(1, self.last - max(self.window[0], int(self["submit"][0])))

    def keeping(self, rows: Any) -> "SiteJobs":
        columns = {name: each[rows] for name, each in self.columns.items()}
        return replace(self, columns=columns, flows=None)

    def only_first(self) -> "SiteJobs":
        """The first job alone, made to fit anywhere, for trying a configuration."""
        first, no = self.keeping([np.argmax(self.counted)]), np.zeros(1, np.int64)
        return replace(
            first, columns=first.columns | {"started": no, "counted": no, "last_run": no}
        )

    def shaken(self, seed: int) -> "SiteJobs":
        """The same jobs in the same order, with a tenth of the arrivals up to a minute later."""
        random = np.random.RandomState(seed)
        moved = random.permutation(len(self)) < round(SHARE * len(self))
        moved &= self["submit"] >= self.window[0]
        submit = np.sort(self["submit"] + moved * random.randint(1, SECONDS + 1, len(self)))
        times = {"submit": submit, "cancel": self["cancel"] + submit - self["submit"]}
        return replace(self, columns=self.columns | times)

    def having(self, column: str, pattern: str) -> Bools:
        return self.numbers(column, lambda text: bool(re.search(pattern, text))) > 0

    def with_id(self, job: str) -> Bools:
        """The rows of an id as sacct prints it. An array's own id stands for all its tasks."""
        return self.numbers("JobID", lambda text: job in (text, text.partition("_")[0])) > 0

    def names(self, column: str) -> list[str]:
        return [self.texts[code] for code in self[column].tolist()]

    def error(self, row: int, problem: str) -> SchedbenchError:
        return line_error(self.path, self["place"][row], problem)

    def each_text(self, column: str, parse: Callable[[str], T]) -> tuple[list[T], Ints]:
        """What its different texts mean, and which of them each job has."""
        codes, meanings = self[column] - UNKNOWN, []
        present = np.bincount(codes) > 0
        for code in (np.flatnonzero(present) + UNKNOWN).tolist():
            try:
                meanings.append(parse(self.texts[code]))
            except ValueError as error:
                row = int(np.argmax(self[column] == code))
                raise self.error(row, f"{column} {error}.") from None
        return meanings, (np.cumsum(present) - 1)[codes]

    def numbers(self, column: str, parse: Callable[[str], Any]) -> Ints:
        meanings, index = self.each_text(column, parse)
        return np.array(meanings, np.int64)[index]

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint(
            (self.columns, self.texts, self.window, [*self.usage.items()], [*(self.flows or ())])
        )


def read_jobs(path: Path, reading: Reading, partitions: Collection[str]) -> SiteJobs:
    with opened(path, reading) as source:
        if not sacct.recognises(source):
            raise line_error(path, source.opening[0][0], _unreadable(source))
        accounts, columns = sacct.read_records(
            source, TEXTS, {"JobName": str, "SubmitLine": partial(parsed, partitions=partitions)}
        )
    texts = [*(text for text in accounts.codes if text), ""]
    every = SiteJobs(path, columns, texts, accounts.notes)
    if columns:
        _mark_false_starts(every)
    if not (columns and every.ran.any()):
        raise SchedbenchError(f"{path} has no jobs that started. {sacct.ADVICE}")
    jobs = _in_queue(every, reading.cluster or "")
    jobs.notes.extend(
        f"{path.name} has no column {assumed}."
        for names, assumed in _NEEDED.items()
        if jobs.columns.keys().isdisjoint(names)
    )
    array, task = jobs.numbers("JobID", _array_and_task).T
    jobs.columns.update(array=np.where(task == NONE, jobs["job_id"], array), array_task=task.copy())
    if doubt := accounts.clock.doubt(jobs["submit"][0], jobs["end"].max()):
        raise SchedbenchError(f"{path}: {doubt}")
    return replace(jobs, zoneless=accounts.clock.assumed_utc)


def _unreadable(source: Source) -> str:
    titles, fix = (
        set(titles_in(source.opening[0][1], "|")),
        "Make it with `schedbench export-site`.",
    )
    missing = [" or ".join(own) for own in _REQUIRED if titles.isdisjoint(map(str.lower, own))]
    if kind := unread.kind_of(source):
        return f"this is {kind}"
    if 0 < len(missing) < len(_REQUIRED):
        return f"these columns of sacct's are missing: {'; '.join(missing)}. {fix}"
    return f"this is not what sacct prints. {fix}"


def _mark_false_starts(jobs: SiteJobs) -> None:
    """Older Slurms give a job that left the queue that time as its Start. So does a federation,
    to one that another cluster took."""
    left = (jobs["run"] == 0) & (
        jobs.having("State", "^CANCELLED") | jobs.having("NodeList", "^None")
    )
    if (false := jobs.ran & (left | jobs.having("State", "^REVOKED"))).any():
        jobs.columns["recorded_end"] = np.where(false, jobs["start"], jobs["recorded_end"])
        jobs.columns["started"] = jobs["started"] * ~false


def _in_queue(every: SiteJobs, cluster: str) -> SiteJobs:
    """The jobs that queued, without copies, other clusters' jobs and those that were held."""
    jobs = Log("", every.columns)
    clusters = {every.texts[code].lower(): code for code in np.unique(jobs["cluster"]).tolist()}
    if len(clusters) > 1:
        if cluster not in clusters:
            raise several_clusters(every.path, [*clusters])
        jobs = jobs.keeping(jobs["cluster"] == np.int64(clusters[cluster]), "")
    # Copies of a record differ only in their place.
    if len(copies := repeats.copies_in({k: v for k, v in jobs.columns.items() if k != "place"})):
        jobs = Log("", {name: np.delete(each, copies) for name, each in jobs.columns.items()})
    columns = jobs.columns
    ran, last = jobs["started"] > 0, max(jobs[name].max() for name in ("submit", "start", "end"))
    unfinished = jobs["recorded_end"] == UNKNOWN
    columns["cancel"] = np.where(unfinished, last, jobs["recorded_end"])
    queued = (jobs["held"] == 0) & (jobs["submit"] != UNKNOWN)
    queued &= unfinished | (columns["cancel"] > jobs["submit"])
    runs = {name: columns[name][ran] for name in _OF_RUNS if name in columns}
    repeats.separate_runs(runs)
    for name in ("submit", "wait", "start", "run"):
        columns[name][ran] = runs[name]
    untimed = ran & (jobs["run"] == UNKNOWN) & unfinished
    columns["run"] = np.where(untimed, last - jobs["start"], jobs["run"])
    columns["end"] = np.where(ran & ~untimed, jobs["end"], columns["cancel"])
    if len(faulty := np.flatnonzero(ran & (np.minimum(jobs["submit"], jobs["run"]) < 0))):
        problem = "this job has no submit time, or ends before it starts. Repair its times."
        raise line_error(every.path, jobs["place"][faulty[0]], problem)
    order = np.lexsort((columns["place"], columns["job_id"], columns["submit"]))
    order = order[(ran | queued)[order]]
    for name, column in columns.items():  # One at a time, so that there is never a second table.
        columns[name] = column[order]
    return SiteJobs(every.path, columns, every.texts, every.notes)


def distinct(*columns: Any) -> tuple[Ints, Ints]:
    """The first row of each combination of whole numbers, and each row's combination."""
    key, size = np.zeros(len(columns[0]), np.int64), 1
    for column in (each.astype(np.int64) for each in columns):
        column -= column.min()
        if size * (int(column.max()) + 1) > NEVER:
            key, column = (np.unique(each, return_inverse=True)[1] for each in (key, column))
            size = int(key.max()) + 1
        key, size = key * (int(column.max()) + 1) + column, size * (int(column.max()) + 1)
    return np.unique(key, return_index=True, return_inverse=True)[1:]


def _array_and_task(text: str) -> tuple[int, int]:
    array, mark, task = text.partition("_")
    return (int(array), int(task) if task.isdecimal() else 0) if mark else (NONE, NONE)
