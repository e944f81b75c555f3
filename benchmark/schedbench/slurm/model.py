"""A site's jobs as the engine takes them: where each may run, what binds it, and how it ranks."""

from collections import Counter
from itertools import chain
from typing import Any

import numpy as np

from schedbench.arrays import Bools, Ints
from schedbench.errors import SchedbenchError
from schedbench.kernels.layout import NEVER, NONE, NOT_STARTED
from schedbench.slurm.accounts import Tree, count, usage_factor
from schedbench.slurm.bounds import NEVER_CONSIDERED, REQUEST, broken_bounds, broken_limits
from schedbench.slurm.conf import Row, value_in, words_in
from schedbench.slurm.config import Config
from schedbench.slurm.engine import state
from schedbench.slurm.engine.state import ALL_MEMORY, COUNTED, UNCOUNTED, Cause, Group, Resource
from schedbench.slurm.fitting import Fitting, Needs
from schedbench.slurm.hardware import YEAR, Hardware
from schedbench.slurm.jobs import SiteJobs, distinct
from schedbench.slurm.limit_lists import Kind, Limits
from schedbench.slurm.resources import constraint
from schedbench.slurm.routing import routed
from schedbench.slurm.rules import flags_of, values_of
from schedbench.slurm.victims import JobClass, victims_among
from schedbench.traces.text import excerpt


class TooLargeError(SchedbenchError):
    """Some jobs that ran fit no nodes."""

    def __init__(self, message: object, jobs: int = 0) -> None:
        super().__init__(message)
        self.jobs = jobs


