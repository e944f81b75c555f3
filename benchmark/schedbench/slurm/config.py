"""A site's configuration as its files spell it. A change to a site is a change to this."""

import re
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from schedbench.errors import SchedbenchError
from schedbench.slurm.conf import (
    MAX_NODES,
    Entry,
    Row,
    host_list,
    hosts,
    read_conf,
    scheduler_parameters,
    split_host,
    value_in,
    words_in,
)
from schedbench.traces.clock import Clock
from schedbench.traces.log import UNKNOWN
from schedbench.traces.tables import read_table
from schedbench.traces.text import excerpt, line_error

# The titles that sacctmgr prints are short for the names that it takes.
SHORT_FOR = {
    "maxjobspu": "MaxJobsPerUser", "maxtrespu": "MaxTRESPerUser", "maxjobspa": "MaxJobsPerAccount",
    "maxtrespa": "MaxTRESPerAccount", "maxtresrunminspu": "MaxTRESRunMinsPerUser",
    "maxtresrunminspa": "MaxTRESRunMinsPerAccount", "share": "Fairshare", "parname": "ParentName",
    "minpriothres": "MinPrioThreshold", "usagethres": "UsageThreshold",
    "defqos": "DefaultQOS", "procs": "CPUs", "feature": "Features",
    "socketsperboard": "Sockets",
}  # fmt: skip
_KEYS = {name.lower(): short for short, name in SHORT_FOR.items()}
_ASSUMED = {
    "qos.txt": "no QOS has a priority or a limit",
    "assoc.txt": "every account, and every user in it, has one share and no limit",
    "reservations.txt": "no node was reserved",
    "events.txt": "no node was down",
}
_UNUSABLE = re.compile(r"(?<![a-z]_)(down|drain|drng|fail|unk|future|inval|no_respond|reboot)")

Association = tuple[str, str, str]  # account, user and partition; the last two may be empty


class Absence(NamedTuple):
    """Some nodes are reserved, or with no name they are down."""

    nodes: list[str]
    start: int
    end: int  # UNKNOWN if it had not ended
    name: str


@dataclass(frozen=True)
class Config:
    settings: Row  # of the whole cluster
    parameters: Row  # those in SchedulerParameters
    nodes: dict[str, Row]
    partitions: dict[str, Row]
    qos: dict[str, Row] | None  # None with no qos.txt
    associations: dict[Association, Row]
    absences: list[Absence] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()


def key_of(name: str) -> str:
    """One spelling of the several that Slurm has for a setting."""
    name = name.lower().replace(" ", "")
    return _KEYS.get(name, name)


def read_config(folder: Path, timezone: str | None = None, *, edited: bool = False) -> Config:
    """An `edited` copy may have lost nodes that its reservations and events still name."""
    if not (path := folder / "slurm.conf").is_file():
        raise SchedbenchError(
            f"There is no {path}. Copy the site's own there, or make the whole folder with "
            "`schedbench export-site`."
        )
    conf = read_conf(path, strict=True)
    settings = {entry.key.lower(): entry for entry in conf.entries if not entry.part}
    parameters = scheduler_parameters(settings.pop("schedulerparameters", None))
    nodes, partitions = _parts(path, [entry for entry in conf.entries if entry.part])
    cluster = value_in(settings, "clustername", str.lower, "")
    present = [folder / name for name in _ASSUMED if (folder / name).exists()]
    notes = [f"With no {n}, {what}." for n, what in _ASSUMED.items() if folder / n not in present]

    def table(name: str, *needed: str) -> list[Row]:
        return _table(folder / name, needed, cluster) if folder / name in present else []

    qos = {row["name"].value.lower(): row for row in table("qos.txt", "Name")}
    associations = {
        (row["account"].value.lower(), row["user"].value, value_in(row, "partition", str, "")): row
        for row in table("assoc.txt", "Account", "User")
    }
    times, clock = ("NodeName", "TimeStart", "TimeEnd"), Clock(timezone)
    rows = [(row, row["name"].value) for row in table("reservations.txt", "Name", *times)]
    rows += [
        (row, "")
        for row in table("events.txt", *times)
        if _UNUSABLE.search(value_in(row, "state", str.lower, "down"))
    ]
    absences = []
    for row, name in rows:
        names = value_in(row, "nodename", hosts, [])
        if not edited:
            _check_known(row["nodename"], names, nodes, ", or remove this line")
        if (start := row["timestart"].parsed(clock)) == UNKNOWN:
            raise row["timestart"].error("must be a time")
        known = [node for node in names if node in nodes]
        absences.append(Absence(known, start, row["timeend"].parsed(clock), name))
    return Config(
        *(settings, parameters, nodes, partitions, qos if folder / "qos.txt" in present else None),
        *(associations, absences, (*conf.notes, *notes), (*conf.files, *present)),
    )


