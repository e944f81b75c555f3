"""Slurm's backfill cycle: start what fits, and let each other job claim whole nodes for later.

The plan is thrown away afterwards, so it matters only while some later job could still start.
"""

from typing import Any

import numpy as np

from schedbench.kernels import heap
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NEVER, NONE, at
from schedbench.slurm.engine import jobs, nodes
from schedbench.slurm.engine.limits import limit_on
from schedbench.slurm.engine.state import BITS, EVERY, Site

_FIRST_BATCH = 30  # seconds


@piece
def backfill_cycle(site: Site) -> None:
    state, rules = site.state[0], site.rules
    count, hopeful, started, slices = _to_test(site), 0, 0, 1
    for index in range(count):
        site.not_before[site.jobs[site.tested[index]].form] = state.now
    for index in range(count):
        hopeful = max(hopeful, index)
        while hopeful < count and not _can_start(site, site.jobs[site.tested[hopeful]]):
            hopeful += 1
        if hopeful == count or started >= rules.bf_max_job_start:
            break
        job = site.jobs[site.tested[index]]
        if hopeful == index:
            shares = nodes.choose(site, job, state.now)
            if limit_on(site, job, shares) == NONE:
                jobs.start(site, site.tested[index], shares)
                started += 1
        elif may_hold_back(site, job) and limit_on(site, job, 0) == NONE:
            slices = _claim(site, job, slices)
            if slices >= rules.bf_node_space_size:
                break
    if slices > 1:
        for node in site.nodes:
            node.claims = 0
    for index in range(len(site.prices)):
        site.counts[index] = 0
    if started:
        jobs.tidy(site)


@inlined
def may_hold_back(site: Site, job: Any) -> bool:
    """Whether it is old and high enough to block its partition, or to claim nodes."""
    waited = site.state[0].now - job.eligible
    return waited >= site.rules.bf_min_age_reserve and -job.score >= job.threshold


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
    """Room only shrinks in a cycle, so what is true of a form stays so."""
    now = site.state[0].now
    if site.not_before[job.form] > now or limit_on(site, job, 0) != NONE:
        return False
    site.not_before[job.form] += not nodes.has_room(site, job, 0)
    return site.not_before[job.form] == now


@piece
def _claim(site: Site, job: Any, slices: int) -> int:
    """Reserve a job's nodes in the plan, and return how many slices of time the plan has."""
    state, rules = site.state[0], site.rules
    if not job.reserves or site.counts[job.partition] >= rules.bf_job_part_count_reserve:
        return slices
    time, shares = _earliest(site, job, site.not_before[job.form])
    site.not_before[job.form] = time
    late = _end_of_batch(site, job, time) if shares else time
    if late > time:
        shares = nodes.choose(site, job, late)
        time, shares = (late, shares) if shares else _earliest(site, job, late)
    if time > state.now + rules.bf_window:
        return slices
    if limit_on(site, job, shares) != NONE:
        return slices
    site.counts[job.partition] += 1
    start, end = _rounded(site, time), _rounded(site, time + job.limit)
    if start == end:
        return slices
    for share in site.shares[state.shares : state.shares + shares]:
        node, claims = site.nodes[share.node], site.claims[share.node]
        place, node.claims = node.claims, node.claims + 1
        while place and claims[place - 1].start > start:
            claims[place], place = claims[place - 1], place - 1
        claims[place].start, claims[place].end = start, end
    for edge in (start, end):
        known = state.now + rules.bf_window <= edge or (edge <= state.now and slices > 1)
        for earlier in site.slices[1:slices]:
            known |= earlier == edge
        site.slices[slices], slices = edge, slices + (not known)
    return slices


@piece
def _earliest(site: Site, job: Any, time: int) -> tuple[int, int]:
    """The first time from `time` on at which a job fits, or NEVER, and its count of shares."""
    while True:
        time = _lower_bound(site, job, time, site.state[0].now + site.rules.bf_window)
        shares = 0 if time == NEVER else nodes.choose(site, job, time)
        if shares or time == NEVER:
            return time, shares


@piece
def _end_of_batch(site: Site, job: Any, time: int) -> int:
    """Slurm supposes the jobs in its way gone in batches, each spanning twice as long as the last,
    and so finds a start that can be later than `time`."""
    ends, span, index = site.by_limit[: site.state[0].running], _FIRST_BATCH, 0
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
    other = site.jobs[heap.ordinal_of(entry)]
    for share in site.shares[other.first_share : other.first_share + other.shares]:
        suits = site.sets[job.choices, share.node // BITS] >> share.node % BITS & 1
        if suits and nodes.is_open(site, job, share.node, time):
            return True
    return False


@inlined
def _rounded(site: Site, time: int) -> int:
    step = site.rules.bf_resolution
    return time - (time + int(site.rules.phase * step)) % step


@inlined
def _lower_bound(site: Site, job: Any, time: int, horizon: int) -> int:
    """A time before which a job cannot fit, or NEVER if that is past the horizon.

    The heap has the offers that come soonest, the latest on top, and no more than are wanted.
    """
    size, spare, bound = 0, -nodes.wanted(job), horizon + 1
    number = nodes.next_node(site, job.choices, EVERY, 0)
    while number != NONE:
        node = site.nodes[at(number)]
        cpus, memory, gpus = node.free_cpus, node.free_memory, node.free_gpus
        when, had, held = max(time, 0 if cpus else node.first_end), 0, 0
        if job.whole:
            cpus, memory, gpus = node.cpus, node.memory, node.gpus
            when, held = max(time, node.last_end, site.state[0].now + (node.holds > 0)), node.holds
        while when < bound:
            worth = nodes.worth(job, nodes.offer(job, node, cpus, memory, gpus))
            if worth > had:
                when = nodes.open_from(site, job, number, when)
                if when >= bound:
                    break
                heap.push(site.heap, size, -when, worth - had)
                size, spare, had = size + 1, spare + worth - had, worth
                while spare >= heap.ordinal_of(site.heap[0]):
                    spare, size = spare - heap.pop(site.heap, size), size - 1
                if spare >= 0:
                    bound = -heap.time_of(site.heap[0])
                    if bound == time:
                        return time
            if held == node.holds or (had and job.nodes):
                break
            hold, held = site.holds[at(node.first_hold + held)], held + 1
            cpus, memory, gpus = cpus + hold.cpus, memory + hold.memory, gpus + hold.gpus
            when = max(when, hold.end, site.state[0].now + 1)  # A job may outlast its limit.
        number = nodes.next_node(site, job.choices, EVERY, number + 1)
    return bound if spare >= 0 else NEVER
