"""A site's associations and QOS: the tree of shares, and the limits that bind each kind of job."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Records
from schedbench.core.grammar import UNLIMITED, whole
from schedbench.kernels.layout import NEVER
from schedbench.slurm.conf import Row, value_in, words_in
from schedbench.slurm.config import Association, Config
from schedbench.slurm.engine.state import ASSOCIATION, COUNTER, LIMIT, Cause, Resource
from schedbench.slurm.resources import resources_in
from schedbench.slurm.rules import enforces_limits

ROOT: Association = ("root", "", "")
RESOURCES = {
    "jobs": Resource.JOBS, "cpu": Resource.CPUS, "mem": Resource.MEMORY, "node": Resource.NODES,
    "gres/gpu": Resource.GPUS, "billing": Resource.BILLING,
}  # fmt: skip
# Whose jobs each limit counts together: all, each user's or each account's.
QOS_LIMITS = {
    **dict.fromkeys(("grpjobs", "grptres", "grptresrunmins"), "all"),
    **dict.fromkeys(("maxjobspu", "maxtrespu", "maxtresrunminspu"), "user"),
    **dict.fromkeys(("maxjobspa", "maxtrespa", "maxtresrunminspa"), "account"),
}
ASSOCIATION_LIMITS = ("grpjobs", "grptres", "grptresrunmins", "maxjobs")
QOS_KEYS = (*QOS_LIMITS, "priority", "usagefactor", "flags", "minpriothres")
ASSOCIATION_KEYS = (*ASSOCIATION_LIMITS, "share", "priority", "parname")
_PARENT = -1  # in place of a number of shares
count = whole(0, UNLIMITED)
_share = whole(0, UNLIMITED, {"parent": _PARENT})


def limits_in(row: Row, key: str) -> dict[str, int]:
    """The limit on each resource under one key. Limits given in minutes come in seconds."""
    if "tres" not in key:
        return {"jobs": value_in(row, key, count, 0)} if key in row and row[key].value else {}
    seconds = 60 if "mins" in key else 1
    return {
        name: min(seconds * n, NEVER) for name, n in value_in(row, key, resources_in, {}).items()
    }


def resource_named(name: str) -> Resource | None:
    return RESOURCES.get(name.partition(":")[0])


class Tree:
    """The tree of accounts and users, which grows to hold the association of any job."""

    def __init__(self, config: Config) -> None:
        self.rows: dict[Association, Row] = {ROOT: {}} | config.associations
        self.added: list[Association] = []
        self._first = {key[1]: key[0] for key in reversed(self.rows)}

    def find(self, account: str, user: str, partition: str) -> Association:
        account, user = account.lower() or self._first.get(user, "root"), user or "(unknown)"
        key = (
            (account, user, partition)
            if (account, user, partition) in self.rows
            else (account, user, "")
        )
        if key not in self.rows:
            self.rows[key] = {}
            self.added.append(key)
        return key

    def lineage(self, key: Association) -> list[Association]:
        """Itself, and then its accounts up to the root."""
        found = [key]
        while key != ROOT:
            row = self.rows.get(key, {})
            key = (key[0] if key[1] else value_in(row, "parname", str.lower, "root"), "", "")
            if key in found:
                raise row["parname"].fault("this account is its own ancestor. Export it again.")
            found.append(key)
        return found

    def inherited(self, key: Association, name: str) -> Row:
        """The nearest row up the tree that gives this setting."""
        rows = (self.rows.get(each, {}) for each in self.lineage(key))
        return next((row for row in rows if name in row and row[name].value), {})

    def arrays(self) -> tuple[dict[Association, int], Records]:
        """The number of each association, and their records for the engine."""
        every = {each: None for key in self.rows for each in self.lineage(key)}
        self.added += [key for key in every if key not in self.rows]
        shares = {key: value_in(self.rows.get(key, {}), "share", _share, 1) for key in every}
        children = defaultdict(list)
        for key in every:  # An account with its parent's shares hands its children up.
            above = [
                each for each in self.lineage(key)[1:] if each == ROOT or shares[each] != _PARENT
            ]
            if above and (key[1] or shares[key] != _PARENT):
                children[above[0]].append(key)
        order, records = [ROOT], np.zeros(len(every), ASSOCIATION)
        records[0]["norm_share"] = 1
        for number, key in enumerate(order):
            own, total = records[number], sum(max(0, shares[each]) for each in children[key])
            own["is_user"], own["first_child"], own["children"] = (
                bool(key[1]),
                len(order),
                len(children[key]),
            )
            for child in children[key]:
                record, share = records[len(order)], shares[child]
                record["parent"] = number
                record["share"] = np.inf if share == _PARENT else share / max(total, 1)
                record["norm_share"] = own["norm_share"] * min(record["share"], 1)
                order.append(child)
        numbers = {key: number for number, key in enumerate(order)}
        return numbers, records[: len(order)]


class Kind(NamedTuple):
    """SiteJobs that the same limits bind."""

    association: Association
    qos: str
    partition_qos: str
    gpu_type: str


class Limits:
    def __init__(self, config: Config, tree: Tree, kinds: list[Kind]) -> None:
        self._qos, self._tree = config.qos or {}, tree
        self.causes = [cause.name for cause in Cause]
        self._causes: dict[str, int] = {}
        counters: dict[tuple[object, ...], tuple[int, ...]] = {}
        limits, bounds, rows = [], [0], 0
        for kind in kinds:
            decided: dict[tuple[str, str], str] = {}
            for level, owner, scope, key, row in (
                self._levels(kind) if enforces_limits(config) else ()
            ):
                for name, most in limits_in(row, key).items():
                    resource = resource_named(name)
                    if resource is None or name.partition(":")[2] not in ("", kind.gpu_type):
                        continue
                    if (counter := (level, scope, key, name)) not in counters:
                        counters[counter] = (len(counters), resource, "mins" in key, 0, 0, rows)
                        rows += resource == Resource.NODES
                    # The first level to define a limit wins. Those after it only count the job.
                    binds = decided.setdefault((key.removesuffix("pu"), name), level) == level
                    what = row[key].key if name == "jobs" else f"{row[key].key} {name}"
                    cause = self._cause(f"{what} of {owner}")
                    limits.append((counters[counter][0], most if binds else NEVER, cause))
            bounds.append(len(limits))
        self.bounds, self.limits = np.array(bounds), np.array(limits, LIMIT)
        self.counters = np.array([each[1:] for each in counters.values()], COUNTER)
        self.node_counters = rows

    def _cause(self, name: str) -> int:
        if name not in self._causes:
            self._causes[name] = len(self.causes)
            self.causes.append(name)
        return self._causes[name]

    def _levels(self, kind: Kind) -> Iterator[tuple[str, str, object, str, Row]]:
        """The levels of limits, by precedence: name, owner, whose jobs count, key and row."""
        account, user, _ = kind.association
        names = [kind.partition_qos, kind.qos]
        if "overpartqos" in words_in(self._qos.get(kind.qos, {}), "flags"):
            names.reverse()
        for name in (each for each in dict.fromkeys(names) if each in self._qos):
            for key, whose in QOS_LIMITS.items():
                scope = {"all": "", "user": user, "account": account}[whose]
                yield name, f"QOS {name}", scope, key, self._qos[name]
        yield (
            "",
            f"user {user}",
            kind.association,
            "maxjobs",
            self._tree.inherited(kind.association, "maxjobs"),
        )
        for each in self._tree.lineage(kind.association):
            owner = f"user {each[1]}" if each[1] else f"account {each[0]}"
            for key in ASSOCIATION_LIMITS[:-1]:
                yield "", owner, each, key, self._tree.rows.get(each, {})
