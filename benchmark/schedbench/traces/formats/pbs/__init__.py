"""Read the accounting log of PBS Professional, OpenPBS or Torque.

Each line is an event. A run of a job is an E record, or an R record if the job was run again.
"""

from collections.abc import Iterator

from schedbench.traces import values
from schedbench.traces.accounting import Accounts, Row
from schedbench.traces.formats.pbs.runs import RECORD, START, Run, runs
from schedbench.traces.formats.pbs.widths import Hosts
from schedbench.traces.log import UNKNOWN, Log
from schedbench.traces.source import Source
from schedbench.traces.values import Column


def recognises(source: Source) -> bool:
    return bool(RECORD.match(line := source.opening[0][1]) or START.search(line))


def read(source: Source) -> Log:
    accounts = Accounts(source, lambda text: text.count(";E;"))
    time, name = accounts.clock, accounts.codes.__getitem__
    parsers: dict[str, tuple[str, values.Parser]] = {
        "job_id": ("id", int),
        "task": ("index", lambda text: int(text or UNKNOWN)),
        "cluster": ("server", name),
        "allocated": ("the width", values.count),
        "hosts": ("the hosts", int),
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
    hosts = Hosts(source.reading)
    accounts.read(columns, _rows(source, accounts, hosts, [key for key, _ in parsers.values()]))
    return hosts.widened(accounts.log("A PBS log needs its E records."))


def _rows(source: Source, accounts: Accounts, hosts: Hosts, keys: list[str]) -> Iterator[Row]:
    for number, run in runs(source, accounts):
        try:
            width, whole = map(str, hosts.measure(run))
            run |= {"the width": width, "the hosts": whole, "the run time": str(_run(run))}
        except ValueError as error:
            raise accounts.error(number, f"a size or a time is wrong: {error}.") from None
        yield number, [run.get(key, "") for key in keys]


def _run(job: Run) -> int:
    """The time used leaves out suspension, but may count earlier runs."""
    used = values.length(job.get("resources_used.walltime", ""))
    span = max(0, values.seconds(job["end"]) - values.seconds(job.get("start", "")))
    return span if used == UNKNOWN else min(used, span)
