"""A site's nodes and partitions, as numbers."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from schedbench.arrays import Ints, Records
from schedbench.core.grammar import UNLIMITED, slurm_time
from schedbench.kernels.layout import NEVER, NONE
from schedbench.slurm.conf import Row, number, switch, value_in, words_in
from schedbench.slurm.config import Config, nodes_of
from schedbench.slurm.engine.state import ALL_MEMORY, BLOCK, EDGE, NODE
from schedbench.slurm.hosts import hosts
from schedbench.slurm.resources import constraint, gpus_in, prices_in
from schedbench.slurm.rules import values_of
from schedbench.traces.log import DAY, UNKNOWN

YEAR = 365 * DAY
NODE_KEYS = (
    "cpus", "procs", "boards", "sockets", "socketsperboard", "corespersocket", "threadspercore",
    "corespeccount", "cpuspeclist", "realmemory", "memspeclimit", "gres", "feature", "weight",
    "state",
)  # fmt: skip
PARTITION_KEYS = (
    "nodes", "default", "prioritytier", "priorityjobfactor", "priority", "qos", "maxtime",
    "tresbillingweights", "oversubscribe", "shared", "exclusive", "selecttypeparameters",
)  # fmt: skip
_size, _amount = number(2**20), number(2**40)


@dataclass(frozen=True)
class Partition:
    nodes: Ints  # the usable ones
    tier: int
    factor: int
    qos: str
    max_time: int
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
    try:
        return [*map(int, hosts(f"[{text.strip('[],')}]"))]
    except ValueError:
        raise ValueError("must be a list of CPUs such as 0-3,8") from None


def memory_of(row: Row) -> int:
    megabytes = value_in(row, "realmemory", _amount, 0)
    kept = value_in(row, "memspeclimit", _amount, 0)
    return 1024 * max(0, megabytes - kept) if megabytes > 1 else ALL_MEMORY


def is_usable(row: Row) -> bool:
    return not re.match("down|drain|fail|future", value_in(row, "state", str.lower, ""))


def is_exclusive(partition: Row, values: dict[str, Any]) -> bool:
    sharing = words_in(partition, "oversubscribe") or words_in(partition, "shared")
    whole_nodes = sharing == {"exclusive"} or "node" in words_in(partition, "exclusive")
    return whole_nodes or values["SelectType"] == "select/linear"


class Hardware:
    """Nodes are numbered by weight, and then in Slurm's order."""

    def __init__(self, config: Config) -> None:
        self.names = sorted(
            config.nodes, key=lambda n: value_in(config.nodes[n], "weight", _amount, 1)
        )
        rows = [config.nodes[name] for name in self.names]
        self._number = {name: index for index, name in enumerate(self.names)}
        self._config = config
        self._features = [frozenset(words_in(row, "feature")) for row in rows]
        self.gpu_types = [value_in(row, "gres", gpus_in, {}) for row in rows]
        self.usable = np.array([is_usable(row) for row in rows])
        self.nodes = np.zeros(len(rows), NODE)
        self.nodes["cpus"] = [cpus_of(row) for row in rows]
        self.nodes["memory"] = [memory_of(row) for row in rows]
        self.nodes["gpus"] = [sum(types.values()) for types in self.gpu_types]
        values = values_of(config.settings, config.parameters)
        self.partitions = {name: self._partition(name, values) for name in config.partitions}
        defaults = [
            n for n, row in config.partitions.items() if value_in(row, "default", switch, False)
        ]
        self.default = [next(iter(self.partitions)), *defaults][-1]

    def _partition(self, name: str, values: dict[str, Any]) -> Partition:
        row, level = self._config.partitions[name], number(65_535)
        both, max_time = (
            value_in(row, "priority", level, 1),
            value_in(row, "maxtime", slurm_time, UNLIMITED),
        )
        qos = value_in(row, "qos", str.lower, "").replace("n/a", "")
        if qos and self._config.qos is not None and qos not in self._config.qos:
            raise row["qos"].fault(
                f"QOS {qos!r} is unknown. Export qos.txt again, or correct the name."
            )
        sharing = value_in(row, "selecttypeparameters", str.lower, "none")
        return Partition(
            nodes=self.numbers_of(nodes_of(self._config, name)),
            tier=value_in(row, "prioritytier", level, both),
            factor=value_in(row, "priorityjobfactor", level, both),
            qos=qos,
            max_time=YEAR if max_time == UNLIMITED else max(60, max_time),
            prices=value_in(row, "tresbillingweights", prices_in, {"cpu": 1.0}),
            exclusive=is_exclusive(row, values),
            counts_memory="memory"
            in (values["SelectTypeParameters"] if sharing == "none" else sharing),
        )

    def numbers_of(self, names: list[str]) -> Ints:
        numbers = np.unique(
            np.array([self._number[name] for name in names if name in self._number], np.int64)
        )
        return numbers[self.usable[numbers]]

    def areas(self) -> Ints:
        """A number for each partition, which those that are joined by shared nodes share."""
        areas, of_node = np.arange(len(self.partitions)), np.full(len(self.nodes), NONE)
        for index, partition in enumerate(self.partitions.values()):
            earlier = np.unique(of_node[partition.nodes])
            areas[np.isin(areas, areas[earlier[earlier != NONE]])] = index
            of_node[partition.nodes] = index
        return areas

    def suiting(self, nodes: Ints, features: str, gpu_type: str) -> Ints:
        """The nodes that suit a job. `gpu_type` is `any` for a job that takes any type of GPU."""
        meets = cache(constraint(features))
        kept = (
            node
            for node in nodes.tolist()
            if meets(self._features[node])
            and (
                not gpu_type
                or gpu_type in self.gpu_types[node]
                or (gpu_type == "any" and self.gpu_types[node])
            )
        )
        return np.fromiter(kept, np.int64)

    def reserved(self) -> dict[str, Ints]:
        """The nodes of each reservation, over all its times."""
        names: dict[str, list[str]] = {}
        for absence in self._config.absences:
            names.setdefault(absence.name, []).extend(absence.nodes)
        return {name: self.numbers_of(nodes) for name, nodes in names.items() if name and nodes}

    def absences(self, origin: int, last: int, load: float) -> tuple[Records, Records]:
        """The blocks and the edges, in seconds from `origin`. It also tells the nodes their blocks.

        What had not ended by the `last` time in the log ends then, so that every job can start.
        """
        numbers = {name: index for index, name in enumerate(self.reserved())}
        blocks, edges = [], [(NEVER, 0, 0)]
        for nodes, start, end, name, *_ in self._config.absences:
            length = (last if end == UNKNOWN else min(end, last)) - start
            start = round((start - origin) / load) if start > origin else start - origin
            end = start + length  # At another load it meets the same jobs, and lasts as long.
            for node in (
                self._number[n] for n in nodes if n in self._number and max(start, 0) < end
            ):
                if name:
                    blocks.append((node, start, end, numbers[name]))
                edges += [(end, node, 0)] if name else [(start, node, 1), (end, node, -1)]
        blocks.sort()
        owners, every = [block[0] for block in blocks], np.arange(len(self.nodes))
        self.nodes["first_block"] = np.searchsorted(owners, every)
        self.nodes["last_block"] = np.searchsorted(owners, every, "right")
        return np.array([block[1:] for block in blocks], BLOCK), np.array(sorted(edges), EDGE)
