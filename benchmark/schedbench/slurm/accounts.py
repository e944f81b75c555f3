"""A site's associations and QOS: the tree of shares, and how limits are written."""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property, lru_cache

import numpy as np

from schedbench.arrays import Records
from schedbench.core.grammar import UNLIMITED, slurm_time, whole
from schedbench.kernels.layout import NEVER
from schedbench.slurm.conf import Entry, Row, value_in
from schedbench.slurm.config import Association, Config
from schedbench.slurm.engine.state import ASSOCIATION, Resource
from schedbench.slurm.resources import resources_in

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
BOUNDS = ("maxwall", "maxtres", "maxtrespernode", "maxtresmins")  # on one job; see bounds.py
QOS_KEYS = (
    *QOS_LIMITS,
    *BOUNDS,
    "mintres",
    "priority",
    "usagefactor",
    "limitfactor",
    "flags",
    "minpriothres",
    "preempt",
    "preemptmode",
    "preemptexempttime",
    "gracetime",
)
ASSOCIATION_KEYS = (*ASSOCIATION_LIMITS, *BOUNDS, "share", "priority", "parname")
_PARENT = -1  # in place of a number of shares
count = whole(0, UNLIMITED)
_share = whole(0, UNLIMITED, {"parent": _PARENT})


def limits_in(row: Row, key: str) -> dict[str, int]:
    """The limit on each resource under one key. Limits given in minutes come in seconds."""
    if key not in row or not row[key].value:
        return {}
    return _limits_of(row[key], key)


@lru_cache(4096)
def _limits_of(entry: Entry, key: str) -> dict[str, int]:
    if "tres" not in key:
        return (
            {"seconds": entry.parsed(slurm_time)}
            if key == "maxwall"
            else {"jobs": entry.parsed(count)}
        )
    seconds = 60 if "mins" in key else 1
    return {name: min(seconds * n, NEVER) for name, n in entry.parsed(resources_in).items()}


def resource_named(name: str) -> Resource | None:
    return RESOURCES.get(name.partition(":")[0])


def usage_factor(qos: Row) -> float:
    return float(value_in(qos, "usagefactor", _factor, 1.0))


def limit_factor(qos: Row) -> float:
    """By how much a QOS multiplies the limits that its jobs' associations have on resources."""
    return float(value_in(qos, "limitfactor", _factor, 1.0)) or 1.0


def has_limit_on_minutes(config: Config) -> bool:
    rows = [*(config.qos or {}).values(), *config.associations.values()]
    return any(entry.value for row in rows for key, entry in row.items() if "runmins" in key)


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

    def holder(self, account: str, user: str, partition: str) -> Association | None:
        """The association that holds some earlier usage. It may be gone, or be one of several."""
        own = self._of_pair.get((account, user), [])
        return next((key for key in own if key[2] == partition), min(own, default=None))

    @cached_property
    def _of_pair(self) -> dict[tuple[str, str], list[Association]]:
        found = defaultdict(list)
        for key in self.rows:
            found[key[:2]].append(key)
        return found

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


def _factor(text: str) -> float:
    with suppress(ValueError):
        if text == "-1":  # It clears the setting.
            return 1.0
        if 0 <= (factor := float(text.replace(",", "."))) < 1e9:
            return factor
    raise ValueError("must be a number such as 1.5")
