"""A site's jobs: what each asked for and how long it ran, from sacct's export."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from schedbench.arrays import Bools, Ints
from schedbench.errors import SchedbenchError
from schedbench.plugins.fingerprint import fingerprint
from schedbench.slurm.conf import Entry
from schedbench.slurm.engine.state import ALL_MEMORY
from schedbench.slurm.hosts import hosts
from schedbench.slurm.resources import kilobytes, resources_in
from schedbench.slurm.tables import several_clusters
from schedbench.traces import repeats, values
from schedbench.traces.formats import opened, sacct
from schedbench.traces.log import UNKNOWN, Log
from schedbench.traces.source import Reading
from schedbench.traces.text import line_error
from schedbench.traces.trace import SECONDS, SHARE

T = TypeVar("T")
Sizes = Mapping[str, tuple[int, int]]  # each node's CPUs and memory
TEXTS = (
    "JobID", "QOS", "ReqTRES", "AllocTRES", "ReqMem", "ReqGRES", "NNodes", "ReqNodes", "NodeList",
    "Constraints", "Reservation", "State",
)  # fmt: skip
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


@dataclass(frozen=True, eq=False)
class SiteJobs:
    """A site's jobs, as they became eligible. Times are Unix times, and memory is in KB.

    Names are codes of `texts`. `nodes` is 0 for a job that may spread, and `gpus` is for each node.
    """

    path: Path
    columns: dict[str, Ints]
    texts: list[str]  # The last one is empty, for code -1.
    notes: list[str] = field(default_factory=list)
    zoneless: bool = False  # whether its times were taken as UTC

    def __len__(self) -> int:
        return len(self.columns["submit"])

    def __getitem__(self, name: str) -> Ints:
        return self.columns.get(name, np.broadcast_to(np.int64(UNKNOWN), len(self)))

    @property
    def ran(self) -> Bools:
        """The others were cancelled while they waited, or still waited at the export."""
        return self["started"] > 0

    def only_first(self) -> "SiteJobs":
        """The first job alone, made to fit anywhere, for trying a configuration."""
        columns = {name: column[:1] for name, column in self.columns.items()}
        return SiteJobs(self.path, columns | {"started": np.zeros(1, np.int64)}, self.texts)

    def shaken(self, seed: int) -> "SiteJobs":
        """The same jobs in the same order, with a tenth of the arrivals up to a minute later."""
        random = np.random.RandomState(seed)
        moved = random.permutation(len(self)) < round(SHARE * len(self))
        submit = np.sort(self["submit"] + moved * random.randint(1, SECONDS + 1, len(self)))
        times = {"submit": submit, "cancel": self["cancel"] + submit - self["submit"]}
        return SiteJobs(self.path, self.columns | times, self.texts)

    def names(self, column: str) -> list[str]:
        return [self.texts[code] for code in self[column].tolist()]

    def error(self, row: int, problem: str) -> SchedbenchError:
        return line_error(self.path, self["place"][row], problem)

    def each_text(self, column: str, parse: Callable[[str], T]) -> tuple[list[T], Ints]:
        """What its different texts mean, and which of them each job has."""
        codes, first, index = np.unique(self[column], return_index=True, return_inverse=True)
        places = self["place"][first].tolist()
        entries = (
            Entry(self.path, place, column, self.texts[code])
            for code, place in zip(codes.tolist(), places, strict=True)
        )
        return [entry.parsed(parse) for entry in entries], index

    def numbers(self, column: str, parse: Callable[[str], Any]) -> Ints:
        meanings, index = self.each_text(column, parse)
        return np.array(meanings, np.int64)[index]

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint((self.columns, self.texts))


def read_jobs(path: Path, reading: Reading, sizes: Sizes) -> SiteJobs:
    with opened(path, reading) as source:
        if not sacct.recognises(source):
            problem = "this is not what sacct prints. Make it with `schedbench export-site`."
            raise line_error(path, source.opening[0][0], problem)
        accounts, columns = sacct.read_records(source, TEXTS)
    texts = [*(text for text in accounts.codes if text), ""]
    if not columns or not (columns["started"] > 0).any():
        raise SchedbenchError(f"{path} has no jobs that started. {sacct.ADVICE}")
    jobs = _in_queue(SiteJobs(path, columns, texts, accounts.notes), reading.cluster or "")
    jobs.notes.extend(
        f"{path.name} has no column {assumed}."
        for names, assumed in _NEEDED.items()
        if jobs.columns.keys().isdisjoint(names)
    )
    if doubt := accounts.clock.doubt(jobs["submit"][0], jobs["end"].max()):
        raise SchedbenchError(f"{path}: {doubt}")
    jobs.columns.update(_shapes(jobs, sizes))
    return replace(jobs, zoneless=accounts.clock.assumed_utc)


def _in_queue(every: SiteJobs, cluster: str) -> SiteJobs:
    """The jobs that queued, without copies, other clusters' jobs and those that were held."""
    jobs = Log("", every.columns)
    clusters = {every.texts[code].lower(): code for code in np.unique(jobs["cluster"]).tolist()}
    if len(clusters) > 1:
        if cluster not in clusters:
            raise several_clusters(every.path, [*clusters])
        jobs = jobs.keeping(jobs["cluster"] == np.int64(clusters[cluster]), "")
    columns, places = dict(jobs.columns), jobs["place"]
    del columns["place"]  # Copies of a record differ only in this.
    copies = repeats.copies_in(columns)
    columns = {
        name: np.delete(each, copies) for name, each in (columns | {"place": places}).items()
    }
    jobs = Log("", columns)
    ran, last = jobs["started"] > 0, max(jobs[name].max() for name in ("submit", "start", "end"))
    columns["cancel"] = np.where(jobs["recorded_end"] == UNKNOWN, last, jobs["recorded_end"])
    queued = (
        (jobs["held"] == 0) & (columns["cancel"] > jobs["submit"]) & (jobs["submit"] != UNKNOWN)
    )
    waiting, jobs = jobs.keeping(~ran & queued, ""), jobs.keeping(ran, "")
    repeats.separate_runs(jobs.columns)
    untimed = (jobs["run"] == UNKNOWN) & (jobs["recorded_end"] == UNKNOWN)  # and still running
    jobs.columns["run"] = np.where(untimed, last - jobs["start"], jobs["run"])
    if len(faulty := np.flatnonzero(np.minimum(jobs["submit"], jobs["run"]) < 0)):
        problem = "this job has no submit time, or ends before it starts. Repair its times."
        raise line_error(every.path, jobs["place"][faulty[0]], problem)
    columns = {name: np.append(jobs[name], waiting[name]) for name in columns}
    order = np.lexsort((columns["place"], columns["job_id"], columns["submit"]))
    columns = {name: column[order] for name, column in columns.items()}
    return SiteJobs(every.path, columns, every.texts, every.notes)