def nodes_of(config: Config, partition: str) -> list[str]:
    return value_in(config.partitions[partition], "nodes", hosts, [])


def in_slurms_order(names: list[str]) -> list[str]:
    return sorted(names, key=lambda name: (split_host(name)[0], int(split_host(name)[1] or -1)))


def _parts(path: Path, entries: list[Entry]) -> tuple[dict[str, Row], dict[str, Row]]:
    """The nodes and partitions, with their DEFAULT lines applied and their NodeSets spelt out."""
    found: dict[str, dict[str, Row]] = {"nodename": {}, "partitionname": {}, "nodeset": {}}
    defaults: dict[str, Row] = {kind: {} for kind in found}
    nodes, partitions, sets = found.values()
    down = []
    for _, line in groupby(entries, lambda entry: (entry.path, entry.line)):
        first, *rest = line
        kind, row = first.key.lower(), {key_of(entry.key): entry for entry in rest}
        if kind == "downnodes":
            down.append((first, row.get("state", first._replace(key="State", value="DOWN"))))
        elif kind in found and first.value.upper() == "DEFAULT":
            defaults[kind] = defaults[kind] | row
        elif kind in found:
            row = defaults[kind] | row | {kind: first}
            for name in first.parsed(hosts) if kind == "nodename" else [first.value]:
                if name in found[kind] or len(found[kind]) >= MAX_NODES:
                    raise first.fault(f"{excerpt(name)} is defined twice. Keep one of its lines.")
                found[kind][name] = row
    if not (nodes and partitions):
        raise SchedbenchError(
            f"{path} has no {'PartitionName' if nodes else 'NodeName'} line. Give the site's whole "
            "slurm.conf, with the files that it includes."
        )
    for entry, state in down:
        _check_known(entry, names := entry.parsed(hosts), nodes)
        nodes |= {name: nodes[name] | {"state": state} for name in names}
    groups = {"ALL": list(nodes)}
    for name, row in sets.items():
        wanted = words_in(row, "feature")
        groups[name] = value_in(row, "nodes", hosts, [])
        groups[name] += [node for node in nodes if wanted & words_in(nodes[node], "feature")]
    for name, row in partitions.items():
        if "nodes" in row:
            entry = row["nodes"]
            listed = entry.parsed(hosts)
            listed = [
                n for x in listed for n in groups.get("ALL" if x.upper() == "ALL" else x, [x])
            ]
            _check_known(entry, listed, nodes, ", or correct the name")
            spelt = host_list(in_slurms_order([*dict.fromkeys(listed)]))
            partitions[name] = row | {"nodes": entry._replace(value=spelt)}
    return {name: nodes[name] for name in in_slurms_order([*nodes])}, partitions


def _check_known(entry: Entry, names: list[str], nodes: dict[str, Row], fix: str = "") -> None:
    if unknown := [name for name in names if name not in nodes]:
        raise entry.fault(
            f"node {unknown[0]} is unknown. Give it a NodeName line in slurm.conf{fix}."
        )


def _table(path: Path, needed: tuple[str, ...], cluster: str) -> list[Row]:
    """What `sacctmgr -P show` printed, for this cluster."""
    table = read_table(path, {title.lower() for title in needed}, plain="|")
    if not (first := table.line):
        raise SchedbenchError(f"{path} is empty. Export it again, or remove it.")
    titles, rows = [title.strip(' "') for title in table.titles], []
    keys = [key_of(title) for title in titles]
    if missing := [title for title in needed if key_of(title) not in keys]:
        fix = "Add it to the format of `sacctmgr -P show`, or use `schedbench export-site`."
        raise line_error(path, first, f"there is no column {missing[0]}. {fix}")
    for number, cells in table.rows:
        found = [cell.strip().strip('"') for cell in cells]
        if "reason" in keys and (spare := len(found) - len(keys)) > 0:  # It may hold a |.
            del found[keys.index("reason") : keys.index("reason") + spare]
        if table.delimiter == "\t":  # An editor takes empty cells at the end for stray space.
            found += [""] * (len(keys) - len(found))
        if problem := table.misfit(found):
            raise line_error(path, number, f"{problem} Export it again.")
        entries = (Entry(path, number, *pair) for pair in zip(titles, found, strict=False))
        rows.append(dict(zip(keys, entries, strict=True)))
    if not rows and "TimeStart" not in needed:
        raise line_error(path, first, "no row follows this header. Export it again, or remove it.")
    own = [row for row in rows if value_in(row, "cluster", str.lower, cluster) == cluster]
    return own if len({value_in(row, "cluster", str.lower, "") for row in rows}) > 1 else rows
