"""From the events of a PBS log to the runs of its jobs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from schedbench.traces import values
from schedbench.traces.accounting import Accounts
from schedbench.traces.clock import Clock
from schedbench.traces.source import Source

RECORD = re.compile(r"\s*([\d/]{8,10} [\d:.]{8,15});(\w);([^;]*);(.*)")
START = re.compile(r"\d\d/\d\d/\d{4} \d\d:\d\d:\d\d[\d.]*;\w;")
ASSIGNED = "resource_assigned.ncpus"  # only in the S record, and with whole vnodes if exclusive

_TORN_START = re.compile(r"[\0\d/ :.]+(;\w?(;[^;]*)?)?")
_TORN_WALLTIME = re.compile(r"resources_used.walltime=(0\d?|\d+:\d*|\d+:\d+:\d?)$")
_JOB_ID = re.compile(r"(\d{1,15})(?:\[(\d{0,15})\]|-(\d{1,15}))?(?:\.([^.]*).*)?")
_PAIR = re.compile(r"""(?<!\S)([\w.]+)=("[^"]*"|'[^']*'|\S*)""")
_ASSIGNED = re.compile(r" resources?_assigned\.ncpus=(\S*)")
_ZONE_STEP = 900  # seconds; every zone is a multiple of this from UTC

Run = dict[str, str]  # its record's fields, and `id`, `index` and `server`


class _Event(NamedTuple):
    line: int
    stamp: str  # on the server's wall clock
    kind: str
    job_id: re.Match[str]
    message: str

    def fields(self) -> Run:
        run = {key: value.strip("\"'") for key, value in _PAIR.findall(self.message)}
        number, index, old_index, server = self.job_id.groups("")
        run["ctime"] = run.get("ctime") or run.get("qtime", "")
        return run | {"id": number, "index": index or old_index, "server": server}


def runs(source: Source, accounts: Accounts) -> Iterator[tuple[int, Run]]:
    """Each run of a job, with the number of the line that ends it."""
    seen: dict[str, set[str]] = {"Q": set(), "S": set(), "E": set()}
    running: dict[str, _Event] = {}
    cut_short: dict[str, tuple[int, Run]] = {}  # held back, as some builds add an E record for it
    for event in _events(source, accounts):
        seen.get(event.kind, set()).add(name := event.job_id[0])
        if event.kind == "S":
            running[name] = event
            if name in cut_short:
                yield cut_short.pop(name)
        if event.kind not in "ER":
            continue
        run, started = event.fields(), running.pop(name, None)
        if _is_torn(event, run):
            accounts.counts["dropped_torn"] += 1
        elif run["ctime"] and "end" in run:
            if name in cut_short and cut_short[name][1]["start"] == run.get("start"):
                del cut_short[name]
            if started and f" start={run.get('start')} " in started.message:
                run[ASSIGNED] = "".join(_ASSIGNED.findall(started.message)[-1:])
            yield event.line, run
        elif event.kind == "E":
            raise accounts.error(event.line, "this E record has no ctime. Repair it.")
        elif started and (run := started.fields())["ctime"] and run.get("start"):
            try:
                end = _end(values.seconds(run["start"]), started, event, source.reading.timezone)
            except ValueError as error:
                raise accounts.error(event.line, f"this run's end is unclear. {error}") from None
            cut_short[name] = event.line, run | {"end": str(end)}
        elif name not in seen["E"]:  # A job that has ended may be queued again too.
            accounts.counts["dropped_untimed_rerun"] += 1
    yield from cut_short.values()
    accounts.counts["dropped_still_running"] += len(running.keys() - seen["E"])
    accounts.counts["dropped_never_started"] += len(seen["Q"] - seen["S"] - seen["E"])


def _events(source: Source, accounts: Accounts) -> Iterator[_Event]:
    for number, line in source.lines():
        if not (record := RECORD.match(line := accounts.untorn(line, START))):
            if not _TORN_START.fullmatch(line):
                problem = "this is no record of a PBS accounting log. Repair it."
                raise accounts.error(number, problem)
            accounts.counts["dropped_torn"] += 1
            continue
        stamp, kind, name, message = record.groups()
        if not (job_id := _JOB_ID.fullmatch(name)):  # a reservation, or a licence
            continue
        if job_id[2] == "":  # Its tasks have records of their own.
            accounts.counts.update(["dropped_array_parent"] if kind == "E" else [])
            continue
        yield _Event(number, stamp, kind, job_id, message)


def _is_torn(event: _Event, run: Run) -> bool:
    if (end := run.get("end")) is None:
        return event.kind == "E"
    in_end = event.message.endswith(f" end={end}") and len(end) < len(run.get("start", ""))
    return in_end or bool(_TORN_WALLTIME.search(event.message))


def _end(start: int, started: _Event, rerun: _Event, zone: str | None) -> int:
    """Torque's R record has only its stamp. The S record shows how stamps relate to Unix time."""
    clock, stamps = Clock(zone), (started.stamp, rerun.stamp)
    times = [clock(re.sub(r"(\d+)/(\d+)/(\d+)", r"\3-\1-\2", stamp)) for stamp in stamps]
    if doubt := clock.doubt(*times):
        raise ValueError(doubt)
    # Each has a second reading in the hour that comes twice.
    began, ended = np.column_stack([times, clock.later(np.array(times))]).tolist()
    ahead = min((round((each - start) / _ZONE_STEP) * _ZONE_STEP for each in began), key=abs)
    return next((each - ahead for each in ended if each - ahead >= start), start)
