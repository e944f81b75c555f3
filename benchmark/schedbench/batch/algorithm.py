"""A whole scheduler of the user's: the view that its `decide` is given, and what drives it."""

import heapq
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from schedbench.batch.callbacks import Answers, facts_of
from schedbench.batch.pool.state import Estimates, Sim
from schedbench.batch.spec import Scheduler
from schedbench.core.metrics import Metrics
from schedbench.core.schedule import Schedule
from schedbench.core.views import Job
from schedbench.errors import SchedbenchError
from schedbench.kernels.layout import NEVER
from schedbench.plugins.files import FAILURES, describe_error, place_of
from schedbench.plugins.running import NUMBERS
from schedbench.traces.log import MAX_SECONDS
from schedbench.traces.trace import COLUMNS, Trace

MAX_IDLE_CALLS = 1_000_000  # in a row, with nothing running and nothing left to arrive

PlayOn = Callable[[Trace, Scheduler, int, int], Schedule]  # with so many running, from that time


class SeenJob:
    """A job with the fields of `Job`. It gains `start` when it starts, and `run` when it ends."""

    id: int
    position: int
    submit: int
    width: int
    estimate: int
    tried: int
    start: int
    run: int

    def __init__(self, view: "View", row: int, facts: tuple[Any, ...]) -> None:
        vars(self).update(zip(Job._fields, facts, strict=True))
        self._view, self._row, self.estimate = view, row, view._estimate[row]

    @property
    def wait(self) -> int:
        return getattr(self, "start", self._view.now) - self.submit

    def __repr__(self) -> str:
        return f"<job {self.id}: {self.width} processors, estimate {self.estimate} s>"


class Rollout(Metrics):
    """The metrics of the waiting jobs, if no more came and every estimate were right."""

    starts_now: tuple[SeenJob, ...]


class View:
    """The machine at one instant. Times are seconds from the first job of the run."""

    def __init__(self, sim: Sim, trace: Trace, play_on: PlayOn) -> None:
        self.now, self.procs, self.free = 0, trace.procs, trace.procs
        self.waiting: tuple[SeenJob, ...] = ()  # in arrival order, as when this call began
        self.finished: tuple[SeenJob, ...] = ()  # since the last call
        self._trace, self._play_on = trace, play_on
        self._free = trace.procs  # the one that counts: a method may write to `free`
        self._estimate, self._width = sim.estimate.data, trace.width.data
        self._waiting: dict[int, SeenJob] = {}
        self._running: dict[int, SeenJob] = {}
        self._chosen: list[int] = []
        self._alarms: list[int] = []

    @property
    def running(self) -> tuple[SeenJob, ...]:
        """The running jobs, in the order that they started."""
        return tuple(self._running.values())

    def start(self, job: SeenJob) -> None:
        if not isinstance(job, SeenJob):
            raise SchedbenchError(f"start takes a job of view.waiting, not {job!r}.")
        if self._waiting.get(job._row) is not job:
            raise SchedbenchError(f"job {job.id} cannot start, as it is not waiting.")
        if (width := self._width[job._row]) > self._free:
            raise SchedbenchError(
                f"job {job.id} does not fit: it needs {width} processors, with {self._free} free."
            )
        del self._waiting[job._row]
        job.start, self._running[job._row] = self.now, job
        self.free = self._free = self._free - width
        self._chosen.append(job._row)

    def wake_at(self, time: float) -> None:
        """Have `decide` called at that time too, rounded up to a whole second."""
        if not (isinstance(time, NUMBERS) and self.now < time <= 20 * MAX_SECONDS):
            raise SchedbenchError(f"wake_at takes a time after now, {self.now}, not {time!r}.")
        heapq.heappush(self._alarms, math.ceil(time))

    def rollout(self, policy: Any = "fcfs", backfill: Any = None, **options: Any) -> Rollout:
        """Play the jobs that still wait forward, with the options of `simulate`."""
        running, waiting = list(self._running.values()), list(self._waiting.values())
        if not waiting:
            raise SchedbenchError("a rollout needs a waiting job.")
        if refused := options.keys() & {"estimates", "warm_start", "trial", "algorithm", "starts"}:
            raise SchedbenchError(f"a rollout takes no {refused.pop()}.")
        rows = [job._row for job in running + waiting]
        columns = {name: getattr(self._trace, name)[rows] for name in COLUMNS}
        columns["submit"] = [job.start for job in running] + [job.submit for job in waiting]
        columns["run"] = columns["estimate"] = np.array([self._estimate[row] for row in rows])
        present = replace(self._trace, **columns, _source=None, _offset=0)
        scheduler = Scheduler(policy=policy, backfill=backfill, **options)
        schedule = self._play_on(present, scheduler, len(running), self.now)
        rollout = Rollout(schedule.trace, schedule.start)
        rollout.starts_now = tuple(waiting[i] for i in np.flatnonzero(schedule.start == self.now))
        return rollout


