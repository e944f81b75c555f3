"""The events and timers of a replay, and Slurm's main scheduler. Start reading here."""

from typing import Any

from schedbench.core.news import ROUND
from schedbench.kernels import heap
from schedbench.kernels.jit import inlined, lean_kernel, piece
from schedbench.kernels.layout import NEVER, NONE, NOT_STARTED
from schedbench.slurm.engine import choice, jobs, nodes, preemption, priority, workflows
from schedbench.slurm.engine.backfill import backfill_cycle, may_hold_back
from schedbench.slurm.engine.limits import limit_on
from schedbench.slurm.engine.state import EVERY, Group, Site

_ARRAY = int(Group.ARRAY)


@lean_kernel
def run_site(site: Site) -> None:
    state, rules = site.state[0], site.rules
    state.next_calc = state.now + int(rules.phase * rules.calc_period)
    has_main = rules.sched_interval != NEVER
    state.next_full = (
        state.now + int(rules.phase * 3 % 1 * rules.sched_interval) if has_main else NEVER
    )
    state.next_backfill = NEVER if rules.bf_interval == NEVER else 0
    state.next_poll, state.last_poll = NEVER, -rules.batch_sched_delay
    period = site.steering.period
    state.next_round = NEVER if period == NEVER else state.now + int(rules.phase * 7 % 1 * period)
    priority.update_fair_shares(site, 0)
    workflows.open_first_gates(site)
    for number in site.pinned:
        jobs.resume(site, number)
    while state.left:
        now = state.now = _next_time(site)
        _recalculate(site)
        depth = rules.default_queue_depth + 1 if _take_events(site) else 0
        if now >= state.next_round:
            _steer(site)
        if now >= state.next_poll:
            depth, state.next_poll, state.last_poll = rules.default_queue_depth + 1, NEVER, now
        if now >= state.next_full:
            late = (now - state.next_full) % rules.sched_interval
            depth, state.next_full = depth if late else NEVER, now - late + rules.sched_interval
        backfills = state.changed and now >= state.next_backfill
        if depth and has_main:
            _main_pass(site, depth)
        if backfills:
            state.changed, state.next_backfill = (
                False,
                now + max(rules.bf_interval, int(rules.stretch * (now - state.opening))),
            )
            backfill_cycle(site)
        if state.sleepers:
            preemption.wake(site)
        looks = NEVER if backfills and not has_main else depth
        for number in site.queue[: min(looks, state.waiting)]:
            jobs.look(site, number)


@inlined
def _next_time(site: Site) -> int:
    state = site.state[0]
    time = min(state.next_poll, state.next_backfill if state.changed else NEVER)
    time = min(time, site.edges[state.edges].time)
    if state.arrived < len(site.arrivals):
        time = min(time, heap.time_of(site.arrivals[state.arrived]))
    if state.released:
        time = min(time, heap.time_of(site.released[0]))
    if state.endings:
        time = min(time, heap.time_of(site.endings[0]), state.next_calc)
    if state.waiting:
        time = min(time, state.next_full, state.next_calc, state.next_round)
    return max(time, state.now)


@inlined
def _recalculate(site: Site) -> None:
    state, rules = site.state[0], site.rules
    if state.now >= state.next_calc:
        periods = (state.now - state.next_calc) // rules.calc_period + 1
        state.next_calc += periods * rules.calc_period
        if rules.fair_share_weight:
            priority.update_fair_shares(site, periods)
        if state.waiting and rules.fair_share_weight + rules.age_weight:
            priority.rescore(site)
            state.changed = True


@inlined
def _steer(site: Site) -> None:
    """An update of a job calls for a pass, as a submission does."""
    state, period = site.state[0], site.steering.period
    late = (state.now - state.next_round) % period
    state.next_round = state.now - late + period
    if not late and state.waiting and priority.tell(site, ROUND, 0, state.now):
        priority.rescore(site)
        state.changed = True
        state.next_poll = max(state.now, state.last_poll + site.rules.batch_sched_delay)


@inlined
def _take_events(site: Site) -> bool:
    """Apply the events that are due, and return whether they call for a pass at once."""
    state, rules, ended, arrived = site.state[0], site.rules, False, False
    while state.endings and heap.time_of(site.endings[0]) <= state.now:
        jobs.end_next(site)
        ended = True
    while site.edges[state.edges].time <= state.now:
        edge = site.edges[state.edges]
        node = site.nodes[edge.node]
        node.outages += edge.change
        while node.first_block < node.last_block and site.blocks[node.first_block].end <= state.now:
            node.first_block, state.blocks = node.first_block + 1, state.blocks - 1
        has_more = node.first_block < node.last_block
        site.next_blocks[edge.node] = site.blocks[node.first_block].start if has_more else NEVER
        nodes.note_change(site, edge.node)
        state.edges, state.changed = state.edges + 1, True
    while (
        state.arrived < len(site.arrivals)
        and heap.time_of(site.arrivals[state.arrived]) <= state.now
    ):
        jobs.arrive(site, heap.ordinal_of(site.arrivals[state.arrived]))
        state.arrived, arrived = state.arrived + 1, True
    while state.released and heap.time_of(site.released[0]) <= state.now:
        jobs.arrive(site, heap.pop(site.released, state.released))
        state.released, arrived = state.released - 1, True
    state.changed |= ended or arrived
    if arrived or (ended and rules.defer):
        state.next_poll = max(state.now, state.last_poll + rules.batch_sched_delay)
    return ended and not rules.defer


@piece
def _main_pass(site: Site, depth: int) -> None:
    """Start the jobs that fit, in order. A job that must wait for nodes blocks its partition."""
    state, refused, started = site.state[0], NONE, False
    state.passes += 1
    for number in site.queue[: state.waiting]:
        job = site.jobs[number]
        # An array's waiting tasks are one entry, and a job may have started in another partition.
        if job.groups[_ARRAY] == refused or job.start != NOT_STARTED:
            continue
        if not depth:
            break
        depth, refused = depth - 1, job.groups[_ARRAY]
        if site.blocked[job.line] == state.passes:
            continue
        shares, limited = 0, limit_on(site, job, 0) != NONE
        if not limited:
            shares = choice.choose(site, job, state.now)
            if not shares and preemption.may_pick(site, job):
                shares = preemption.preempt(site, job)
            limited = shares > 0 and limit_on(site, job, shares) != NONE
        if shares and not limited:
            jobs.start(site, number, shares)
            refused, started = NONE, True
        elif site.rules.assoc_limit_stop if limited else _blocks(site, job):
            site.blocked[job.line] = state.passes
            for word in range(len(site.withdrawn) * (job.reservation == NONE)):
                site.withdrawn[word] |= site.sets[job.line, word]
    site.withdrawn[:] = 0
    if started:
        jobs.tidy(site)


@inlined
def _blocks(site: Site, job: Any) -> bool:
    """Whether a job blocks others. It does not if down or reserved nodes are all that it lacks."""
    if not may_hold_back(site, job):
        return False
    if nodes.has_room(site, job, nodes.RUNNING_JOBS):
        return True
    usable, number = 0, nodes.next_node(site, job.line, EVERY, 0)
    while number != NONE:
        usable += not (site.nodes[number].outages or nodes.is_withdrawn(site, number))
        number = nodes.next_node(site, job.line, EVERY, number + 1)
    return usable < max(1, job.nodes)
