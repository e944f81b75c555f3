"""How fast the engine is. Ratios are taken within one run, and no time is ever asserted."""

import compileall
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from schedbench import check_schedule, load_trace, simulate, trace_from_frame
from schedbench.core.formulas import FORMULAS
from schedbench.plugins.files import load_function
from schedbench.traces.catalogue import catalogue
from schedbench.traces.sources import MissingTraceError, locate
from schedbench.traces.synthetic import synthetic_trace

pytestmark = pytest.mark.speed

DEFAULT = [name for name, entry in catalogue().items() if entry.default and entry.text_sha256]
REAL_FORMULAS = [name for name in FORMULAS if not name.endswith("-published")]
KTH, HPC2N, RICC = "KTH-SP2-1996-2.1-cln", "HPC2N-2002-2.2-cln", "RICC-2010-2"
REWRITTEN = f"{Path(__file__).parents[1]}/tests/batch/rewritten.py:"


def load(name):
    try:
        return load_trace(name)
    except MissingTraceError as error:
        pytest.skip(str(error))


def seconds(work, rounds=5):
    """The best of several runs, after one that compiles."""
    times = []
    for _ in range(rounds + 1):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times[1:])


def timed(benchmark, work):
    result = benchmark.pedantic(work, rounds=5, warmup_rounds=1)
    return result, benchmark.stats.stats.min


@pytest.mark.parametrize("name", [*DEFAULT, RICC])
def test_fcfs_and_the_slowest_formula(benchmark, name):
    trace = load(name)
    schedule, fcfs = timed(benchmark, partial(simulate, trace))
    check_schedule(trace, schedule.start)
    shares = {
        policy: fcfs / seconds(partial(simulate, trace, policy), 3) for policy in REAL_FORMULAS
    }
    slowest = min(shares, key=shares.get)
    benchmark.extra_info |= {
        "million_jobs_per_second": round(len(trace) / fcfs / 1e6, 2),
        "slowest_formula": slowest,
        "its_share_of_that": round(shares[slowest], 2),
    }


def test_conservative(benchmark):
    trace = load(HPC2N)
    schedule, taken = timed(benchmark, partial(simulate, trace, backfill="conservative"))
    check_schedule(trace, schedule.start)
    benchmark.extra_info["seconds"] = round(taken, 2)


def own_sjf(job, machine):
    return job.estimate


def own_wfp3(job, machine):
    stretch = job.wait / job.estimate
    return -(stretch * stretch * stretch) * job.width


@pytest.mark.parametrize(("own", "built_in"), [(own_sjf, "sjf"), (own_wfp3, "wfp3")])
def test_own_policy(benchmark, own, built_in):
    trace = load(HPC2N)
    schedule, taken = timed(benchmark, partial(simulate, trace, own))
    assert np.array_equal(schedule.start, simulate(trace, built_in).start)
    ratio = taken / seconds(partial(simulate, trace, built_in))
    benchmark.extra_info["time_over_built_in"] = round(ratio, 2)


@pytest.mark.parametrize(
    ("own", "built_in"),
    [
        ({"backfill": REWRITTEN + "easy"}, {}),
        ({"estimates": REWRITTEN + "History"}, {"estimates": "history"}),
        ({"algorithm": REWRITTEN + "Easy"}, {}),
    ],
    ids=["rule", "predictor", "algorithm"],
)
def test_other_methods(benchmark, own, built_in):
    trace = load(KTH)
    methods = {option: load_function(name, "") for option, name in own.items()}
    schedule, taken = timed(benchmark, partial(simulate, trace, **methods))
    assert np.array_equal(schedule.start, simulate(trace, **built_in).start)
    benchmark.extra_info |= {
        "thousand_jobs_per_second": round(len(trace) / taken / 1e3),
        "time_over_built_in": round(taken / seconds(partial(simulate, trace, **built_in)), 2),
    }


def test_two_threads(benchmark):
    trace = load(HPC2N)

    def sweep(threads):
        with ThreadPoolExecutor(threads) as pool:
            return list(
                pool.map(lambda p: simulate(trace, p).metrics.total_wait, REAL_FORMULAS * 2)
            )

    assert timed(benchmark, partial(sweep, 2))[0] == sweep(1)
    # The machine's speed drifts, so each ratio is of two runs side by side.
    ratios = [seconds(partial(sweep, 1), 1) / seconds(partial(sweep, 2), 1) for _ in range(5)]
    benchmark.extra_info["speed_up"] = round(float(np.median(ratios)), 2)


@pytest.mark.parametrize("depth", [None, 100])
def test_many_reservations_over_a_deep_queue(benchmark, depth):
    trace, options = load(RICC), {"policy": "multifactor", "reservations": 4, "depth": depth}
    simulate(trace.window(0, 100), **options)
    schedule = benchmark.pedantic(partial(simulate, trace, **options))
    check_schedule(trace, schedule.start)
    benchmark.extra_info |= {
        "million_jobs_per_second": round(len(trace) / benchmark.stats.stats.min / 1e6, 2),
        "share_of_the_fcfs_rate": round(
            seconds(partial(simulate, trace)) / benchmark.stats.stats.min, 3
        ),
    }


