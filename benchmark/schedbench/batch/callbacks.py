"""Python that the engine calls while it runs, and the first such thing: a user's predictor."""

import ctypes
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from schedbench.arrays import Floats
from schedbench.batch.pool import draws
from schedbench.batch.pool.hooks import FAILED, Callback, CallbackError, call_back
from schedbench.batch.pool.state import Job, Sim
from schedbench.errors import SchedbenchError
from schedbench.jit import kernel, lean_kernel
from schedbench.plugins.files import describe_error, place_of
from schedbench.plugins.running import NUMBERS
from schedbench.traces.trace import MAX_SECONDS, Trace

_AT_ONCE = 2**14  # jobs that are turned into Python's numbers


class Listener:
    """An exception cannot cross compiled code, so it is held until the kernel has ended."""

    def __init__(self) -> None:
        self.error: BaseException | None = None
        self._callback = Callback(self._guarded)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0

    def answer(self, first: int, second: int, third: int) -> int:
        raise NotImplementedError

    def _guarded(self, first: int, second: int, third: int) -> int:
        try:
            return self.answer(first, second, third)
        except BaseException as error:
            self.error = error
            return FAILED


class Predicting(Listener):
    """Ends are told just before the next prediction, which is the first that they can affect."""

    def __init__(self, name: str, predictor: Any, sim: Sim, trace: Trace, first: int) -> None:
        super().__init__()
        self._name, self._predict = name, predictor.predict
        self._observe = getattr(predictor, "observe", None)
        self._arrivals = map(partial(tuple.__new__, Job), facts_of(sim, trace, first, earliest=1))
        self._ended, self._run, self._told = sim.extras["ended"].data, sim.jobs.run.data, 0
        self._unfinished: dict[int, Job] = {}

    def answer(self, first: int, second: int, third: int) -> int:
        """Given a job's row, and how many jobs have ended."""
        job = arriving = next(self._arrivals)
        try:
            if self._observe:
                for ended in self._ended[self._told : second]:
                    if known := self._unfinished.pop(ended, None):  # Not so if it only warmed up.
                        self._observe(job := known, self._run[ended])
                self._told, self._unfinished[first] = second, arriving
            seconds = self._predict(job := arriving)
        except Exception as error:
            problem = f"{self._name} raised {describe_error(error)}, on job {job.id}."
            raise SchedbenchError(problem) from error
        if not isinstance(seconds, NUMBERS) or seconds != seconds:
            raise SchedbenchError(
                f"{self._name}{place_of(self._predict)} must predict a number of seconds, not "
                f"{seconds!r}, on job {job.id}."
            )
        return 0 if seconds < 0 else MAX_SECONDS if seconds > MAX_SECONDS else int(seconds)


def facts_of(sim: Sim, trace: Trace, first: int, earliest: int) -> Iterator[tuple[Any, ...]]:
    """The fields of `Job` as each job from row `first` on arrives."""
    request = sim.jobs.request[first:].astype(float)
    jobs = trace.window(first)
    columns = (
        np.maximum(jobs.submit - jobs.submit[0], earliest).astype(float),
        *(np.zeros(len(jobs)), request, jobs.width.astype(float), jobs.user),
        *(_tickets(sim.options.seed, len(jobs)), np.arange(len(jobs)), jobs.job_id, request),
        *(jobs.group, jobs.executable, jobs.memory, jobs.queue),
    )
    for start in range(0, len(jobs), _AT_ONCE):
        yield from zip(*(each[start : start + _AT_ONCE].tolist() for each in columns), strict=True)


@kernel
def _tickets(seed: int, count: int) -> Floats:
    tickets = np.empty(count)
    for job in range(count):
        tickets[job] = draws.draw(seed, draws.TICKETS, job)
    return tickets


@lean_kernel
def ask_predictor(sim: Sim, job: int) -> float:
    seconds = call_back(sim.hooks.python_predictor, job, sim.state[0].ended, 0)
    if seconds == FAILED:
        raise CallbackError
    return float(seconds)
