"""Slurm's columns, by the titles that sacct gives them, and how it spells their values."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from schedbench.arrays import Ints
from schedbench.traces import values
from schedbench.traces.accounting import PENDING, PENDING_TASKS, RUNNING, STEP, Accounts
from schedbench.traces.log import UNKNOWN
from schedbench.traces.values import Column, Parser

JOB_ID = re.compile(
    r"(?P<job>[0-9]{1,15})"
    r"(?:[_+](?P<task>[0-9]{1,15})|(?P<pending_tasks>_\[.*))?"
    r"(?P<step>\..+)?"
)
FAILED = 0
_STATUSES = {
    "COMPLETED": 1, "CANCELLED": 5, "": UNKNOWN,
    "PENDING": PENDING, "RUNNING": RUNNING, "SUSPENDED": RUNNING,
}  # fmt: skip
_seconds, _minutes, _count = map(values.ungrouped, (values.seconds, values.minutes, values.count))
_REQUIRED = (("submit",), ("start",), ("end", "run"), ("allocated", "requested"))


def columns_of(titles: Sequence[str], accounts: Accounts, line: int = 1) -> dict[str, Column]:
    """The columns to read, from `titles` in lower case."""
    choices, columns = _choices(accounts), {}
    in_bulk: dict[Parser, Callable[[Sequence[str]], Ints]] = {
        **dict.fromkeys((job_number, _seconds), values.whole_numbers),
        **dict.fromkeys((task_number, _is_component), _unknown_if_plain),
        accounts.clock: accounts.clock.in_bulk,
    }
    if {"ncpus", "alloccpus", "reqcpus"}.isdisjoint(titles):
        choices["allocated"]["AllocTRES"] = choices["requested"]["ReqTRES"] = cpus
        if {"alloctres", "reqtres"}.isdisjoint(titles):
            choices["allocated"]["NNodes"] = choices["allocated"]["AllocNodes"] = _count
    for field, parsers in choices.items():
        for title, parse in reversed(parsers.items()):
            if title.lower() in titles:
                columns[field] = Column(
                    title, titles.index(title.lower()), parse, in_bulk.get(parse)
                )
    for fields in _REQUIRED:
        if not columns.keys() & fields:
            wanted = " or ".join(title for field in fields for title in choices[field])
            fix = "Add it to sacct's --format, or read any other table with --columns."
            raise accounts.error(line, f"there is no column {wanted}. {fix}")
    if "allocated" in columns and columns["allocated"].title.endswith("Nodes"):
        accounts.notes.append("It counts nodes, not CPUs, so a processor here is a whole node.")
    return columns


def _choices(accounts: Accounts) -> dict[str, dict[str, Parser]]:
    """For each field, the columns that can supply it, best first."""
    time, name = accounts.clock, accounts.codes.__getitem__
    return {
        "job_id": {"JobIDRaw": job_number, "JobID": job_number},
        "task": {"JobIDRaw": task_number, "JobID": task_number},
        "component": {"JobID": _is_component},
        "submit": {"Submit": time},
        "eligible": {"Eligible": time},
        "start": {"Start": time},
        "end": {"End": time},
        "run": {"ElapsedRaw": _seconds, "Elapsed": values.duration},
        "suspended": {"Suspended": lambda t: values.duration(t) if ":" in t else _seconds(t)},
        "requested_time": {
            "TimelimitRaw": values.time_limit(_minutes),
            "Timelimit": values.time_limit(values.duration),
        },
        "allocated": {"NCPUS": _count, "AllocCPUS": _count},
        "requested": {"ReqCPUS": _count},
        "status": {"State": status},
        "user": {"User": name, "UID": name},
        "group": {"Account": name, "Group": name, "GID": name},
        "partition": {"Partition": name},
        "cluster": {"Cluster": name},
        "reason": {"Reason": name},
        "has_gpus": dict.fromkeys(("AllocTRES", "ReqTRES", "ReqGRES"), lambda t: int("gpu" in t)),
    }


def job_number(text: str) -> int:
    return int(_job_id(text)["job"])


def task_number(text: str) -> int:
    """Which task of an array, or which component of a heterogeneous job."""
    if text.isdecimal():
        return UNKNOWN
    _, task, pending_tasks, step = _job_id(text).groups()
    return STEP if step else PENDING_TASKS if pending_tasks else int(task)


def status(text: str) -> int:
    return _STATUSES.get(text.upper().partition(" ")[0].rstrip("+"), FAILED)


def cpus(text: str) -> int:
    """The CPUs in a list such as billing=4,cpu=4,mem=8G."""
    if found := re.search(r"(?:^|,)cpu=([^,+]*)(?:,|$)", text):
        return values.count(found[1])
    if text.endswith("+"):
        raise ValueError("it is cut short. Run sacct with --parsable2")
    return UNKNOWN if "=" in text else values.unknown(text, "a list such as cpu=4,mem=8G")


def _unknown_if_plain(ids: Sequence[str]) -> Ints:
    return UNKNOWN * np.fromiter(map(str.isdecimal, ids), np.int64, len(ids))


def _is_component(text: str) -> int:
    return 1 if "+" in text and "." not in text else UNKNOWN


def _job_id(text: str) -> re.Match[str]:
    if not (match := JOB_ID.fullmatch(text)):
        raise ValueError("must be a job id such as 101, 101_3 or 101+0")
    return match
