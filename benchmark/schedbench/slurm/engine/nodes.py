"""What a node can offer a job, now or later, and what running jobs hold of it."""

from typing import Any

import numpy as np

from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NEVER, NONE, at
from schedbench.slurm.engine.state import (
    ALL_MEMORY,
    ALWAYS,
    BITS,
    EVERY,
    IDLE,
    NOT_FULL,
    Mode,
    Site,
)

# What `has_room` may suppose away.
RUNNING_JOBS, ABSENCES, GPUS, MEMORY, SHAPE, VICTIMS = (1 << bit for bit in range(6))
_SUSPEND = int(Mode.SUSPEND)


@inlined
def wanted(job: Any) -> int:
    """What a job needs: nodes, or CPUs for a job that may spread."""
    return job.nodes if job.nodes else job.cpus


@inlined
def gpus_among(site: Site, kind: int, node: Any, gpus: int) -> int:
    """How many of these GPUs of a node are of a kind."""
    count, gpus = 0, gpus & site.gpu_masks[at(kind), at(node.gpu_layout)]
    while gpus:
        count, gpus = count + (gpus & (1 << node.gpu_bits) - 1), gpus >> node.gpu_bits
    return count


@inlined
def offer(site: Site, job: Any, node: Any, cpus: int, memory: int, gpus: int) -> int:
    """The CPUs that the job can use of a node with so much free; 0 if they are too few."""
    memory -= node.memory if job.node_memory == ALL_MEMORY else job.node_memory
    if cpus < (max(node.cpus, job.least) if job.exclusive else job.least):
        return 0
    if memory < job.least * job.cpu_memory:
        return 0
    if job.gpus and gpus_among(site, job.gpu_kind, node, gpus) < job.gpus:
        return 0
    return cpus if cpus * job.cpu_memory <= memory else memory // job.cpu_memory


@inlined
def worth(job: Any, cpus: int) -> int:
    """An offer, in the unit of `wanted`."""
    return min(cpus, 1) if job.nodes else cpus


@inlined
def yields_at(site: Site, job: Any, hold: Any) -> int:
    """When a running job is out of this one's way: at its limit, or once it may be preempted."""
    other = site.jobs[hold.job]
    if site.may_preempt[job.victim, other.victim] != ALWAYS:
        return int(hold.end)
    return int(min(hold.end, other.start + site.victims[other.victim].exempt))


@inlined
def free_at(site: Site, job: Any, node: Any, time: int) -> tuple[int, int, int]:
    """A node's free CPUs, memory and GPUs, supposing that running jobs use their whole limits.

    At any later time, those that the job may preempt by then are gone too.
    """
    cpus, memory, gpus = node.free_cpus, node.free_memory, node.free_gpus
    if time > site.state[0].now and time >= node.last_end:
        return node.cpus, node.memory, node.gpus
    if time > site.state[0].now and job.preempts:
        for hold in site.holds[node.first_hold : node.first_hold + node.holds]:
            gone = yields_at(site, job, hold) <= time
            stays = hold.end > time and site.victims[site.jobs[hold.job].victim].mode == _SUSPEND
            cpus += hold.cpus * gone
            memory, gpus = memory + hold.memory * (gone > stays), gpus + hold.gpus * (gone > stays)
    elif time > site.state[0].now and time >= node.first_end:
        for index in range(node.first_hold, node.first_hold + node.holds):
            hold = site.holds[at(index)]
            if hold.end > time:
                break
            cpus, memory, gpus = cpus + hold.cpus, memory + hold.memory, gpus + hold.gpus
    return cpus, memory, gpus


@inlined
def _hinders(site: Site, job: Any, block: Any) -> bool:
    is_others = block.reservation != job.reservation and block.rank > job.overrides
    return is_others and block.made <= site.state[0].now


@piece
def unreserved(site: Site, job: Any, node: Any, cpus: int, time: int, gone: int) -> int:
    """Those of a node's free CPUs that its reservations of cores leave to a job that starts at
    `time`. The running jobs whose limits end by `gone` do not count."""
    blocks, most_kept = site.blocks[node.first_block : node.last_block], 0
    for each in blocks:
        if each.start >= time + job.span:
            break
        moment, kept = max(time, each.start), 0
        for block in blocks:
            if block.start > moment:
                break
            if not block.cpus or block.end <= moment:
                continue
            unused = block.cpus
            for hold in site.holds[node.first_hold : node.first_hold + node.holds]:
                inside = site.jobs[hold.job].reservation == block.reservation
                unused -= hold.cpus * (inside and hold.end > gone)
            kept += max(0, unused) * _hinders(site, job, block)
            if block.reservation == job.reservation and job.first_choices == NONE:
                # Its cores on each node are a guess, so the first job may always have more.
                cpus = min(cpus, max(unused, job.least * (unused == block.cpus)))
        most_kept = max(most_kept, kept)
    return cpus - most_kept


@inlined
def open_from(site: Site, job: Any, number: int, time: int) -> int:
    """The first time from then on at which no claim or reservation is in the job's way."""
    node = site.nodes[at(number)]
    if node.outages:
        return NEVER
    while True:
        link = node.first_claim
        while link != NONE and site.claims[at(link)].start <= time + job.span:
            time, link = max(time, site.claims[at(link)].end), site.claims[at(link)].next
        earliest = time
        for index in range(node.first_block, node.last_block):
            block = site.blocks[at(index)]
            if block.start >= time + job.span:
                break
            if not block.cpus and _hinders(site, job, block):
                time = max(time, block.end)
        if time == earliest:
            return time


