"""Making a site's folder with Slurm's own commands."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.slurm.commands import (
    RefusalError,
    controller_settings,
    output,
    shown_settings,
    table,
)
from schedbench.slurm.conf import Row
from schedbench.slurm.export_conf import conf_lines, conf_text
from schedbench.slurm.export_jobs import ASK, jobs_text, spelt_time
from schedbench.slurm.rules import values_of
from schedbench.storage import write_together

_LIMITS = (
    "GrpJobs,GrpTRES,GrpTRESRunMins,GrpTRESMins,GrpWall,GrpJobsAccrue,MaxWall,MaxTRES,"
    "MaxTRESPerNode,MaxTRESMins"
)
_TABLES = {  # what sacctmgr is to show, its format, and the words of PrivateData that hide it
    "qos.txt": (
        "qos",
        f"Name,Priority,Flags,UsageFactor,UsageThreshold,LimitFactor,Preempt,PreemptMode,{_LIMITS},"
        "MinTRES,MaxJobsPU,MaxTRESPU,MaxTRESRunMinsPU,MaxJobsPA,MaxTRESPA,MaxTRESRunMinsPA,"
        "MaxJobsAccruePU,MaxJobsAccruePA,MinPrioThreshold,GraceTime,PreemptExemptTime",
        set[str](),
    ),
    "assoc.txt": (
        "assoc",
        f"Cluster,Account,User,Partition,ParentName,Share,Priority,{_LIMITS},MaxJobs,"
        "MaxJobsAccrue,DefaultQOS",
        {"users", "accounts"},
    ),
    "reservations.txt": (
        "reservation",
        "Cluster,Name,TRES,Flags,TimeStart,TimeEnd,NodeName",
        {"reservations"},
    ),
    "events.txt": ("event", "Cluster,NodeName,TimeStart,TimeEnd,State", {"events"}),
}
HALF_LIVES, MOST_HISTORY = 5, timedelta(90)  # of earlier jobs; older ones hold 3% of the usage
_FORESIGHT = timedelta(30)  # Nodes drain ahead of a reservation that begins after the window.
_JUST_NOW = timedelta(minutes=10)


def export_site(
    folder: Path, since: datetime, until: datetime, for_a_forecast: bool = False
) -> list[Path]:
    """Write a site's folder. Nothing is written unless it can hold all of the period's jobs."""
    names = "jobs.txt", "slurm.conf", *_TABLES, "window.txt", "sshare.txt"
    if present := [folder / name for name in names if (folder / name).exists()]:
        raise SchedbenchError(f"{present[0]} is there already. Export to a new folder.")
    if since >= (until := min(until, now := datetime.now()).replace(microsecond=0)):
        raise SchedbenchError("--since must be before --until, and before now.")
    shown = controller_settings(output("scontrol", "show", "config"))
    if not shown.get("ClusterName"):
        raise SchedbenchError("`scontrol show config` names no ClusterName.")
    lines, (hidden, is_trusted) = conf_lines(shown), _privacy(shown)
    history = _history({e.key.lower(): e for line in lines for e in line if not e.part})
    if for_a_forecast and "usage" not in hidden:
        history = timedelta()  # sshare has the usage of the moment.
    partitions = [line[0].value for line in lines if line[0].key.lower() == "partitionname"]
    files = {
        "jobs.txt": jobs_text(since - history, since, until, partitions),
        "slurm.conf": conf_text(lines),
    }
    users = _users_in(files["jobs.txt"])
    if not (is_trusted or hidden) and len(users) == 1 and users == {output("id", "-un").strip()}:
        note(f"These jobs are all yours. If others ran jobs too, PrivateData hides them. {ASK}")
    if "jobs" in hidden and not (is_trusted and len(users) > 1):
        raise SchedbenchError(
            "The accounting database has PrivateData=jobs, so it shows you only some of the jobs, "
            f"and a replay needs them all. Nothing was written. {ASK}"
        )
    hidden = set() if is_trusted else hidden
    files |= dict(_tables(shown["ClusterName"], since, until, hidden))
    files["window.txt"] = f"Start|End\n{int(since.timestamp())}|{int(until.timestamp())}\n".encode()
    if "usage" in hidden:
        note(f"PrivateData=usage hides others' usage, so there is no sshare.txt. {ASK}")
    elif now - until < _JUST_NOW:  # Slurm keeps no earlier usage.
        try:
            files["sshare.txt"] = output("sshare", "-aPl")
        except RefusalError as error:
            note(f"sshare failed ({error.cause}), so usage will come from the earlier jobs alone.")
    usual = os.umask(0o077)  # The files say who ran what, and a login node is shared.
    try:
        write_together({folder / name: content for name, content in files.items()})
    finally:
        os.umask(usual)
    return [folder / name for name in files]


def _privacy(shown: dict[str, str]) -> tuple[set[str], bool]:
    """What PrivateData hides from this user, and whether this is Slurm's own user, or root.

    Only the database knows what it hides. Where it will not say, the controller's word stands.
    """
    database = {}
    with suppress(RefusalError):
        database = shown_settings(output("sacctmgr", "--readonly", "show", "config"))
    hidden = {*(shown | database).get("PrivateData", "").lower().split(",")} - {"", "none"}
    hidden |= {"usage"} & {*shown.get("PrivateData", "").lower().split(",")}
    if hidden and _is_operator():
        note(f"PrivateData={','.join(sorted(hidden))} is set, but hides nothing from an operator.")
        return set(), True
    return hidden, not os.getuid() or f"({os.getuid()})" in database.get("SlurmUser", "")


def _is_operator() -> bool:
    with suppress(RefusalError):
        name = output("id", "-un").decode().strip()
        level = output("sacctmgr", "--readonly", "-nP", "show", "user", name, "format=AdminLevel")
        return level.strip() in (b"Operator", b"Administrator")
    return False


def _users_in(jobs: bytes) -> set[bytes]:
    header, *rows = (line.split(b"|") for line in jobs.splitlines() or [b""])
    at = header.index(b"User") if b"User" in header else len(header)
    return {row[at] for row in rows if len(row) > at}


def _history(settings: Row) -> timedelta:
    """How far back to fetch the jobs whose usage still counts as the window begins."""
    values = values_of(settings, {})
    half_life = timedelta(seconds=values["PriorityDecayHalfLife"]) or MOST_HISTORY
    return min(HALF_LIVES * half_life, MOST_HISTORY) if values["PriorityType"] else timedelta()


def _tables(
    cluster: str, since: datetime, until: datetime, hidden: set[str]
) -> Iterator[tuple[str, bytes]]:
    for name, (what, columns, private) in _TABLES.items():
        if words := sorted(private & hidden):
            note(f"PrivateData={words[0]} hides some or all of {name}, so it is left out. {ASK}")
            continue
        end = until + _FORESIGHT if what == "reservation" else until
        where = [f"cluster={cluster}"] if "Cluster" in columns else []
        where += (
            [f"start={spelt_time(since)}", f"end={spelt_time(end)}"]
            if "TimeStart" in columns
            else []
        )
        command = ["sacctmgr", "--readonly", "-P", "show", what, *where]
        try:
            text = table([*command, "format="], columns.split(","))
        except RefusalError as error:
            if error.cause != "permission denied":
                raise
            note(f"You may not see what {name} would hold (PrivateData), so it is left out. {ASK}")
            continue
        if "TimeStart" in columns or len(text.splitlines()) > 1:
            yield name, text
        else:
            note(f"sacctmgr shows no {what} to you, so there is no {name}. {ASK}")
