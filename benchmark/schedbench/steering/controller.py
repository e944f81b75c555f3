"""A live Slurm: what `steer` reads of it, and the one thing that it writes."""

import re
import time
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from schedbench.core.grammar import slurm_time
from schedbench.errors import SchedbenchError
from schedbench.kernels.layout import NONE
from schedbench.slurm.commands import answer_of, controller_settings
from schedbench.slurm.conf import Entry
from schedbench.slurm.export_jobs import spelt_time
from schedbench.slurm.hardware import YEAR
from schedbench.slurm.hosts import host_list
from schedbench.slurm.resources import resources_in
from schedbench.slurm.rules import values_of

PATIENCE = 30  # seconds that a command may take
HISTORY = timedelta(7)
_OF_SQUEUE = (
    "JobID,ArrayJobID,JobArrayID,State,UserName,Account,Partition,EligibleTime,StartTime,EndTime,"
    "TimeLimit,NumCPUs,tres-alloc"
)
_OF_SACCT = (
    "JobIDRaw,JobIDRaw,JobID,State,User,Account,Partition,Eligible,Start,End,Timelimit,ReqCPUS,"
    "ReqTRES"
)
_GOING = ("RUNNING", "SUSPENDED", "CONFIGURING", "STOPPED", "SIGNALING", "RESIZING")
_OWN_FACTORS = "%A %B %F %J %P %Q %T"  # sprio's weighted factors


class Listed(NamedTuple):
    """A job, or all the waiting tasks of an array. Times are Unix times, or NONE."""

    id: int
    family: int  # the array's id, or else its own
    name: str  # as scontrol takes it
    waits: bool
    user: str
    account: str
    partition: str
    eligible: int
    start: int
    end: int
    limit: int
    cpus: int
    memory: int  # KB for each CPU
    tasks: int = 1

    @property
    def is_over(self) -> bool:
        return self.end != NONE


class Snapshot(NamedTuple):
    now: int
    jobs: list[Listed]
    factors: dict[int, int]  # the SiteFactor of each job that may start, by id
    highest: float  # of Slurm's own priorities
    machine: tuple[int, int, list[str]]  # its CPUs, those that are idle, and its partitions


def _shown() -> dict[str, str]:
    shown = controller_settings(answer_of("scontrol", "show", "config", timeout=PATIENCE))
    return {"ClusterName": "cluster"} | {k: v for k, v in shown.items() if v not in ("", "(null)")}


def cluster_name() -> str:
    return _shown()["ClusterName"]


def settings() -> tuple[str, dict[str, Any]]:
    """The cluster's name and settings. A cluster on which SiteFactor would not hold is refused."""
    shown = _shown()
    if (plugin := shown.get("PriorityType", "not shown")) != "priority/multifactor":
        raise SchedbenchError(
            f"This Slurm would ignore SiteFactor, since its PriorityType is {plugin}. Set "
            "PriorityType=priority/multifactor."
        )
    if not (plugin := shown.get("PrioritySiteFactorPlugin", "none")).endswith("none"):
        raise SchedbenchError(
            f"This Slurm sets SiteFactor itself, with PrioritySiteFactorPlugin={plugin}, and "
            "would undo every change. Remove that line."
        )
    weights = {
        key.lower(): Entry("scontrol show config", 0, key, value)
        for key, value in shown.items()
        if key.startswith("PriorityWeight")
    }
    return shown["ClusterName"], values_of(weights, {})


def _rows(*command: str) -> list[list[str]]:
    text = answer_of(*command, timeout=PATIENCE).decode(errors="replace")
    return [
        [cell.strip() for cell in line.split("|")] for line in text.splitlines() if line.strip()
    ]


def snapshot() -> Snapshot:
    columns = ",".join(f"{name}:|" for name in _OF_SQUEUE.split(","))
    command = "squeue", "--local", "--noconvert", "-ahr", "-t", "all", "-O", columns
    jobs = _by_record(_listed("squeue", _rows(*command)))
    rows = _rows("sprio", "--local", "-h", "-o", f"%i|%S|{_OWN_FACTORS}")
    try:
        factors = {int(job): int(factor) for job, factor, _ in rows}
    except ValueError:
        raise _unreadable("sprio") from None
    totals = (sum(map(float, re.findall(r"(?<![^ =])\d+", row[2]))) for row in rows)
    return Snapshot(int(time.time()), jobs, factors, max(totals, default=0), _machine())


def _by_record(tasks: list[Listed]) -> list[Listed]:
    """The tasks that Slurm keeps in one record have one id and one SiteFactor. By itself, squeue
    would also join those that have records of their own."""
    records: dict[int, list[Listed]] = {}
    for task in tasks:
        records.setdefault(task.id, []).append(task)
    return [
        own[0]._replace(name=host_list([each.name for each in own]), tasks=len(own))
        if len(own) > 1
        else own[0]
        for own in records.values()
    ]


def history() -> list[Listed]:
    """The jobs of the last days, from which a method learns the users' habits."""
    since = spelt_time(datetime.now() - HISTORY)
    command = "sacct", "--local", "-aXDnP", "--noconvert", "-S", since, "-E", "now", "-o", _OF_SACCT
    return [job for job in _listed("sacct", _rows(*command)) if job.is_over]


def _machine() -> tuple[int, int, list[str]]:
    rows = _rows("sinfo", "--local", "-ahN", "-o", "%N|%C")
    try:
        counts = {node: [*map(int, cpus.split("/"))] for node, cpus in rows}.values()
        cpus, idle = (sum(each[place] for each in counts) for place in (3, 1))
    except (ValueError, IndexError):
        raise _unreadable("sinfo") from None
    return max(1, cpus), idle, [row[0] for row in _rows("sinfo", "--local", "-ah", "-o", "%R")]


def set_factor(job: Listed, factor: int) -> None:
    answer_of("scontrol", "update", f"JobId={job.name}", f"SiteFactor={factor}", timeout=PATIENCE)


def _unreadable(command: str) -> SchedbenchError:
    return SchedbenchError(
        f"{command} printed something else than it was asked for. Put Slurm's own command first "
        "on the PATH."
    )


def _listed(command: str, rows: list[list[str]]) -> list[Listed]:
    try:
        return [_job(*row[: _OF_SQUEUE.count(",") + 1]) for row in rows]
    except (ValueError, TypeError):
        raise _unreadable(command) from None


def _job(number: str, family: str, name: str, state: str, *cells: str) -> Listed:
    user, account, partitions, *times, limit, cpus, resources = cells
    eligible, start, end = (int(each) if each.isdecimal() else NONE for each in times)
    waits, width = state == "PENDING", max(1, int(cpus.partition("-")[0]))
    if waits or state.startswith("REQUEUE") or state == "SPECIAL_EXIT":
        start = end = NONE  # Those are only plans.
    elif state in _GOING:
        end = NONE
    seconds = min(slurm_time(limit), YEAR) if limit[:1].isdecimal() else YEAR
    memory = resources_in(resources).get("mem", 0) // width if "=" in resources else 0
    return Listed(
        id=int(number),
        family=int(family),
        name=name,
        waits=waits,
        user=user,
        account=account,
        partition=partitions.partition(",")[0],
        eligible=eligible,
        start=start,
        end=end,
        limit=seconds or YEAR,
        cpus=width,
        memory=int(memory) or NONE,
    )
