"""Read the accounting log of PBS Professional, OpenPBS or Torque.

Each line is an event. A run of a job is an E record, or an R record if the job was run again.
"""

import re
from collections.abc import Iterator

from schedbench.traces import values
from schedbench.traces.accounting import Accounts, Row
from schedbench.traces.log import UNKNOWN, Log
from schedbench.traces.source import Source
from schedbench.traces.values import Column

_RECORD = re.compile(r"\s*[\d/]{8,10} [\d:.]{8,15};(\w);([^;]*);(.*)")
_START = re.compile(r"\d\d/\d\d/\d{4} \d\d:\d\d:\d\d[\d.]*;\w;")
_TORN_START = re.compile(r"[\0\d/ :.]+(;\w?(;[^;]*)?)?")
_TORN_END = re.compile(r"resources_used.walltime=(0\d?|\d+:\d*|\d+:\d+:\d?)$")
_JOB_ID = re.compile(r"(\d{1,15})(?:\[(\d{0,15})\]|-(\d{1,15}))?(?:\.([^.]*).*)?")
_PAIR = re.compile(r"""(?<!\S)([\w.]+)=("[^"]*"|'[^']*'|\S*)""")
_SLOTS = re.compile(r"/([\d,-]+)(?:\*(\d+))?")  # such as n1/0*8, or Torque's n1/0-3,6


def recognises(source: Source) -> bool:
    return bool(_RECORD.match(line := source.opening[0][1]) or _START.search(line))


def read(source: Source) -> Log:
    accounts = Accounts(source, lambda text: text.count(";E;"))
    time, name = accounts.clock, accounts.codes.__getitem__
    parsers: dict[str, tuple[str, values.Parser]] = {
        "job_id": ("the id", int),
        "task": ("the index", lambda text: int(text or UNKNOWN)),
        "cluster": ("the server", name),
        "allocated": ("the width", values.count),
        "run": ("the run time", values.seconds),
        "submit": ("ctime", time),
        "eligible": ("etime", time),
        "start": ("start", time),
        "end": ("end", time),
        "requested_time": ("Resource_List.walltime", values.time_limit(values.length)),
        "status": ("Exit_status", lambda text: int(text == "0") if text else UNKNOWN),
        "user": ("user", name),
        "group": ("group", name),
        "partition": ("queue", name),
    }
    columns = {
        field: Column(key, position, parse, time.in_bulk if parse is time else None)
        for position, (field, (key, parse)) in enumerate(parsers.items())
    }
    accounts.read(columns, _rows(source, accounts, [key for key, _ in parsers.values()][5:]))
    return accounts.log("A PBS log needs its E records.")


def _rows(source: Source, accounts: Accounts, keys: list[str]) -> Iterator[Row]:
    seen: dict[str, set[str]] = {"Q": set(), "S": set(), "E": set()}
    for number, line in source.lines():
        if not (record := _RECORD.match(line := accounts.untorn(line, _START))):
            if _TORN_START.fullmatch(line):
                accounts.counts["dropped_torn"] += 1
                continue
            raise accounts.error(number, "this is no record of a PBS accounting log. Repair it.")
        kind, name, message = record.groups()
        if not (job_id := _JOB_ID.fullmatch(name)):  # a reservation, or a licence
            continue
        if job_id[2] == "":  # Its tasks have records of their own.
            accounts.counts.update(["dropped_array_parent"] * (kind == "E"))
            continue
        seen.get(kind, set()).add(name)
        if kind not in "ER":
            continue
        job = {key: value.strip("\"'") for key, value in _PAIR.findall(message)}
        job["ctime"] = job.get("ctime") or job.get("qtime", "")
        if _is_torn(kind, job, message):
            accounts.counts["dropped_torn"] += 1
            continue
        if not (job["ctime"] and "end" in job):
            if kind == "E":
                raise accounts.error(number, "this E record has no ctime. Repair it.")
            accounts.counts["dropped_untimed_rerun"] += 1
            continue
        try:
            derived = (
                job_id[1],
                job_id[2] or job_id[3] or "",
                job_id[4] or "",
                _width(job),
                _run(job),
            )
        except ValueError as error:
            raise accounts.error(number, f"a size or a time is wrong: {error}.") from None
        yield number, [*map(str, derived), *(job.get(key, "") for key in keys)]
    accounts.counts["dropped_still_running"] += len(seen["S"] - seen["E"])
    accounts.counts["dropped_never_started"] += len(seen["Q"] - seen["S"] - seen["E"])


def _is_torn(kind: str, job: dict[str, str], message: str) -> bool:
    if "end" not in job:
        return kind == "E"
    cut_in_end = message.endswith(f" end={job['end']}") and len(job["end"]) < len(
        job.get("start", "")
    )
    return cut_in_end or bool(_TORN_END.search(message))


def _width(job: dict[str, str]) -> int:
    """The largest of the ways to say it, since those that a job does not use default to 1."""
    keys = "total_execution_slots", *(f"Resource_List.{k}" for k in ("ncpus", "procs", "mppwidth"))
    held = asked = 0
    for slots, each in _SLOTS.findall(job.get("exec_host", "")):
        ranges = [part.split("-") for part in slots.split(",")]
        held += int(each or 1) * sum(int(ends[-1]) - int(ends[0]) + 1 for ends in ranges)
    for part in filter(None, job.get("Resource_List.nodes", "").split("+")):
        nodes, per_node = part.partition(":")[0], re.search(r":ppn=(\d+)", part)
        asked += (int(nodes) if nodes.isdecimal() else 1) * int(per_node[1] if per_node else 1)
    return max(held, asked, *(values.count(job.get(key, "")) for key in keys))


def _run(job: dict[str, str]) -> int:
    """The time used leaves out suspension, but may count earlier runs."""
    used = values.length(job.get("resources_used.walltime", ""))
    span = max(0, values.seconds(job["end"]) - values.seconds(job.get("start", "")))
    return span if used == UNKNOWN else min(used, span)
