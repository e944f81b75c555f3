"""The authors' SimGrid scheduler, with its oddities. Each one moves some results by over 1%.

Starting a job takes a message's time, so the clock has fractions, kept in units of 1e-10 s.
"""

import heapq
import math

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.kernels.jit import inlined, kernel, piece

POLICIES = ("fcfs", "wfp3", "unicep", "sjf", "f1", "f2", "f3", "f4")
FCFS, WFP3, UNICEP, SJF, F1, F2, F3, F4 = range(len(POLICIES))
SECOND, MESSAGE = 10**10, 26_102_474
IN_ORDER = 16  # The first jobs of a sequence fill the machine, and are not measured.
WINDOW = 32
_NEVER = 1 << 62


@kernel
def waits(
    submit: Ints,
    run: Ints,
    width: Ints,
    told: Ints,
    procs: int,
    policy: int,
    backfills: bool,
    window: int,
) -> Floats:
    """Each job's wait. `told` is the run time that the scheduler sees, and submit times rise."""
    count = len(submit)
    queue, begin = np.arange(count), np.zeros(count, np.int64)  # Started jobs stay at its front.
    fixed = np.array([_fixed_score(policy, told[j], width[j], submit[j]) for j in range(count)])
    scores, remaining = np.empty(count), np.empty(count)
    ends = [(_NEVER, 0)]
    running, known = np.empty(count, np.int64), 0  # in starting order, with some that have ended
    clock = started = arrived = 0
    free = procs
    while started < count:
        while ends[0][0] <= clock:
            free += heapq.heappop(ends)[1]
        now = clock // SECOND
        while arrived < count and submit[arrived] <= now:
            arrived += 1
        seen = queue[started : max(started, min(arrived, started + window))]
        if started >= IN_ORDER and len(seen) > 1:
            if policy == SJF and window == WINDOW:
                _exchange_sort(seen, told)
            elif policy != FCFS:
                for place, job in enumerate(seen):
                    scores[place] = _score(
                        policy, fixed[job], now - submit[job], told[job], width[job]
                    )
                _insertion_sort(seen, scores)
            if backfills and width[seen[0]] > free and _any_fits(seen, width, free):
                earlier, known = known, 0
                for job in running[:earlier]:
                    if begin[job] + run[job] * SECOND > clock:
                        running[known] = job
                        remaining[known] = np.float32(told[job]) - np.float32(
                            now - begin[job] / SECOND
                        )
                        known += 1
                _backfill(seen, width, told, free, running[:known], remaining)
        front = queue[started]
        waited = submit[front] > now
        if waited:
            clock = submit[front] * SECOND
            while ends[0][0] <= clock:
                free += heapq.heappop(ends)[1]
        if width[front] <= free:
            clock = begin[front] = clock + MESSAGE
            heapq.heappush(ends, (clock + run[front] * SECOND, width[front]))
            running[known] = front
            free, started, known = free - width[front], started + 1, known + 1
        elif not waited:
            clock = min(ends[0][0], submit[arrived] * SECOND if arrived < count else _NEVER)
    return (begin - submit * SECOND) / SECOND


@inlined
def _fixed_score(policy: int, r: int, n: int, s: int) -> float:
    """The score, or for UNICEP its divisor."""
    if policy == UNICEP:
        return math.log2(n) * r
    age = np.log10(float(s))
    if policy == F1:
        return (0.0155183403 * math.log10(r)) * (0.0005149209 * n) + 0.0069596182 * age
    if policy == F2:
        return (0.0000342717 * math.sqrt(r)) * (0.0076562110 * n) + 0.0067364626 * age
    if policy == F3:
        return (0.2188093701 * r) * (0.0000000049 * n) + 0.0073580361 * age
    if policy == F4:
        return (0.0056500287 * r) * (0.0000024814 * math.sqrt(n)) + 0.0074444355 * age
    return float(r)


@inlined
def _score(policy: int, fixed: float, wait: int, r: int, n: int) -> float:
    if policy == WFP3:
        stretch = np.float64(np.float32(wait) / np.float32(r))
        return -(stretch * stretch * stretch) * n
    if policy == UNICEP:
        return -(wait + 1e-20) / fixed if fixed else -math.inf
    return fixed


@piece
def _insertion_sort(jobs: Ints, scores: Floats) -> None:
    for last in range(1, len(jobs)):
        job, score, place = jobs[last], scores[last], last
        while place > 0 and scores[place - 1] > score:
            jobs[place], scores[place] = jobs[place - 1], scores[place - 1]
            place -= 1
        jobs[place], scores[place] = job, score


@piece
def _exchange_sort(jobs: Ints, told: Ints) -> None:
    """Sort as the original does, which shuffles ties afresh each time."""
    for a in range(len(jobs)):
        held = jobs[a]
        # After the first round the longest job is just before `a`, so nothing beyond it can move.
        for b in range(a if a else len(jobs)):
            if told[held] < told[jobs[b]]:
                held, jobs[b] = jobs[b], held
        jobs[a] = held


@piece
def _any_fits(jobs: Ints, width: Ints, free: int) -> bool:
    for job in jobs:  # noqa: SIM110 (numba has no generators)
        if width[job] <= free:
            return True
    return False


@piece
def _backfill(
    seen: Ints, width: Ints, told: Ints, free: int, running: Ints, remaining: Floats
) -> None:
    """Move the first job that may pass the front one ahead of it."""
    extra, bound = free - width[seen[0]], 0
    while extra < 0:
        choice, bound = -1, 2**31 - 1
        for index in range(len(running)):
            if remaining[index] < bound and remaining[index] != -1:  # Its mark for a released job.
                choice, bound = index, int(remaining[index])
        if choice < 0:
            break
        remaining[choice] = -1
        extra += width[running[choice]]
    for place in range(1, len(seen)):
        job = seen[place]
        if width[job] <= free and (told[job] <= bound or width[job] <= extra):
            for behind in range(place, 0, -1):
                seen[behind] = seen[behind - 1]
            seen[0] = job
            return
