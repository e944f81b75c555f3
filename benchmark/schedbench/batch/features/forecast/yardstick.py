"""How long FCFS with EASY would have made any job wait so far, as far as a scheduler can tell.

No number of hours suits every machine, so a policy measures a wait against this. It comes from a
second, imagined machine. A job runs there for its true time if the real one has shown that by
then, and otherwise for its forecast.
"""

from typing import NamedTuple

import numpy as np

from schedbench.arrays import Ints, Records
from schedbench.batch.pool.releases import expect, shadow_of
from schedbench.batch.pool.state import RELEASE, STATE, Jobs, may_backfill
from schedbench.kernels import heap
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NEVER, NONE, record

DEPTH = 200  # how many jobs its backfill looks at
_WAITING, _RUNNING, _ENDED = range(3)
_JOB = record("phase start length behind")
_QUEUE = record("front back longest")


class Yardstick(NamedTuple):
    state: Records
    releases: Records
    endings: Ints  # a heap, in which a job may be several times
    queue: Records
    jobs: Records


def blank(jobs: int, size: int) -> Yardstick:
    state, queue = np.zeros(1, STATE), np.zeros(1, _QUEUE)
    state["free"], queue["front"] = size, NONE
    releases = np.zeros(min(jobs, size) + 1, RELEASE)
    return Yardstick(state, releases, np.empty(2 * jobs, np.int64), queue, np.zeros(jobs, _JOB))


@piece
def believe(yardstick: Yardstick, job: int, length: int) -> None:
    """Say how long a job runs. A job that is running here may be spoken of once more."""
    own, state = yardstick.jobs[job], yardstick.state[0]
    own.length = max(1, length)
    if own.phase == _RUNNING:
        heap.push(yardstick.endings, state.endings, max(state.now, own.start + own.length), job)
        state.endings += 1


@inlined
def await_end(yardstick: Yardstick, job: int, request: int) -> None:
    """A job has really started. If it still waits here, its true end will be known in time."""
    if yardstick.jobs[job].phase == _WAITING:
        yardstick.jobs[job].length = max(1, request)


@piece
def longest_wait(yardstick: Yardstick, jobs: Jobs, arrived: int, now: int) -> int:
    """The longest wait so far under FCFS with EASY, which is first played up to `now`."""
    state, queue, endings = yardstick.state[0], yardstick.queue[0], yardstick.endings
    while True:
        arrival = jobs.submit[state.arrived] if state.arrived < arrived else NEVER
        time = min(arrival, heap.time_of(endings[0]) if state.endings else NEVER)
        if time >= now:
            return max(queue.longest, now - jobs.submit[queue.front] if state.waiting else 0)
        state.now, before = time, (state.free, state.waiting)
        while state.endings and heap.time_of(endings[0]) == time:
            job = heap.pop(endings, state.endings)
            state.endings -= 1
            _end(yardstick, jobs, job)
        while state.arrived < arrived and jobs.submit[state.arrived] <= time:
            if state.waiting:
                yardstick.jobs[queue.back].behind = state.arrived
            else:
                queue.front = state.arrived
            queue.back, state.waiting = state.arrived, state.waiting + 1
            state.arrived += 1
        if before != (state.free, state.waiting):
            _schedule(yardstick, jobs)


@inlined
def _end(yardstick: Yardstick, jobs: Jobs, job: int) -> None:
    own, state = yardstick.jobs[job], yardstick.state[0]
    if own.phase == _RUNNING and own.start + own.length <= state.now:
        own.phase, state.free = _ENDED, state.free + jobs.need[job]
        expect(yardstick, own.start + jobs.request[job], -jobs.need[job])


@inlined
def _schedule(yardstick: Yardstick, jobs: Jobs) -> None:
    state, queue = yardstick.state[0], yardstick.queue[0]
    while state.waiting and jobs.need[queue.front] <= state.free:
        _start(yardstick, jobs, queue.front)
        queue.front = yardstick.jobs[queue.front].behind
    if state.waiting < 2 or state.free == 0:
        return
    shadow, extra = shadow_of(yardstick, jobs.need[queue.front])
    ahead = queue.front
    for _ in range(min(DEPTH, state.waiting - 1)):
        job = yardstick.jobs[ahead].behind
        need, in_time = jobs.need[job], state.now + jobs.request[job] <= shadow
        if need <= state.free and may_backfill(need, in_time, state.free, extra):
            extra -= 0 if in_time else need
            _start(yardstick, jobs, job)
            yardstick.jobs[ahead].behind = yardstick.jobs[job].behind
            queue.back = ahead if queue.back == job else queue.back
        else:
            ahead = job


@piece
def _start(yardstick: Yardstick, jobs: Jobs, job: int) -> None:
    own, state, queue = yardstick.jobs[job], yardstick.state[0], yardstick.queue[0]
    own.phase, own.start = _RUNNING, state.now
    queue.longest = max(queue.longest, state.now - jobs.submit[job])
    heap.push(yardstick.endings, state.endings, state.now + own.length, job)
    state.endings, state.waiting = state.endings + 1, state.waiting - 1
    state.free -= jobs.need[job]
    expect(yardstick, state.now + jobs.request[job], jobs.need[job])
