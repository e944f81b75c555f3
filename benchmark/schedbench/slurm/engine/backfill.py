"""Slurm's backfill cycle: start what fits, and let each other job claim whole nodes for later.

The plan is thrown away afterwards, so a claim is made only while some later job could still start
in the same area of the machine. Such a job is hopeful.
"""

from typing import Any

import numpy as np

from schedbench.kernels import heap
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NEVER, NONE, NOT_STARTED, at
from schedbench.slurm.engine import choice, jobs, nodes, plan, preemption
from schedbench.slurm.engine.limits import limit_on
from schedbench.slurm.engine.state import ALWAYS, Site

_FIRST_BATCH = 30  # seconds


@piece
def backfill_cycle(site: Site) -> None:
    """Only backfill plans with TimeMin."""
    count = _to_test(site)
    if site.steering.predicts:
        jobs.correct_overruns(site)
        for number in site.tested[:count]:
            site.jobs[number].span = site.jobs[number].soft
    _go_through(site, count)
    if site.steering.predicts:
        for number in site.tested[:count]:
            site.jobs[number].span = site.jobs[number].limit


@inlined
def _go_through(site: Site, count: int) -> None:
    state, rules = site.state[0], site.rules
    for number in site.tested[:count]:
        site.not_before[site.jobs[number].form] = state.now
    while count and not _can_start(site, site.jobs[site.tested[count - 1]]):
        count -= 1
    # Areas share no node, so they affect each other only if the plan can run out of slices.
    apart = (
        min(2 * count, rules.bf_window // rules.bf_resolution + 2) < rules.bf_node_space_size - 1
    )
    _link_by_area(site, count, apart)
    started, slices = 0, 1
    for index in range(count):
        job = site.jobs[site.tested[index]]
        hopeful = max(site.hopefuls[job.area * apart], index)
        while hopeful < count and not _can_start(site, site.jobs[site.tested[hopeful]]):
            hopeful = site.next_in_area[hopeful]
        site.hopefuls[job.area * apart] = hopeful
        shares = choice.choose(site, job, state.now) if hopeful == index else 0
        if hopeful == index and not shares:
            shares = preemption.preempt(site, job)
            if shares:  # Jobs were suspended, which may have left room for those passed over.
                jobs.start(site, site.tested[index], shares)
                started += 1
                break
        if shares:
            if limit_on(site, job, shares) == NONE:
                jobs.start(site, site.tested[index], shares)
                started += 1
        elif hopeful < count and _may_claim(site, job):
            slices = _claim(site, job, slices)
        if slices >= rules.bf_node_space_size or started >= rules.bf_max_job_start:
            break
    plan.discard(site)
    site.counts[: len(site.prices)] = 0
    if started:
        jobs.tidy(site)


@inlined
def _link_by_area(site: Site, count: int, apart: bool) -> None:
    site.hopefuls[:] = count
    for index in range(count - 1, -1, -1):
        area = site.jobs[site.tested[index]].area * apart
        site.next_in_area[index], site.hopefuls[area] = site.hopefuls[area], index


@inlined
def may_hold_back(site: Site, job: Any) -> bool:
    """Whether it is old and high enough to block its partition, or to claim nodes."""
    waited = site.state[0].now - job.eligible
    return waited >= site.rules.bf_min_age_reserve and -job.score >= job.threshold


@inlined
def _may_claim(site: Site, job: Any) -> bool:
    return job.start == NOT_STARTED and may_hold_back(site, job) and limit_on(site, job, 0) == NONE


@inlined
def _to_test(site: Site) -> int:
    """List the jobs that no limit or cap passes over."""
    count = 0
    for number in site.queue[: site.state[0].waiting]:
        job, capped = site.jobs[number], False
        for kind in range(len(site.caps)):
            capped |= site.counts[job.groups[kind]] >= site.caps[kind]
        if not capped and limit_on(site, job, 0) == NONE:
            for group in job.groups:
                site.counts[group] += 1
            site.tested[count], count = number, count + 1
            if count >= site.rules.bf_max_job_test:
                break
    for number in site.tested[:count]:
        for group in site.jobs[number].groups:
            site.counts[group] = 0
    return count


@inlined
def _can_start(site: Site, job: Any) -> bool:
    """Whether it fits now, or might by preempting. Room only shrinks in a cycle, so a form that
    does not stays so."""
    is_known = site.not_before[job.form] > site.state[0].now and not job.preempts
    return not is_known and _has_room_now(site, job)


@piece
def _has_room_now(site: Site, job: Any) -> bool:
    now = site.state[0].now
    could_fit = site.not_before[job.form] == now
    could_preempt = preemption.may_pick(site, job) and site.hopeless[job.form] <= now
    if (
        not (could_fit or could_preempt)
        or job.start != NOT_STARTED
        or limit_on(site, job, 0) != NONE
    ):
        return False
    if could_fit and choice.fits(site, job):
        return True
    site.not_before[job.form] += could_fit
    if could_preempt and nodes.has_room(site, job, nodes.VICTIMS):
        return True
    site.hopeless[job.form] = now + 1 if could_preempt else site.hopeless[job.form]
    return False


@piece
def _claim(site: Site, job: Any, slices: int) -> int:
    """Reserve a job's nodes in the plan, and return how many slices of time the plan has."""
    state, rules = site.state[0], site.rules
    if not job.reserves or site.counts[job.partition] >= rules.bf_job_part_count_reserve:
        return slices
    time = site.not_before[job.form] = plan.earliest(site, job, site.not_before[job.form])
    late = time if time == NEVER else _end_of_batch(site, job, time)
    if late > time:
        time = plan.earliest(site, job, late)
    if time == NEVER:
        return slices
    shares = plan.choose_later(site, job, time)
    if limit_on(site, job, shares) != NONE:
        return slices
    site.counts[job.partition] += 1
    start, end = _rounded(site, time), _rounded(site, time + job.span)
    if start == end:
        return slices
    plan.claim(site, shares, start, end)
    for edge in (start, end):
        if edge < state.now + rules.bf_window and (edge > state.now or slices == 1):
            step = max(0, edge - state.now + rules.bf_resolution - 1) // rules.bf_resolution
            slices, site.slices[step] = slices + (site.slices[step] != state.now + 1), state.now + 1
    return slices


@piece
def _end_of_batch(site: Site, job: Any, time: int) -> int:
    """Slurm supposes the jobs in its way gone in batches, each spanning twice as long as the last,
    and so finds a start that can be later than `time`."""
    ends, span, index = site.by_due[: site.state[0].running], _FIRST_BATCH, 0
    while True:
        while (
            index < len(ends)
            and heap.time_of(ends[index]) <= time
            and not _in_way(site, job, ends[index], time)
        ):
            index += 1
        if index == len(ends) or heap.time_of(ends[index]) > time:
            return time
        until, span = heap.time_of(ends[index]) + span, 2 * span
        index = int(np.searchsorted(ends, heap.packed(until + 1, 0)))
        if until >= time:
            while heap.time_of(ends[index - 1]) > time and not _in_way(
                site, job, ends[index - 1], time
            ):
                index -= 1
            return max(time, heap.time_of(ends[index - 1]))


@inlined
def _in_way(site: Site, job: Any, entry: int, time: int) -> bool:
    """Whether a running job has a node that would be open to this one."""
    other = site.jobs[at(heap.ordinal_of(entry))]
    if other.area != job.area or site.may_preempt[job.victim, other.victim] == ALWAYS:
        return False
    for share in site.shares[other.first_share : other.first_share + other.shares]:
        if nodes.suits(site, job, share.node) and nodes.is_open(site, job, share.node, time):
            return True
    return False


@inlined
def _rounded(site: Site, time: int) -> int:
    step = site.rules.bf_resolution
    return time - (time + int(site.rules.phase * step)) % step
