"""Which jobs a model or an agent learned from.

A log's name says little, since a file can be renamed, cut by date or exported again. So a model
records the ids of its jobs, and checksums of a few of them by which the log is recognised.
"""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from schedbench.arrays import Bools, Ints
from schedbench.traces.trace import PARTS, Trace

Seen = dict[str, Any]  # the jobs of one log; docs/formats.md lists the keys
SAMPLES = 32
_AGREEING = 0.25  # of the samples. Protocols differ in the run time of a job that overran.


def seen_in(parts: Sequence[Trace]) -> list[Seen]:
    """The jobs of these parts as a model's file records them, with an entry for each log."""
    logs = dict.fromkeys(part._whole for part in parts)
    return [_seen(log, [part for part in parts if part._whole is log]) for log in logs]


def _seen(log: Trace, parts: list[Trace]) -> Seen:
    order = np.argsort(log.job_id)
    ids = log.job_id[order]
    used = np.isin(ids, np.concatenate([part.job_id for part in parts]))
    first, stop = np.flatnonzero(np.diff(used, prepend=False, append=False)).reshape(-1, 2).T
    rows = order[used][np.unique(np.linspace(0, used.sum() - 1, SAMPLES).astype(int))]
    return {
        "log": log.name,
        "ids": np.column_stack([ids[first], ids[stop - 1]]).tolist(),
        "samples": dict(zip(map(str, log.job_id[rows]), _checksums(log, rows), strict=True)),
    }


def _checksums(log: Trace, rows: Ints) -> list[int]:
    return [zlib.crc32(f"{log.run[row]} {log.width[row]}".encode()) for row in rows]


def is_from(seen: Seen, trace: Trace) -> bool:
    """Whether those jobs come from the log that `trace` was cut from."""
    log = trace._whole
    if "ids" not in seen:
        return bool(seen["log"] == log.name)
    rows = np.flatnonzero(np.isin(log.job_id, [*map(int, seen["samples"])]))
    recorded = (seen["samples"][str(job)] for job in log.job_id[rows])
    agreeing = sum(a == b for a, b in zip(recorded, _checksums(log, rows), strict=True))
    return agreeing >= max(1, _AGREEING * len(rows))


def among(every: Iterable[Seen], trace: Trace) -> Bools:
    """For each job of `trace`, whether it was learned from."""
    found = np.zeros(len(trace), bool)
    for seen in (each for each in every if is_from(each, trace)):
        jobs = trace.job_id if "ids" in seen else trace._offset + np.arange(len(trace))
        first, last = np.array(seen.get("ids") or seen["positions"]).T
        span = np.searchsorted(first, jobs, "right") - 1
        found |= (span >= 0) & (jobs <= last[span])
    return found


def is_certain(seen: Seen, log: Trace) -> bool:
    """Positions may count from any date, unless they end just where a part of the log does."""
    ends = {len(log) * stop // 10 - 1 for _, stop in PARTS.values()}
    return "ids" in seen or seen["positions"][-1][-1] in ends
