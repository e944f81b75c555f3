"""Making a site's folder with Slurm's own commands. They only read."""

import os
import re
import shlex
import subprocess
from datetime import datetime
from itertools import compress, groupby
from pathlib import Path

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.slurm.conf import read_conf
from schedbench.slurm.tables import key_of
from schedbench.slurm.vocabulary import is_known
from schedbench.storage import write_together

JOB_COLUMNS = (
    "JobID,JobIDRaw,User,Account,Partition,Submit,Eligible,Start,End,ElapsedRaw,TimelimitRaw,NCPUS,"
    "ReqCPUS,State,QOS,ReqTRES,AllocTRES,ReqMem,NNodes,ReqNodes,NodeList,Constraints,Flags,Reason,"
    "Suspended,Reservation"
)
_GROUP_LIMITS = "GrpJobs,GrpTRES,GrpTRESRunMins,GrpTRESMins,GrpWall,GrpJobsAccrue"
_TABLES = {  # what sacctmgr is to show, and its format
    "qos.txt": (
        "qos",
        f"Name,Priority,Flags,UsageFactor,UsageThreshold,Preempt,PreemptMode,{_GROUP_LIMITS},"
        "MaxJobsPU,MaxTRESPU,MaxJobsPA,MaxTRESPA,MaxJobsAccruePU,MaxJobsAccruePA,MinPrioThreshold",
    ),
    "assoc.txt": (
        "assoc",
        f"Cluster,Account,User,Partition,ParentName,Share,Priority,{_GROUP_LIMITS},MaxJobs,"
        "MaxJobsAccrue,DefaultQOS",
    ),
    "reservations.txt": ("reservation", "Cluster,Name,TimeStart,TimeEnd,NodeName"),
    "events.txt": ("event", "Cluster,NodeName,TimeStart,TimeEnd,State"),
}
# Slurm's messages can quote a line of its configuration, so only these words of them are repeated.
_CAUSES = re.compile(
    "connection refused|permission denied|accounting storage is disabled|too wide of a date range"
    "|unable to contact slurm controller|unable to process configuration file|timed out"
    "|invalid field requested|unknown field|authentication",
    re.IGNORECASE,
)


def export_site(folder: Path, since: datetime, until: datetime) -> list[Path]:
    """Write a site's folder. Nothing is written unless every command succeeds."""
    files = [folder / name for name in ("jobs.txt", "slurm.conf", *_TABLES)]
    if present := [path for path in files if path.exists()]:
        raise SchedbenchError(f"{present[0]} is there already. Export to a new folder.")
    if since >= until:
        raise SchedbenchError("--since must be before --until.")
    shown = _output(["scontrol", "show", "config"]).decode(errors="replace")
    settings = dict(re.findall(r"^(SLURM_CONF|ClusterName) *= *(.*?) *$", shown, re.MULTILINE))
    if len(settings) < 2:
        raise SchedbenchError("`scontrol show config` names no SLURM_CONF or no ClusterName.")
    start, end = (f"{moment:%Y-%m-%dT%H:%M:%S}" for moment in (since, until))
    sacct = ["sacct", "--allusers", "--allocations", "--duplicates", "--parsable2", "--noconvert"]
    sacct += ["--starttime", start, "--endtime", end, "--format", JOB_COLUMNS]
    contents = [_table(sacct, JOB_COLUMNS), _flattened(Path(settings["SLURM_CONF"]))]
    for what, columns in _TABLES.values():
        where = [f"cluster={settings['ClusterName']}"] if "Cluster" in columns else []
        where += [f"start={start}", f"end={end}"] if "TimeStart" in columns else []
        command = ["sacctmgr", "--readonly", "-P", "show", what, *where, f"format={columns}"]
        contents.append(_table(command, columns))
    usual = os.umask(0o077)  # The files say who ran what, and a login node is shared.
    try:
        write_together(dict(zip(files, contents, strict=True)))
    finally:
        os.umask(usual)
    return files


def _output(command: list[str]) -> bytes:
    note(shlex.join(command))
    try:
        done = subprocess.run(
            command, capture_output=True, env=os.environ | {"SLURM_TIME_FORMAT": "%s"}
        )
    except FileNotFoundError:
        raise SchedbenchError(
            f"There is no {command[0]} here. Run this on one of the cluster's login nodes."
        ) from None
    said = done.stderr.decode(errors="replace")
    if done.returncode or "error" in said.lower():
        cause = found[0] if (found := _CAUSES.search(said)) else f"exit status {done.returncode}"
        raise SchedbenchError(
            f"{command[0]} failed, so nothing was written ({cause}). Run the command above to see "
            "its whole message, which is not repeated here as it may quote a password."
        )
    return done.stdout


def _table(command: list[str], columns: str) -> bytes:
    """A command's table, without any columns that a site's wrapper of the command adds."""
    text, wanted = _output(command), {*map(key_of, columns.split(","))}
    titles = text.partition(b"\n")[0].decode(errors="replace").strip().split("|")
    if all(kept := [not title or key_of(title) in wanted for title in titles]):
        return text
    rows = [line.split(b"|") for line in text.splitlines() if line]
    if not any(kept) or any(len(row) != len(kept) for row in rows):
        raise SchedbenchError(
            f"{command[0]} printed more than it was asked for, and that cannot be cut out, so "
            "nothing was written. Put Slurm's own command first on the PATH."
        )
    return b"".join(b"|".join(compress(row, kept)) + b"\n" for row in rows)


def _flattened(path: Path) -> bytes:
    """A slurm.conf with its Includes spelt out, and only the keys that are used or listed."""
    entries = [
        entry
        for entry in read_conf(path).entries
        if entry.part == "partitionname" or is_known(entry.part, entry.key)
    ]
    lines = (
        " ".join(f'{e.key}="{e.value}"' if re.search(r"\s|^$", e.value) else str(e) for e in line)
        for _, line in groupby(entries, lambda entry: (entry.path, entry.line))
    )
    return "".join(f"{line}\n" for line in lines).encode()