def _shapes(jobs: SiteJobs, sizes: Sizes) -> dict[str, Ints]:
    """sacct keeps totals, so a job's shape is inferred from what it and its like were given."""
    asked, given = (jobs.numbers(name, _totals) for name in ("ReqTRES", "AllocTRES"))
    asked_cpus = np.maximum(
        np.where(jobs["requested"] > 0, jobs["requested"], jobs["allocated"]), 1
    )
    given_cpus = np.maximum(jobs["allocated"], asked_cpus)
    given_nodes = np.where(jobs.ran, jobs.numbers("NNodes", _count), 0)
    asked_nodes = jobs.numbers("ReqNodes", _count)
    asked_nodes = np.where(asked_nodes > 0, asked_nodes, jobs.numbers("NNodes", _count))
    nodes = np.minimum(np.maximum(asked_nodes, given_nodes), given_cpus)
    gpus = np.maximum(-(-asked[:, 1] // np.maximum(nodes, 1)), jobs.numbers("ReqGRES", _gpus))

    # One job that fits a node does not show whether it asked for one. The user's others do.
    kin = np.unique(jobs["user"] * (len(jobs.texts) + 1) + jobs["partition"], return_inverse=True)[
        1
    ]

    def like(seen: Bools) -> Bools:
        return (np.bincount(kin, seen) > 0)[kin]

    spread = given_nodes > asked_nodes
    spreads = (spread | (like(spread) & (asked_nodes <= 1))) & (gpus == 0)
    whole = _cpus_of_nodes(jobs, sizes)
    took_all = jobs.ran & np.where(whole > 0, given_cpus >= whole, given_cpus > asked_cpus)
    exclusive = took_all & like(took_all & (given_cpus > asked_cpus))
    cpus = np.where(exclusive, np.maximum(asked_cpus, nodes * ~spreads), given_cpus)

    kinds, kind = jobs.each_text("ReqTRES", lambda text: _gpu_type(resources_in(text)))
    jobs.texts[-1:] = [*kinds, ""]
    codes = np.where(
        [*map(bool, kinds)], len(jobs.texts) - 1 - len(kinds) + np.arange(len(kinds)), UNKNOWN
    )
    asked_nodes = np.maximum(asked_nodes, 1)
    return {
        "cpus": cpus,
        "nodes": np.where(spreads, 0, np.maximum(nodes, gpus > 0)),
        "least_nodes": asked_nodes,
        "exclusive": exclusive.astype(np.int64),
        "gpus": gpus,
        "gpu_type": codes[kind],
    } | _memories(
        jobs, sizes, (asked[:, 0], asked_cpus, asked_nodes), (given[:, 0], given_cpus, given_nodes)
    )


def _memories(
    jobs: SiteJobs, sizes: Sizes, asked: tuple[Ints, ...], given: tuple[Ints, ...]
) -> dict[str, Ints]:
    """Each job's memory for each CPU or node, from the totals that it asked for and got."""
    old, unit = jobs.numbers("ReqMem", _memory).T  # Before 21.08 it said what it was for.
    total = np.where(asked[0] > 0, asked[0], old)
    each_cpu, each_node = (np.where(unit > 0, old, total // count) for count in asked[1:])
    as_cpus, as_nodes = (
        np.isclose(given[0] * a, total * b) for a, b in zip(asked[1:], given[1:], strict=True)
    )
    by_node = np.where(unit > 0, unit == _FOR_A_NODE, (given[0] > 0) & ~as_cpus)
    # For a job that asks for all of a node's memory, or for none, sacct shows that of some node.
    alike = np.unique(each_node * len(jobs.texts) + jobs["partition"], return_inverse=True)[1]
    takes_all = (np.bincount(alike, by_node & (unit == 0) & ~as_nodes) > 0)[alike]
    takes_all &= np.isin(each_node, [memory for _, memory in sizes.values()])
    return {
        "node_memory": np.where(takes_all, ALL_MEMORY, each_node * by_node),
        "cpu_memory": each_cpu * ~(by_node | takes_all),
    }


_FOR_A_CPU, _FOR_A_NODE = 1, 2


def _totals(text: str) -> tuple[int, int]:
    found = resources_in(text)
    typed = sum(count for name, count in found.items() if name.startswith("gres/gpu:"))
    return int(found.get("mem", 0)), int(found.get("gres/gpu", typed))


def _gpu_type(found: Mapping[str, float]) -> str:
    return next((name.partition(":")[2] for name in found if name.startswith("gres/gpu:")), "")


def _memory(text: str) -> tuple[int, int]:
    unit = {"c": _FOR_A_CPU, "n": _FOR_A_NODE}.get(text[-1:], 0)
    return kilobytes(text.rstrip("cn?") or "0"), unit


def _count(text: str) -> int:
    return max(0, values.count(text.partition("-")[0]))


def _gpus(text: str) -> int:
    found = re.search(r"gpu(?::[^:,]*[^\d:,][^:,]*)?(?::(\d{1,6}))?", text)
    return int(found[1] or 1) if found else 0


def _cpus_of_nodes(jobs: SiteJobs, sizes: Sizes) -> Ints:
    """The CPUs of the nodes that each job ran on, or 0 where those are not known."""
    strangers: dict[str, str] = {}

    def cpus(text: str) -> int:
        names = [] if text.lower() in ("none assigned", "(null)", "none") else hosts(text)
        if unknown := [name for name in names if name not in sizes]:
            strangers.update(dict.fromkeys(unknown, text))
            return 0
        return sum(sizes[name][0] for name in names)

    found = jobs.numbers("NodeList", cpus)
    for name, text in list(strangers.items())[:1]:
        row = int(np.argmax(jobs["NodeList"] == jobs.texts.index(text)))
        problem = (
            f"this job ran on node {name}, which slurm.conf does not have ({len(strangers):,} such "
            "nodes in all). If the machine was larger then, add them there."
        )
        jobs.notes.append(str(jobs.error(row, problem)))
    return found
