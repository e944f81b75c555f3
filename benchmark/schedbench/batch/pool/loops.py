"""The protocols' event loops, and the scheduling pass that two of them share."""

from schedbench.batch.pool import conservative, events
from schedbench.batch.pool.backfill import Backfill, backfill, fill
from schedbench.batch.pool.lanes import narrowest
from schedbench.batch.pool.releases import shadow_of
from schedbench.batch.pool.reservations import backfill_on_profile
from schedbench.batch.pool.scoring import best_lane, rank, start_front, uses_network
from schedbench.batch.pool.state import (
    FIXED_FUNCTION,
    LOOKAHEAD,
    ZONES_NETWORK,
    Selection,
    Sim,
    is_declined,
    remembers_head,
)
from schedbench.core.views import Policy
from schedbench.kernels.hooks import FAILED, CallbackError, call_at, call_back
from schedbench.kernels.jit import inlined, lean_kernel
from schedbench.kernels.layout import NEVER, NONE, at


@lean_kernel
def run_standard(sim: Sim, policy: Policy, first: int) -> None:
    events.reset(sim, first)
    scanned = 0
    while events.has_work(sim) and scanned <= sim.rules.scan_limit:
        events.take_instant(sim, NEVER)
        schedule_pass(sim, policy)
        scanned += sim.state[0].lanes


@lean_kernel
def run_conservative(sim: Sim, _policy: Policy, first: int) -> None:
    events.reset(sim, first)
    conservative.open_profile(sim)
    while events.has_work(sim):
        now = events.advance_clock(sim, NEVER)
        completions = events.next_end(sim) == now
        while events.next_end(sim) == now:
            conservative.give_back(sim, events.complete(sim))
        while events.next_arrival(sim) <= now:
            events.arrive(sim)
        conservative.keep_promises(sim, completions)


@lean_kernel
def run_sc15(sim: Sim, policy: Policy, first: int) -> None:
    events.reset(sim, first)
    keeps_promises, ending = sim.options.backfill == Backfill.CONSERVATIVE, sim.scratch
    if keeps_promises:
        conservative.open_profile(sim)
    while events.has_work(sim):
        now, count, done = events.advance_clock(sim, NEVER), 0, 0
        while events.next_end(sim) == now:
            job = ending[count] = events.pop_ending(sim)
            count += 1
            if sim.start[job] + sim.estimate[job] == now:
                events.release(sim, job)
        while events.next_arrival(sim) == now or done < count:
            arrival = events.next_arrival(sim) == now
            if arrival:
                too_wide = sim.jobs.need[sim.state[0].arrived] > sim.state[0].free
                events.arrive(sim)
                if too_wide and sim.rules.backfills_oldest_first and not keeps_promises:
                    continue
            else:
                job, done = ending[done], done + 1
                if sim.start[job] + sim.estimate[job] != now:
                    events.release(sim, job)
                if keeps_promises:
                    conservative.give_back(sim, job)
                events.learn_from(sim, job)
            if keeps_promises:
                conservative.keep_promises(sim, not arrival)
            else:
                schedule_pass(sim, policy)


@lean_kernel
def run_rlscheduler(sim: Sim, policy: Policy, first: int) -> None:
    events.reset(sim, first)
    while await_pick(sim):
        rank(sim, policy)
        serve_pick(sim, policy, best_lane(sim))


@lean_kernel
def run_algorithm(sim: Sim, _policy: Policy, first: int) -> None:
    """Python puts the jobs to start into `sim.scratch`, and its next alarm into `state.wake`."""
    events.reset(sim, first)
    state = sim.state[0]
    state.wake = NEVER
    while events.has_work(sim):
        events.take_instant(sim, state.wake)
        count = call_back(sim.hooks.python_algorithm, state.ended)
        if count == FAILED:
            raise CallbackError
        for index in range(count):
            events.start_now(sim, sim.scratch[index])


@inlined
def await_pick(sim: Sim) -> bool:
    """Under `rlscheduler`, take events until a job waits. False when none is left."""
    while sim.state[0].waiting == 0:
        if not events.has_work(sim):
            return False
        events.take_event(sim)
    return True


@inlined
def serve_pick(sim: Sim, policy: Policy, pick: int) -> None:
    """Under `rlscheduler`, hold the machine for one lane's job until it has started."""
    state, need = sim.state[0], sim.lanes[pick].need
    state.head = pick
    if need > state.free:
        shadow, _ = shadow_of(sim, need)
        while need > state.free:
            if sim.options.backfill == Backfill.SHADOW:
                fill(sim, policy, shadow - 1, 0)
            events.take_event(sim)
    start_front(sim, policy, state.head)


@inlined
def schedule_pass(sim: Sim, policy: Policy) -> None:
    """Start jobs from the front of the queue while they fit, then backfill."""
    state, rules, commits = sim.state[0], sim.rules, sim.options.selection == Selection.COMMIT
    # A Zones network is asked only when there is a job to pick, as in its environment.
    stale = rules.scorer != ZONES_NETWORK or state.head == NONE
    while state.lanes > 0:
        if stale:
            if rules.scorer != FIXED_FUNCTION:  # Scoring afresh costs more than a tighter bound.
                state.narrowest = narrowest(sim.lanes, state.lanes)
            # With no room for any job, ranking could only choose a head that is not kept.
            if state.narrowest > state.free and not (commits or remembers_head(sim)):
                return
            rank(sim, policy)
        head = best_lane(sim) if state.head == NONE else state.head
        if sim.lanes[at(head)].need > state.free:
            if commits:
                state.head = head
            backfill_behind(sim, policy, head)
            return
        if state.head == NONE and is_declined(sim, sim.lanes[at(head)]):
            return
        start_front(sim, policy, head)
        # Networks see the machine afresh for every pick.
        stale = uses_network(sim) and rules.scorer != LOOKAHEAD


@inlined
def backfill_behind(sim: Sim, policy: Policy, head: int) -> None:
    if sim.options.backfill == Backfill.NONE or sim.state[0].free < sim.state[0].narrowest:
        return
    if sim.hooks.backfill:
        call_at(sim.hooks.backfill, sim, head)
        if sim.options.backfill == Backfill.OWN:
            return
    if sim.rules.on_profile:
        backfill_on_profile(sim, policy, head)
    else:
        backfill(sim, policy, sim.lanes[at(head)].need)
