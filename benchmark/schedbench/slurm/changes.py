"""Changing a site's configuration by name."""

import difflib
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import count, islice
from typing import Any

from schedbench.errors import SchedbenchError
from schedbench.reporting.wording import counted
from schedbench.slurm.accounts import (
    ASSOCIATION_KEYS,
    ASSOCIATION_LIMITS,
    BOUNDS,
    QOS_KEYS,
    QOS_LIMITS,
)
from schedbench.slurm.conf import Entry, Row
from schedbench.slurm.config import Config, Move, nodes_of
from schedbench.slurm.hardware import NODE_KEYS, PARTITION_KEYS
from schedbench.slurm.hosts import MAX_NODES, host_list, in_slurms_order, split_host
from schedbench.slurm.parameters import PARAMETERS
from schedbench.slurm.resources import pairs_in, resources_in
from schedbench.slurm.rules import SETTINGS, enforces_limits
from schedbench.slurm.tables import key_of
from schedbench.slurm.victims import grace_seconds
from schedbench.slurm.vocabulary import is_known
from schedbench.traces.text import excerpt

_SPELT = {name.lower(): name for name in (*SETTINGS, *PARAMETERS)}
_KEYS = {
    "qos": QOS_KEYS,
    "partition": PARTITION_KEYS,
    "account": ASSOCIATION_KEYS,
    "user": ASSOCIATION_KEYS,
}
_TITLES = {key_of(title): title for title in (
    "GrpJobs", "GrpTRES", "GrpTRESRunMins", "MaxJobs", "MaxJobsPU", "MaxTRESPU", "MaxTRESRunMinsPU",
    "MaxJobsPA", "MaxTRESPA", "MaxTRESRunMinsPA", "MaxWall", "MaxTRES", "MaxTRESPerNode",
    "MaxTRESMins", "MinTRES", "Priority", "UsageFactor", "LimitFactor", "Flags", "Preempt",
    "PreemptMode", "PreemptExemptTime", "GraceTime", "MinPrioThreshold", "Fairshare", "Nodes",
    "Default", "PriorityTier", "PriorityJobFactor", "QOS", "MaxTime", "MinNodes", "MaxNodes",
    "TRESBillingWeights", "OverSubscribe", "Shared", "Exclusive", "SelectTypeParameters",
)}  # fmt: skip
_LIMITS = {*QOS_LIMITS, *ASSOCIATION_LIMITS}
_CLEARABLE = {*_LIMITS, *BOUNDS, "mintres", "flags", "preempt", "limitfactor", "minpriothres"}
_MOVE = re.compile(r"(user|account|partition)\.(.+)\.to(partition|qos)", re.IGNORECASE)
_NOT_ENFORCED = (
    "Limits bind only when they are enforced. Add --set AccountingStorageEnforce=limits."
)


def changed(config: Config, name: str, text: str) -> Config:
    """The configuration with one setting changed. A + in `text` stands for a comma."""
    flag = f"{name}={text}"
    entry = Entry(flag, 0, _SPELT.get(name.lower(), name), re.sub(r"(?<=.)\+", ",", text))
    if entry.key in PARAMETERS:
        return replace(config, parameters=config.parameters | {entry.key: entry})
    if entry.key in SETTINGS:
        return replace(config, settings=config.settings | {name.lower(): entry})
    if name.lower() == "limits":
        return _limits_scaled(config, entry)
    if move := _MOVE.fullmatch(name):
        return _moved(config, move[1].lower(), move[2], move[3].lower(), entry)
    kind, owner, key = _parts_of(config, name)
    entry = entry._replace(key=key)
    if key_of(key) in (*_LIMITS, *BOUNDS, "mintres") and not enforces_limits(config):
        raise SchedbenchError(_NOT_ENFORCED)
    if kind == "partition" and key_of(key) == "nodes":
        return _resized(config, owner, entry)
    field = {"qos": "qos", "partition": "partitions"}.get(kind, "associations")
    rows = getattr(config, field)
    return replace(
        config, **{field: rows | {k: _with(rows[k], entry) for k in _owned(config, kind, owner)}}
    )


def _moved(config: Config, kind: str, owner: str, to: str, entry: Entry) -> Config:
    there = config.partitions if to == "partition" else config.qos or {}
    if (target := entry.value if to == "partition" else entry.value.lower()) not in there:
        raise entry.fault(
            f"the site has no {'QOS' if to == 'qos' else to} {excerpt(entry.value)}. Add it to a "
            "copy of the site, and give that with --change."
        )
    return replace(config, moves=(*config.moves, Move(kind, owner, to, target)))


def _owned(config: Config, kind: str, owner: str) -> list[Any]:
    if kind == "partition":
        return [name for name in config.partitions if name == owner]
    if kind == "qos":
        return [name for name in config.qos or () if name == owner.lower()]
    if kind == "user":
        return [key for key in config.associations if key[1] == owner]
    return [key for key in config.associations if key[:2] == (owner.lower(), "")]


