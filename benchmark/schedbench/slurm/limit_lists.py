"""The limits that bind each kind of job, as the engine's lists and counters."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from schedbench.kernels.layout import NEVER
from schedbench.slurm.accounts import (
    ASSOCIATION_LIMITS,
    QOS_LIMITS,
    Tree,
    limit_factor,
    limits_in,
    resource_named,
)
from schedbench.slurm.conf import Row, words_in
from schedbench.slurm.config import Association, Config
from schedbench.slurm.engine.state import COUNTER, LIMIT, Cause, Resource
from schedbench.slurm.hardware import Hardware
from schedbench.slurm.rules import enforces_limits


class Kind(NamedTuple):
    """Jobs that the same limits bind."""

    association: Association
    qos: str
    partition: str
    gpu_type: str


class Level(NamedTuple):
    """A QOS or an association, as it bears on one kind of job."""

    qos: str  # empty for an association
    owner: str  # in words
    row: Row
    scale: dict[str, float]  # of its limits on resources, by resource; "" stands for any other


class Limits:
    """`gpu_kinds` grows by any type of GPU that has a limit."""

    def __init__(
        self,
        config: Config,
        hardware: Hardware,
        tree: Tree,
        kinds: list[Kind],
        gpu_kinds: list[str],
    ) -> None:
        self._qos, self._tree, self._hardware = config.qos or {}, tree, hardware
        self._of_qos = cache(self._qos_levels)
        causes = {cause.name: int(cause) for cause in Cause}
        counters: dict[tuple[object, ...], tuple[int, ...]] = {}
        limits, bounds, self.node_counters = [], [0], 0
        overridden: dict[tuple[str, int], bool] = {}
        for kind in kinds:
            decided: dict[tuple[str, str], str] = {}
            for level, scope, key in self._keys(kind) if enforces_limits(config) else ():
                for name, most in amounts_at(level, key).items():
                    resource, gpu_type = resource_named(name), name.partition(":")[2]
                    if resource is None:
                        continue
                    if (counter := (level.qos, scope, key, name)) not in counters:
                        gpu_kinds += [] if gpu_type in gpu_kinds else [gpu_type]
                        row = (
                            self.node_counters
                            if resource == Resource.NODES
                            else gpu_kinds.index(gpu_type)
                        )
                        counters[counter] = (len(counters), resource, "mins" in key, row, 0, 0, 0)
                        self.node_counters += resource == Resource.NODES
                    # The first level to define a limit wins. Those after it only count the job, as
                    # does a limit on a type of GPU that the job did not name.
                    lifted = key == "maxjobs" and not {
                        ("maxjobspu", name),
                        ("maxjobspa", name),
                    }.isdisjoint(decided)
                    binds = decided.setdefault((key, name), level.qos) == level.qos and not lifted
                    own = spelt(level, key, name), most
                    overridden[own] = overridden.get(own, True) and not binds
                    binds &= not gpu_type or gpu_type in kind.gpu_type.split(",")
                    cause = causes.setdefault(own[0], len(causes))
                    limits.append((counters[counter][0], most if binds else NEVER, cause))
            bounds.append(len(limits))
        self.causes, self.bounds, self.limits = [*causes], np.array(bounds), np.array(limits, LIMIT)
        self.overridden = [
            f"{name}={most}" for (name, most), always in overridden.items() if always
        ]
        self.counters = np.array([each[1:] for each in counters.values()], COUNTER)

    def levels(self, kind: Kind, key: str) -> list[Level]:
        """By precedence, the levels of a limit that an association inherits."""
        row = self._tree.inherited(kind.association, key)
        own = Level("", f"user {kind.association[1]}", row, self._factor(kind, key))
        return [*self._of_qos(kind.qos, kind.partition), own]

    def _qos_levels(self, own: str, partition: str) -> list[Level]:
        place = self._hardware.partitions[partition]
        names, levels = [place.qos, own], []
        if "overpartqos" in words_in(self._qos.get(own, {}), "flags"):
            names.reverse()
        for name in (each for each in dict.fromkeys(names) if each in self._qos):
            scale = {}
            if "relative" in words_in(self._qos[name], "flags"):  # Its limits are percentages.
                totals = self._hardware.totals(place if name == place.qos else None)
                scale = {
                    each: n / (102_400 if each == "mem" else 100) for each, n in totals.items()
                }
            levels.append(Level(name, f"QOS {name}", self._qos[name], scale))
        return levels

    def _factor(self, kind: Kind, key: str) -> dict[str, float]:
        rows = (level.row for level in self._of_qos(kind.qos, kind.partition))
        setting = (row for row in rows if "limitfactor" in row and row["limitfactor"].value)
        return {"": limit_factor(next(setting, {}))} if key in ("grptres", "maxtres") else {}

    def _keys(self, kind: Kind) -> Iterator[tuple[Level, object, str]]:
        """The limits that are set, by precedence: the level, whose jobs count together, and key."""
        account, user, _ = kind.association
        *of_qos, own = self.levels(kind, "maxjobs")
        for level in of_qos:
            for key in (key for key in QOS_LIMITS if key in level.row and level.row[key].value):
                yield level, {"all": "", "user": user, "account": account}[QOS_LIMITS[key]], key
        yield own, kind.association, "maxjobs"
        for each in self._tree.lineage(kind.association):
            owner, row = (
                f"user {each[1]}" if each[1] else f"account {each[0]}",
                self._tree.rows.get(each, {}),
            )
            for key in (key for key in ASSOCIATION_LIMITS[:-1] if key in row and row[key].value):
                yield Level("", owner, row, self._factor(kind, key)), each, key


def amounts_at(level: Level, key: str) -> dict[str, int]:
    """A level's limit on each resource under one key."""
    amounts, scale = limits_in(level.row, key), level.scale
    if not scale or "mins" in key:
        return amounts
    return {
        name: min(int(n * scale.get(name, scale.get("", 1)) + 1e-9), NEVER)
        for name, n in amounts.items()
    }


def spelt(level: Level, key: str, resource: str) -> str:
    return f"{level.row[key].key}{f' {resource}' if 'tres' in key else ''} of {level.owner}"
