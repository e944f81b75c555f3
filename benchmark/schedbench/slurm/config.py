"""A site's configuration as its files spell it. A change to a site is a change to this."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from schedbench.errors import SchedbenchError
from schedbench.reporting.wording import counted
from schedbench.slurm.absences import Absence, absences_in
from schedbench.slurm.conf import Row, read_conf, scheduler_parameters, value_in
from schedbench.slurm.hosts import hosts
from schedbench.slurm.parameters import as_slurm_takes
from schedbench.slurm.parts import nodes_and_partitions
from schedbench.slurm.tables import rows_in
from schedbench.traces.clock import Clock

_ASSUMED = {
    "qos.txt": "no QOS has a priority or a limit",
    "assoc.txt": "every account, and every user in it, has one share and no limit",
    "reservations.txt": "no node was reserved",
    "events.txt": "no node was down",
}

_INHERITED = ("maxjobs", "maxwall", "maxtres", "maxtrespernode", "maxtresmins", "priority")

Association = tuple[str, str, str]  # account, user and partition; the last two may be empty


class Move(NamedTuple):
    """The jobs of a user, an account or a partition are sent to another partition or QOS."""

    kind: str
    owner: str
    to: str
    target: str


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
    zoneless: tuple[str, ...] = ()  # the files whose times were taken as UTC
    in_use: frozenset[tuple[str, str]] = frozenset()  # nodes that ran jobs despite this State
    moves: tuple[Move, ...] = ()


def read_config(folder: Path, timezone: str | None = None) -> Config:
    if not (path := folder / "slurm.conf").is_file():
        raise SchedbenchError(
            f"There is no {path}. Copy the site's own there, or make the whole folder with "
            "`schedbench export-site`."
        )
    conf = read_conf(path, strict=True)
    settings = {entry.key.lower(): entry for entry in conf.entries if not entry.part}
    parameters, remarks = as_slurm_takes(
        scheduler_parameters(settings.pop("schedulerparameters", None))
    )
    of_parts = [entry for entry in conf.entries if entry.part]
    nodes, partitions = nodes_and_partitions(path, of_parts, "maxnodecount" in settings)
    cluster = value_in(settings, "clustername", str.lower, "")
    present = [folder / name for name in _ASSUMED if (folder / name).exists()]
    notes = [f"With no {n}, {what}." for n, what in _ASSUMED.items() if folder / n not in present]

    def table(name: str, *needed: str) -> list[Row]:
        return rows_in(folder / name, needed, cluster) if folder / name in present else []

    qos = {row["name"].value.lower(): row for row in table("qos.txt", "Name")}
    associations = {
        (row["account"].value.lower(), row["user"].value, value_in(row, "partition", str, "")): row
        for row in table("assoc.txt", "Account", "User")
    }
    associations = _own_settings(associations)
    times = "NodeName", "TimeStart", "TimeEnd"
    absences, zoneless = [], []
    for name, needed in (("reservations.txt", ("Name", *times)), ("events.txt", times)):
        clock = Clock(timezone)
        found, strangers = absences_in(table(name, *needed), nodes, clock, "Name" in needed)
        absences += found
        zoneless += [name] if clock.assumed_utc else []
        if strangers:
            notes.append(
                f"{name} names {counted(len(strangers), 'node')} that slurm.conf does not have, "
                f"such as {strangers[0]}. The replay runs no job on those."
            )
    return Config(
        *(settings, parameters, nodes, partitions, qos if folder / "qos.txt" in present else None),
        *(
            associations,
            absences,
            (*conf.notes, *remarks, *notes),
            (*conf.files, *present),
            (*zoneless,),
        ),
    )


def _own_settings(rows: dict[Association, Row]) -> dict[Association, Row]:
    """sacctmgr repeats on each row what it inherits. Without that, a change to an account reaches
    those below it, as it does in Slurm."""

    def own(key: Association, row: Row) -> Row:
        above = key[0] if key[1] else value_in(row, "parname", str.lower, "root")
        parent = rows.get((above, "", ""), {}) if (above, "", "") != key else {}
        shared = (
            k for k in _INHERITED if k in row and k in parent and row[k].value == parent[k].value
        )
        return row | {name: row[name]._replace(value="") for name in shared}

    return {key: own(key, row) for key, row in rows.items()}


def nodes_of(config: Config, partition: str) -> list[str]:
    return value_in(config.partitions[partition], "nodes", hosts, [])
