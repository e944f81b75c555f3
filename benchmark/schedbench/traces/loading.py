"""From a name or a path to a trace, of all its jobs or only some partitions and dates."""

import os
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from schedbench.console import note, watching
from schedbench.errors import SchedbenchError
from schedbench.traces.catalogue import catalogue
from schedbench.traces.caveats import caveats
from schedbench.traces.cleaning import clean
from schedbench.traces.clock import zone_named
from schedbench.traces.formats import read_log
from schedbench.traces.log import UNKNOWN, Log, chosen_labels
from schedbench.traces.memory import recalled
from schedbench.traces.protocols import DEFAULT_PROTOCOL, protocol_named
from schedbench.traces.source import Reading, parse_columns
from schedbench.traces.sources import locate
from schedbench.traces.synthetic import SYNTHETIC, synthetic_log
from schedbench.traces.trace import Trace


def load_trace(
    source: str | os.PathLike[str],
    protocol: str = DEFAULT_PROTOCOL,
    *,
    procs: int | None = None,
    partition: str | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    cluster: str | None = None,
    timezone: str | None = None,
    columns: str | Mapping[str, str] | None = None,
) -> Trace:
    """Load a catalogue name, "synthetic", or a log's file. docs/logs.md lists the formats.

    `procs` overrides the machine's size. `partition` and `cluster` keep the jobs of some, named
    with commas between. `since` and `until` keep those submitted in that span, its end excluded.
    `timezone` names the log's clock. `columns` maps a trace's columns to the titles of a table's.
    """
    protocol_named(protocol)  # A typing mistake should not cost a download.
    reading = {"procs": procs, "cluster": cluster, "timezone": timezone, "columns": columns}
    return clean(load_log(source, partition, since, until, **reading), protocol)


def load_log(
    source: str | os.PathLike[str],
    partition: str | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    **how: Any,
) -> Log:
    reading = Reading(columns=parse_columns(how.pop("columns", None)), **how)
    procs, cluster = reading.procs, reading.cluster
    log = _read(source, reading)
    if procs is not None:
        log = replace(log, procs=procs, nodes=None, size_problem="")
    elif (entry := catalogue().get(str(source))) and entry.size_inferred:
        log = replace(log, procs=entry.procs).noting(entry.size_note)
    if partition is not None:
        log = _in_partitions(log, str(partition), size_is_given=procs is not None)
    if since is not None or until is not None:
        log = between_dates(log, since, until)
    if cluster is not None and not log.cluster_names:
        raise SchedbenchError(f"{log} records no clusters. Leave out --cluster.")
    if cluster is None and len(log.cluster_names) > 1:
        _check_one_cluster(log)
    return log


def _read(source: str | os.PathLike[str], reading: Reading) -> Log:
    if reading.timezone:
        zone_named(reading.timezone)
    if source == SYNTHETIC:
        return synthetic_log()
    path, entry = locate(source), catalogue().get(source) if isinstance(source, str) else None
    if entry:
        columns, timezone = {**entry.reading.columns, **reading.columns}, entry.reading.timezone
        reading = replace(reading, columns=columns, timezone=reading.timezone or timezone)
    with watching(f"Reading {path.name}"):
        log = recalled(path, reading, partial(read_log, path, reading))
    log = replace(log, time_zone=reading.timezone or log.time_zone)
    return replace(log, name=entry.name) if entry else log


def _in_partitions(log: Log, partition: str, size_is_given: bool) -> Log:
    chosen = chosen_labels(log, "partition", log.partition_names, partition)
    log = log.keeping(chosen, "dropped_other_partition")
    if size_is_given or log.procs is None or chosen.all():
        return log
    if max(peak := log.peak, log["allocated"].max()) >= log.procs:  # It had the whole machine.
        return log
    held = f" Its recorded jobs held up to {peak:,} at once." if peak else ""
    return replace(
        log,
        size_problem=f"{log} gives the whole machine's size, {log.procs:,} processors, but not "
        f"that of partition {partition}, which may have fewer.{held}",
    )


def _check_one_cluster(log: Log) -> None:
    numbers, jobs = np.unique(log["cluster"][log["cluster"] != UNKNOWN], return_counts=True)
    if len(numbers) > 1:
        names = [log.cluster_names[number] for number in numbers.tolist()]
        listed = ", ".join(f"{name!r} ({n:,})" for name, n in zip(names[:50], jobs, strict=False))
        raise SchedbenchError(
            f"{log} holds the jobs of {len(names):,} clusters: {listed}. Keep one with --cluster "
            "NAME, or name several, with commas between, to run them on one machine."
        )


def between_dates(log: Log, since: str | date | None, until: str | date | None) -> Log:
    """The jobs submitted at or after `since` and before `until`, on the log's own clock."""
    if log.epoch is None:
        raise SchedbenchError(
            f"{log} does not say when it began (in SWF, a '; UnixStartTime: N' line), so it "
            "cannot be cut by date. Add that line, or use --start and --jobs."
        )
    zone = zone_named(log.time_zone, f"The TimeZoneString of {log}")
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


def _unix_time(moment: str | date, zone: ZoneInfo) -> float:
    try:
        parsed = datetime.fromisoformat(str(moment))
    except ValueError:
        raise SchedbenchError(
            f"{moment!r} is not a date. Write it as 2025-03-01 or 2025-03-01T08:00:00."
        ) from None
    return (parsed if parsed.tzinfo else parsed.replace(tzinfo=zone)).timestamp()


def open_log(
    source: str | os.PathLike[str],
    protocol: str = DEFAULT_PROTOCOL,
    start: int = 0,
    jobs: int | None = None,
    **options: Any,
) -> tuple[Log, Trace]:
    """A log, and the trace or window made from it. A note says what cleaning did."""
    protocol_named(protocol)  # A typing mistake should not cost a download.
    trace = clean(log := load_log(source, **options), protocol)
    trace = trace if start == 0 and jobs is None else trace.window(start, jobs)
    note(caveats(trace))
    return log, trace