class Deciding:
    def __init__(
        self, name: str, algorithm: Any, sim: Sim, trace: Trace, first: int, play_on: PlayOn
    ) -> None:
        self._name, self._decide, self._view = name, algorithm.decide, View(sim, trace, play_on)
        self._sim, self._trace, self._first = sim, trace, first
        self._origin, self._arrivals = int(trace.submit[first]), facts_of(sim, trace, first, 0)
        self._ended, self._wake = sim.extras["ended"].data, sim.state["wake"].data
        self._run, self._scratch = trace.run.data, sim.scratch.data
        self._arrived, self._told, self._idle_calls = first, 0, 0
        self._corrected = sim.options.estimates >= Estimates.HISTORY
        self._has_trials = bool(sim.hooks.trials)

    def answers(self) -> Answers:
        now, arrived = (self._sim.state[name].data for name in ("now", "arrived"))
        ended = yield 0
        while True:
            ended = yield self._decision(now[0] - self._origin, arrived[0], ended)

    def _decision(self, now: int, arrived: int, ended: int) -> int:
        """Ask the scheduler to decide, and return how many jobs it starts."""
        view = self._view
        view.now = now
        self._catch_up(arrived, ended)
        while view._alarms and view._alarms[0] <= now:
            heapq.heappop(view._alarms)
        try:
            self._decide(view)
        except FAILURES as error:
            raise SchedbenchError(
                f"{self._name} {'failed:' if isinstance(error, SchedbenchError) else 'raised'} "
                f"{describe_error(error)}, at time {now}{_job_in(error, view)}."
            ) from error
        if view._waiting and not view._running and arrived == len(self._run):
            self._check_not_stuck()
        self._wake[0] = view._alarms[0] + self._origin if view._alarms else NEVER
        for index, row in enumerate(view._chosen):
            self._scratch[index] = row
        count, view._chosen = len(view._chosen), []
        return count

    def _catch_up(self, arrived: int, ended: int) -> None:
        view = self._view
        if self._arrived == self._first > 0:
            self._warm_up()
        view.finished = ()
        if ended > self._told:
            rows = self._ended[self._told : ended]
            for row in filter(view._waiting.__contains__, rows) if self._has_trials else ():
                job = view._running[row] = view._waiting.pop(row)
                job.start = int(self._sim.start[row]) - self._origin
                view._free -= view._width[row]
            view.finished = tuple(map(view._running.pop, rows))
            for job in view.finished:
                job.run = self._run[job._row] if job._row >= self._first else job.estimate
                view._free += view._width[job._row]
        for row in range(self._arrived, arrived):
            view._waiting[row] = SeenJob(view, row, next(self._arrivals))
        if self._has_trials:
            lasted = self._sim.trials.jobs["lasted"].data
            for row, job in (view._running | view._waiting).items():
                job.tried, job.estimate = lasted[row], view._estimate[row]
        elif self._corrected:
            for row, job in view._running.items():
                job.estimate = view._estimate[row]
        view.waiting, view.free = tuple(view._waiting.values()), view._free
        self._arrived, self._told = arrived, ended

    def _warm_up(self) -> None:
        view, earlier = self._view, facts_of(self._sim, self._trace, 0, 0)
        for row, facts in zip(range(self._first), earlier, strict=False):
            job = view._running[row] = SeenJob(view, row, facts)
            job.start = job.submit = int(self._sim.start[row]) - self._origin
            job.position, view._free = row - self._first, view._free - job.width

    def _check_not_stuck(self) -> None:
        view, self._idle_calls = self._view, self._idle_calls + 1
        if self._has_trials and not all(job.tried for job in view._waiting.values()):
            return  # The end of a trial is still to come.
        if not view._alarms or self._idle_calls > MAX_IDLE_CALLS:
            first = next(iter(view._waiting.values()))
            raise SchedbenchError(
                f"{self._name}{place_of(self._decide)} left {len(view._waiting):,} jobs waiting at "
                f"time {view.now}, job {first.id} first, with nothing running "
                "or to come. Start one, or call view.wake_at and start it then."
            )


def _job_in(error: BaseException, view: View) -> str:
    """The job that the failing code had in hand, or else the oldest."""
    frames, link = [], error.__traceback__
    while link and (link := link.tb_next):
        frames.append(link.tb_frame)
    held = [
        value for frame in frames for value in frame.f_locals.values() if isinstance(value, SeenJob)
    ]
    if held:
        return "" if isinstance(error, SchedbenchError) else f", on job {held[-1].id}"
    return f", with job {view.waiting[0].id} first in the queue" if view.waiting else ""
