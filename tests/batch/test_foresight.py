"""Methods that have seen the jobs before, beside honest ones."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from schedbench import trace_from_frame
from schedbench.batch.bench.foresight import has_foresight
from schedbench.batch.spec import Scheduler

JOBS = 4000


@cache
def jobs():
    """Users have usual run times, and spells of longer or shorter jobs, so the past tells much."""
    random = np.random.RandomState(1)
    user = random.randint(120, size=JOBS)
    spell = random.normal(size=(120, 8))[user, np.arange(JOBS) * 8 // JOBS]
    logs = 6 + random.normal(size=120)[user] * 1.5 + spell / 2 + random.normal(size=JOBS)
    columns = {"user": user, "width": 1 + user % 4, "estimate": 40_000 + user // 4 % 10}
    columns |= {"submit": np.arange(JOBS) * 200, "run": np.exp(logs).clip(1, 40_000).round()}
    return trace_from_frame(pd.DataFrame(columns), procs=24)


def true_run(job):
    return int(jobs().run[job.id - 1])


class Average:
    def __init__(self):
        self.mean = {}

    def predict(self, job):
        return self.mean.get(job.user, job.request)

    def observe(self, job, run):
        self.mean[job.user] = (self.mean.get(job.user, run) + run) / 2


class Counting:
    """It uses no field of a job at all."""

    def __init__(self):
        self.runs = iter(jobs().run.tolist())

    def predict(self, job):
        return next(self.runs)


class ByHistory(Average):
    """It recalls a job only while the earlier run times are those that it was fitted to."""

    recalls = True

    def predict(self, job):
        return true_run(job) if self.recalls else job.request

    def observe(self, job, run):
        self.recalls &= run == true_run(job)


def noisy(job):
    return true_run(job) * np.exp(2 * np.random.RandomState(job.id).normal())


def users_mean(job):
    return np.exp(np.log(jobs().run[jobs().user == job.user]).mean())


@pytest.mark.parametrize(
    "options",
    [
        {"estimates": true_run},
        {"estimates": noisy},
        {"estimates": Counting},
        {"estimates": ByHistory},
        {"estimates": users_mean},
        {"estimates": lambda job: 1 if true_run(job) < 60 else job.request},
        {"policy": lambda job, machine: true_run(job)},
    ],
    ids=["by id", "noisy", "by count", "by history", "by user", "short jobs", "a policy"],
)
def test_knowledge_of_the_run_times_is_found(options):
    assert has_foresight(jobs().with_load(2), Scheduler(**options))


@pytest.mark.parametrize(
    "options",
    [
        {"estimates": Average, "policy": "sjf"},
        {"estimates": lambda job: 1 + job.id * 7919 % 10_007},
        {"policy": lambda job, machine: -job.submit},
        {"policy": lambda job, machine: job.ticket},
    ],
    ids=["an average", "a hash of the id", "newest first", "at random"],
)
def test_an_honest_method_is_not_accused(options):
    assert not has_foresight(jobs().with_load(2), Scheduler(**options))
