"""The slurm.conf of an export: from the file if this machine has it, and else from scontrol."""

import os
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from schedbench.console import note
from schedbench.slurm.commands import output
from schedbench.slurm.conf import Entry, read_conf
from schedbench.slurm.hosts import host_list, hosts, in_slurms_order
from schedbench.slurm.unmodelled import could_move_a_start
from schedbench.slurm.vocabulary import concealed, is_known

# Where Slurm's commands look after $SLURM_CONF. The last is a configless node's copy.
USUAL_PATHS = ("/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/run/slurm/conf/slurm.conf")
_OF_NODES = {
    "CPUTot": "CPUs", "AvailableFeatures": "Features", "CPUSpecList": "CpuSpecList",
    **{key: key for key in (
        "Boards", "Sockets", "CoresPerSocket", "ThreadsPerCore", "CoreSpecCount", "RealMemory",
        "MemSpecLimit", "Gres", "Weight",
    )},
}  # fmt: skip
_NOT_SETTINGS = re.compile(r"[A-Z_]+|Total(CPUs|Nodes)|JobDefaults|NodeSets|NodeIndices")
_UNIT = re.compile(r" (u?sec|min|percent|nodes/min)$")
# A file may leave these to defaults, which differ between releases.
_BY_RELEASE = ("ClusterName", "PriorityType", "SelectType", "SelectTypeParameters")
_UNSET = ("", "(null)", "N/A", "NONE", "UNLIMITED")
Line = list[Entry]


def conf_lines(shown: dict[str, str]) -> list[Line]:
    """The cluster's configuration. `shown` is what `scontrol show config` printed."""
    if (lines := _of_a_file(shown)) is None:
        note(
            "This machine has no copy of slurm.conf, so the settings are those that scontrol shows."
        )
        lines = [*_of_the_cluster(shown), *_of_nodes(set()), *_of_partitions()]
        for key, what in (("NodeName", "nodes"), ("PartitionName", "partitions")):
            if not any(line[0].key == key for line in lines):
                note(
                    f"scontrol showed no {what}, and a replay needs them. Add the controller's "
                    f"{key} lines to slurm.conf."
                )
    elif any(line[0].key.lower() == "maxnodecount" for line in lines):
        firsts = (line[0] for line in lines if line[0].key.lower() == "nodename")
        known = {name for entry in firsts for name in entry.parsed(hosts)}
        lines = [*_of_nodes(known), *lines]  # They come first, so that no DEFAULT line alters them.
    return lines


def conf_text(lines: list[Line]) -> bytes:
    """Only the keys that are used or listed are kept."""
    kept = ([entry for entry in line if _is_needed(entry)] for line in lines)
    return "".join(" ".join(map(_spelt, line)) + "\n" for line in kept if line).encode()


def _spelt(entry: Entry) -> str:
    return f'{entry.key}="{entry.value}"' if re.search(r"\s|^$", entry.value) else str(entry)


def _is_needed(entry: Entry) -> bool:
    """A partition keeps its whole line, since a what-if gives that line to paste."""
    if entry.part in ("partitionname", "frontendname"):
        return entry.part == "partitionname"
    return is_known(entry.part, entry.key) or could_move_a_start(entry.key)


def _of_a_file(shown: dict[str, str]) -> list[Line] | None:
    """The controller's path may not be this machine's, and another cluster's file may be here."""
    for name in filter(None, (shown.get("SLURM_CONF"), os.environ.get("SLURM_CONF"), *USUAL_PATHS)):
        if os.access(name, os.R_OK) and Path(name).is_file():
            entries = read_conf(Path(name)).entries
            own = shown["ClusterName"].lower()
            names = {entry.value.lower() for entry in entries if entry.key.lower() == "clustername"}
            if own in names or (not names and name == shown.get("SLURM_CONF")):
                lines = [
                    [*line] for _, line in groupby(entries, lambda each: (each.path, each.line))
                ]
                given = {entry.key.lower() for entry in entries if not entry.part}
                unsaid = (k for k in _BY_RELEASE if k in shown and k.lower() not in given)
                return [*([_entry("", key, shown[key])] for key in unsaid), *lines]
    return None


def _entry(part: str, key: str, value: str) -> Entry:
    return Entry("scontrol", 0, key, concealed(part, key, value)[0], part)


def _of_the_cluster(shown: dict[str, str]) -> Iterator[Line]:
    for key, value in shown.items():
        if not (_NOT_SETTINGS.fullmatch(key) or key == "MaxNodeCount" or value in _UNSET[:3]):
            yield [_entry("", key, _UNIT.sub("", value))]


def _records(what: str, first: str) -> Iterator[tuple[str, dict[str, str]]]:
    """The name and fields of each node or partition. Free text comes last, so a key's first value
    is the true one."""
    text = output("scontrol", "--all", "show", what).decode(errors="replace")
    for record in re.split(f"^{first}=", text, flags=re.MULTILINE)[1:]:
        yield record.split()[0], dict(reversed(re.findall(r"(?<=\s)(\w+)=(\S*)", record)))


def _of_nodes(known: set[str]) -> Iterator[Line]:
    """A node's State is only that of the moment, and events.txt has the outages."""
    alike: dict[tuple[Entry, ...], list[str]] = {}
    for name, fields in _records("nodes", "NodeName"):
        if name not in known:
            given = (key for key in _OF_NODES if fields.get(key, "") not in _UNSET)
            line = tuple(
                _entry("nodename", _OF_NODES[key], re.sub(r"\(.*?\)", "", fields[key]))
                for key in given
            )
            alike.setdefault(line, []).append(name)
    for line, names in alike.items():
        yield [_entry("nodename", "NodeName", host_list(in_slurms_order(names))), *line]


def _of_partitions() -> Iterator[Line]:
    for name, fields in _records("partitions", "PartitionName"):
        given = [key for key in reversed(fields) if fields[key] not in _UNSET]
        pairs = [("PartitionName", name), *((key, fields[key]) for key in given)]
        yield [
            _entry("partitionname", *pair)
            for pair in pairs
            if pair[0] in ("LLN", "QOS") or not _NOT_SETTINGS.fullmatch(pair[0])
        ]