@inlined
def is_open(site: Site, job: Any, number: int, time: int) -> bool:
    return not is_withdrawn(site, number) and open_from(site, job, number, time) == time


@inlined
def suits(site: Site, job: Any, number: int) -> bool:
    return site.sets[at(job.choices), at(number) // at(BITS)] >> (number & BITS - 1) & 1 == 1


@inlined
def is_withdrawn(site: Site, number: int) -> bool:
    return site.withdrawn[at(number // BITS)] >> number % BITS & 1 == 1


@inlined
def next_node(site: Site, choices: int, pool: int, number: int) -> int:
    """The first from `number` on that is in both sets, or NONE."""
    word, bits = number // BITS, 0
    if word < site.sets.shape[1]:
        bits = (site.sets[at(choices), at(word)] & site.pools[pool, at(word)]) >> (number % BITS)
    while not bits:
        word += 1
        if word >= site.sets.shape[1]:
            return NONE
        bits, number = site.sets[at(choices), at(word)] & site.pools[pool, at(word)], word * BITS
    return number + int(np.float32(bits & -bits).view(np.int32) >> 23) - 127  # the lowest bit


@inlined
def pool_now(job: Any) -> int:
    return IDLE if job.whole else NOT_FULL


@piece
def has_room(site: Site, job: Any, without: int) -> bool:
    """Whether it would fit now, without some of what is in its way."""
    now, missing = site.state[0].now, job.cpus if without & SHAPE else wanted(job)
    more_gpus = 0 if without & (GPUS | SHAPE) else job.more_gpus
    pool = NOT_FULL if without & SHAPE else pool_now(job)
    gone = NEVER if without & RUNNING_JOBS else now + 1 if without & VICTIMS else NONE
    pool = EVERY if without & (RUNNING_JOBS | VICTIMS) else pool
    number = next_node(site, job.choices, pool, 0)
    while number != NONE:
        node = site.nodes[at(number)]
        cpus, memory, gpus = free_at(site, job, node, gone)
        memory = node.memory if without & MEMORY else memory
        gpus = node.gpus if without & GPUS else gpus
        if node.splits and not without & ABSENCES:
            cpus = unreserved(site, job, node, cpus, now, gone)
        if not without & SHAPE:
            cpus = worth(job, offer(site, job, node, cpus, memory, gpus))
        if cpus > 0 and (without & ABSENCES or is_open(site, job, number, now)):
            missing -= cpus
            if more_gpus > 0:
                more_gpus -= gpus_among(site, job.gpu_kind, node, gpus) - job.gpus
            if missing <= 0 and more_gpus <= 0:
                return True
        number = next_node(site, job.choices, pool, number + 1)
    return False


@inlined
def memory_of(job: Any, node: Any, cpus: int) -> int:
    return min(node.memory, job.node_memory + cpus * job.cpu_memory)


@piece
def occupy(site: Site, number: int) -> None:
    job = site.jobs[number]
    for share in site.shares[job.first_share : job.first_share + job.shares]:
        node, end = site.nodes[share.node], job.due
        place = node.first_hold + node.holds
        while place > node.first_hold and site.holds[place - 1].end > end:
            site.holds[place] = site.holds[place - 1]
            place -= 1
        hold = site.holds[place]
        hold.end, hold.job, hold.cpus = end, number, share.cpus
        hold.memory, hold.gpus = memory_of(job, node, share.cpus), share.gpus
        _hand_over(node, hold, 1)
        note_change(site, share.node)


@piece
def vacate(site: Site, number: int) -> None:
    job = site.jobs[number]
    for share in site.shares[job.first_share : job.first_share + job.shares]:
        node = site.nodes[share.node]
        place = node.first_hold
        while site.holds[place].job != number:
            place += 1
        _hand_over(node, site.holds[place], -1)
        for later in range(place, node.first_hold + node.holds):
            site.holds[later] = site.holds[later + 1]
        note_change(site, share.node)


@inlined
def _hand_over(node: Any, hold: Any, sign: int) -> None:
    node.holds += sign
    node.free_cpus -= sign * hold.cpus
    node.free_memory -= sign * hold.memory
    node.free_gpus -= sign * hold.gpus


@inlined
def note_change(site: Site, number: int) -> None:
    """Bring the indexes up to date with a node."""
    site.changed_nodes[site.state[0].changes & (len(site.changed_nodes) - 1)] = number
    site.state[0].changes += 1
    node = site.nodes[number]
    node.first_end = site.holds[node.first_hold].end if node.holds else NEVER
    node.last_end = site.holds[node.first_hold + node.holds - 1].end if node.holds else 0
    sort_into_pools(site, number)


@inlined
def sort_into_pools(site: Site, number: int) -> None:
    node, word, bit = site.nodes[number], number // BITS, 1 << number % BITS
    site.pools[NOT_FULL, word] = site.pools[NOT_FULL, word] & ~bit | bit * (node.free_cpus > 0)
    site.pools[IDLE, word] = site.pools[IDLE, word] & ~bit | bit * (node.free_cpus >= node.cpus)
