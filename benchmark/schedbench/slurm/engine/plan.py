"""Backfill's plan: the claims on each node, and the first time at which a job fits among them.

Two indexes spare a walk over every node's jobs and claims. For each shape of job, `ready` says
when running jobs leave room for it on each node, and outlives the cycle. For each node, `outline`
sums its claims up. Both are flat rows, which the compiler scans many nodes at a time.
"""

from typing import Any

import numpy as np

from schedbench.arrays import Ints
from schedbench.kernels import heap
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NEVER, NONE, at
from schedbench.slurm.engine import choice, nodes
from schedbench.slurm.engine.state import BITS, FAR, FIRST_START, LAST_END, OPEN, WIDEST_GAP, Site

_small = np.int32  # for times from now, of which twice as many fit one instruction


@piece
def claim(site: Site, shares: int, start: int, end: int) -> None:
    """Claim the nodes just chosen. Each node's claims are a linked list, in order of time."""
    state, outline = site.state[0], site.outline
    for share in site.shares[state.shares : state.shares + shares]:
        node, new = site.nodes[at(share.node)], site.claims[at(state.claims)]
        new.start, new.end, new.node, new.next = start, end, share.node, node.first_claim
        before = NONE
        while new.next != NONE and site.claims[at(new.next)].start <= start:
            before, new.next = new.next, site.claims[at(new.next)].next
        if before == NONE:
            node.first_claim = state.claims
        else:
            site.claims[at(before)].next = state.claims
        state.claims += 1
        each = site.claims[at(node.first_claim)]
        first, last, gap = each.start, each.end, 0
        while each.next != NONE:
            each = site.claims[at(each.next)]
            last, gap = max(last, each.end), max(gap, each.start - last)
        outline[FIRST_START, at(share.node)] = first - state.now
        outline[LAST_END, at(share.node)] = last - state.now
        outline[WIDEST_GAP, at(share.node)] = gap


@piece
def discard(site: Site) -> None:
    for each in site.claims[: site.state[0].claims]:
        site.nodes[at(each.node)].first_claim = NONE
        site.outline[FIRST_START, at(each.node)] = FAR
    site.state[0].claims = 0


@piece
def earliest(site: Site, job: Any, time: int) -> int:
    """The first time from `time` on at which a job fits, or NEVER if that is past the window."""
    now, (first, last) = site.state[0].now, site.spans[job.choices]
    opens = site.opens[first:last]
    while time <= now + site.rules.bf_window:
        _find_openings(site, job, time)
        if job.nodes:
            later = now + _nth_smallest(opens, job.nodes, time - now, site.rules.bf_window + 1)
        else:
            later = _when_cpus_suffice(site, job, opens)
        if job.nodes == 1 and later <= now + site.rules.bf_window:
            time = later  # No node has opened and closed again by then, so `opens` still holds.
        if later == time:
            if not (job.more_gpus or site.state[0].splits) or choose_later(site, job, time):
                return time
            later = _next_change(site, job, opens, time)
        time = later
    return NEVER


