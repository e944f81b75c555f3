"""From a name or a path to a trace, of all its jobs or only some partitions and dates."""

import os
from dataclasses import replace
from datetime import date, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from schedbench.errors import SchedbenchError
from schedbench.traces.catalogue import catalogue
from schedbench.traces.cleaning import clean
from schedbench.traces.formats import read_log
from schedbench.traces.log import UNKNOWN, Log
from schedbench.traces.protocols import protocol_named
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
    protocol_named(protocol)  # A typing mistake should not cost a download.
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


def in_partitions(log: Log, partition: str) -> Log:
    """`partition` holds names or SWF numbers, with commas between them."""
    present = [number for number in np.unique(log["partition"]).tolist() if number != UNKNOWN]
    if not present:
        raise SchedbenchError(f"{log} records no partitions. Leave out --partition.")
    labels = {number: log.partition_names.get(number, str(number)) for number in present}
    chosen = []
    for wanted in map(str.strip, partition.split(",")):
        numbers = [number for number in present if labels[number] == wanted]
        numbers = numbers or [number for number in present if str(number) == wanted]
        if not numbers:
            raise SchedbenchError(
                f"{log} has no jobs in partition {wanted!r}. "
                f"Choose from {', '.join(map(repr, sorted(set(labels.values()))[:50]))}."
            )
        chosen += numbers
    return log.keeping(np.isin(log["partition"], chosen), "dropped_other_partition")


def between_dates(log: Log, since: str | date | None, until: str | date | None) -> Log:
    """The jobs submitted at or after `since` and before `until`, on the log's own clock."""
    if log.epoch is None:
        raise SchedbenchError(
            f"{log} does not say when it began (in SWF, a '; UnixStartTime: N' line), so it "
            "cannot be cut by date. Add that line, or use --start and --jobs."
        )
    zone = _zone(log)
    submitted = np.maximum(log["submit"], 0) + log.epoch
    keep = np.ones(len(log), bool)
    if since is not None:
        keep &= submitted >= _unix_time(since, zone)
    if until is not None:
        keep &= submitted < _unix_time(until, zone)
    if not keep.any():
        first, last = (datetime.fromtimestamp(t, zone) for t in (submitted.min(), submitted.max()))
        raise SchedbenchError(
            f"{log} has no jobs between those dates. Its jobs were submitted from "
            f"{first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}; --until itself is not included."
        )
    return log.keeping(keep, "dropped_outside_dates")


def _zone(log: Log) -> ZoneInfo:
    try:
        return ZoneInfo(log.time_zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise SchedbenchError(
            f"The time zone of {log}, {log.time_zone!r}, is not known here. Correct its "
            "TimeZoneString line, or install the zone database with: pip install tzdata"
        ) from None


def _unix_time(moment: str | date, zone: ZoneInfo) -> float:
    try:
        parsed = datetime.fromisoformat(str(moment))
    except ValueError:
        raise SchedbenchError(
            f"{moment!r} is not a date. Write it as 2025-03-01 or 2025-03-01T08:00:00."
        ) from None
    return (parsed if parsed.tzinfo else parsed.replace(tzinfo=zone)).timestamp()
