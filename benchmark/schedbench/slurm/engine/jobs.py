"""A job starts, ends or leaves the queue, and its waiting is put down to causes.

A waiting job's cause is looked at less often as it ages, and holds until the next look. A
watched job is looked at in every pass.
"""

from typing import Any

import numpy as np

from schedbench.kernels import heap
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NEVER, NONE, NOT_STARTED, at
from schedbench.slurm.engine import choice, limits, nodes, priority
from schedbench.slurm.engine.state import WATCHED, Cause, Site

_LOOKS_APART = 4  # The next look is a quarter of its wait later.
GONE = NOT_STARTED + 1  # in place of the start of a job that never ran


@piece
def start(site: Site, number: int, shares: int) -> None:
    """Start a job on the shares just chosen. `tidy` later takes it off the queue."""
    state, job = site.state[0], site.jobs[number]
    state.left -= 1
    _put_down(site, job, NONE)
    if job.cancel != NEVER:  # It never ran, so its turn is the end of it.
        job.start = GONE
    else:
        job.start = state.now
        _run(site, number, shares)


@piece
def resume(site: Site, number: int) -> None:
    """Take up a job that is running as the replay begins, on its own nodes if those are known."""
    job = site.jobs[number]
    shares = (
        choice.choose_recorded(site, job)
        if job.shares
        else choice.choose(site, job, site.state[0].now)
    )
    limits.add_up(site, job, shares)
    _run(site, number, shares)


@piece
def _run(site: Site, number: int, shares: int) -> None:
    state, job = site.state[0], site.jobs[number]
    job.first_share, job.shares = state.shares, shares
    for resource in range(len(site.amounts)):
        job.amounts[resource] = site.amounts[resource]
    state.shares += shares
    nodes.occupy(site, number)
    place, entry = state.running, heap.packed(job.start + job.limit, number)
    while place and site.by_limit[at(place - 1)] > entry:
        site.by_limit[at(place)], place = site.by_limit[at(place - 1)], place - 1
    site.by_limit[place] = entry
    _account(site, job, 1)
    expect(site, number, job.start + job.run)


@inlined
def expect(site: Site, number: int, time: int) -> None:
    heap.push(site.endings, site.state[0].endings, time, number)
    site.state[0].endings += 1


@piece
def end_next(site: Site) -> None:
    state = site.state[0]
    number = heap.pop(site.endings, state.endings)
    state.endings -= 1
    if site.jobs[number].start == NOT_STARTED:
        _put_down(site, site.jobs[number], NONE)
        site.jobs[number].start = GONE
        state.left -= 1
        tidy(site)
    elif site.jobs[number].start != GONE:
        nodes.vacate(site, number)
        job, running = site.jobs[number], site.by_limit[: state.running]
        later = running[np.searchsorted(running, heap.packed(job.start + job.limit, number)) :]
        for place in range(len(later) - 1):
            later[place] = later[place + 1]
        _account(site, job, -1)


@inlined
def _account(site: Site, job: Any, sign: int) -> None:
    state = site.state[0]
    state.running += sign
    state.busy_cpus += sign * job.amounts[limits.CPUS]
    state.changed = True
    limits.count(site, job, sign)
    priority.charge(site, job, sign)


@piece
def tidy(site: Site) -> None:
    state, kept = site.state[0], 0
    for number in site.queue[: state.waiting]:
        site.queue[kept] = number
        kept += site.jobs[number].start == NOT_STARTED
    state.waiting = kept


@inlined
def look(site: Site, job: Any) -> None:
    now = site.state[0].now
    if job.next_look <= now:
        job.next_look = now + 1 + (now - job.eligible) // _LOOKS_APART * (job.tally < WATCHED)
        _put_down(site, job, _cause(site, job))


@piece
def _cause(site: Site, job: Any) -> int:
    cause = limits.limit_on(site, job, 0)
    if cause != NONE:
        return cause
    if choice.fits(site, job):
        cause = limits.limit_on(site, job, choice.choose(site, job, site.state[0].now))
        return Cause.PRIORITY.value if cause == NONE else cause
    if job.more_gpus and nodes.has_room(site, job, 0):
        return Cause.GPUS.value
    if nodes.has_room(site, job, nodes.ABSENCES):
        return Cause.MAINTENANCE.value
    if nodes.has_room(site, job, nodes.MEMORY):
        return Cause.MEMORY.value
    if job.gpus and nodes.has_room(site, job, nodes.MEMORY | nodes.GPUS):
        return Cause.GPUS.value
    return Cause.WHOLE_NODES.value if nodes.has_room(site, job, nodes.SHAPE) else Cause.CPUS.value


@piece
def _put_down(site: Site, job: Any, next_cause: int) -> None:
    """Note why a job waits. Its main cause is the one that held it longest at a stretch."""
    seconds, job.since = site.state[0].now - job.since, site.state[0].now
    site.waited[job.tally, job.cause] += seconds
    job.stretch += seconds
    if job.stretch > job.main_seconds:
        job.main_cause, job.main_seconds = job.cause, job.stretch
    if next_cause != job.cause:
        job.cause, job.stretch = next_cause, 0