@piece
def choose_later(site: Site, job: Any, time: int) -> int:
    """Choose nodes for the time that `earliest` has just returned."""
    first, last = site.spans[job.choices]
    soon = _small(time - site.state[0].now)
    for word in range(first // BITS, last // BITS):
        opens, bits = site.opens[word * BITS :], np.uint32(0)
        for bit in range(BITS):
            bits = np.uint32(bits | np.uint32(opens[at(bit)] == soon) << np.uint32(bit))
        site.pools[OPEN, at(word)] = bits
    return choice.choose(site, job, time)


@inlined
def _next_change(site: Site, job: Any, opens: Ints, time: int) -> int:
    """The next time at which some node may offer more. The indexes know nothing of reserved
    cores, or of GPUs that are wanted in total, so a job that meets those tries each such time."""
    now, first = site.state[0].now, site.spans[job.choices, 0]
    later = now + site.rules.bf_window + 1
    for index in range(len(opens)):
        if now + opens[index] > time:
            later = min(later, now + opens[index])
            continue
        node = site.nodes[first + index]
        later = min(later, _next_end(site, job, node, time))
        for block in site.blocks[node.first_block : node.last_block]:
            later = min(later, block.end if block.end > time else later)
    return later


@inlined
def _find_openings(site: Site, job: Any, time: int) -> None:
    """Write in `site.opens` the seconds until each node first has room, and is open."""
    now, (first, last) = site.state[0].now, site.spans[job.choices]
    ready, opens = site.ready[_ready_row(site, job), first:last], site.opens[first:last]
    starts, ends = site.outline[FIRST_START, first:last], site.outline[LAST_END, first:last]
    gaps, limit, unsure = site.outline[WIDEST_GAP, first:last], _small(job.span), _small(0)
    never = _small(site.rules.bf_window + 1)
    for index in range(len(opens)):
        soon = max(ready[index] - now, ready[index] > 0, time - now)  # A job may outlast its limit.
        room, end, gap = _small(min(soon, never)), ends[index], gaps[index]
        claimed = (_small(room + limit) >= starts[index]) & (room < end) & (room < never)
        between = claimed & (gap > limit)
        opens[index] = _small(~room) if between else end if claimed else room
        unsure = _small(unsure + between)
    if not (unsure or site.state[0].blocks):
        return
    best = never  # A job of one node needs no more than a bound for those that open later.
    for index in range(len(opens)):
        soon, number = opens[index], first + index
        if soon < 0 or (soon < never and now + soon + limit > site.next_blocks[at(number)]):
            soon = max(soon, ~soon)
            if soon <= best:
                soon = min(nodes.open_from(site, job, number, now + soon) - now, never)
            opens[index] = soon
        best = min(best, soon) if job.nodes == 1 else best


@inlined
def _nth_smallest(values: Ints, rank: int, low: int, high: int) -> int:
    """Found by halving the range, since counting is many times quicker than sorting."""
    if rank == 1:
        least = _small(high)
        for index in range(len(values)):
            least = min(least, values[index])
        return int(least)
    middle = low
    while low < high:
        count, bound = _small(0), _small(middle)
        for index in range(len(values)):
            count = _small(count + (values[index] <= bound))
        low, high = (low, middle) if count >= rank else (middle + 1, high)
        middle = (low + high) // 2
    return low


@inlined
def _when_cpus_suffice(site: Site, job: Any, opens: Ints) -> int:
    """A time before which a job that may spread cannot fit.

    The heap has the offers that come soonest, the latest on top, and no more than are wanted.
    """
    now, first = site.state[0].now, site.spans[job.choices, 0]
    size, spare, bound = 0, -job.cpus, now + site.rules.bf_window + 1
    for index in range(len(opens)):
        when, had = now + opens[index], 0
        while when < bound:
            node = site.nodes[at(first + index)]
            cpus, memory, gpus = nodes.free_at(site, job, node, when)
            cpus = nodes.offer(site, job, node, cpus, memory, gpus)
            if cpus > had:
                heap.push(site.heap, size, -when, cpus - had)
                size, spare, had = size + 1, spare + cpus - had, cpus
                while spare >= heap.ordinal_of(site.heap[0]):
                    spare, size = spare - heap.pop(site.heap, size), size - 1
                bound = -heap.time_of(site.heap[0]) if spare >= 0 else bound
            when = _next_end(site, job, node, when)
    return bound


@inlined
def _next_end(site: Site, job: Any, node: Any, time: int) -> int:
    """When a node next loses a running job, supposing that each uses its whole limit."""
    soon, first = site.state[0].now + 1, NEVER
    for hold in site.holds[node.first_hold : node.first_hold + node.holds]:
        if job.preempts and time < max(nodes.yields_at(site, job, hold), soon):
            first = min(first, max(nodes.yields_at(site, job, hold), soon))
        if time < max(hold.end, soon):
            first = min(first, max(hold.end, soon))
            if not job.preempts:
                break
    return first


@inlined
def _ready_row(site: Site, job: Any) -> int:
    """The row of the job's shape, brought up to date for the nodes that have changed since."""
    slot, changes = job.shape % len(site.ready), site.state[0].changes
    row, kept, (first, last) = site.ready[slot], site.ready_for[slot], site.spans[job.choices]
    if kept.shape != job.shape or changes - kept.changes > last - first:
        for number in range(first, last):
            row[at(number)] = _ready_at(site, job, number)
    else:
        for change in range(kept.changes, changes):
            number = site.changed_nodes[at(change & (len(site.changed_nodes) - 1))]
            row[at(number)] = _ready_at(site, job, number)
    kept.shape, kept.changes = job.shape, changes
    return slot


@inlined
def _ready_at(site: Site, job: Any, number: int) -> int:
    """When running jobs leave room for a job on a node: 0 if they do now."""
    if not nodes.suits(site, job, number) or site.nodes[at(number)].outages:
        return NEVER
    node = site.nodes[at(number)]
    if job.preempts:
        return _ready_by_preempting(site, job, node)
    if job.whole:
        return (
            node.last_end
            if nodes.offer(site, job, node, node.cpus, node.memory, node.gpus)
            else NEVER
        )
    cpus, memory, gpus, time = node.free_cpus, node.free_memory, node.free_gpus, 0
    for hold in site.holds[node.first_hold : node.first_hold + node.holds]:
        if nodes.offer(site, job, node, cpus, memory, gpus):
            return time
        cpus, memory, gpus, time = (
            cpus + hold.cpus,
            memory + hold.memory,
            gpus + hold.gpus,
            hold.end,
        )
    return time if nodes.offer(site, job, node, cpus, memory, gpus) else NEVER


@piece
def _ready_by_preempting(site: Site, job: Any, node: Any) -> int:
    time = site.state[0].now
    while time != NEVER:
        cpus, memory, gpus = nodes.free_at(site, job, node, time)
        if nodes.offer(site, job, node, cpus, memory, gpus):
            break
        time = _next_end(site, job, node, time)
    return time * (time > site.state[0].now)
