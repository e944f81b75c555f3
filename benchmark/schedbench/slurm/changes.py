"""Changing a site's configuration by name, and the lines that would make a change in Slurm."""

import difflib
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count, islice
from typing import Any

from schedbench.errors import SchedbenchError
from schedbench.slurm.accounts import ASSOCIATION_KEYS, ASSOCIATION_LIMITS, QOS_KEYS, QOS_LIMITS
from schedbench.slurm.conf import Entry, Row
from schedbench.slurm.config import Config, nodes_of
from schedbench.slurm.hardware import NODE_KEYS, PARTITION_KEYS
from schedbench.slurm.hosts import MAX_NODES, host_list, in_slurms_order, split_host
from schedbench.slurm.parameters import PARAMETERS, SWITCHES
from schedbench.slurm.resources import pairs_in, resources_in
from schedbench.slurm.rules import SETTINGS, enforces_limits, values_of
from schedbench.slurm.tables import SHORT_FOR, key_of
from schedbench.slurm.vocabulary import HIDDEN, is_known
from schedbench.traces.text import excerpt

_SPELT = {name.lower(): name for name in (*SETTINGS, *PARAMETERS)}
_KEYS = {
    "qos": QOS_KEYS,
    "partition": PARTITION_KEYS,
    "account": ASSOCIATION_KEYS,
    "user": ASSOCIATION_KEYS,
}
_LIMITS = {*QOS_LIMITS, *ASSOCIATION_LIMITS}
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
    kind, owner, key = _parts_of(config, name)
    entry = entry._replace(key=key)
    if key_of(key) in _LIMITS and not enforces_limits(config):
        raise SchedbenchError(_NOT_ENFORCED)
    if kind == "partition" and key_of(key) == "nodes":
        return _resized(config, owner, entry)
    field = {"qos": "qos", "partition": "partitions"}.get(kind, "associations")
    rows = getattr(config, field)
    return replace(
        config, **{field: rows | {k: _with(rows[k], entry) for k in _owned(config, kind, owner)}}
    )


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
        close = difflib.get_close_matches(name.lower(), _SPELT, 1, 0.85)
        if close and not is_known("", name.lower()):
            raise SchedbenchError(f"Cannot vary {excerpt(name)}. Did you mean {_SPELT[close[0]]}?")
        raise SchedbenchError(
            f"Cannot vary {excerpt(name)} on a site: the replay does not model it, so a change to "
            "it cannot be judged. Give load, policy, limits, qos.NAME.KEY, partition.NAME.KEY, "
            "account.NAME.KEY, user.NAME.KEY, or one of: "
            f"{', '.join(_SPELT.values())}."
        )
    if not _owned(config, kind, owner):
        file = {"qos": "qos.txt", "partition": "slurm.conf"}.get(kind, "assoc.txt")
        raise SchedbenchError(
            f"In {name}, the site's {file} has no {kind} {owner!r}. Check the name."
        )
    if key_of(key) not in _KEYS[kind] or key_of(key) == "parname":
        known = (SHORT_FOR.get(each, each) for each in _KEYS[kind] if each != "parname")
        raise SchedbenchError(
            f"In {name}, {key} is not modelled, so a change to it cannot be judged. Choose from: "
            f"{', '.join(known)}."
        )
    return kind, owner, key


def _with(row: Row, entry: Entry) -> Row:
    """The row with one entry changed. As in sacctmgr, -1 clears only the limit that it names."""
    key = key_of(entry.key)
    value = "" if entry.value.lower() in ("-1", "none") and key in _LIMITS else entry.value
    if value and key in _LIMITS and "tres" in key:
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


def _kind_of(row: Row) -> tuple[str, ...]:
    return tuple(str(row[key]) for key in NODE_KEYS if key in row)


def _resized(config: Config, partition: str, entry: Entry) -> Config:
    """Add or remove nodes of a partition's commonest kind, in every partition that has them."""
    own = nodes_of(config, partition)
    if not (found := re.fullmatch(r"([+-]?)([0-9]{1,6})(%?)", entry.value)) or not own:
        raise entry.error("must be a number of nodes such as 12, +3, -2 or 125%")
    amount = round(len(own) * int(found[2]) / 100) if found[3] else int(found[2])
    more = int(f"{found[1]}1") * amount if found[1] else amount - len(own)
    kind = Counter(_kind_of(config.nodes[name]) for name in own).most_common(1)[0][0]
    alike = [name for name in own if _kind_of(config.nodes[name]) == kind]
    if not -min(len(alike), len(own) - 1) <= more <= MAX_NODES - len(config.nodes):
        raise entry.error(
            f"must keep a node, lose at most the {len(alike):,} like {alike[0]}, and stay within "
            f"{MAX_NODES:,}"
        )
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
    every = config.nodes | dict.fromkeys(added, config.nodes[alike[-1]])
    kept = {name: every[name] for name in in_slurms_order([*every]) if name not in lost}
    return replace(config, nodes=kept, partitions=partitions)


