"""FCFS with EASY, beside the fastest other simulator. docs/developing.md says how to get it."""

import json
import os
import subprocess
import time

import numpy as np
import pytest

from schedbench import simulate
from suites.test_speed_batch import schedbench

pytestmark = pytest.mark.speed
TURNS, WHOLE_TURNS = 30, 3
LOGS = [
    "KTH-SP2-1996-2.1-cln",
    "SDSC-SP2-1998-4.2-cln",
    "HPC2N-2002-2.2-cln",
    "CEA-Curie-2011-2.1-cln",
]


def taken(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


@pytest.mark.parametrize("name", LOGS)
def test_beside_the_peer(benchmark, log, name, tmp_path):
    if not (peer := os.environ.get("SCHEDBENCH_PEER")):
        pytest.skip("SCHEDBENCH_PEER does not name the peer's program.")
    trace, keys = (
        log(name, "standard"),
        ("job_id", "submit_ts", "runtime_actual_sec", "requested_cpus"),
    )
    rows = np.column_stack([trace.job_id, trace.submit, trace.run, trace.width]).tolist()
    (path := tmp_path / "jobs.json").write_text(
        json.dumps([dict(zip(keys, r, strict=True)) for r in rows])
    )
    command = [peer, "--input", path, "--capacity-cpus", str(trace.procs)]
    command += ["--policy", "EASY_BACKFILL_BASELINE"]

    def other():
        return subprocess.run(command, check=True, capture_output=True).stdout

    assert str(len(trace)).encode() in other()
    benchmark.pedantic(simulate, (trace,), warmup_rounds=1)
    ours, theirs = np.min([(taken(simulate, trace), taken(other)) for _ in range(TURNS)], axis=0)
    whole = min(taken(schedbench, "simulate", name) for _ in range(WHOLE_TURNS))
    benchmark.extra_info |= {
        "in_memory": round(float(theirs / ours), 1),
        "whole_process": round(float(theirs / whole), 2),
    }
