"""A job that does not fit picks running jobs to give way. It holds nothing while they go."""

from typing import Any

from schedbench.kernels import heap
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NEVER, NONE
from schedbench.slurm.engine import choice, jobs, nodes, priority
from schedbench.slurm.engine.limits import limit_on
from schedbench.slurm.engine.state import ALWAYS, EXTRA, IF_LOWER, Mode, Site

_SUSPEND = int(Mode.SUSPEND)
_LIMIT_CHECK = 30  # seconds between Slurm's checks of time limits, which end a grace time


@inlined
def may_pick(site: Site, job: Any) -> bool:
    """A job that never ran holds others up, but preempts nobody."""
    is_due = site.state[0].now >= site.lives[job.head].pause
    return job.preempts and is_due and job.cancel == NEVER


@piece
def preempt(site: Site, job: Any) -> int:
    """Make room for a job. Returns its shares if it can start now, as others are only suspended."""
    count, removed, shares = _candidates(site, job), 0, 0
    for attempt in range(site.rules.reorders + 2):
        removed, shares = _remove_until_it_fits(site, job, count)
        if not shares:
            return 0
        if attempt <= site.rules.reorders and attempt + 1 < count:
            _reorder(site, removed, shares)
        else:
            break
    at_once = True
    for number in site.candidates[:removed]:
        if _overlap(site, number, shares):
            at_once &= _give_way(site, number)
    if not at_once:
        site.lives[job.head].pause = site.state[0].now + site.rules.preempt_pause
    return shares * at_once


@piece
def _candidates(site: Site, job: Any) -> int:
    """List the running jobs that it may preempt, in the order in which to take them."""
    state, count = site.state[0], 0
    for entry in site.by_due[: state.running]:
        number = heap.ordinal_of(entry)
        other = site.jobs[number]
        victim, may = site.victims[other.victim], site.may_preempt[job.victim, other.victim]
        if not (may == ALWAYS or (may == IF_LOWER and other.score > job.score)):
            continue
        near = False
        for share in site.shares[other.first_share : other.first_share + other.shares]:
            near |= nodes.suits(site, job, share.node)
        if near and state.now >= other.start + victim.exempt:
            key = (
                state.now - other.start
                if site.rules.youngest_first
                else victim.order << 20 | other.shares
            )
            is_awake = site.lives[other.head].asleep_since == NONE
            heap.push(site.heap, count, (key + 1) * is_awake, number)
            count += 1
    for index in range(count):
        site.candidates[index] = heap.pop(site.heap, count - index)
    return count


@piece
def _remove_until_it_fits(site: Site, job: Any, count: int) -> tuple[int, int]:
    """How many candidates must go, and the job's shares then. Nothing has changed afterwards."""
    removed, shares = 0, 0
    while removed < count and not shares:
        _lift(site, site.candidates[removed], 1)
        removed, shares = removed + 1, choice.choose(site, job, site.state[0].now)
    for number in site.candidates[:removed]:
        _lift(site, number, -1)
    return removed, shares if shares and limit_on(site, job, shares) == NONE else 0


@piece
def _lift(site: Site, number: int, sign: int) -> None:
    """Count a running job's shares as free, or with a sign of -1 as taken again."""
    job = site.jobs[number]
    leaves = sign * (site.victims[job.victim].mode != _SUSPEND)
    for share in site.shares[job.first_share : job.first_share + job.shares]:
        node = site.nodes[share.node]
        node.free_cpus += sign * share.cpus
        node.free_memory += leaves * nodes.memory_of(job, node, share.cpus)
        node.free_gpus += leaves * share.gpus
        nodes.sort_into_pools(site, share.node)


@piece
def _overlap(site: Site, number: int, shares: int) -> int:
    """How many of the nodes just chosen a running job has."""
    job, first, count = site.jobs[number], site.state[0].shares, 0
    for share in site.shares[job.first_share : job.first_share + job.shares]:
        for chosen in site.shares[first : first + shares]:
            count += share.node == chosen.node
    return count


@inlined
def _reorder(site: Site, removed: int, shares: int) -> None:
    """The last one removed goes first, and then those that hold most of the chosen nodes."""
    order, held = site.candidates, site.heap
    for index in range(removed):
        number, place = order[index], index
        nodes_held = 0 if site.rules.strict_order else _overlap(site, number, shares)
        nodes_held = shares + 1 if index == removed - 1 else nodes_held
        while place and held[place - 1] < nodes_held:
            order[place], held[place], place = order[place - 1], held[place - 1], place - 1
        order[place], held[place] = number, nodes_held


@piece
def _give_way(site: Site, number: int) -> bool:
    """Suspend a job, or bring its end forward. Returns whether its CPUs are free at once."""
    state, job = site.state[0], site.jobs[number]
    life, victim = site.lives[job.head], site.victims[job.victim]
    end = state.now + victim.grace
    if victim.grace:
        end += (int(site.rules.phase * 5 % 1 * _LIMIT_CHECK) - end) % _LIMIT_CHECK
    if victim.mode == _SUSPEND:
        if life.asleep_since != NONE:
            return True
    elif life.doomed or life.end <= end:
        return False
    _forget_end(site, heap.packed(life.end, number))
    state.left += site.jobs[job.head].tally != EXTRA
    if victim.mode != _SUSPEND:
        life.doomed, life.end = True, end
        jobs.expect(site, number, end)
        return False
    life.asleep_since, life.preemptions = state.now, life.preemptions + 1
    site.sleepers[state.sleepers], state.sleepers = number, state.sleepers + 1
    _sleep(site, job, 1)
    return True


@inlined
def _forget_end(site: Site, entry: int) -> None:
    """Raise an entry to the top of the heap of endings, and take it off."""
    state, endings, hole = site.state[0], site.endings, 0
    while endings[hole] != entry:
        hole += 1
    while hole:
        endings[hole], hole = endings[(hole - 1) // 2], (hole - 1) // 2
    heap.pop(endings, state.endings)
    state.endings -= 1


@inlined
def _sleep(site: Site, job: Any, sign: int) -> None:
    priority.charge(site, job, -sign)
    for share in site.shares[job.first_share : job.first_share + job.shares]:
        site.nodes[share.node].asleep += sign * share.cpus


@piece
def wake(site: Site) -> None:
    """A suspended job goes on once its nodes have its CPUs. Its clock stood still meanwhile."""
    state, kept = site.state[0], 0
    for number in site.sleepers[: state.sleepers]:
        job, fits = site.jobs[number], True
        for share in site.shares[job.first_share : job.first_share + job.shares]:
            fits &= site.nodes[share.node].free_cpus + site.nodes[share.node].asleep >= share.cpus
        site.sleepers[kept], kept = number, kept + (not fits)
        if fits:
            life = site.lives[job.head]
            _sleep(site, job, -1)
            jobs.stop(site, number)
            job.start, life.asleep_since = job.start + state.now - life.asleep_since, NONE
            jobs.run(site, number)
            state.left -= site.jobs[job.head].tally != EXTRA
    state.sleepers = kept
