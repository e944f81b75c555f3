"""When the waiting jobs will start: the site is played forward many times from its present."""

from collections import Counter
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.kernels.layout import NEVER, NONE
from schedbench.parallel.sweep import sweep
from schedbench.slurm.config import Config
from schedbench.slurm.engine.state import EXTRA
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.model import SiteModel
from schedbench.slurm.present import Present
from schedbench.slurm.run import run
from schedbench.slurm.run_times import RunTimes
from schedbench.slurm.workflows import with_flows
from schedbench.traces.log import DAY, UNKNOWN

RANGE = (0.1, 0.9)
HORIZON = 28 * DAY  # of the arrivals that are drawn from, and of the starts that are given
THROTTLE = "its array's limit on running tasks"
_STREAMS = 16  # of arrivals. Each is played up to so many times, with other run times:
_MOST_PLAYS, _JOBS_IN_ALL = 6, 400_000
_LEAST_PAST = 50  # arrivals to draw from, even if some are from before the window
_LEAST_ARRIVALS, _ARRIVALS_FOR_EACH = 1000, 2  # in a draw, and for each job that waits or runs
# A replay is off even if it knows every run time. So each time left, plus some seconds for the
# timers, is multiplied by a log-normal error. suites/sites/README.md says how these were chosen.
_ERROR, _TIMERS = 0.3, 30
_STRETCH = 1 / 50  # An hour ahead, a minute's delay in backfill no longer matters.


class Futures(NamedTuple):
    """For each waiting job that Slurm can start, and then for those that it cannot."""

    rows: Ints
    starts: Ints  # by draw and job
    why: list[str]  # the cause that most often holds it longest
    stuck: dict[int, str]

    def quantiles(self, *shares: float) -> Ints:
        """This method leaves as many further draws outside a range as it should, however few."""
        return np.rint(np.quantile(self.starts, shares, axis=0, method="weibull")).astype(np.int64)


class _Draw(NamedTuple):
    lengths: Ints  # of the jobs that are there, and then of those to come
    last_arrival: int
    phase: float


