"""From a name or a path to a trace."""

import os
from dataclasses import replace
from datetime import date
from pathlib import Path

from schedbench.traces.cleaning import clean
from schedbench.traces.filters import between_dates, in_partitions
from schedbench.traces.swf import read_swf
from schedbench.traces.synthetic import SYNTHETIC, synthetic_log
from schedbench.traces.text import read_blocks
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
    folders = os.environ.get("SCHEDBENCH_TRACE_DIR", "").split(os.pathsep)
    found = [path for folder in folders if (path := Path(folder, f"{source}.swf.gz")).is_file()]
    path = found[0] if found else Path(source)
    name = path.name.removesuffix(".gz").removesuffix(".swf")
    log = synthetic_log() if source == SYNTHETIC else read_swf(path, name, read_blocks(path))
    if procs is not None:
        log = replace(log, procs=procs, nodes=None)
    if partition is not None:
        log = in_partitions(log, partition)
    if since is not None or until is not None:
        log = between_dates(log, since, until)
    return clean(log, protocol)
