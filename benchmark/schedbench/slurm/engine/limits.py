"""The limits of QOS and associations. Each is a counter of one resource, and the most it may reach.

A job that ran, and breaks a limit all by itself, may start when nothing else is counted.
"""

from typing import Any

from schedbench.arrays import Ints
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NEVER, NONE, at
from schedbench.slurm.engine.nodes import gpus_among, memory_of
from schedbench.slurm.engine.state import Resource, Site

JOBS, CPUS, MEMORY, NODES, GPUS, BILLING = map(int, Resource)
_ROUNDING = 0.5  # in resource-seconds; sums of fractions drift by far less


@piece
def limit_on(site: Site, job: Any, shares: int) -> int:
    """The cause that stops it, or NONE: as it asks, or with the shares just chosen."""
    state = site.state[0]
    if shares:
        add_up(site, job, shares)
    for limit in site.limits[site.limit_bounds[job.limits] : site.limit_bounds[job.limits + 1]]:
        counter = site.counters[limit.counter]
        amount = (
            _amount(site, counter, site.amounts, state.shares, shares)
            if shares
            else job.amounts[counter.resource]
        )
        if counter.timed:
            over = (
                counter.due - counter.rate * state.now + amount * job.limit * job.own_factor
                > limit.most + _ROUNDING
            )
        else:
            if counter.resource == NODES:  # A node counts once, however many of the jobs it has.
                for share in site.shares[state.shares : state.shares + shares]:
                    amount -= site.node_uses[counter.row, share.node] > 0
            over = counter.used + amount > limit.most
        if over and (counter.used or job.cancel != NEVER):
            return limit.cause
    return NONE


@inlined
def _amount(site: Site, counter: Any, amounts: Ints, first: int, shares: int) -> int:
    if counter.resource == GPUS and counter.row:
        return _gpus_of(site, counter.row, first, shares)
    return int(amounts[counter.resource])


@inlined
def _gpus_of(site: Site, kind: int, first: int, shares: int) -> int:
    count = 0
    for share in site.shares[first : first + shares]:
        count += gpus_among(site, kind, site.nodes[share.node], share.gpus)
    return count


@piece
def add_up(site: Site, job: Any, shares: int) -> None:
    """Write in `site.amounts` what the shares just chosen come to."""
    amounts, first, cpus, memory, gpus = site.amounts, site.state[0].shares, 0, 0, 0
    for share in site.shares[first : first + shares]:
        cpus, gpus = cpus + share.cpus, gpus | share.gpus
        memory += memory_of(job, site.nodes[at(share.node)], share.cpus)
    amounts[JOBS], amounts[NODES], amounts[CPUS], amounts[MEMORY] = 1, shares, cpus, memory
    amounts[GPUS] = _gpus_of(site, 0, first, shares) if gpus else 0
    prices, rules = site.prices[job.partition], site.rules
    terms = cpus * prices[CPUS], memory * prices[MEMORY], shares * prices[NODES]
    billing = max(terms) if rules.max_tres else terms[0] + terms[1] + terms[2]
    for kind in range(len(site.gpu_masks) * (gpus > 0)):
        term = site.gpu_prices[job.partition, kind] * _gpus_of(site, kind, first, shares)
        billing = max(billing, term) if rules.max_tres and not rules.adds_gres else billing + term
    amounts[BILLING] = max(0, int(billing))


@piece
def count(site: Site, job: Any, sign: int) -> None:
    """A job starts, or with a sign of -1 it ends."""
    for limit in site.limits[site.limit_bounds[job.limits] : site.limit_bounds[job.limits + 1]]:
        counter = site.counters[limit.counter]
        amount = sign * _amount(site, counter, job.amounts, job.first_share, job.shares)
        if counter.timed:
            counter.rate += amount * job.usage_factor
            counter.due += amount * job.usage_factor * (job.start + job.limit)
        elif counter.resource == NODES:
            amount = 0
            for share in site.shares[job.first_share : job.first_share + job.shares]:
                before = site.node_uses[counter.row, share.node]
                site.node_uses[counter.row, share.node] += sign
                amount += sign * (min(before, before + sign) == 0)
        counter.used += amount
