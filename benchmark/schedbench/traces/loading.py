"""From a name or a path to a trace."""

import os
from dataclasses import replace
from datetime import date

from schedbench.traces.catalogue import catalogue
from schedbench.traces.cleaning import check_protocol, clean
from schedbench.traces.filters import between_dates, in_partitions
from schedbench.traces.formats import read_log
from schedbench.traces.log import Log
from schedbench.traces.sources import locate
from schedbench.traces.synthetic import SYNTHETIC, synthetic_log
from schedbench.traces.trace import Trace


def load_trace(
    source: str | os.PathLike[str],
    protocol: str = "standard",
    *,
    procs: int | None = None,
    partition: str | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
) -> Trace:
    """Load a catalogue name, "synthetic", or a file of SWF or `sacct --parsable2` output.

    `procs` overrides the machine's size. `partition` keeps the jobs of some partitions, named with
    commas between. `since` and `until` keep those submitted in that span, its end excluded.
    """
    check_protocol(protocol)
    log = load_log(source, procs=procs, partition=partition, since=since, until=until)
    return clean(log, protocol)


def load_log(
    source: str | os.PathLike[str],
    *,
    procs: int | None = None,
    partition: str | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
) -> Log:
    log = synthetic_log() if source == SYNTHETIC else read_log(locate(source))
    if source in catalogue():
        log = replace(log, name=str(source))
    if procs is not None:
        log = replace(log, procs=procs, nodes=None, size_problem="")
    if partition is not None:
        log = in_partitions(log, str(partition))
    if since is not None or until is not None:
        log = between_dates(log, since, until)
    return log
