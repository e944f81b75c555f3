"""A site's nodes and partitions, as numbers."""

import re
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import Any

import numpy as np

from schedbench.arrays import Ints, Records
from schedbench.core.grammar import UNLIMITED, slurm_time, whole, yes_or_no
from schedbench.kernels.layout import NEVER, NONE
from schedbench.slurm.conf import Row, value_in, words_in
from schedbench.slurm.config import Config, nodes_of
from schedbench.slurm.engine.state import ALL_MEMORY, BLOCK, EDGE, NODE
from schedbench.slurm.resources import constraint, gpus_in, prices_in
from schedbench.slurm.rules import values_of
from schedbench.traces.log import DAY, UNKNOWN

YEAR = 365 * DAY
NODE_KEYS = (
    "procs", "boards", "socketsperboard", "corespersocket", "threadspercore", "corespeccount",
    "realmemory", "memspeclimit", "gres", "feature", "weight", "state",
)  # fmt: skip
PARTITION_KEYS = (
    "nodes", "default", "prioritytier", "priorityjobfactor", "priority", "qos", "maxtime",
    "tresbillingweights", "oversubscribe", "selecttypeparameters",
)  # fmt: skip
_size, _amount = whole(1, 2**20), whole(0, 2**40)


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


def cpus_of(row: Row) -> int:
    layout = ("boards", "socketsperboard", "corespersocket", "threadspercore")
    cpus = value_in(
        row, "procs", _size, min(prod(value_in(row, k, _size, 1) for k in layout), 2**20)
    )
    kept = value_in(row, "corespeccount", _amount, 0) * value_in(row, "threadspercore", _size, 1)
    return max(1, cpus - kept)


def memory_of(row: Row) -> int:
    megabytes = value_in(row, "realmemory", _amount, 0)
    kept = value_in(row, "memspeclimit", _amount, 0)
    return 1024 * max(0, megabytes - kept) if megabytes > 1 else ALL_MEMORY


def is_usable(row: Row) -> bool:
    return not re.match("down|drain|fail|future", value_in(row, "state", str.lower, ""))


def is_exclusive(partition: Row, values: dict[str, Any]) -> bool:
    sharing = value_in(partition, "oversubscribe", str.lower, "")
    return sharing == "exclusive" or values["SelectType"] == "select/linear"


class Hardware:
    """Nodes are numbered by weight, and then in Slurm's order."""

    def __init__(self, config: Config) -> None:
        self.names = sorted(
            config.nodes, key=lambda n: value_in(config.nodes[n], "weight", _amount, 1)
        )
        rows = [config.nodes[name] for name in self.names]
        self._number = {name: number for number, name in enumerate(self.names)}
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
            n for n, row in config.partitions.items() if value_in(row, "default", yes_or_no, False)
        ]
        self.default = [next(iter(self.partitions)), *defaults][-1]

    def _partition(self, name: str, values: dict[str, Any]) -> Partition:
        row, level = self._config.partitions[name], whole(0, 65_533)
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
        for number, partition in enumerate(self.partitions.values()):
            earlier = np.unique(of_node[partition.nodes])
            areas[np.isin(areas, areas[earlier[earlier != NONE]])] = number
            of_node[partition.nodes] = number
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
        numbers = {name: number for number, name in enumerate(self.reserved())}
        blocks, edges = [], [(NEVER, 0, 0)]
        for nodes, start, end, name in self._config.absences:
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
