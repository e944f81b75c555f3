"""The built-in workload: Lublin and Feitelson's jobs, with users, estimates and a chosen load.

Results are recorded on the default instance, so a change to any draw here is a new workload.
"""

import math

import numpy as np
from numpy.random import RandomState

from schedbench.arrays import Ints
from schedbench.errors import SchedbenchError
from schedbench.traces import lublin
from schedbench.traces.cleaning import clean
from schedbench.traces.log import DAY, MAX_JOBS, MAX_PROCS, MAX_SECONDS, Log
from schedbench.traces.protocols import DEFAULT_PROTOCOL
from schedbench.traces.trace import Trace

SYNTHETIC = "synthetic"
JOBS, PROCS, LOAD, SEED = 30_000, 256, 0.75, 0

USERS = 100
SAME_USER_SHARE = 0.4  # of jobs come from whoever submitted the job before
REPEAT_SHARE = 0.6  # of a user's jobs are their last program again
REPEAT_SPREAD = 0.15  # the standard deviation of a repeat's log run time
MIN_ACCURACY = 0.1  # run time over the user's guess, which is then rounded up
ROUND_REQUESTS = 60 * np.array([5, 10, 15, 30, 60, 120, 240, 360, 480, 720, 1080, 1440, 2160, 2880])


def synthetic_trace(
    jobs: int = JOBS,
    *,
    procs: int = PROCS,
    load: float = LOAD,
    seed: int = SEED,
    protocol: str = DEFAULT_PROTOCOL,
) -> Trace:
    """Generate a workload that offers `load` times what `procs` processors can do."""
    return clean(synthetic_log(jobs, procs, load, seed), protocol)


def synthetic_log(
    jobs: int = JOBS, procs: int = PROCS, load: float = LOAD, seed: int = SEED
) -> Log:
    _check(jobs, procs, load, seed)
    random = RandomState(seed)
    user = _draw_users(random, jobs)
    original = _draw_originals(random, user)
    width = lublin.draw_widths(random, jobs, procs)[original]
    usual_run = lublin.draw_run_times(random, width)[original]
    guess = usual_run / random.uniform(MIN_ACCURACY, 1, jobs)[original]
    run = np.rint(usual_run * random.lognormal(0, REPEAT_SPREAD, jobs))
    run = run.clip(1, int(math.exp(lublin.MAX_LOG_RUN))).astype(np.int64)
    columns = {
        "job_id": np.arange(1, jobs + 1),
        "submit": _draw_submits(random, jobs, span=np.sum(run * width, dtype=float) / procs / load),
        "run": run,
        "allocated": width,
        "requested": width,
        "requested_time": ROUND_REQUESTS[ROUND_REQUESTS[:-1].searchsorted(np.maximum(guess, run))],
        "user": user,
    }
    is_default = (jobs, procs, load, seed) == (JOBS, PROCS, LOAD, SEED)
    name = SYNTHETIC if is_default else f"{SYNTHETIC}-{jobs}x{procs}-load{load:g}-seed{seed}"
    return Log(name, columns, procs=procs)


def _check(jobs: int, procs: int, load: float, seed: int) -> None:
    for name, value, low, high in (
        ("jobs", jobs, 1, MAX_JOBS),
        ("procs", procs, 1, MAX_PROCS),
        ("load", load, 0.001, 1000),
        ("seed", seed, 0, 2**32 - 1),
    ):
        if not low <= value <= high:
            raise SchedbenchError(f"{name} must be from {low:,} to {high:,}, not {value}.")


def _draw_users(random: RandomState, jobs: int) -> Ints:
    """Users submit in bursts, and the k-th busiest is 1/k as busy as the first."""
    activity = np.cumsum(1 / np.arange(1, USERS + 1))
    user = 1 + activity.searchsorted(random.random_sample(jobs) * activity[-1])
    new_burst = random.random_sample(jobs) >= SAME_USER_SHARE
    return user[np.maximum.accumulate(np.arange(jobs) * new_burst)]


def _draw_originals(random: RandomState, user: Ints) -> Ints:
    """For each job, the earlier job of the same user that it repeats, or else itself."""
    by_user = np.argsort(user, kind="stable")
    first_of_user = np.diff(user[by_user], prepend=0) != 0
    is_new = first_of_user | (random.random_sample(len(user)) >= REPEAT_SHARE)
    original = np.empty_like(by_user)
    original[by_user] = by_user[np.maximum.accumulate(np.arange(len(user)) * is_new)]
    return original


def _draw_submits(random: RandomState, jobs: int, span: float) -> Ints:
    """Stretch the gaps before the daily cycle is applied, so that a day stays a day."""
    if span > MAX_SECONDS - DAY:
        raise SchedbenchError(
            f"{jobs:,} jobs at this load would pass the limit of {MAX_SECONDS:,} seconds. "
            "Ask for fewer jobs or a higher load."
        )
    steady_time = np.cumsum(lublin.draw_gaps(random, jobs))
    return lublin.follow_the_day(steady_time * (round(span) / steady_time[-1]))