def deep_queue(kind, count):
    """On 1,024 processors: one array of identical requests, or a flood of distinct jobs."""
    random, jobs = np.random.default_rng(0), np.arange(count)
    columns = {"submit": 0, "run": random.integers(100, 3001, count), "width": 1, "estimate": 3600}
    if kind == "distinct":
        run, width = random.integers([100, 1], [20_001, 257], (count, 2)).T
        columns = {"submit": jobs, "run": run, "width": width, "estimate": 20_000 + jobs}
    return trace_from_frame(pd.DataFrame(columns), procs=1024)


@pytest.mark.parametrize(
    ("kind", "count", "factor", "options"),
    [
        ("array", 10_000, 2, {"backfill": "conservative"}),
        ("distinct", 2000, 2, {"backfill": "conservative"}),
        ("distinct", 4000, 2, {"reservations": "all"}),
        ("distinct", 32_000, 10, {"policy": "fcfs"}),
        ("distinct", 32_000, 10, {"policy": "saf"}),
    ],
    ids=str,
)
def test_a_deep_queue_and_a_deeper_one(benchmark, kind, count, factor, options):
    small, large = deep_queue(kind, count), deep_queue(kind, factor * count)
    schedule, taken = timed(benchmark, partial(simulate, small, **options))
    check_schedule(small, schedule.start)
    longer = seconds(partial(simulate, large, **options), 1)
    benchmark.extra_info |= {
        "seconds": [round(taken, 3), round(longer, 3)],
        "time_per_job_ratio": round(longer / taken / factor, 2),
    }


@pytest.mark.parametrize("name", ["CEA-Curie-2011-2.1-cln", RICC])
def test_loading(benchmark, name, tmp_path, monkeypatch):
    load(name)
    monkeypatch.setenv("SCHEDBENCH_TRACE_DIR", str(locate(name).parent))
    monkeypatch.setenv("SCHEDBENCH_CACHE_DIR", str(tmp_path))
    began = time.perf_counter()
    first = len(load(name)), time.perf_counter() - began
    trace, taken = timed(benchmark, partial(load, name))
    assert len(trace) == first[0] == catalogue()[name].jobs_kept
    benchmark.extra_info |= {"first_seconds": round(first[1], 2), "later": round(taken, 3)}


def schedbench(*arguments, **how):
    command = [Path(sys.executable).with_name("schedbench"), *arguments]
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL, **how)


def test_whole_command(benchmark):
    jobs, work = len(load(KTH)), partial(schedbench, "simulate", KTH, "--json")
    compileall.compile_dir(Path(__file__).parents[1] / "benchmark", quiet=1)  # as pip does
    output, taken = timed(benchmark, work)
    assert f'"jobs": {jobs}' in output
    numba = partial(subprocess.check_call, [sys.executable, "-c", "import numba"])
    ratio = np.median([seconds(work, 1) / seconds(numba, 1) for _ in range(15)])
    benchmark.extra_info |= {"seconds": round(taken, 2), "over_numba": round(float(ratio), 2)}


@pytest.mark.parametrize("command", [("simulate", "synthetic"), ("compile",)], ids=" ".join)
def test_the_first_command_after_an_install(benchmark, command, tmp_path):
    fresh = os.environ | {"SCHEDBENCH_CACHE_DIR": str(tmp_path)}
    benchmark.pedantic(schedbench, command, {"env": fresh})
    assert any(tmp_path.glob("kernels/*/*.nbc"))
    benchmark.extra_info["seconds"] = round(benchmark.stats.stats.min, 1)


@pytest.mark.parametrize(
    "method",
    [("--policy", "saf"), ("--policy", "learned"), ("--algorithm", "lookahead")],
    ids=" ".join,
)
def test_bench(benchmark, method):
    load(KTH)
    schedbench("simulate", "synthetic", "--jobs", "9", *method)
    found = json.loads(benchmark.pedantic(schedbench, ("bench", "--json", *method)))
    assert KTH in found["logs"]
    benchmark.extra_info |= {
        "seconds": round(benchmark.stats.stats.min),
        "cpu_microseconds_per_job": round(found["cpu_microseconds_per_job"], 2),
    }


def test_ten_times_the_largest_log(benchmark):
    small, large = synthetic_trace(450_000), synthetic_trace(4_500_000)
    schedule, taken = timed(benchmark, partial(simulate, large))
    check_schedule(large, schedule.start)
    code = (
        "import schedbench; from schedbench.traces.synthetic import synthetic_trace;"
        "schedbench.simulate(synthetic_trace(4_500_000)).metrics.as_dict();"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    benchmark.extra_info["time_per_job_ratio"] = round(
        taken / 10 / seconds(partial(simulate, small)), 2
    )
    if sys.platform == "linux":
        kilobytes = int(subprocess.check_output([sys.executable, "-c", code]))
        benchmark.extra_info["peak_gigabytes"] = round(kilobytes * 1024 / 1e9, 2)
