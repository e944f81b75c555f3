"""Python that the engine calls while it runs, and the first such thing: a user's predictor."""

import ctypes
from collections.abc import Generator, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from schedbench.arrays import Floats
from schedbench.batch.pool.state import Sim
from schedbench.core.views import Job
from schedbench.errors import SchedbenchError
from schedbench.kernels import draws
from schedbench.kernels.hooks import FAILED, Callback, CallbackError, call_back
from schedbench.kernels.jit import kernel, lean_kernel
from schedbench.plugins.files import FAILURES, describe_error, place_of
from schedbench.plugins.running import NUMBERS
from schedbench.traces.log import MAX_SECONDS
from schedbench.traces.trace import Trace

_AT_ONCE = 2**12  # jobs that are turned into Python's numbers

# It is sent how many jobs have ended. Its first answer is idle.
Answers = Generator[int, int, None]
Facts = Iterator[tuple[Any, ...]]  # the fields of `Job`, for each job in turn


class Listener:
    """An exception cannot cross compiled code, so it is held until the kernel has ended.

    Resuming a generator costs far less than calling a method, and this happens for every job.
    """

    def __init__(self, answers: Answers) -> None:
        self.error: BaseException | None = None
        next(guarded := self._guarded(answers))
        self._callback = Callback(guarded.send)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0

    def _guarded(self, answers: Answers) -> Answers:
        try:
            yield from answers
        except GeneratorExit:
            raise
        except BaseException as error:
            self.error = error
        while True:
            yield FAILED


def predicting(name: str, predictor: Any, sim: Sim, facts: Facts, first: int) -> Answers:
    """Ends are told just before the next prediction, which is the first that they can affect."""
    predict, observe = predictor.predict, getattr(predictor, "observe", None)
    arrivals = map(partial(tuple.__new__, Job), facts)
    ends, run, told = sim.extras["ended"].data, sim.jobs.run.data, 0
    unfinished: dict[int, Job] = {}
    ended = yield 0
    for row, arriving in enumerate(arrivals, first):
        try:
            if observe:
                unfinished[row] = arriving
                while told < ended:
                    if (done := ends[told]) >= first:  # Earlier ones only warmed the machine up.
                        observe(job := unfinished.pop(done), run[done])
                    told += 1
            seconds = predict(job := arriving)
        except FAILURES as error:
            problem = f"{name} raised {describe_error(error)}, on job {job.id}."
            raise SchedbenchError(problem) from error
        if not isinstance(seconds, NUMBERS) or seconds != seconds:
            raise SchedbenchError(
                f"{name}{place_of(predict)} must predict a number of seconds, not {seconds!r}, on "
                f"job {job.id}."
            )
        ended = yield 0 if seconds < 0 else MAX_SECONDS if seconds > MAX_SECONDS else int(seconds)


def facts_of(sim: Sim, trace: Trace, first: int, earliest: int) -> Facts:
    """The fields of `Job` as each job from row `first` on arrives."""
    request = sim.jobs.request[first:]
    jobs = trace.window(first)
    own = {
        "submit": np.maximum(jobs.submit - jobs.submit[0], earliest),
        **dict.fromkeys(("wait", "tried"), np.zeros(len(jobs), int)),
        "ticket": tickets_of(sim.options.seed, len(jobs)),
        "position": np.arange(len(jobs)),
    } | {"id": jobs.job_id, "estimate": request, "request": request}
    columns = [own[name] if name in own else getattr(jobs, name) for name in Job._fields]
    return chain.from_iterable(
        zip(*(each[start : start + _AT_ONCE].tolist() for each in columns), strict=True)
        for start in range(0, len(jobs), _AT_ONCE)
    )


@kernel
def tickets_of(seed: int, count: int) -> Floats:
    tickets = np.empty(count)
    for job in range(count):
        tickets[job] = draws.draw(seed, draws.TICKETS, job)
    return tickets


@lean_kernel
def ask_predictor(sim: Sim, _job: int) -> float:
    seconds = call_back(sim.hooks.python_predictor, sim.state[0].ended)
    if seconds == FAILED:
        raise CallbackError
    return float(seconds)
