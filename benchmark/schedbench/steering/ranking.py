"""Scoring the queue of a live Slurm. In each round, a fresh follower hears all that is known."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from schedbench.arrays import Floats, Records
from schedbench.batch.following import following, own_methods, pool_of
from schedbench.batch.spec import Scheduler
from schedbench.core import news
from schedbench.core.calling import call
from schedbench.core.views import SIGNATURE
from schedbench.kernels.layout import NONE
from schedbench.plugins.files import afresh, name_of
from schedbench.plugins.running import in_python
from schedbench.steering.controller import Listed, Snapshot
from schedbench.steering.levels import relevel
from schedbench.steering.rounds import score_after

REMEMBERED = 20_000  # finished runs at least, and up to twice as many
_TASKS = 100  # of an array's waiting ones that a method is shown


class Ranking:
    def __init__(self, scheduler: Scheduler, own: dict[str, Any]) -> None:
        self._scheduler, self._own = scheduler, own
        self._runs: dict[tuple[int, int], Listed] = {}
        self._numbers: dict[str, int] = {}  # of users and accounts

    def remember(self, jobs: Iterable[Listed], now: int) -> None:
        """A run that is no longer listed has ended by now."""
        runs = {
            key: run if run.is_over else run._replace(end=now) for key, run in self._runs.items()
        }
        # A job that is cancelled as it waits gets that time as its start and its end.
        runs |= {(job.id, job.start): job for job in jobs if NONE != job.start != job.end}
        if len(ends := sorted(run.end for run in runs.values() if run.is_over)) > 2 * REMEMBERED:
            runs = {key: run for key, run in runs.items() if not 0 <= run.end < ends[-REMEMBERED]}
        self._runs = runs

    def scores(self, snapshot: Snapshot, waiting: list[Listed]) -> Floats:
        """The score of each waiting job. An array has that of its first task."""
        self.remember(snapshot.jobs, snapshot.now)
        if not waiting:
            return np.zeros(0)
        cpus, idle, partitions = snapshot.machine
        tasks = [min(job.tasks, _TASKS) for job in waiting]
        jobs = [
            *(j for j, n in zip(waiting, tasks, strict=True) for _ in range(n)),
            *self._runs.values(),
        ]
        queues = {name: number for number, name in enumerate(partitions)}
        names = {"job_id": "id", "width": "cpus", "estimate": "limit", "memory": "memory"}
        columns = {column: [getattr(job, name) for job in jobs] for column, name in names.items()}
        columns["queue"] = [queues.get(job.partition, NONE) for job in jobs]
        columns["user"] = [self._number(job.user) for job in jobs]
        columns["group"] = [self._number(job.account) for job in jobs]
        told, rows = _news_of(jobs, snapshot.now, idle), np.empty(len(jobs), np.int64)
        scores, pool = np.empty(len(jobs)), pool_of(cpus, columns)
        with following(pool, self._scheduler, self._own, slots=len(jobs)) as follower:
            count = call(score_after, follower, told, rows)
            scores[rows[:count]] = follower.scores[:count]
        return scores[np.cumsum(tasks) - tasks]

    def _number(self, name: str) -> int:
        return self._numbers.setdefault(name, len(self._numbers))


@contextmanager
def ranking_by(scheduler: Scheduler) -> Iterator[Ranking]:
    """A user's policy runs as Python, so that a signal can stop it."""
    with afresh(own_methods(scheduler)) as own, ExitStack() as stack:
        if "policy" in own:
            plain = in_python(own["policy"], name_of(scheduler.policy), SIGNATURE, "policy", None)
            own["policy"] = stack.enter_context(plain)
        yield Ranking(scheduler, own)


def _news_of(jobs: list[Listed], now: int, idle: int) -> Records:
    """All that has happened, in order, and then a round. Time counts from the first arrival."""
    eligible, start, end = np.array([(job.eligible, job.start, job.end) for job in jobs]).T
    latest = np.where(start == NONE, now, start)
    arrival = np.where(eligible == NONE, latest, np.minimum(eligible, latest))
    times = np.concatenate(
        [np.where(end == NONE, NONE, np.maximum(end, start + 1)), arrival, start]
    )
    order = np.argsort(times, kind="stable")[np.sum(times == NONE) :]
    told = np.zeros(len(order) + 1, news.NEWS)
    told["kind"] = [
        *np.array([news.ENDS, news.ARRIVES, news.STARTS])[order // len(jobs)],
        news.ROUND,
    ]
    told["now"] = told["since"] = np.append(times[order], max(now, times.max())) - arrival.min()
    told["job"][:-1], told["free"] = order % len(jobs), idle
    return told


def compile_ranking(scheduler: Scheduler) -> None:
    """Score one job, so that the compiled code is in the cache."""
    job = Listed(1, 1, "1", True, "", "", "", 0, NONE, NONE, 60, 1, NONE, 1)
    scores = Ranking(scheduler, {}).scores(Snapshot(0, [job], {}, 0, (1, 1, [])), [job])
    relevel(scores, np.zeros(1, np.int64), 1, 1)
