"""A site's nodes and partitions, as numbers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from schedbench.arrays import Ints, Records
from schedbench.core.grammar import UNLIMITED, slurm_time
from schedbench.kernels.layout import NEVER, NONE
from schedbench.slurm.absences import Absence
from schedbench.slurm.conf import Row, number, switch, value_in, words_in
from schedbench.slurm.config import Config, nodes_of
from schedbench.slurm.engine.state import ALL_MEMORY, BLOCK, EDGE, NODE
from schedbench.slurm.resources import constraint, gpus_in, prices_in
from schedbench.slurm.rules import values_of
from schedbench.traces.log import DAY, UNKNOWN
from schedbench.traces.values import time_limit

YEAR = 365 * DAY
NODE_KEYS = (
    "cpus", "procs", "boards", "sockets", "socketsperboard", "corespersocket", "threadspercore",
    "corespeccount", "cpuspeclist", "realmemory", "memspeclimit", "gres", "feature", "weight",
    "state",
)  # fmt: skip
PARTITION_KEYS = (
    "nodes", "default", "prioritytier", "priorityjobfactor", "priority", "qos", "maxtime",
    "minnodes", "maxnodes", "tresbillingweights", "oversubscribe", "shared", "exclusive",
    "selecttypeparameters", "preemptmode", "gracetime",
)  # fmt: skip
_OUT_OF_USE = re.compile("down|drain|fail|future")
_size, _amount = number(2**20), number(2**40)


@dataclass(frozen=True)
class Partition:
    nodes: Ints  # the usable ones
    tier: int
    factor: int
    qos: str
    max_time: int
    min_nodes: int
    max_nodes: int
    prices: dict[str, float]
    exclusive: bool
    counts_memory: bool


def layout_of(row: Row) -> tuple[int, int, int]:
    """A node's CPUs, cores and threads for each core, as Slurm works them out."""
    boards, cores, threads = (
        value_in(row, key, _size, 1) or 1 for key in ("boards", "corespersocket", "threadspercore")
    )
    cpus = written_cpus(row)
    if "socketsperboard" in row:
        sockets = boards * (value_in(row, "socketsperboard", _size, 1) or 1)
    else:
        sockets = value_in(row, "sockets", _size, max(cpus // (cores * threads), boards)) or 1
    every = sockets * cores * threads
    return (
        min(cpus if cpus in (sockets, sockets * cores) else every, 2**20),
        sockets * cores,
        threads,
    )


def written_cpus(row: Row) -> int:
    return int(value_in(row, "cpus" if "cpus" in row else "procs", _size, 0))


def cpus_of(row: Row) -> int:
    """The CPUs that jobs may use. The system keeps whole cores."""
    cpus, cores, threads = layout_of(row)
    threads = threads if cpus > cores else 1
    if listed := value_in(row, "cpuspeclist", _cpu_numbers, []):
        kept = len({cpu // threads for cpu in listed}) * (max(listed) < cpus)
    else:
        kept = value_in(row, "corespeccount", _amount, 0)
    return max(1, cpus - threads * (kept if kept < cores else 1))


def _cpu_numbers(text: str) -> list[int]:
    spans = [
        re.fullmatch(r"(\d{1,6})(?:-(\d{1,6})(?::([1-9]\d*))?)?", x) for x in text.split(",") if x
    ]
    if not all(spans):
        raise ValueError("must be a list of CPUs such as 0-3,8")
    return [
        cpu for s in spans if s for cpu in range(int(s[1]), int(s[2] or s[1]) + 1, int(s[3] or 1))
    ]


def _max_time(text: str) -> int:
    """Slurm keeps it in whole minutes."""
    seconds = time_limit(slurm_time)(f"{text}0" if text.endswith("-") else text)
    return (
        YEAR if seconds in (UNLIMITED, UNKNOWN) else min(max(60, -(-seconds // 60) * 60), 10 * YEAR)
    )


def memory_of(row: Row) -> int:
    megabytes = value_in(row, "realmemory", _amount, 0)
    kept = value_in(row, "memspeclimit", _amount, 0)
    return 1024 * (megabytes - kept * (kept < megabytes)) if megabytes > 1 else ALL_MEMORY


def state_of(row: Row) -> str:
    return str(value_in(row, "state", str.lower, ""))


def is_exclusive(partition: Row, values: dict[str, Any]) -> bool:
    sharing = words_in(partition, "oversubscribe") or words_in(partition, "shared")
    whole_nodes = sharing == {"exclusive"} or "node" in words_in(partition, "exclusive")
    return whole_nodes or values["SelectType"] == "select/linear"


def _packed_gpus(gres: str) -> tuple[int, int]:
    """A node's GPUs as one number with a field for each type, and the bits of a field."""
    counts = gpus_in(gres).values()
    bits = max([1, *counts]).bit_length()
    if bits * len(counts) > 62:
        raise ValueError(f"has more types of GPU than the limit of {62 // bits} for such counts")
    return sum(count << bits * place for place, count in enumerate(counts)), bits


class Hardware:
    """Nodes are numbered by weight, and then in Slurm's order."""

    def __init__(self, config: Config) -> None:
        # Many nodes share a line, which is read once.
        lines = {id(row): row for row in config.nodes.values()}
        weights = {key: value_in(row, "weight", _amount, 1) for key, row in lines.items()}
        self.names = sorted(config.nodes, key=lambda name: weights[id(config.nodes[name])])
        self.numbers = {name: index for index, name in enumerate(self.names)}
        places, rows = {key: index for index, key in enumerate(lines)}, [*lines.values()]
        self._line = np.array([places[id(config.nodes[name])] for name in self.names])
        self._config = config
        self._features = [frozenset(words_in(row, "feature")) for row in rows]
        self.gpu_layouts = [value_in(row, "gres", gpus_in, {}) for row in rows]
        self.gpu_counts = np.array([sum(each.values()) for each in self.gpu_layouts])[self._line]
        self.usable = np.array([not _OUT_OF_USE.match(state_of(row)) for row in rows])[self._line]
        for name, state in config.in_use:
            if name in config.nodes and state_of(config.nodes[name]) == state:
                self.usable[self.numbers[name]] = True
        nodes = np.zeros(len(rows), NODE)
        nodes["cpus"], nodes["memory"] = [*map(cpus_of, rows)], [*map(memory_of, rows)]
        nodes["gpus"], nodes["gpu_bits"] = np.transpose(
            [value_in(row, "gres", _packed_gpus, (0, 1)) for row in rows]
        )
        nodes["gpu_layout"] = np.arange(len(rows))
        self.nodes = nodes[self._line]
        values = values_of(config.settings, config.parameters)
        self.partitions = {name: self._partition(name, values) for name in config.partitions}
        defaults = [
            n for n, row in config.partitions.items() if value_in(row, "default", switch, False)
        ]
        self.default = [next(iter(self.partitions)), *defaults][-1]

    def _partition(self, name: str, values: dict[str, Any]) -> Partition:
        row, level = self._config.partitions[name], number(65_535)
        both = value_in(row, "priority", level, None)
        qos = value_in(row, "qos", str.lower, "").replace("n/a", "")
        if qos and self._config.qos is not None and qos not in self._config.qos:
            raise row["qos"].fault(
                f"QOS {qos!r} is unknown. Export qos.txt again, or correct the name."
            )
        sharing, usual = (
            value_in(row, "selecttypeparameters", str.lower, "none"),
            values["SelectTypeParameters"],
        )
        if (
            values["SelectType"] == "select/linear"
            and "selecttypeparameters" not in self._config.settings
        ):
            usual = ""
        return Partition(
            nodes=self.numbers_of(nodes_of(self._config, name)),
            tier=value_in(row, "prioritytier", level, 1) if both is None else both,
            factor=value_in(row, "priorityjobfactor", level, 1) if both is None else both,
            qos=qos,
            max_time=value_in(row, "maxtime", _max_time, YEAR),
            min_nodes=value_in(row, "minnodes", number(), 0),
            max_nodes=value_in(row, "maxnodes", number(), 0) or UNLIMITED,
            prices=value_in(row, "tresbillingweights", prices_in, {"cpu": 1.0}),
            exclusive=is_exclusive(row, values),
            counts_memory="memory"
            in (usual if sharing == "none" or "cr_cpu" in usual else sharing),
        )

    def numbers_of(self, names: list[str]) -> Ints:
        numbers = np.unique(
            np.array([self.numbers[name] for name in names if name in self.numbers], np.int64)
        )
        return numbers[self.usable[numbers]]

    def partition_number(self, text: str) -> int:
        """That of the first in a job's list, or of the default if it has none; or else NONE."""
        name, names = text.partition(",")[0] or self.default, [*self.partitions]
        return names.index(name) if name in names else NONE

    def areas(self) -> Ints:
        """A number for each partition, which those that are joined by shared nodes share."""
        areas, of_node = np.arange(len(self.partitions)), np.full(len(self.nodes), NONE)
        for index, partition in enumerate(self.partitions.values()):
            earlier = np.unique(of_node[partition.nodes])
            areas[np.isin(areas, areas[earlier[earlier != NONE]])] = index
            of_node[partition.nodes] = index
        return areas

    def suiting(self, nodes: Ints, features: str) -> Ints:
        meets = cache(constraint(features))
        return nodes[np.array([*map(meets, self._features)])[self._line[nodes]]]

    def gpus_of(self, kind: str) -> Ints:
        """How many GPUs of a kind each node has. A kind lists types, and the empty one is any."""
        types = kind.split(",")
        counts = [
            sum(n for name, n in own.items() if not kind or name in types)
            for own in self.gpu_layouts
        ]
        return np.array(counts)[self._line]

    def gpu_masks(self, kinds: list[str]) -> Ints:
        """For each kind of GPU and each layout, the fields of that kind."""
        masks = np.zeros((len(kinds), len(self.gpu_layouts)), np.int64)
        for layout, own in enumerate(self.gpu_layouts):
            bits = max([1, *own.values()]).bit_length()
            for place, name in enumerate(own):
                masks[[not kind or name in kind.split(",") for kind in kinds], layout] |= (
                    2**bits - 1 << bits * place
                )
        return masks

    def totals(self, partition: Partition | None = None) -> dict[str, int]:
        """What the cluster or one partition has of each resource, by Slurm's name for it."""
        own = np.arange(len(self.nodes)) if partition is None else partition.nodes
        types = sorted({name for each in self.gpu_layouts for name in each if name})
        every = {
            "cpu": self.nodes["cpus"],
            "billing": self.nodes["cpus"],
            "mem": self.nodes["memory"],
        }
        every |= {"node": np.ones(len(self.nodes)), "gres/gpu": self.gpu_counts}
        every |= {f"gres/gpu:{name}": self.gpus_of(name) for name in types}
        return {name: int(min(each[own].sum(dtype=float), NEVER)) for name, each in every.items()}

    def cores_of(self, absence: Absence) -> dict[int, int]:
        """The CPUs that a reservation has on each node, or nothing if it has whole nodes.

        Slurm records only their sum, so they are taken to be spread evenly.
        """
        own = [self.numbers[name] for name in absence.nodes if name in self.numbers]
        sizes, left, cores = self.nodes["cpus"], absence.cpus, {}
        if not len(own) <= left < sizes[own].sum():
            return {}
        for done, node in enumerate(sorted(own, key=sizes.__getitem__)):
            cores[node] = min(int(sizes[node]), -(-left // (len(own) - done)))
            left -= cores[node]
        return cores

    def reserved(self) -> dict[str, Ints]:
        """The nodes of each reservation, over all its times."""
        names: dict[str, list[str]] = {}
        for absence in self._config.absences:
            names.setdefault(absence.name, []).extend(absence.nodes)
        return {name: self.numbers_of(nodes) for name, nodes in names.items() if name and nodes}

    def absences(self, clock: Callable[[int], Any], last: int) -> tuple[Records, Records]:
        """The blocks and the edges, on the replay's `clock`. It also tells the nodes their blocks.

        What had not ended by the `last` time in the log ends then, so that every job can start.
        """
        numbers = {name: index for index, name in enumerate(self.reserved())}
        blocks, edges = [], [(NEVER, 0, 0)]
        for absence in self._config.absences:
            end = last if absence.end == UNKNOWN else min(absence.end, last)
            start, name, cores = clock(absence.start), absence.name, self.cores_of(absence)
            end = (
                start + end - absence.start
            )  # At another load it meets the same jobs, and lasts as long.
            facts = clock(absence.made), 2 if "maint" in (absence.flags or ()) else 1
            for node in (
                self.numbers[n] for n in absence.nodes if n in self.numbers and max(start, 0) < end
            ):
                if name:
                    blocks.append((node, start, end, numbers[name], cores.get(node, 0), *facts))
                edges += [(end, node, 0)] if name else [(start, node, 1), (end, node, -1)]
        self.nodes["splits"][[block[0] for block in blocks if block[4]]] = True
        blocks.sort()
        owners, every = [block[0] for block in blocks], np.arange(len(self.nodes))
        self.nodes["first_block"] = np.searchsorted(owners, every)
        self.nodes["last_block"] = np.searchsorted(owners, every, "right")
        return np.array([block[1:] for block in blocks], BLOCK), np.array(sorted(edges), EDGE)
