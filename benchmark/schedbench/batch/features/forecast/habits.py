"""What is known of a job's kin: the jobs that share its user, its width or its request.

A forecaster reads this. It follows the starts and ends so far, and no unfinished job's run time.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from schedbench.arrays import Floats32, Ints, Records
from schedbench.batch.pool.state import Jobs
from schedbench.core.metrics import SLOWDOWN_BOUND
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import record
from schedbench.nets.network import rough_log2
from schedbench.traces.trace import Trace

# Kin share: user, width and request; the user; user and request; user and width; the request; or
# only the machine.
SHAPE, USER, KINDS = 0, 1, 6
_OF_JOB, _OF_KIN, _OF_START = 12, 7, 3  # how many features
FEATURES = _OF_JOB + KINDS * _OF_KIN + 4 * _OF_START
_QUICK, _SLOW = 0.35, 0.04  # the newest job's weight in running means
_LONG_AGO = 2**20  # seconds

KIN = record(
    "submitted started finished last_end "
    "last_submitted last_started started_before",  # jobs, which exist if the counts say so
    "last_log_run log_run quick_urgency urgency used",
)
NOTE = record("start run gap thought repeats")  # by job; the run time is 0 until it is known


class Habits(NamedTuple):
    kin_of: Ints  # (job, kind): a row of `kin`
    kin: Records
    notes: Records


def blank(trace: Trace) -> Habits:
    kin_of = _kin_of(trace)
    return Habits(kin_of, np.zeros(kin_of[:, -1].max() + 1, KIN), np.zeros(len(trace), NOTE))


@lru_cache(maxsize=4)  # Evolution runs each window many times.
def _kin_of(trace: Trace) -> Ints:
    def numbered(keys: Ints) -> Ints:
        return np.unique(keys, return_inverse=True)[1]

    user, width, request = map(numbered, (trace._user_index, trace.width, trace.estimate))
    by_request, by_width = (numbered(user * len(trace) + each) for each in (request, width))
    shape = numbered(by_request * len(trace) + width)
    kinds = np.column_stack([shape, user, by_request, by_width, request, 0 * user])
    counts = kinds.max(axis=0) + 1
    return kinds + (np.cumsum(counts) - counts)


@inlined
def urgency_of(run: int) -> float:
    """How much a second of waiting adds to a job's bounded slowdown, as a share of the most."""
    return SLOWDOWN_BOUND / max(run, SLOWDOWN_BOUND)


@inlined
def kin_at(habits: Habits, job: int, kind: int) -> Any:
    return habits.kin[habits.kin_of[job, kind]]


@piece
def note_submission(habits: Habits, jobs: Jobs, job: int) -> None:
    user, note, submit = kin_at(habits, job, USER), habits.notes[job], jobs.submit[job]
    note.gap = submit - jobs.submit[user.last_submitted] if user.submitted else _LONG_AGO
    note.thought = submit - user.last_end if user.finished else _LONG_AGO
    same = habits.kin_of[user.last_submitted, SHAPE] == habits.kin_of[job, SHAPE]
    note.repeats = habits.notes[user.last_submitted].repeats + 1 if user.submitted and same else 0
    for kind in (SHAPE, USER):
        kin = kin_at(habits, job, kind)
        kin.submitted, kin.last_submitted = kin.submitted + 1, job


@piece
def note_start(habits: Habits, job: int, time: int) -> None:
    habits.notes[job].start = time
    for kind in (SHAPE, USER):
        kin = kin_at(habits, job, kind)
        kin.started, kin.started_before, kin.last_started = kin.started + 1, kin.last_started, job


@piece
def note_end(habits: Habits, jobs: Jobs, job: int) -> None:
    run, note = jobs.run[job], habits.notes[job]
    note.run = max(1, run)
    log_run, urgency = float(rough_log2(run)), urgency_of(run)
    used = min(1.0, run / max(1, jobs.request[job]))
    for kind in range(KINDS):
        kin = kin_at(habits, job, kind)
        kin.finished += 1
        kin.last_end, kin.last_log_run = note.start + run, log_run
        quick, slow = max(_QUICK, 1 / kin.finished), max(_SLOW, 1 / kin.finished)
        kin.log_run += quick * (log_run - kin.log_run)
        kin.quick_urgency += quick * (urgency - kin.quick_urgency)
        kin.urgency += slow * (urgency - kin.urgency)
        kin.used += (quick + slow) / 2 * (used - kin.used)


@piece
def rough_run(habits: Habits, jobs: Jobs, job: int) -> int:
    """A guess with no network: the share of their requests that its nearest kin have used."""
    for kind in range(KINDS):
        if kin_at(habits, job, kind).finished:
            return int(kin_at(habits, job, kind).used * jobs.request[job])
    return jobs.request[job] // 2


@piece
def describe(habits: Habits, jobs: Jobs, procs: int, job: int, now: int, out: Floats32) -> None:
    """Write a job's features to `out`. Most lie between -2 and 2, and 0 means unknown."""
    note, width = habits.notes[job], jobs.width[job]
    shape, user = kin_at(habits, job, SHAPE), kin_at(habits, job, USER)
    out[0], out[1] = _time(jobs.request[job]), (rough_log2(procs) - rough_log2(width) - 4) * 0.3
    out[2], out[3] = width == 1, _count(width)
    out[4], out[5], out[6] = _time(note.gap), _time(note.thought), _count(note.repeats)
    out[7], out[8] = _count(user.submitted - user.started), _count(user.started - user.finished)
    out[9], out[10] = (
        _count(shape.submitted - shape.started),
        _count(shape.started - shape.finished),
    )
    out[11] = user.started and habits.kin_of[user.last_started, SHAPE] == habits.kin_of[job, SHAPE]
    for index in range(_OF_JOB, FEATURES):
        out[index] = 0
    for kind in range(KINDS):
        kin, at = kin_at(habits, job, kind), _OF_JOB + kind * _OF_KIN
        if kin.finished:
            out[at], out[at + 1] = _count(min(kin.finished, 100)), _time(now - kin.last_end)
            out[at + 2], out[at + 3] = (kin.last_log_run - 9) * 0.25, (kin.log_run - 9) * 0.25
            out[at + 4], out[at + 5] = _share(kin.quick_urgency), _share(kin.urgency)
            out[at + 6] = _share(kin.used)
    # That a job has lasted an hour is known long before it ends.
    for kind in (SHAPE, USER):
        kin = kin_at(habits, job, kind)
        for back in range(min(2, kin.started)):
            other = habits.notes[kin.started_before if back else kin.last_started]
            at = FEATURES - (2 * kind + back + 1) * _OF_START
            out[at], out[at + 1] = 1 if other.run else -1, _time(now - other.start)
            out[at + 2] = _time(other.run) if other.run else out[at + 1]


@inlined
def _time(seconds: int) -> np.float32:
    return (rough_log2(min(seconds, _LONG_AGO)) - 9) * 0.25


@inlined
def _count(count: int) -> np.float32:
    return rough_log2(1 + min(count, 1000)) * 0.3


@inlined
def _share(share: float) -> np.float32:
    return (rough_log2(share * 2**14) - 9) * 0.3
