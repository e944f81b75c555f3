"""The times at which nodes were reserved or down."""

import re
from collections.abc import Collection
from typing import NamedTuple

from schedbench.slurm.conf import Row, value_in, words_in
from schedbench.slurm.hosts import hosts
from schedbench.slurm.resources import resources_in
from schedbench.traces.clock import Clock
from schedbench.traces.log import UNKNOWN

# Slurm records an event when a node leaves service, and prints its state in many short forms, such
# as FUTR and BOOT^. In these few the node still takes jobs, if only after it is powered up.
_IN_SERVICE = re.compile(
    r"((idle|alloc(ated)?|mix(ed)?|comp(leting)?|maint(enance)?|resv|reserved|plnd|planned|cloud"
    r"|pow(er(ed|ing)?)?_(dn|down|up)|dynamic\w*)[-+~#%!$@]*)+"
)


class Absence(NamedTuple):
    """Some nodes are reserved, or with no name they are down."""

    nodes: list[str]
    start: int
    end: int  # UNKNOWN if it had not ended
    name: str
    cpus: int = 0  # reserved over all its nodes, or 0 if that is not known
    flags: tuple[str, ...] | None = None  # in lower case, or None if they are not known
    made: int = 0  # when Slurm first knew of it


def absences_in(
    rows: list[Row], known: Collection[str], clock: Clock, reserved: bool
) -> tuple[list[Absence], list[str]]:
    """The rows of reservations.txt or events.txt, and their nodes that are not `known`."""
    absences, strangers = [], dict[str, None]()
    for row in rows:
        if not reserved and _IN_SERVICE.fullmatch(value_in(row, "state", str.lower, "down")):
            continue
        names = [] if words_in(row, "nodename") <= {"none"} else row["nodename"].parsed(hosts)
        if (start := row["timestart"].parsed(clock)) == UNKNOWN:
            raise row["timestart"].error("must be a time")
        nodes = [node for node in names if node in known]
        strangers |= dict.fromkeys(node for node in names if node not in known)
        absence = Absence(nodes, start, row["timeend"].parsed(clock), "")
        if reserved:
            cpus = value_in(row, "tres", resources_in, {}).get("cpu", 0)
            flags = (*sorted(words_in(row, "flags")),) if "flags" in row else None
            absence = absence._replace(name=row["name"].value, cpus=cpus, flags=flags)
        absences.append(absence)
    return absences, [*strangers]
