"""Replays on one core, and a forecast, of 1,000 mixed nodes: from the files to the answer."""

import json
import os
import subprocess
import sys
import time

import pytest

from schedbench import forecast
from suites.made_up_site import write_queue, write_site

PROGRAM = """import atexit, resource, sys
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, file=sys.stderr))
from schedbench.cli.main import main
main()"""


def replay(folder):
    """Its answer, its seconds and its peak gigabytes."""
    command, began = (
        [sys.executable, "-c", PROGRAM, "replay", folder, "--json", "--phases=1"],
        time.perf_counter(),
    )
    done = subprocess.run(command, check=True, capture_output=True, preexec_fn=on_one_core)
    return json.loads(done.stdout), time.perf_counter() - began, int(done.stderr.split()[-1]) / 1e6


def on_one_core():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


@pytest.mark.speed
def test_a_large_site_and_ten_times_its_jobs(benchmark, tmp_path):
    small, large, larger = (write_site(tmp_path / str(n), n) for n in (1000, 200_000, 2_000_000))
    replay(small)

    answer, seconds, gigabytes = benchmark.pedantic(replay, (large,))

    assert (answer["jobs"], sum(answer["why"].values())) == (200_000, pytest.approx(1))
    benchmark.extra_info |= {
        "seconds": round(seconds, 1),
        "peak_gigabytes": round(gigabytes, 2),
        "ten_times_the_jobs": round(replay(larger)[1] / seconds, 1),
    }


@pytest.mark.speed
def test_an_overloaded_site(benchmark, tmp_path):
    """Its queue keeps growing, so each backfill cycle has hundreds of jobs to plan."""
    replay(write_site(tmp_path / "small", 1000))

    answer, seconds, _ = benchmark.pedantic(replay, (write_site(tmp_path / "site", 50_000, 1.05),))

    assert answer["mean_wait"] > 1000
    benchmark.extra_info["seconds"] = round(seconds, 1)


@pytest.mark.speed
def test_a_forecast_for_a_long_queue(benchmark, tmp_path):
    """This one has all the cores."""
    replay(write_site(tmp_path / "small", 1000))
    site, began = write_queue(tmp_path / "site", 5000), time.perf_counter()

    answer = benchmark.pedantic(forecast, (site,))

    benchmark.extra_info["seconds"] = round(time.perf_counter() - began, 1)
    assert len(answer.jobs) == 5000
    assert all(each.low <= each.start <= each.high for each in answer.jobs)
