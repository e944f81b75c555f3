"""What a user's method is shown of a job and of the machine, on every engine."""

from collections.abc import Callable
from typing import NamedTuple

import numba


class Job(NamedTuple):
    """What a policy may know about a waiting job. Times are in seconds."""

    submit: int  # counted from the first job of the run, and at least 1
    wait: int
    estimate: int
    width: int  # processors
    user: int  # the log's number for the user; -1 if unknown
    ticket: float  # a random number in [0, 1), drawn from the seed
    position: int = 0  # its row in the trace
    id: int = 0
    request: int = 0  # the user's own estimate, whatever `estimate` is
    group: int = -1  # This and the next three are as the log has them; -1 if unknown.
    executable: int = -1
    memory: int = -1
    queue: int = -1
    tried: int = 0  # how long its trial ran before it was killed


class Machine(NamedTuple):
    """What a policy may know about the machine, as it was when the pass began."""

    now: int  # on the same clock as `Job.submit`
    procs: int
    free: int
    waiting: int  # jobs in the queue
    running: int  # jobs on the machine


class Gap(NamedTuple):
    """What a backfill rule may know about the room behind a blocked job."""

    time_left: int  # until the shadow time, when the head is expected to fit
    extra: int  # processors that the head will not need then
    free: int  # processors now
    head: Job


Policy = Callable[[Job, Machine], float]


class NonsenseError(Exception):
    """A method's answer about job `state.culprit` has no meaning. It names the method's option."""


_JOB = Job(*(kind() for kind in Job.__annotations__.values()))
SIGNATURE = numba.float64(numba.typeof(_JOB), numba.typeof(Machine(0, 0, 0, 0, 0)))
RULE_SIGNATURE = numba.float64(numba.typeof(_JOB), numba.typeof(Gap(0, 0, 0, _JOB)))
