"""The limits of QOS and associations. Each is a counter of one resource, and the most it may reach.

A job that ran, and breaks a limit all by itself, may start when nothing else is counted.
"""

from typing import Any

from schedbench.arrays import Ints
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NEVER, NONE
from schedbench.slurm.engine.nodes import gpus_of, memory_of
from schedbench.slurm.engine.state import Resource, Site

JOBS, CPUS, MEMORY, NODES, GPUS, BILLING = map(int, Resource)


@piece
def limit_on(site: Site, job: Any, shares: int) -> int:
    """The cause that stops it, or NONE: as it asks, or with the shares just chosen."""
    state = site.state[0]
    if shares:
        _add_up(site, job, shares)
    for limit in site.limits[site.limit_bounds[job.limits] : site.limit_bounds[job.limits + 1]]:
        counter = site.counters[limit.counter]
        amount = site.amounts[counter.resource] if shares else job.amounts[counter.resource]
        used = counter.used
        if counter.timed:
            amount, used = amount * job.limit, counter.due - used * state.now
        elif counter.resource == NODES:  # A node counts once, however many of the jobs it has.
            for share in site.shares[state.shares : state.shares + shares]:
                amount -= site.node_uses[counter.row, share.node] > 0
        if used + amount > limit.most and (counter.used or job.cancel != NEVER):
            return limit.cause
    return NONE


@inlined
def _add_up(site: Site, job: Any, shares: int) -> None:
    amounts, prices, first = site.amounts, site.prices[job.partition], site.state[0].shares
    amounts[JOBS], amounts[NODES] = 1, shares
    amounts[CPUS] = amounts[MEMORY] = amounts[GPUS] = 0
    for_gpus = 0.0
    for share in site.shares[first : first + shares]:
        node = site.nodes[share.node]
        amounts[CPUS] += share.cpus
        amounts[MEMORY] += memory_of(job, node, share.cpus)
        amounts[GPUS] += gpus_of(job, node)
        for_gpus += gpus_of(job, node) * site.gpu_prices[job.partition, share.node]
    amounts[BILLING] = int(_billing(site, amounts, prices, for_gpus))


@inlined
def _billing(site: Site, amounts: Ints, prices: Any, for_gpus: float) -> float:
    cpus, memory = amounts[CPUS] * prices[CPUS], amounts[MEMORY] * prices[MEMORY]
    nodes = amounts[NODES] * prices[NODES]
    if site.rules.max_tres:
        return max(cpus, memory, nodes, for_gpus)
    return cpus + memory + nodes + for_gpus


@piece
def count(site: Site, job: Any, sign: int) -> None:
    """A job starts, or with a sign of -1 it ends."""
    for limit in site.limits[site.limit_bounds[job.limits] : site.limit_bounds[job.limits + 1]]:
        counter = site.counters[limit.counter]
        amount = sign * job.amounts[counter.resource]
        if counter.timed:
            counter.due += amount * (job.start + job.limit)
        elif counter.resource == NODES:
            amount = 0
            for share in site.shares[job.first_share : job.first_share + job.shares]:
                before = site.node_uses[counter.row, share.node]
                site.node_uses[counter.row, share.node] += sign
                amount += sign * (min(before, before + sign) == 0)
        counter.used += amount
