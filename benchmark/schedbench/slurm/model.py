"""A site's jobs as the engine takes them: where each may run, what binds it, and how it ranks."""

from collections import Counter
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from schedbench.arrays import Bools, Ints
from schedbench.kernels.layout import NEVER, NONE, NOT_STARTED
from schedbench.slurm.accounts import Kind, Limits, Tree, count
from schedbench.slurm.conf import Row, value_in, words_in
from schedbench.slurm.config import Config
from schedbench.slurm.engine import state
from schedbench.slurm.engine.state import ALL_MEMORY, Group, Resource
from schedbench.slurm.hardware import YEAR, Hardware
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.resources import constraint
from schedbench.slurm.rules import flags_of, values_of
from schedbench.traces.text import excerpt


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


class SiteModel:
    """A site's settings and jobs as the engine's arrays. Jobs arrive `load` times as fast."""

    def __init__(self, config: Config, jobs: SiteJobs, load: float = 1) -> None:
        self.config, self.source, self.hardware = config, jobs, Hardware(config)
        self.values, self.flags, self.tree = (
            values_of(config.settings, config.parameters),
            flags_of(config),
            Tree(config),
        )
        self.origin, self.notes = int(jobs["submit"][0]), list[str]()
        self.jobs = np.zeros(len(jobs), state.JOB)
        self.partitions = list(self.hardware.partitions.values())
        self.load = load
        self._place()
        self._time()
        self._shape()
        self._account()
        self._order()

    def of_partition(self, name: str) -> Any:
        return np.array([getattr(each, name) for each in self.partitions])[self.jobs["partition"]]

    def _place(self) -> None:
        source, jobs, hardware = self.source, self.jobs, self.hardware
        numbers = {name: number for number, name in enumerate(hardware.partitions)}
        reserved = hardware.reserved()
        reservations = {name: number for number, name in enumerate(reserved)}

        def partition(text: str) -> int:
            if (name := text.partition(",")[0] or hardware.default) not in numbers:
                raise ValueError(
                    f"must be one of slurm.conf's ({', '.join(numbers)}). Add {excerpt(name)} there"
                )
            return numbers[name]

        jobs["partition"] = source.numbers("partition", partition)
        jobs["reservation"] = source.numbers("Reservation", lambda n: reservations.get(n, NONE))
        inside = jobs["reservation"] != NONE
        jobs["line"] = np.where(inside, len(numbers) + jobs["reservation"], jobs["partition"])
        if unlisted := int(np.sum((source["Reservation"] != NONE) & ~inside)):
            self.notes.append(
                f"{unlisted:,} jobs ran in reservations that reservations.txt lacks, and are "
                "replayed as any other."
            )
        source.each_text("Constraints", constraint)
        jobs["area"] = hardware.areas()[jobs["partition"]]
        self.choices = [*(each.nodes for each in self.partitions), *reserved.values()]
        needs = source["Constraints"], source["gpu_type"], source["gpus"] > 0
        first, index = distinct(jobs["partition"], jobs["line"], *needs)
        jobs["choices"] = len(self.choices) + index
        for row in first.tolist():
            nodes = self.choices[jobs["partition"][row]]
            nodes = nodes[np.isin(nodes, self.choices[jobs["line"][row]])]
            features, gpu_type = (source.texts[each[row]] for each in needs[:2])
            self.choices.append(
                hardware.suiting(nodes, features, gpu_type or ("any" if needs[2][row] else ""))
            )

    def _time(self) -> None:
        source, jobs = self.source, self.jobs
        jobs["eligible"] = jobs["since"] = np.rint((source["submit"] - self.origin) / self.load)
        jobs["run"], jobs["start"] = np.maximum(source["run"], 1), NOT_STARTED
        limit = np.minimum(source["requested_time"], YEAR)
        jobs["limit"] = np.where(limit > 0, limit, self.of_partition("max_time"))
        jobs["cancel"] = np.where(
            source.ran, NEVER, jobs["eligible"] + source["cancel"] - source["submit"]
        )
        early = source["submit"] - source["submitted"] if "accrue_always" in self.flags else 0
        jobs["accrues"] = jobs["eligible"] - early

    def _shape(self) -> None:
        source, jobs = self.source, self.jobs
        for name in ("cpus", "nodes", "gpus"):
            jobs[name] = source[name]
        for name in ("cpu_memory", "node_memory"):
            jobs[name] = source[name] * self.of_partition("counts_memory")
        jobs["exclusive"] = source["exclusive"] | self.of_partition("exclusive")
        fields = ("choices", "cpus", "nodes", "gpus", "cpu_memory", "node_memory", "exclusive")
        first, index = distinct(*(jobs[name] for name in fields))
        fits = np.array([self._fits(jobs[row], jobs["nodes"][row]) for row in first.tolist()])
        # Parts may be uneven in Slurm. A job whose even parts fit nowhere may spread.
        spreads = [
            not fit and job["nodes"] > 1 and self._fits(job, 0)
            for fit, job in zip(fits, jobs[first], strict=True)
        ]
        jobs["nodes"] *= ~np.array(spreads, bool)[index]
        self.misfits: Bools = ~(fits | np.array(spreads, bool))[index]
        if len(rows := np.flatnonzero(self.misfits & source.ran)):
            raise self._too_large(rows)
        jobs["cancel"] = np.where(
            self.misfits, jobs["eligible"], jobs["cancel"]
        )  # They block nobody.
        jobs["least"] = np.where(jobs["nodes"], -(-jobs["cpus"] // np.maximum(jobs["nodes"], 1)), 1)
        widest = np.array([max((kind[0][0] for kind in each), default=0) for each in self._sizes])
        jobs["whole"] = jobs["exclusive"] | (jobs["least"] >= widest[jobs["choices"]])
        jobs["form"] = distinct(index, jobs["limit"])[1]
        needs = (jobs[name][first] for name in ("least", *fields) if name not in ("cpus", "nodes"))
        jobs["shape"] = distinct(*needs)[1][index]
        nodes, amounts = np.maximum(jobs["nodes"], 1), jobs["amounts"]
        amounts[:, Resource.JOBS], amounts[:, Resource.CPUS] = 1, jobs["cpus"]
        amounts[:, Resource.MEMORY] = jobs["cpus"] * jobs["cpu_memory"] + nodes * (
            jobs["node_memory"] % ALL_MEMORY
        )
        amounts[:, Resource.NODES], amounts[:, Resource.GPUS] = (
            nodes * jobs["exclusive"],
            nodes * jobs["gpus"],
        )

    @cached_property
    def _sizes(self) -> list[list[tuple[list[int], int]]]:
        """For each list of nodes, its kinds of node and how many there are of each."""
        table = np.column_stack([self.hardware.nodes[name] for name in ("cpus", "memory", "gpus")])
        found = (np.unique(table[nodes], axis=0, return_counts=True) for nodes in self.choices)
        return [list(zip(kinds.tolist(), counts.tolist(), strict=True)) for kinds, counts in found]

    def _fits(self, job: Any, nodes: int) -> bool:
        """Whether a job fits these nodes when they are empty."""
        least, total, each = (
            -(-int(job["cpus"]) // nodes) if nodes else 1,
            0,
            int(job["cpu_memory"]),
        )
        for (cpus, memory, gpus), many in self._sizes[job["choices"]]:
            memory -= int(job["node_memory"]) % ALL_MEMORY
            cpus = min(cpus, memory // each) if each else cpus
            if cpus >= least and memory >= 0 and gpus >= job["gpus"]:
                total += many * (1 if nodes else cpus)
        return bool(total >= (nodes or job["cpus"]))

    def _too_large(self, rows: Ints) -> Exception:
        source, row = self.source, int(rows[0])
        job, names = self.jobs[row], list(self.hardware.partitions)
        memory = (
            job["cpus"] * job["cpu_memory"]
            + max(1, job["nodes"]) * (job["node_memory"] % ALL_MEMORY)
        ) // 1024
        features, gpu_type = (
            source.texts[source[name][row]] for name in ("Constraints", "gpu_type")
        )
        needs = [
            f"{job['cpus']:,} CPUs" + (f" on {job['nodes']:,} nodes" if job["nodes"] > 0 else ""),
            f"{memory:,} MB" if memory > 0 else "",
            f"features {excerpt(features)}" if features else "",
            f"{job['gpus']} {gpu_type} GPUs a node".replace("  ", " ") if job["gpus"] > 0 else "",
        ]
        others = f", nor {len(rows) - 1:,} more" if len(rows) > 1 else ""
        return source.error(
            row,
            f"no nodes of partition {names[job['partition']]} can hold this job "
            f"({', '.join(filter(None, needs))}){others}. Add the nodes that it ran on to "
            "slurm.conf, or remove "
            "its line.",
        )

    def _account(self) -> None:
        source, jobs, tree, qos = self.source, self.jobs, self.tree, self.config.qos
        columns = "group", "user", "QOS", "gpu_type"
        first, jobs["limits"] = distinct(jobs["partition"], *(source[name] for name in columns))
        self.kinds: list[Kind] = []
        names = list(self.hardware.partitions)
        for row in first.tolist():
            account, user, own, gpu_type = (source.texts[source[name][row]] for name in columns)
            association = tree.find(account, user, names[partition := jobs["partition"][row]])
            if own and qos is not None and own.lower() not in qos:
                fix = "Export qos.txt again, or add a line for it there."
                raise source.error(row, f"QOS {excerpt(own)} is unknown. {fix}")
            own = own.lower() or value_in(
                tree.inherited(association, "defqos"), "defqos", str.lower, "normal"
            )
            self.kinds.append(Kind(association, own, self.partitions[partition].qos, gpu_type))
        self.limits = Limits(self.config, tree, self.kinds)
        numbers, self.associations = tree.arrays()
        jobs["association"] = self.of_kind([numbers[kind.association] for kind in self.kinds])
        if tree.added and self.config.associations:
            account, user, _ = tree.added[0]
            name = (f"user {user} in " if user else "") + f"account {account}"
            self.notes.append(
                f"assoc.txt lacks {len(tree.added):,} associations, such as {name}. "
                "Each is given one share, and the limits of its account."
            )
        self.broken = self._broken_limits()
        if self.broken:
            self.notes.append(
                f"Some jobs break {next(iter(self.broken))} all by themselves, so Slurm would "
                "never start them. Here each runs when nothing else counts against that limit."
            )

    def _broken_limits(self) -> Counter[str]:
        """For each limit, how many of the jobs that ran break it all by themselves."""
        jobs, limits, broken = self.jobs, self.limits, Counter[str]()
        ran = np.flatnonzero(self.source.ran)
        ran = ran[np.argsort(jobs["limits"][ran], kind="stable")]
        of_kinds = np.split(ran, np.searchsorted(jobs["limits"][ran], range(1, len(self.kinds))))
        for rows, (first, last) in zip(of_kinds, pairwise(limits.bounds), strict=True):
            amounts = jobs["amounts"][rows]
            amounts[:, Resource.NODES] = np.maximum(jobs["nodes"][rows], 1)
            for limit in limits.limits[first:last]:
                counter = limits.counters[limit["counter"]]
                seconds = jobs["limit"][rows] if counter["timed"] else 1
                over = amounts[:, counter["resource"]] * seconds > limit["most"]
                broken[limits.causes[limit["cause"]]] += int(over.sum())
        return +broken

    @property
    def qos_rows(self) -> list[Row]:
        """The settings of the QOS of each kind of job."""
        return [(self.config.qos or {}).get(kind.qos, {}) for kind in self.kinds]

    def of_kind(self, values: list[Any]) -> Any:
        return np.array(values)[self.jobs["limits"]]

    def _order(self) -> None:
        source, jobs, values = self.source, self.jobs, self.values
        rows = self.qos_rows
        jobs["usage_factor"] = self.of_kind(
            [value_in(row, "usagefactor", _factor, 1.0) for row in rows]
        )
        jobs["reserves"] = self.of_kind(["noreserve" not in words_in(row, "flags") for row in rows])
        usual = values["bf_min_prio_reserve"]
        lowest = [value_in(row, "minpriothres", count, 0) or usual for row in rows]
        jobs["threshold"] = self.of_kind([each or -NEVER for each in lowest])
        jobs["tier"] = self.of_partition("tier") + (jobs["reservation"] != NONE) * 2**16
        array, task = source.numbers("JobID", _array_and_task).T
        array = np.where(task == NONE, source["job_id"], array)
        jobs["rank"][np.lexsort((task, array, source["submitted"]))] = np.arange(len(jobs))
        jobs["user"], jobs["group"], jobs["id"] = source["user"], source["group"], source["job_id"]
        alone = np.where(task == NONE, np.arange(len(jobs)), NONE)
        keys = [source["user"]], [jobs["association"]], [jobs["partition"]]
        self.groups = len(self.partitions)  # Those before count each partition's claims.
        for kind, key in zip(Group, (*keys, keys[0] + keys[2], [array, alone]), strict=True):
            first, index = distinct(*key)
            jobs["groups"][:, kind] = self.groups + index
            self.groups += len(first)


def _factor(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (factor := float(text.replace(",", "."))) < 1e9:
            return factor
    raise ValueError("must be a number such as 1.5")


def _array_and_task(text: str) -> tuple[int, int]:
    array, mark, task = text.partition("_")
    return (int(array), int(task) if task.isdecimal() else 0) if mark else (NONE, NONE)
