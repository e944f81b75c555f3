"""A what-if of 50 settings over 200,000 jobs, from the log's file to the printed answer."""

import json
import os
import subprocess
import sys
import time

import pytest

from schedbench import simulate
from schedbench.traces.swf_writer import write_swf
from schedbench.traces.synthetic import synthetic_trace

JOBS = 200_000
GRID = ("age=0,500,2000,4000,8000", "fair_share=2500,5000,10000,20000,40000", "reservations=1,all")


def what_if(log, *options):
    program = [sys.executable, "-c", "from schedbench.cli.main import main; main()"]
    command = [*program, "what-if", log, "--json", *options]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


@pytest.mark.speed
def test_fifty_settings(benchmark, tmp_path):
    trace, log = synthetic_trace(JOBS, procs=1024, load=0.8, seed=1), tmp_path / "site.swf"
    write_swf(trace, log, waits=simulate(trace).wait)
    what_if(log, "--jobs=100", "--vary=reservations=1")

    options = [f"--vary={each}" for each in GRID]
    before, started = os.times(), time.perf_counter()
    answer = benchmark.pedantic(what_if, (log, *options), rounds=1)
    seconds, after = time.perf_counter() - started, os.times()

    settings = {each["setting"]: each for each in answer["settings"]}
    assert len(settings) == 1 + 50
    base = simulate(trace, "multifactor", reservations="all", depth=500, horizon=86_400)
    assert settings["base"]["total_wait"] == base.metrics.total_wait
    cpu = after.children_user + after.children_system
    cpu -= before.children_user + before.children_system
    benchmark.extra_info.update(
        jobs=JOBS, settings=50, seconds=round(seconds, 1), cpu_seconds=round(cpu, 1)
    )
