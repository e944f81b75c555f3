"""The lines that would make a change in Slurm, and on this cluster alone."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from schedbench.slurm.accounts import ASSOCIATION_KEYS, QOS_KEYS
from schedbench.slurm.changes import kind_of
from schedbench.slurm.conf import Entry, Row, value_in
from schedbench.slurm.config import Config, nodes_of
from schedbench.slurm.hardware import PARTITION_KEYS
from schedbench.slurm.hosts import host_list
from schedbench.slurm.parameters import PARAMETERS, SWITCHES
from schedbench.slurm.resources import pairs_in
from schedbench.slurm.rules import SETTINGS, values_of
from schedbench.slurm.tables import SHORT_FOR
from schedbench.slurm.victims import grace_seconds
from schedbench.slurm.vocabulary import HIDDEN

# The spellings that sacctmgr takes for setting these, where those are not its full names.
_TO_SET = SHORT_FOR | {
    "maxtresrunminspu": "MaxTRESRunMinsPU", "maxtresrunminspa": "MaxTRESRunMinsPA",
    "minpriothres": "MinPrioThresh", "parname": "Parent",
}  # fmt: skip


_TO_CLEAR = {"preempt": "", "preemptmode": "cluster"}


def remarks_on(base: Config, other: Config) -> Iterator[str]:
    """What to know before applying the lines."""
    changed = [
        n
        for n, row in (base.qos or {}).items()
        if _settings(row, (other.qos or {}).get(n, row), QOS_KEYS)
    ]
    if changed:
        yield (
            "All the clusters of one accounting database share each QOS. If another cluster uses "
            f"{' or '.join(f'QOS {name}' for name in changed)}, make the change in a new QOS."
        )
    yield from (
        f"The jobs of {move.kind} {move.owner} must be submitted with --{move.to}={move.target}. "
        "The tables here count them where they really ran."
        for move in other.moves
        if move not in base.moves
    )
    used = {node for name in other.partitions for node in nodes_of(other, name)}
    if idle := [name for name in other.nodes if name not in base.nodes and name not in used]:
        yield (
            f"No partition has {host_list(idle)}, so no job can run there. Add it to a "
            "partition's Nodes."
        )
    old, new = (
        {(each.name, each.start, each.end, each.cpus) for each in c.absences} for c in (base, other)
    )
    if names := sorted({each[0] for each in old ^ new} - {""}):
        yield f"It adds, moves or drops the reservations: {', '.join(names)}."
    if any(not each[0] for each in old ^ new):
        yield "Its outages, in events.txt, differ from the site's."
    yield from (
        note for note in other.notes if note.startswith("Slurm ") and note not in base.notes
    )


def touched(base: Config, other: Config) -> set[tuple[str, str]]:
    """The partitions and QOS whose settings differ, and any one such user, in lower case."""
    old, new = base.qos or {}, other.qos or {}
    found = {("QOS", name) for name in old if _differing(old[name], new.get(name, {}), QOS_KEYS)}
    altered = {
        name
        for name, row in other.nodes.items()
        if kind_of(row) != kind_of(base.nodes.get(name, {}))
    }
    for name, row in other.partitions.items():
        own = _differing(base.partitions.get(name, {}), row, PARTITION_KEYS)
        if (
            own
            or ("QOS", _value(row, "qos").lower()) in found
            or altered & {*nodes_of(other, name)}
        ):
            found.add(("partition", name.lower()))
    rows = base.associations.items()
    users = {
        key[1].lower()
        for key, row in rows
        if _differing(row, other.associations.get(key, {}), ASSOCIATION_KEYS)
    }
    return found | {("user", name) for name in users if len(users) == 1}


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
    return f'{entry.key}="{entry.value}"' if re.search(r"[\s=]|^$", entry.value) else str(entry)


def _conf_lines(base: Config, other: Config) -> Iterator[str]:
    for key in _differing(base.settings, other.settings, map(str.lower, SETTINGS)):
        yield (
            _spelt(other.settings[key])
            if _value(other.settings, key)
            else f"# remove {base.settings[key]}"
        )
    yield from _needed_too(base, other)
    before, after = (
        {k: e.value for k, e in each.parameters.items() if k in PARAMETERS}
        for each in (base, other)
    )
    if before != after:
        values = values_of(other.settings, other.parameters)
        options = ",".join(
            key if key in SWITCHES else str(entry).removesuffix("=")
            for key, entry in other.parameters.items()
            if key not in SWITCHES or values[key]
        )
        yield (
            f"SchedulerParameters={options}" if options else "# remove the line SchedulerParameters"
        )
    if lost := [name for name in base.nodes if name not in other.nodes]:
        yield f"# remove the nodes {host_list(lost)}"
    kinds: dict[tuple[str, ...], list[str]] = {}
    for name, row in other.nodes.items():
        if name not in base.nodes or kind_of(base.nodes[name]) != kind_of(row):
            kinds.setdefault(kind_of(row), []).append(name)
    yield from (" ".join([f"NodeName={host_list(names)}", *kind]) for kind, names in kinds.items())
    yield from (
        f"# remove PartitionName={name}" for name in base.partitions if name not in other.partitions
    )
    for name, row in other.partitions.items():
        if name not in base.partitions or _differing(base.partitions[name], row, PARTITION_KEYS):
            rest = (_spelt(entry) for key, entry in row.items() if key != "partitionname")
            yield " ".join([f"PartitionName={name}", *rest])


def _needed_too(base: Config, other: Config) -> Iterator[str]:
    """Lines without which Slurm would not start after the change."""
    old, new = (values_of(each.settings, each.parameters) for each in (base, other))
    if old["PriorityDecayHalfLife"] and not (
        new["PriorityDecayHalfLife"] or "priorityusageresetperiod" in other.settings
    ):
        yield "PriorityUsageResetPeriod=NONE"
    turned_off = new["PreemptType"].endswith("none") and not old["PreemptType"].endswith("none")
    if turned_off and new["PreemptMode"] not in ("off", "gang"):
        yield "PreemptMode=OFF"
    was_linear, is_linear = (each["SelectType"] == "select/linear" for each in (old, new))
    if is_linear and not was_linear and new["SelectTypeParameters"] != "cr_memory":
        counts_memory = "memory" in new["SelectTypeParameters"]
        yield (
            "SelectTypeParameters=CR_Memory"
            if counts_memory
            else "# remove the line SelectTypeParameters"
        )


def _cluster(config: Config) -> str:
    """The name by which accounting knows it. With no ClusterName, assoc.txt has only one."""
    rows = (
        {"clustername": row["cluster"]} for row in config.associations.values() if "cluster" in row
    )
    names = (value_in(row, "clustername", str.lower, "") for row in (config.settings, *rows))
    return next(filter(None, names), HIDDEN)


def _commands(base: Config, other: Config) -> Iterator[str]:
    for name, row in (other.qos or {}).items():
        known = name in (base.qos or {})
        settings = _settings((base.qos or {}).get(name, {}), row, QOS_KEYS)
        if settings or not known:
            words = ["modify", "qos", name, "set"] if known else ["add", "qos", name]
            yield shlex.join(["sacctmgr", *words, *settings])
    cluster, split = _cluster(base), {key[:2] for key in base.associations if key[2]}
    for key, row in other.associations.items():
        account, user, partition = key
        where = [f"name={user}", f"account={account}"] if user else [f"name={account}"]
        # With no partition named, sacctmgr would change the user's rows for partitions too.
        where += [f"partition={partition}"] if partition or (account, user) in split else []
        where += [f"cluster={cluster}"]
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
        value = str(grace_seconds(value or "0")) if key == "gracetime" else value
        name = _TO_SET.get(key) or (after.get(key) or before[key]).key
        found.append(f"{name}={value or _TO_CLEAR.get(key, -1)}")
    return found