def _parts_of(config: Config, name: str) -> tuple[str, str, str]:
    kind, _, rest = name.partition(".")
    kind, (owner, _, key) = kind.lower(), rest.rpartition(".")
    if kind not in _KEYS or not owner:
        if owners := [
            f"{each}.NAME.{name}" for each, keys in _KEYS.items() if key_of(name) in keys
        ]:
            raise SchedbenchError(f"Say whose {name} to vary: {' or '.join(owners)}.")
        close = difflib.get_close_matches(name.lower(), _SPELT, 1, 0.85)
        if close and not is_known("", name.lower()):
            raise SchedbenchError(f"Cannot vary {excerpt(name)}. Did you mean {_SPELT[close[0]]}?")
        raise SchedbenchError(
            f"Cannot vary {excerpt(name)} on a site: the replay does not model it, so a change to "
            "it cannot be judged. Give load, policy, limits, qos.NAME.KEY, partition.NAME.KEY, "
            "account.NAME.KEY, user.NAME.KEY, user.NAME.ToPartition, user.NAME.ToQOS, or one of: "
            f"{', '.join(_SPELT.values())}."
        )
    if not _owned(config, kind, owner):
        file = {"qos": "qos.txt", "partition": "slurm.conf"}.get(kind, "assoc.txt")
        there = {"qos": config.qos or (), "partition": config.partitions}.get(kind)
        fix = f"It has: {', '.join(there)}." if there else "Check the name."
        raise SchedbenchError(f"In {name}, the site's {file} has no {kind} {owner!r}. {fix}")
    if key_of(key) not in _KEYS[kind] or key_of(key) == "parname":
        known = [_TITLES[each] for each in _KEYS[kind] if each != "parname"]
        close = difflib.get_close_matches(key.lower(), [*map(str.lower, known)], 1, 0.9)
        problem = (
            f"{key} is unknown. Did you mean {_TITLES[key_of(close[0])]}?"
            if close
            else f"{key} is not modelled, so a change to it cannot be judged. Choose from: "
            f"{', '.join(known)}."
        )
        raise SchedbenchError(f"In {name}, {problem}")
    return kind, owner, key


def _with(row: Row, entry: Entry) -> Row:
    """The row with one entry changed. As in sacctmgr, -1 clears only the limit that it names."""
    key = key_of(entry.key)
    value = "" if entry.value.lower() in ("-1", "none") and key in _CLEARABLE else entry.value
    value = str(entry.parsed(grace_seconds)) if key == "gracetime" else value
    if value and key in _CLEARABLE and "tres" in key:
        pairs = (row[key].parsed(pairs_in) if key in row else {}) | entry.parsed(pairs_in)
        value = ",".join(f"{name}={amount}" for name, amount in pairs.items() if amount != "-1")
    return row | {key: entry._replace(key=row[key].key if key in row else entry.key, value=value)}


def _limits_scaled(config: Config, entry: Entry) -> Config:
    if not re.fullmatch(r"[1-9][0-9]{0,4}%|none", entry.value.lower()):
        raise entry.error("must be a percentage such as 200%, or none")
    if not enforces_limits(config):
        raise SchedbenchError(_NOT_ENFORCED)

    def scaled(old: Entry) -> Entry:
        if not (old.value and entry.value.endswith("%")):
            return old._replace(value="")
        factor = int(entry.value[:-1]) / 100
        if "tres" not in old.key.lower():
            return old._replace(value=str(round(old.parsed(int) * factor)))
        amounts = (
            f"{name}={round(amount * factor / 1024)}M"
            if name == "mem"
            else f"{name}={round(amount * factor)}"
            for name, amount in old.parsed(resources_in).items()
        )
        return old._replace(value=",".join(amounts))

    def every(rows: Mapping[Any, Row]) -> dict[Any, Row]:
        return {
            name: row | {key: scaled(row[key]) for key in _LIMITS & row.keys()}
            for name, row in rows.items()
        }

    return replace(
        config, qos=config.qos and every(config.qos), associations=every(config.associations)
    )


def kind_of(row: Row) -> tuple[str, ...]:
    return tuple(str(row[key]) for key in NODE_KEYS if key in row)


def _resized(config: Config, partition: str, entry: Entry) -> Config:
    """Add or remove nodes of a partition's commonest kind, in every partition that has them."""
    own = nodes_of(config, partition)
    if not (found := re.fullmatch(r"([+-]?)([0-9]{1,6})(%?)", entry.value)) or not own:
        raise entry.error("must be a number of nodes such as 12, +3, -2 or 125%")
    amount = round(len(own) * int(found[2]) / 100) if found[3] else int(found[2])
    more = int(f"{found[1]}1") * amount if found[1] else amount - len(own)
    kind = Counter(kind_of(config.nodes[name]) for name in own).most_common(1)[0][0]
    alike = [name for name in own if kind_of(config.nodes[name]) == kind]
    if more < -(most := min(len(alike), len(own) - 1)):
        raise entry.fault(
            f"at most {counted(most, 'node')} can be removed. Only those of the commonest kind go "
            f"({host_list(alike)}), and the partition must keep a node."
        )
    if more > MAX_NODES - len(config.nodes):
        raise entry.error(f"must keep the site within {MAX_NODES:,} nodes")
    stem, digits = split_host(alike[-1])
    fresh = (f"{stem}{number:0{len(digits)}}" for number in count(int(digits or 0) + 1))
    added = list(islice((name for name in fresh if name not in config.nodes), max(0, more)))
    lost = set(alike[len(alike) + min(0, more) :])
    partitions = {}
    for name, row in config.partitions.items():
        nodes = nodes_of(config, name)
        nodes = [node for node in nodes if node not in lost] + (added if alike[-1] in nodes else [])
        spelt = entry._replace(key="Nodes", value=host_list(in_slurms_order(nodes)))
        partitions[name] = row | {"nodes": spelt}
    like = {key: each for key, each in config.nodes[alike[-1]].items() if key != "state"}
    every = config.nodes | dict.fromkeys(added, like)
    kept = {name: every[name] for name in in_slurms_order([*every]) if name not in lost}
    return replace(config, nodes=kept, partitions=partitions)
