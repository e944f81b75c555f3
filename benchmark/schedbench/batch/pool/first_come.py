"""FCFS with EASY or a user's rule, and no other option: the commonest run, in a loop of its own.

It keeps plain sorted lists, which take half the time of the general loop's lanes and heaps while
they are short. If they are long it gives up, and the general loop begins again.
"""

from schedbench.arrays import Ints
from schedbench.batch.pool.own_backfill import rule_allows
from schedbench.batch.pool.scoring import job_facts
from schedbench.batch.pool.state import Sim, may_backfill
from schedbench.core.views import Gap, Policy
from schedbench.kernels import heap
from schedbench.kernels.jit import inlined, lean_kernel
from schedbench.kernels.layout import NEVER, at, natural

STEPS_FOR_EACH_JOB, LEAST_STEPS = 300, 2_000_000


@lean_kernel
def run_first_come(sim: Sim, _policy: Policy) -> bool:
    """Schedule every job, or return False on giving up."""
    jobs, state, ends, releases = sim.jobs, sim.state[0], sim.endings, sim.overruns
    queue, needs, estimates = sim.started, sim.turns, sim.follower  # from `front` to `back`
    count, free = len(jobs.submit), sim.rules.size
    state.origin = state.now = jobs.submit[0]
    arrived = running = front = back = shadow = extra = steps = 0
    tried = 0  # No job before this place can start until one ends, or the head changes.
    while arrived < count or front < back:
        now = jobs.submit[at(arrived)] if arrived < count else NEVER
        while running > 0 and heap.time_of(ends[at(running - 1)]) <= now:
            now, job = heap.time_of(ends[at(running - 1)]), heap.ordinal_of(ends[at(running - 1)])
            steps += _remove(releases, running, _release(sim, job))
            free, running, tried = free + jobs.need[job], running - 1, 0
            if _too_many(steps, arrived):
                return False
        if not state.now <= now <= heap.LAST_TIME // 2:  # Jobs out of order, or absurd times.
            return False
        state.now = now
        while arrived < count and jobs.submit[at(arrived)] == now:
            queue[at(back)], needs[at(back)] = arrived, jobs.need[at(arrived)]
            estimates[at(back)] = sim.estimate[at(arrived)] = jobs.request[at(arrived)]
            arrived, back = arrived + 1, back + 1

        while front < back and needs[at(front)] <= free:
            steps += _start(sim, queue[at(front)], now, running)
            free, running, front, tried = free - needs[at(front)], running + 1, front + 1, 0
            if _too_many(steps, arrived):
                return False
        if front == back:
            front = back = 0
        if free == 0 or back - front < 2:
            continue

        if tried == 0 or sim.hooks.rule:
            shadow, extra = _shadow(releases, running, needs[at(front)] - free)
            tried = front + 1
        time_left, steps = shadow - now, steps + back - tried
        while True:
            if _too_many(steps, arrived):
                return False
            late = free if sim.hooks.rule else extra  # A user's rule is asked of all that fit.
            tried = _next_that_fits(sim, tried, back, time_left, free, late)
            if tried == back:
                break
            job, need = queue[at(tried)], needs[at(tried)]
            if sim.hooks.rule and not _ask(sim, job, queue[at(front)], time_left, extra, free):
                tried += 1
                continue
            steps += _start(sim, job, now, running) + back - tried
            free, running, back = free - need, running + 1, back - 1
            extra = max(0, extra - need * (estimates[at(tried)] > time_left))
            for place in range(tried, back):
                queue[at(place)], needs[at(place)] = queue[at(place + 1)], needs[at(place + 1)]
                estimates[at(place)] = estimates[at(place + 1)]
    return True


@inlined
def _too_many(steps: int, arrived: int) -> bool:
    return steps > LEAST_STEPS + STEPS_FOR_EACH_JOB * arrived


@inlined
def _next_that_fits(sim: Sim, place: int, back: int, time_left: int, free: int, late: int) -> int:
    needs, estimates = sim.turns, sim.follower
    while place < back:
        if may_backfill(needs[at(place)], estimates[at(place)] <= time_left, free, late):
            break
        place += 1
    return place


@inlined
def _ask(sim: Sim, job: int, head: int, time_left: int, extra: int, free: int) -> bool:
    gap = Gap(int(time_left), int(extra), int(free), job_facts(sim, natural(head)))
    return rule_allows(sim, job, gap)


@inlined
def _start(sim: Sim, job: int, now: int, running: int) -> int:
    """Start a job. Like `_insert` and `_remove`, it returns how many entries it moved."""
    job = natural(job)
    sim.start[job] = now
    sim.state[0].started += 1
    steps = _insert(sim.endings, running, heap.packed(now + sim.jobs.run[job], job))
    return steps + _insert(sim.overruns, running, _release(sim, job))


@inlined
def _release(sim: Sim, job: int) -> int:
    return heap.packed(sim.start[job] + sim.jobs.request[job], sim.jobs.need[job])


@inlined
def _shadow(releases: Ints, running: int, lacking: int) -> tuple[int, int]:
    time = 0
    while running > 0 and (lacking > 0 or heap.time_of(releases[at(running - 1)]) == time):
        running -= 1
        time = heap.time_of(releases[at(running)])
        lacking -= heap.ordinal_of(releases[at(running)])
    return time, -lacking


@inlined
def _insert(entries: Ints, size: int, entry: int) -> int:
    """The earliest entry is the last."""
    place = size
    while place > 0 and entries[at(place - 1)] < entry:
        entries[at(place)] = entries[at(place - 1)]
        place -= 1
    entries[at(place)] = entry
    return size - place


@inlined
def _remove(entries: Ints, size: int, entry: int) -> int:
    place = size - 1
    moving = entries[at(place)]
    while moving != entry:
        place -= 1
        moving, entries[at(place)] = entries[at(place)], moving
    return size - place
