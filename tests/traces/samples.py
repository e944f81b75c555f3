"""Small made-up logs, and ways to compare what is read from them."""

from pathlib import Path

import pytest

from schedbench.traces.catalogue import catalogue
from schedbench.traces.loading import load_trace
from schedbench.traces.sources import on_disk
from schedbench.traces.trace import COLUMNS

SLURM_QUIRKS = Path(__file__).parent / "data" / "slurm_quirks.txt"


def job(job_id, submit=0, run=10, allocated=1, requested=-1, limit=-1, user=1, partition=-1):
    return (
        f"{job_id} {submit} -1 {run} {allocated} -1 -1 {requested} {limit} -1 1 {user} "
        f"-1 -1 -1 {partition} -1 -1"
    )


def swf(*jobs, header="; MaxProcs: 8"):
    return "\n".join([header, *jobs]) + "\n"


THREE_JOBS = swf(job(1, 0, 100, 2, limit=300), job(2, 5, 7, 8, user=2), job(3, 5, 50, limit=60))


def contents(trace):
    return {"procs": trace.procs} | {name: getattr(trace, name).tolist() for name in COLUMNS}


def real_trace(name, *arguments, **options):
    if on_disk(catalogue()[name], []) is None:
        pytest.skip(f"{name} is not on disk")
    return load_trace(name, *arguments, **options)
