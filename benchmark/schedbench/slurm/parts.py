"""The nodes and partitions of a slurm.conf, with DEFAULT lines applied and sets spelt out."""

import re
from itertools import chain, groupby
from pathlib import Path

from schedbench.errors import SchedbenchError
from schedbench.slurm.conf import Entry, Row, words_in
from schedbench.slurm.hosts import MAX_NODES, host_list, hosts, in_slurms_order, items_in
from schedbench.slurm.tables import key_of
from schedbench.traces.text import excerpt

_BY_FEATURE = re.compile(r"feature\{([^}]*)\}", re.IGNORECASE)
Rows = dict[str, Row]  # by name


def nodes_and_partitions(path: Path, entries: list[Entry], dynamic: bool) -> tuple[Rows, Rows]:
    """A `dynamic` cluster may have nodes that register themselves, and have no line."""
    found: dict[str, Rows] = {"nodename": {}, "partitionname": {}, "nodeset": {}}
    defaults: Rows = {kind: {} for kind in found}
    nodes, partitions, sets = found.values()
    down = []
    for _, line in groupby(entries, lambda entry: (entry.path, entry.line)):
        first, *rest = line
        kind, row = first.key.lower(), {key_of(entry.key): entry for entry in rest}
        if kind == "downnodes":
            down.append((first, row.get("state", first._replace(key="State", value="DOWN"))))
        elif kind in found and kind != "nodeset" and first.value.upper() == "DEFAULT":
            row.pop("selecttypeparameters", None)  # Slurm does not hand this one down.
            defaults[kind] = defaults[kind] | row
        elif kind in found:
            row = defaults[kind] | row | {kind: first}
            if both := row.pop("priority", None):  # This older key overrides its two successors.
                row |= {
                    k.lower(): both._replace(key=k) for k in ("PriorityTier", "PriorityJobFactor")
                }
            for name in first.parsed(hosts) if kind == "nodename" else [first.value]:
                if name in found[kind] and kind != "nodeset":
                    raise first.fault(f"{excerpt(name)} is defined twice. Keep one of its lines.")
                found[kind][name] = row
            if len(nodes) > MAX_NODES:
                raise first.fault(f"this line passes the limit of {MAX_NODES:,} nodes in all.")
    if dynamic and not nodes:
        raise SchedbenchError(
            f"{path} has no NodeName line, since its nodes are dynamic: they register themselves "
            "(MaxNodeCount). `scontrol show nodes` describes them. Add a NodeName line for each, "
            "or run `schedbench export-site`, which does that."
        )
    if not (nodes and partitions):
        raise SchedbenchError(
            f"{path} has no {'PartitionName' if nodes else 'NodeName'} line. Give the site's whole "
            "slurm.conf, with the files that it includes."
        )
    for entry, state in down:
        nodes |= {
            name: nodes[name] | {"state": state}
            for name in _named(entry, nodes, {})
            if name in nodes
        }
    groups = {
        name: (_named(row["nodes"], nodes, {}) if "nodes" in row else [])
        + _having(words_in(row, "feature"), nodes)
        for name, row in sets.items()
    }
    for name, row in partitions.items():
        if "nodes" in row:
            entry = row["nodes"]
            listed = dict.fromkeys(_named(entry, nodes, groups))
            if (unknown := [each for each in listed if each not in nodes]) and not dynamic:
                raise entry.fault(
                    f"node {unknown[0]} is unknown. Give it a NodeName line in slurm.conf, or "
                    "correct the name."
                )
            spelt = host_list(in_slurms_order([each for each in listed if each in nodes]))
            partitions[name] = row | {"nodes": entry._replace(value=spelt)}
    return {name: nodes[name] for name in in_slurms_order([*nodes])}, partitions


def _named(entry: Entry, nodes: Rows, groups: dict[str, list[str]]) -> list[str]:
    """The nodes of a list that may also hold ALL, the names of sets, and feature{NAME}."""
    features = {
        each.lower() for found in _BY_FEATURE.findall(entry.value) for each in found.split(",")
    }
    named = _having(features, nodes)
    for item in items_in(_BY_FEATURE.sub("", entry.value)):
        if item in groups:
            named += groups[item]
        else:
            listed = entry._replace(value=item).parsed(hosts)
            named += chain(*(nodes if n.upper() == "ALL" else groups.get(n, [n]) for n in listed))
    return named


def _having(features: set[str], nodes: Rows) -> list[str]:
    return [name for name, row in nodes.items() if features and features & words_in(row, "feature")]
