"""Write the Standard Workload Format."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from xopen import xopen

from schedbench.arrays import Ints
from schedbench.errors import SchedbenchError
from schedbench.storage import check_outputs, replacing
from schedbench.traces.caveats import caveats
from schedbench.traces.cleaning import machine_size
from schedbench.traces.formats.swf import SWF_FIELDS
from schedbench.traces.log import Log, renumber
from schedbench.traces.trace import Trace

SWF_VERSION = "2.2"
ROWS_AT_ONCE = 2**15

_LINE = " ".join(["%d"] * len(SWF_FIELDS)) + "\n"


def write_swf(trace: Trace, path: str | os.PathLike[str], *, waits: Ints | None = None) -> None:
    """Write a trace with its recorded waits, or with simulated `waits` in their place.

    Users are written as numbers. A name that ends in .gz, .bz2 or .xz compresses the file.
    The file that the trace was read from is refused.
    """
    check_outputs([Path(path)], trace._files)
    if waits is not None and np.shape(waits) != (len(trace),):
        raise SchedbenchError(
            f"waits must hold one value for each of the {len(trace):,} jobs of {trace.name}, "
            f"but its shape is {np.shape(waits)}."
        )
    columns = {
        "job_id": trace.job_id,
        "submit": trace.submit,
        "wait": trace.recorded_wait if waits is None else np.asarray(waits),
        "run": trace.run,
        "allocated": trace.width,
        "requested": trace.width,
        "requested_time": trace.estimate,
        "memory": trace.memory,
        "user": trace.user,
        "group": trace.group,
        "executable": trace.executable,
        "queue": trace.queue,
    }
    nodes = None if trace.nodes == trace.procs else trace.nodes
    notes = [f"Cleaned by the {trace.protocol} protocol.", caveats(trace)]
    if waits is not None:
        notes.append("Waits are simulated, not recorded.")
    _write(Log(trace.name, columns, procs=trace.procs, nodes=nodes), Path(path), notes)


def write_anonymous_log(log: Log, path: Path) -> None:
    """Write every record, uncleaned, so that the file reads like its source under any protocol."""
    order = np.lexsort((log["job_id"], log["submit"]))
    columns = {name: column[order] for name, column in log.columns.items()}
    for name in columns.keys() & {"user", "group", "executable"}:
        columns[name] = renumber(columns[name], np.arange(len(log)))[0]
    notes = ["Users, groups and executables are numbered in order of first appearance."]
    _write(replace(log, columns=columns), path, notes)


def _write(log: Log, path: Path, notes: list[str]) -> None:
    header = _header(log, notes)
    with replacing(path) as scratch, xopen(scratch, "wb", compresslevel=6, threads=0) as stream:
        stream.write(header.encode(errors="backslashreplace"))
        for start in range(0, len(log), ROWS_AT_ONCE):
            rows = np.column_stack([log[name][start : start + ROWS_AT_ONCE] for name in SWF_FIELDS])
            stream.write((_LINE * len(rows) % tuple(rows.ravel().tolist())).encode())


def _header(log: Log, notes: list[str]) -> str:
    entries = [
        ("Version", SWF_VERSION),
        ("Computer", log.name),
        *(("Note", note) for note in notes),
        ("MaxJobs", len(log)),
        ("MaxRecords", len(log)),
        ("UnixStartTime", log.epoch),
        ("TimeZoneString", None if log.epoch is None else log.time_zone),
        ("MaxNodes", log.nodes),
        ("MaxProcs", machine_size(log)),
        *(("Partition", f"{number} {name}") for number, name in log.partition_names.items()),
    ]
    # Splitting keeps a line break in a name from starting a line of its own.
    return "".join(
        f"; {key}: {' '.join(str(value).split())}\n" for key, value in entries if value is not None
    )