def lines_for(base: Config, other: Config) -> list[str]:
    """The lines of slurm.conf, and then the commands, that turn one into the other."""
    lines = [*_conf_lines(base, other), *_commands(base, other)]
    # Slurm would refuse such a line, or act on it wrongly.
    return [f"# with your own values for {HIDDEN}: {x}" if HIDDEN in x else x for x in lines]


def _value(row: Row, key: str) -> str:
    return row[key].value if key in row else ""


def _differing(before: Row, after: Row, keys: Any) -> list[str]:
    return [key for key in keys if _value(before, key).lower() != _value(after, key).lower()]


def _spelt(entry: Entry) -> str:
    return f'{entry.key}="{entry.value}"' if re.search(r"[\s=]", entry.value) else str(entry)


def _conf_lines(base: Config, other: Config) -> Iterator[str]:
    for key in _differing(base.settings, other.settings, map(str.lower, SETTINGS)):
        yield (
            _spelt(other.settings[key])
            if key in other.settings
            else f"# remove {base.settings[key]}"
        )
    before, after = (
        {k: e.value for k, e in each.parameters.items() if k in PARAMETERS}
        for each in (base, other)
    )
    if before != after:
        values = values_of(other.settings, other.parameters)
        options = (
            key if key in SWITCHES else str(entry).removesuffix("=")
            for key, entry in other.parameters.items()
            if key not in SWITCHES or values[key]
        )
        yield f"SchedulerParameters={','.join(options)}"
    if lost := [name for name in base.nodes if name not in other.nodes]:
        yield f"# remove the nodes {host_list(lost)}"
    kinds: dict[tuple[str, ...], list[str]] = {}
    for name, row in other.nodes.items():
        if name not in base.nodes or _kind_of(base.nodes[name]) != _kind_of(row):
            kinds.setdefault(_kind_of(row), []).append(name)
    yield from (" ".join([f"NodeName={host_list(names)}", *kind]) for kind, names in kinds.items())
    yield from (
        f"# remove PartitionName={name}" for name in base.partitions if name not in other.partitions
    )
    for name, row in other.partitions.items():
        if name not in base.partitions or _differing(base.partitions[name], row, PARTITION_KEYS):
            rest = (_spelt(entry) for key, entry in row.items() if key != "partitionname")
            yield " ".join([f"PartitionName={name}", *rest])


def _commands(base: Config, other: Config) -> Iterator[str]:
    for name, row in (other.qos or {}).items():
        known = name in (base.qos or {})
        settings = _settings((base.qos or {}).get(name, {}), row, QOS_KEYS)
        if settings or not known:
            words = ["modify", "qos", name, "set"] if known else ["add", "qos", name]
            yield shlex.join(["sacctmgr", *words, *settings])
    for key, row in other.associations.items():
        account, user, partition = key
        where = [f"name={user}", f"account={account}"] if user else [f"name={account}"]
        where += [f"partition={partition}"] if partition else []
        settings = _settings(base.associations.get(key, {}), row, ASSOCIATION_KEYS)
        kind = "user" if user else "account"
        if key not in base.associations:
            yield shlex.join(["sacctmgr", "add", kind, *where, *settings])
        elif settings:
            yield shlex.join(["sacctmgr", "modify", kind, "where", *where, "set", *settings])


def _settings(before: Row, after: Row, keys: tuple[str, ...]) -> list[str]:
    found = []
    for key in _differing(before, after, keys):
        value = _value(after, key)
        if "tres" in key:
            pairs = dict.fromkeys(pairs_in(_value(before, key)), "-1") | pairs_in(value)
            value = ",".join(f"{name}={amount}" for name, amount in pairs.items())
        name = (
            "Parent"
            if key == "parname"
            else SHORT_FOR.get(key) or (after.get(key) or before[key]).key
        )
        found.append(f"{name}={value or ('' if key == 'flags' else -1)}")
    return found
