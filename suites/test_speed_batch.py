"""How fast the engine is. Ratios are taken within one run, and no time is ever asserted."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from schedbench import check_schedule, load_trace, simulate
from schedbench.batch.policies import FORMULAS
from schedbench.plugins.files import load_function
from schedbench.traces.catalogue import catalogue
from schedbench.traces.sources import MissingTraceError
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


def test_many_reservations_over_a_deep_queue(benchmark):
    trace, options = load(RICC), {"policy": "multifactor", "reservations": 4, "depth": 100}
    simulate(trace.window(0, 100), **options)
    schedule = benchmark.pedantic(partial(simulate, trace, **options))
    check_schedule(trace, schedule.start)
    share = seconds(partial(simulate, trace)) / benchmark.stats.stats.min
    benchmark.extra_info["share_of_the_fcfs_rate"] = round(share, 3)


@pytest.mark.parametrize("name", ["CEA-Curie-2011-2.1-cln", RICC])
def test_parsing(benchmark, name):
    trace, taken = timed(benchmark, partial(load, name))
    assert len(trace) == catalogue()[name].jobs_kept
    benchmark.extra_info["seconds_per_300k_jobs"] = round(taken * 300_000 / len(trace), 2)


def test_whole_command(benchmark):
    jobs = len(load(KTH))
    command = [Path(sys.executable).with_name("schedbench"), "simulate", KTH, "--json"]
    output, taken = timed(benchmark, partial(subprocess.check_output, command, text=True))
    assert f'"jobs": {jobs}' in output
    benchmark.extra_info["seconds"] = round(taken, 2)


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
