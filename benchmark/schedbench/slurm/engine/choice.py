"""Which nodes a job takes, and how much of each.

A choice is written as shares after the last ones in `site.shares`. They become the job's own only
when it starts. It takes the first nodes that will do, and they are numbered from the lightest.
"""

from typing import Any

from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NONE, at
from schedbench.slurm.engine import nodes
from schedbench.slurm.engine.state import OPEN, Site


@piece
def choose(site: Site, job: Any, time: int) -> int:
    """The number of its shares, or 0 if it does not fit. A later time needs the pool OPEN."""
    count = 0 if job.first_choices == NONE else _gather(site, job, job.first_choices, time)
    count = count or _gather(site, job, job.choices, time)
    _share_out(site, job, count)
    return count


@inlined
def fits(site: Site, job: Any) -> bool:
    """Whether it fits now. `has_room` alone would add up the GPUs of more nodes than it takes."""
    if not nodes.has_room(site, job, 0):
        return False
    return not job.more_gpus or choose(site, job, site.state[0].now) > 0


@piece
def choose_recorded(site: Site, job: Any) -> int:
    """Share a running job out over the nodes that it really has, whose shares name only those."""
    first = site.state[0].shares
    for index in range(job.shares):
        share, number = site.shares[first + index], site.shares[job.first_share + index].node
        node = site.nodes[number]
        share.node, share.cpus, share.gpus = number, max(1, node.free_cpus), node.free_gpus
    _share_out(site, job, job.shares)
    return job.shares


@piece
def _gather(site: Site, job: Any, choices: int, time: int) -> int:
    """Find its nodes. Each share then holds all that its node offers."""
    state, count, missing, more_gpus = site.state[0], 0, nodes.wanted(job), job.more_gpus
    later, shares = time > state.now, site.shares[state.shares :]
    pool = OPEN if later else nodes.pool_now(job)
    number = nodes.next_node(site, choices, pool, 0)
    while number != NONE:
        node = site.nodes[at(number)]
        cpus, memory, gpus = nodes.free_at(site, job, node, time)
        if node.splits:
            cpus = nodes.unreserved(site, job, node, cpus, time, time if later else NONE)
        cpus = nodes.offer(site, job, node, cpus, memory, gpus)
        if cpus and (later or nodes.is_open(site, job, number, time)):
            share = shares[at(count)]
            share.node, share.cpus, share.gpus = number, cpus, gpus
            count, missing = count + 1, missing - nodes.worth(job, cpus)
            if job.more_gpus:
                more_gpus -= _spare_gpus(site, job, share)
                if missing < 0:
                    more_gpus += _drop_poorest(site, job, count)
                    count, missing = count - 1, 0
            if missing <= 0 and more_gpus <= 0:
                return count
        number = nodes.next_node(site, choices, pool, number + 1)
    return 0


@inlined
def _spare_gpus(site: Site, job: Any, share: Any) -> int:
    return nodes.gpus_among(site, job.gpu_kind, site.nodes[share.node], share.gpus) - job.gpus


@inlined
def _drop_poorest(site: Site, job: Any, count: int) -> int:
    """Remove the last of the shares with the fewest GPUs, and return its spare ones."""
    shares, poorest = site.shares[site.state[0].shares :], 0
    for index in range(count):
        if _spare_gpus(site, job, shares[index]) <= _spare_gpus(site, job, shares[poorest]):
            poorest = index
    spare = _spare_gpus(site, job, shares[poorest])
    for index in range(poorest, count - 1):
        shares[index] = shares[index + 1]
    return spare


@piece
def _share_out(site: Site, job: Any, count: int) -> None:
    """Cut each share down from what its node offers to what the job takes."""
    shares = site.shares[site.state[0].shares : site.state[0].shares + count]
    left, more_gpus, elsewhere = job.cpus, job.more_gpus, 0
    for share in shares:
        elsewhere += share.cpus
    for share in shares:
        node, count = site.nodes[at(share.node)], count - 1
        elsewhere -= share.cpus
        even = job.least if left == job.least * (count + 1) else -(-left // (count + 1))
        taken = min(share.cpus, max(even, left - elsewhere) if job.nodes else left - count)
        taken = max(1, taken if count else min(left, node.cpus))
        share.cpus, left = node.cpus if job.exclusive else taken, left - taken
        if job.gpus and not job.exclusive:
            more = min(more_gpus, max(0, _spare_gpus(site, job, share))) if more_gpus else 0
            share.gpus = _first_gpus(site, job, node, share.gpus, job.gpus + more)
            more_gpus -= more
        else:
            share.gpus *= job.exclusive


@inlined
def _first_gpus(site: Site, job: Any, node: Any, free: int, count: int) -> int:
    """So many of a node's free GPUs, in the order of its types."""
    free &= site.gpu_masks[at(job.gpu_kind), at(node.gpu_layout)]
    taken, shift = 0, 0
    while count and free:
        here = min(count, free & (1 << node.gpu_bits) - 1)
        taken, count = taken | here << shift, count - here
        free, shift = free >> node.gpu_bits, shift + node.gpu_bits
    return taken