def futures_of(present: Present) -> Futures:
    jobs, now = present.jobs, present.now
    here = np.flatnonzero(jobs.pinned | jobs.counted)
    if not jobs.counted.any():
        return Futures(here[:0], np.zeros((1, 0), np.int64), [], {})
    as_it_is = SiteModel(present.config, _alone(jobs.keeping(here)))
    stuck = {int(here[row]): why for row, why in as_it_is.stuck.items() if row < len(here)}
    runs = (jobs.ran | jobs.counted) & ~np.isin(np.arange(len(jobs)), [*stuck])
    here, past = here[runs[here]], _Past(jobs, np.flatnonzero(runs), present.since)
    if not len(waiting := here[jobs.counted[here]]):
        return Futures(waiting, np.zeros((1, 0), np.int64), [], stuck)
    arrivals = max(_LEAST_ARRIVALS, _ARRIVALS_FOR_EACH * len(here))
    plays = int(np.clip(_JOBS_IN_ALL // (_STREAMS * (len(here) + arrivals)), 1, _MOST_PLAYS))
    random = np.random.RandomState(0)

    def spread(*shape: int) -> Floats:
        """Chances for each stream and play, which cover 0 to 1 evenly."""
        order = random.rand(_STREAMS * plays, *shape).argsort(axis=0)
        return ((order + random.rand(*order.shape)) / len(order)).reshape(_STREAMS, plays, *shape)

    going = np.flatnonzero(runs & (jobs["recorded_end"] == UNKNOWN))
    drawn = RunTimes(jobs).drawn(going, jobs["run"][going].clip(0), spread(len(going)))
    current = replace(jobs, columns=jobs.columns | {"started": runs * 1}).keeping(here)
    current, ends, phases, tasks = (
        with_flows(_alone(current)),
        past.lasts_until(spread()),
        spread(),
        [],
    )
    for stream, point in enumerate((np.arange(_STREAMS) + random.rand(_STREAMS)) / _STREAMS):
        rows, times = past.arrivals(point, arrivals)
        lengths = np.tile(jobs["run"], (plays, 1))
        lengths[:, going] = drawn[stream]
        own = zip(lengths[:, np.append(here, rows)], ends[stream], phases[stream], strict=True)
        tasks.append((present.config, current, jobs, rows, times, [*map(_Draw._make, own)]))
    starts, causes = zip(*chain(*sweep(_play, tasks, description="Forecasting")), strict=True)
    why = [Counter(own).most_common(1)[0][0] for own in zip(*causes, strict=True)]
    left = (np.array(starts) - now + _TIMERS) * random.lognormal(0, _ERROR, np.shape(starts))
    return Futures(waiting, now + np.maximum(left - _TIMERS, 0).astype(np.int64), why, stuck)


def _alone(jobs: SiteJobs) -> SiteJobs:
    """Each row as a job of its own, which no other waits for."""
    rows = np.arange(len(jobs))
    columns = {"follows": 0 * rows + NONE, "last_run": rows, "finish": jobs["end"]}
    return replace(jobs, columns=jobs.columns | columns)


class _Past:
    """The latest arrivals, as a loop that the future goes round from some point."""

    def __init__(self, jobs: SiteJobs, rows: Ints, since: int) -> None:
        self._now, submit = jobs.window[1], jobs["submit"]
        rows = rows[jobs["Reservation"][rows] == UNKNOWN]
        since = min(max(since, self._now - HORIZON), submit[rows[-_LEAST_PAST:]].min(initial=NEVER))
        # Load follows the week and the day, so a loop that is long enough keeps in step with them.
        span = max(1, self._now - int(since))
        self._step = next((each for each in (7 * DAY, DAY) if span >= 2 * each), 1)
        self._span = span - span % self._step
        self._rows = rows[submit[rows] >= self._now - self._span]
        self._times = submit[self._rows] - self._now

    def lasts_until(self, chances: Floats) -> Ints:
        """Now is taken to lie anywhere in the life of this load. Otherwise one busy hour, repeated
        for ever, would starve jobs that soon start."""
        return self._now + np.minimum(self._span * chances / (1 - chances), 2 * HORIZON).astype(
            np.int64
        )

    def arrivals(self, point: float, count: int) -> tuple[Ints, Ints]:
        """The next jobs to come, and when. `point` is from 0 to 1."""
        if not len(self._rows):
            return self._rows, self._times
        shift = int(point * self._span) // self._step * self._step
        order = np.argsort(ahead := (self._times - shift) % self._span, kind="stable")
        laps, places = np.divmod(np.arange(count), len(order))
        return self._rows[order[places]], self._now + 1 + ahead[order[places]] + laps * self._span


def _play(
    config: Config, current: SiteJobs, log: SiteJobs, rows: Ints, times: Ints, draws: list[_Draw]
) -> list[tuple[Ints, list[str]]]:
    """The start and cause of each waiting job, if the log's `rows` come again at `times`."""
    coming, count = log.keeping(rows), len(current)
    new = {"submit": times, "submitted": times, "array": coming["array"] + log["array"].max() + 1}
    coming.columns.update(new | {"pinned": 0 * rows, "counted": 0 * rows, "started": 0 * rows + 1})
    columns = {name: np.append(current[name], coming[name]) for name in current.columns}
    columns["floor"] = np.maximum(columns["floor"], current.window[0])
    model, found = SiteModel(config, replace(current, columns=columns)), []
    now, waiting, queues = (
        model.opening - model.origin,
        np.flatnonzero(current.counted),
        model.queues,
    )
    model.jobs["tally"][count:], model.stretch = EXTRA, _STRETCH
    model.jobs["since"] = np.maximum(model.jobs["since"], now)
    names = [*model.limits.causes, THROTTLE]
    for draw in draws:
        model.jobs["run"] = np.maximum(draw.lengths, 1)[model.source["head"]]
        model.queues = queues & (model.source["submit"] <= draw.last_arrival)
        site = run(model, phase=draw.phase).site
        starts, waits = (site.lives[name][waiting] for name in ("first_start", "first_wait"))
        causes = np.where(starts - now > 2 * waits, -1, site.jobs["main_cause"][waiting])
        found.append((starts + model.origin, [names[each] for each in causes.tolist()]))
    return found
