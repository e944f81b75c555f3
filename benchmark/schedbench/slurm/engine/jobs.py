"""A job starts, ends or leaves the queue, and its waiting is put down to causes.

A waiting job's cause is looked at less often as it ages, and holds until the next look. A
watched job is looked at in every pass.
"""

from typing import Any

import numpy as np

from schedbench.core import news
from schedbench.kernels import heap
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NEVER, NONE, NOT_STARTED, at
from schedbench.slurm.engine import choice, limits, nodes, priority, workflows
from schedbench.slurm.engine.state import ENDS, EXTRA, STARTS, WATCHED, Cause, Mode, Site

_LOOKS_APART = 4  # The next look is a quarter of its wait later.
GONE = NOT_STARTED + 1  # in place of the start of a job that never ran


@piece
def arrive(site: Site, head: int) -> None:
    """A job enters the queue, in each of its partitions."""
    if site.jobs[head].cancel != NEVER:
        expect(site, head, site.jobs[head].cancel)
    number, estimate = head, priority.tell(site, news.ARRIVES, head, site.state[0].now)
    while True:
        if site.steering.predicts:  # TimeMin is in whole minutes.
            site.jobs[number].soft = min(site.jobs[number].limit, -(-estimate // 60) * 60)
        priority.enqueue(site, number)
        number = site.jobs[number].twin
        if number == head:
            break


@piece
def start(site: Site, number: int, shares: int) -> None:
    """Start a job on the shares just chosen. `tidy` later takes it off the queue."""
    now, job = site.state[0].now, site.jobs[number]
    life = site.lives[job.head]
    _leave_queue(site, job.head)
    priority.tell(site, news.STARTS if job.cancel == NEVER else news.LEAVES, job.head, now)
    if life.first_start == NOT_STARTED:
        life.first_start, life.first_wait = now, now - job.eligible
        workflows.tell(site, job.head, STARTS, now)
    if job.cancel == NEVER:  # Otherwise it never ran, so its turn is the end of it.
        job.start = now
        _take_shares(site, job, shares)
        run(site, number)


@piece
def _leave_queue(site: Site, head: int) -> None:
    site.state[0].left -= site.jobs[head].tally != EXTRA
    _put_down(site, site.jobs[head], NONE)
    site.jobs[head].cause, number = Cause.TIMERS.value, head
    while site.jobs[number].start != GONE:
        site.jobs[number].start, number = GONE, site.jobs[number].twin


@piece
def resume(site: Site, number: int) -> None:
    """Take up a job that is running as the replay begins, on its own nodes if those are known."""
    job, now = site.jobs[number], site.state[0].now
    shares = choice.choose_recorded(site, job) if job.shares else choice.choose(site, job, now)
    limits.add_up(site, job, shares)
    job.shares, site.lives[number].first_start = 0, job.start
    _take_shares(site, job, shares)
    run(site, number)
    workflows.tell(site, number, STARTS, job.start)
    priority.tell(site, news.ARRIVES, number, job.start)
    priority.tell(site, news.STARTS, number, job.start)


@inlined
def _take_shares(site: Site, job: Any, shares: int) -> None:
    """A job that runs again reuses its place, or takes one that it cannot outgrow."""
    state = site.state[0]
    if shares <= job.room:
        for index in range(shares):
            site.shares[job.first_share + index] = site.shares[state.shares + index]
    else:
        job.room = min(job.cpus, len(site.nodes)) if job.room and not job.nodes else shares
        job.first_share, state.shares = state.shares, state.shares + job.room
    job.shares = shares
    for resource in range(len(site.amounts)):
        job.amounts[resource] = site.amounts[resource]


@piece
def run(site: Site, number: int) -> None:
    """A job holds its shares from its `start` on."""
    job = site.jobs[number]
    job.due = job.start + job.soft
    _hold(site, number, site.state[0].running)
    _account(site, job, 1)
    site.lives[job.head].row, site.lives[job.head].end = number, job.start + job.run
    expect(site, number, job.start + job.run)


@piece
def stop(site: Site, number: int) -> None:
    """The reverse of `run`, for a job that is off the heap of endings."""
    _let_go(site, number)
    _account(site, site.jobs[number], -1)


@piece
def _hold(site: Site, number: int, others: int) -> None:
    nodes.occupy(site, number)
    place, entry = others, heap.packed(site.jobs[number].due, number)
    while place and site.by_due[at(place - 1)] > entry:
        site.by_due[at(place)], place = site.by_due[at(place - 1)], place - 1
    site.by_due[place] = entry


@piece
def _let_go(site: Site, number: int) -> None:
    running = site.by_due[: site.state[0].running]
    nodes.vacate(site, number)
    later = running[np.searchsorted(running, heap.packed(site.jobs[number].due, number)) :]
    for place in range(len(later) - 1):
        later[place] = later[place + 1]


@piece
def correct_overruns(site: Site) -> None:
    """A job that is past its TimeMin is expected to use half of what is left of its limit."""
    now, count = site.state[0].now, 0
    for entry in site.by_due[: site.state[0].running]:
        job = site.jobs[heap.ordinal_of(entry)]
        if job.start + job.soft < now and job.due != job.start + job.limit:
            site.candidates[count], count = heap.ordinal_of(entry), count + 1
    for number in site.candidates[:count]:
        job = site.jobs[number]
        _let_go(site, number)
        job.due = min(job.start + job.limit, now + (job.start + job.limit - now) // 2)
        _hold(site, number, site.state[0].running - 1)


@inlined
def expect(site: Site, number: int, time: int) -> None:
    heap.push(site.endings, site.state[0].endings, time, number)
    site.state[0].endings += 1


@piece
def end_next(site: Site) -> None:
    state = site.state[0]
    number = heap.pop(site.endings, state.endings)
    state.endings -= 1
    job = site.jobs[number]
    life = site.lives[job.head]
    if job.start == NOT_STARTED:
        _leave_queue(site, number)
        priority.tell(site, news.LEAVES, job.head, state.now)
        tidy(site)
    elif job.start != GONE:
        stop(site, number)
        priority.tell(site, news.ENDS, job.head, state.now)
        if life.doomed:
            life.doomed, life.preemptions = False, life.preemptions + 1
            life.lost += (state.now - job.start) * job.amounts[limits.CPUS]
            if site.victims[job.victim].mode == Mode.REQUEUE.value:
                _requeue(site, job.head)
                return
            life.cancelled, state.left = True, state.left - (site.jobs[job.head].tally != EXTRA)
        workflows.tell(site, job.head, ENDS, state.now)


@inlined
def _requeue(site: Site, head: int) -> None:
    """It is submitted anew, and so loses its age."""
    now, number = site.state[0].now, head
    while True:
        job = site.jobs[number]
        job.submitted, number = now, job.twin
        for resource in range(len(site.amounts)):
            job.amounts[resource] = site.requests[job.form, resource]
        if number == head:
            break
    workflows.release(site, head, now + site.rules.requeue_delay)


@inlined
def _account(site: Site, job: Any, sign: int) -> None:
    state = site.state[0]
    state.running += sign
    state.free_cpus -= sign * job.amounts[limits.CPUS]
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
def look(site: Site, number: int) -> None:
    now, job = site.state[0].now, site.jobs[number]
    if job.next_look <= now and job.head == number:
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
    site.lives[job.head].waited += seconds
    job.stretch += seconds
    if job.stretch > job.main_seconds:
        job.main_cause, job.main_seconds = job.cause, job.stretch
    if next_cause != job.cause:
        job.cause, job.stretch = next_cause, 0