class SiteModel:
    """A site's settings and jobs as the engine's arrays. Jobs arrive `load` times as fast."""

    def __init__(self, config: Config, jobs: SiteJobs, load: float = 1) -> None:
        self.source = jobs = routed(jobs, config)
        self.config, self.hardware = config, Hardware(config)
        self.is_twin = jobs["head"] != np.arange(len(jobs))
        self.values, self.flags = values_of(config.settings, config.parameters), flags_of(config)
        self.tree, self.notes, self.load = Tree(config), list[str](), load
        self.origin = int(jobs["start"][jobs.pinned].min(initial=jobs["submit"][0]))
        self.opening = max(jobs.window[0], self.origin)
        self.jobs = np.zeros(len(jobs), state.JOB)
        self.partitions = list(self.hardware.partitions.values())
        self.stretch = 0.0  # See SlurmRules.
        self.stuck: dict[int, str] = {}  # why, for each job that Slurm never considered
        self._place()
        self._time()
        self._shape()
        self._account()
        self._bound()
        self._order()
        self._preemption()
        self._link()

    def clock(self, time: Any) -> Any:
        """Unix times as the replay's own. Another load moves only those inside the window."""
        since = time - self.opening
        return np.rint(np.minimum(since, 0) + np.maximum(since, 0) / self.load).astype(np.int64) + (
            self.opening - self.origin
        )

    def of_partition(self, name: str) -> Any:
        return np.array([getattr(each, name) for each in self.partitions])[self.jobs["partition"]]

    def _place(self) -> None:
        source, jobs, hardware = self.source, self.jobs, self.hardware
        reserved = hardware.reserved()
        reservations = {name: number for number, name in enumerate(reserved)}
        partition = source.numbers("partition", hardware.partition_number)
        if len(rows := np.flatnonzero((partition == NONE) & source.ran)):
            name = source.keeping(rows[:1]).names("partition")[0]
            problem = (
                f"partition must be one of slurm.conf's ({', '.join(hardware.partitions)}). Add "
                f"{excerpt(name)} there."
            )
            raise TooLargeError(source.error(rows[0], problem), len(rows))
        self._hold(partition == NONE, "a partition that slurm.conf lacks")
        jobs["partition"] = np.maximum(partition, 0)
        jobs["area"] = hardware.areas()[jobs["partition"]]
        jobs["reservation"] = source.numbers("Reservation", lambda n: reservations.get(n, NONE))
        inside = jobs["reservation"] != NONE
        jobs["line"] = np.where(
            inside, len(self.partitions) + jobs["reservation"], jobs["partition"]
        )
        if unlisted := int(np.sum((source["Reservation"] != NONE) & ~inside)):
            self.notes.append(
                f"{unlisted:,} jobs ran in reservations that reservations.txt lacks, and are "
                "replayed as any other."
            )
        flags = [
            {f for each in self.config.absences if each.name == name for f in each.flags or ()}
            for name in reserved
        ]
        flexible, ranks = ([*map(test, flags), 0] for test in (_is_flexible, _overrides))
        self._flexible = np.array(flexible, bool)[jobs["reservation"]]
        jobs["overrides"] = np.where(source.pinned, 2, np.array(ranks)[jobs["reservation"]])
        source.each_text("Constraints", constraint)
        self.choices = [*(each.nodes for each in self.partitions), *reserved.values()]
        first, index = distinct(jobs["partition"], jobs["line"], source["Constraints"])
        sets = np.full((2, len(first)), NONE)  # in its partition, and in its reservation too
        for place, row in enumerate(first.tolist()):
            features = source.texts[source["Constraints"][row]]
            nodes = hardware.suiting(self.choices[jobs["partition"][row]], features)
            sets[0, place] = len(self.choices)
            self.choices.append(nodes)
            if inside[row]:
                sets[1, place] = len(self.choices)
                self.choices.append(nodes[np.isin(nodes, self.choices[jobs["line"][row]])])
        jobs["choices"], jobs["first_choices"] = sets[:, index]

    def _hold(self, rows: Bools, reason: str) -> None:
        """Keep those of these jobs that never ran out of the queue."""
        self.stuck = (
            dict.fromkeys(np.flatnonzero(rows & (self.is_twin | ~self.source.ran)).tolist(), reason)
            | self.stuck
        )

    def _time(self) -> None:
        source, jobs = self.source, self.jobs
        jobs["eligible"] = jobs["since"] = eligible = self.clock(source["submit"])
        jobs["run"], jobs["submitted"] = (
            np.maximum(source["length"], 1),
            self.clock(source["submitted"]),
        )
        jobs["start"] = np.where(source.pinned, source["start"] - self.origin, NOT_STARTED)
        limit = np.minimum(source["requested_time"], YEAR)
        jobs["limit"] = np.where(limit > 0, limit, self.of_partition("max_time"))
        jobs["soft"] = jobs["span"] = jobs["limit"]
        jobs["cancel"] = np.where(source.ran, NEVER, eligible + source["cancel"] - source["submit"])
        early = source["submit"] - source["submitted"] if "accrue_always" in self.flags else 0
        jobs["accrues"], jobs["tally"] = (
            eligible - early,
            np.where(source.counted, COUNTED, UNCOUNTED),
        )
        self.enters = np.maximum(eligible, self.opening - self.origin)
        for number, name in enumerate(self.hardware.reserved()):  # A job waits for its reservation.
            rows = np.flatnonzero((jobs["reservation"] == number) & ~self._flexible)
            own = (each for each in self.config.absences if each.name == name)
            ends, starts = np.transpose(sorted((each.end % NEVER, each.start) for each in own))
            start = np.append(starts, 0)[np.searchsorted(ends, source["submit"][rows], "right")]
            self.enters[rows] = np.maximum(self.enters[rows], self.clock(start))
        jobs["cause"] = np.where(
            self.enters > np.maximum(eligible, self.opening - self.origin),
            Cause.MAINTENANCE,
            Cause.TIMERS,
        )

    def _shape(self) -> None:
        source, jobs = self.source, self.jobs
        types = np.where(
            source.pinned & (source["given_gpu_type"] != NONE),
            source["given_gpu_type"],
            source["gpu_type"],
        )
        codes = np.unique(np.append(types, NONE))
        self.gpu_kinds = [source.texts[code] for code in codes.tolist()]
        counts_memory, inner = self.of_partition("counts_memory"), jobs["first_choices"]
        columns = {name: source[name] for name in ("cpus", "nodes", "gpus", "more_gpus")}
        columns |= {name: source[name] * counts_memory for name in ("cpu_memory", "node_memory")}
        columns |= {"gpu_kind": np.searchsorted(codes, types), "choices": jobs["choices"]}
        columns["exclusive"] = source["exclusive"] | self.of_partition("exclusive")
        first, index = distinct(*columns.values(), inner)
        needs = [
            Needs(**dict(zip(columns, row, strict=True)))
            for row in np.transpose([c[first] for c in columns.values()]).tolist()
        ]
        fitting = Fitting(self.hardware, self.choices, self.gpu_kinds)
        fitted = [
            *map(fitting.as_it_fits, needs, inner[first].tolist(), self._flexible[first].tolist())
        ]
        misfits = np.array([each is None for each in fitted])[index]
        if len(rows := np.flatnonzero(misfits & source.ran & ~source.pinned & ~self.is_twin)):
            raise self._too_large(rows, needs[index[rows[0]]])
        self._hold(misfits, "nodes that could hold it")
        forms = np.zeros(len(first), state.JOB)
        for name, column in zip(
            Needs._fields,
            np.transpose([a or b for a, b in zip(fitted, needs, strict=True)]),
            strict=True,
        ):
            forms[name] = column
        nodes, amounts = np.maximum(forms["nodes"], 1), forms["amounts"]
        forms["least"] = np.where(forms["nodes"], -(-forms["cpus"] // nodes), 1)
        forms["whole"] = forms["exclusive"] | (forms["least"] >= fitting.widest[forms["choices"]])
        of_a_node = "choices", "least", "exclusive", "cpu_memory", "node_memory", "gpus", "gpu_kind"
        forms["shape"] = distinct(*(forms[name] for name in of_a_node))[1]
        amounts[:, Resource.JOBS], amounts[:, Resource.CPUS] = 1, forms["cpus"]
        amounts[:, Resource.MEMORY] = forms["cpus"] * forms["cpu_memory"] + nodes * (
            forms["node_memory"] % ALL_MEMORY
        )
        amounts[:, Resource.NODES] = nodes * forms["exclusive"]
        amounts[:, Resource.GPUS] = nodes * forms["gpus"] + forms["more_gpus"]
        for name in (*Needs._fields, "least", "whole", "shape", "amounts"):
            jobs[name] = forms[name][index]
        jobs["form"] = distinct(index, jobs["limit"], jobs["reservation"])[1]

    def _too_large(self, rows: Ints, job: Needs) -> TooLargeError:
        source, row, names = self.source, int(rows[0]), list(self.hardware.partitions)
        memory = job.cpus * job.cpu_memory + max(1, job.nodes) * (job.node_memory % ALL_MEMORY)
        features, gpus = (
            source.texts[source["Constraints"][row]],
            job.gpus * job.nodes + job.more_gpus,
        )
        needs = [
            f"{job.cpus:,} CPUs" + (f" on {job.nodes:,} nodes" if job.nodes > 1 else ""),
            f"{memory // 1024:,} MB" if memory > 0 else "",
            f"features {excerpt(features)}" if features else "",
            f"{gpus} {self.gpu_kinds[job.gpu_kind]} GPUs".replace("  ", " ") if gpus else "",
        ]
        others = f", nor {len(rows) - 1:,} more" if len(rows) > 1 else ""
        problem = (
            f"no nodes of partition {names[self.jobs['partition'][row]]} can hold this job "
            f"({', '.join(filter(None, needs))}){others}. Add the nodes that it ran on to "
            "slurm.conf, or remove its line."
        )
        return TooLargeError(source.error(row, problem), len(rows))

    def _account(self) -> None:
        source, jobs, tree, qos = self.source, self.jobs, self.tree, self.config.qos
        columns = "group", "user", "QOS", "gpu_type"
        if qos is not None:
            unknown = source.numbers("QOS", lambda name: bool(name) and name.lower() not in qos) > 0
            for row in np.flatnonzero(unknown & source.ran)[:1].tolist():
                fix = "Export qos.txt again, or add a line for it there."
                raise source.error(
                    row, f"QOS {excerpt(source.texts[source['QOS'][row]])} is unknown. {fix}"
                )
        first, jobs["limits"] = distinct(jobs["partition"], *(source[name] for name in columns))
        self.kinds: list[Kind] = []
        names = list(self.hardware.partitions)
        for row in first.tolist():
            account, user, own, gpu_type = (source.texts[source[name][row]] for name in columns)
            association = tree.find(account, user, partition := names[jobs["partition"][row]])
            own = own.lower() or value_in(
                tree.inherited(association, "defqos"), "defqos", str.lower, "normal"
            )
            self.kinds.append(Kind(association, own, partition, gpu_type))
        self.limits = Limits(self.config, self.hardware, tree, self.kinds, self.gpu_kinds)
        place = tree.holder if self.config.associations else tree.find
        holders = [place(*key) for key in source.usage]
        numbers, self.associations = tree.arrays()
        jobs["association"] = self.of_kind([numbers[kind.association] for kind in self.kinds])
        for holder, (account, *_), amount in zip(
            holders, source.usage, source.usage.values(), strict=True
        ):
            # What a user who is gone has used stays with the account.
            self.associations["usage"][numbers.get(holder or (account, "", ""), 0)] += amount
        if tree.added and self.config.associations:
            account, user, _ = tree.added[0]
            name = (f"user {user} in " if user else "") + f"account {account}"
            self.notes.append(
                f"assoc.txt lacks {len(tree.added):,} associations, such as {name}. "
                "Each is given one share, and the limits of its account."
            )
        rows = self.qos_rows
        jobs["usage_factor"] = self.of_kind([*map(usage_factor, rows)])
        safe = self.of_kind(["usagefactorsafe" in words_in(row, "flags") for row in rows])
        jobs["own_factor"] = np.where(safe, jobs["usage_factor"], 1)

    def _bound(self) -> None:
        """Find the jobs that a limit or a bound would never let start."""
        source, jobs, self.broken = self.source, self.jobs, Counter[str]()
        asked = np.zeros(len(jobs), REQUEST)
        asked["amounts"], asked["spreads"] = jobs["amounts"], jobs["nodes"] == 0
        asked["amounts"][:, Resource.NODES] = np.maximum(jobs["nodes"], source["least_nodes"])
        asked["seconds"] = np.where(
            source["requested_time"] > 0, jobs["limit"], source["run"] * source.ran
        )
        asked["charged"] = jobs["limit"] * jobs["own_factor"]
        order, ran, queued = (
            np.argsort(jobs["limits"], kind="stable"),
            source.ran & ~self.is_twin,
            ~source.pinned,
        )
        of_kinds = np.split(
            order, np.searchsorted(jobs["limits"][order], range(1, len(self.kinds)))
        )
        for number, (kind, rows) in enumerate(zip(self.kinds, of_kinds, strict=True)):
            rows = rows[queued[rows]]
            own = asked[rows]
            for name, over in chain(
                broken_bounds(self.config, self.hardware, self.limits, kind, own),
                broken_limits(self.limits, number, own),
            ):
                if over.any():
                    self.broken[name] += int(ran[rows[over]].sum())
                    for row in rows[over & ~ran[rows]].tolist():
                        self.stuck.setdefault(row, name)
        for row in np.flatnonzero(source.having("reason", NEVER_CONSIDERED) & ~source.ran).tolist():
            self.stuck.setdefault(row, f"Slurm's reason {source.texts[source['reason'][row]]}")
        if broken := [*+self.broken]:
            self.notes.append(
                f"Some jobs break {broken[0]} all by themselves, so Slurm would not start them "
                "today. They did run, and so they run in the replay too."
            )

    @property
    def qos_rows(self) -> list[Row]:
        """The settings of the QOS of each kind of job."""
        return [(self.config.qos or {}).get(kind.qos, {}) for kind in self.kinds]

    def of_kind(self, values: list[Any]) -> Any:
        return np.array(values)[self.jobs["limits"]]

    def _order(self) -> None:
        source, jobs, values = self.source, self.jobs, self.values
        rows = self.qos_rows
        jobs["reserves"] = self.of_kind(["noreserve" not in words_in(row, "flags") for row in rows])
        usual = values["bf_min_prio_reserve"]
        lowest = [value_in(row, "minpriothres", count, 0) or usual for row in rows]
        jobs["threshold"] = self.of_kind([each or -NEVER for each in lowest])
        jobs["tier"] = self.of_partition("tier") + (jobs["reservation"] != NONE) * 2**16
        array, task = source["array"], source["array_task"]
        jobs["rank"][np.lexsort((task, array, source["submitted"]))] = np.arange(len(jobs))
        alone = np.where(task == NONE, np.arange(len(jobs)), NONE)
        keys = [source["user"]], [jobs["association"]], [jobs["partition"]]
        self.groups = len(self.partitions)  # Those before count each partition's claims.
        for kind, key in zip(
            Group, (*keys, keys[0] + keys[2], [array, alone, jobs["partition"]]), strict=True
        ):
            first, index = distinct(*key)
            jobs["groups"][:, kind] = self.groups + index
            self.groups += len(first)

    def _preemption(self) -> None:
        source, jobs = self.source, self.jobs
        requeues = source.having("SubmitLine", "--requeue") | (source["requeued"] > 0)
        requeues |= ~source.having("SubmitLine", "--no-requeue") & bool(self.values["JobRequeue"])
        first, index = distinct(jobs["limits"], requeues)
        kinds = (self.kinds[each] for each in jobs["limits"][first].tolist())
        own = [
            JobClass(kind.partition, kind.qos, r)
            for kind, r in zip(kinds, requeues[first].tolist(), strict=True)
        ]
        numbers = {each: number for number, each in enumerate(dict.fromkeys(own))}
        self.victims = victims_among([*numbers], self.config, self.hardware, self.values)
        jobs["victim"] = victim = np.array([numbers[each] for each in own])[index]
        if self.victims.may_preempt.any():
            jobs["preempts"] = (self.victims.may_preempt.max(axis=1) > 0)[victim]
            jobs["tier"] += self.victims.ranks[victim] << 17
            for name in ("shape", "form"):
                jobs[name] = distinct(jobs[name], (victim + 1) * jobs["preempts"])[1]
        self.requests = jobs["amounts"][np.unique(jobs["form"], return_index=True)[1]]

    def _link(self) -> None:
        """A twin that could never start leaves its ring. A job at a gate waits from its floor."""
        source, jobs = self.source, self.jobs
        jobs["head"], twin = source["head"], source["twin"].copy()
        lost = np.isin(np.arange(len(jobs)), [*self.stuck]) & self.is_twin
        while (skips := lost[twin]).any():
            twin[skips] = source["twin"][twin[skips]]
        jobs["twin"], self.queues = (
            twin,
            ~(source.pinned | self.is_twin) & (jobs["cancel"] > self.enters),
        )
        self.queues[[*self.stuck]] = False
        if source.flows:
            gated = source.flows.gated
            reserved = np.where(
                jobs["cause"][gated] == Cause.MAINTENANCE, self.enters[gated], NOT_STARTED
            )
            jobs["eligible"][gated] = np.maximum(self.clock(source["floor"][gated]), reserved)


def _is_flexible(flags: set[str]) -> bool:
    """Whether a reservation's jobs may run outside it."""
    return not flags.isdisjoint({"flex", "any_nodes", "magnetic"})


def _overrides(flags: set[str]) -> int:
    """A job in a MAINT reservation minds no other, and one in an OVERLAP minds only those."""
    return 2 if "maint" in flags else int("overlap" in flags)
