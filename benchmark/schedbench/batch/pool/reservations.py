"""EASY with several reservations, a depth or a horizon, on a profile of free processors.

The pass works through `sim.spare_lanes`, a copy of the queue that holds the jobs not yet looked at.
"""

from typing import Any

from schedbench.batch.pool import profile
from schedbench.batch.pool.backfill import tried_before
from schedbench.batch.pool.lanes import first_in_priority, lane_of
from schedbench.batch.pool.scoring import follower_score, start_front
from schedbench.batch.pool.state import NEVER, NONE, Policy, Sim
from schedbench.jit import inlined, piece


@piece
def backfill_on_profile(sim: Sim, policy: Policy, head: int) -> None:
    """Go in priority order until the reservations are all made, and then in backfill order."""
    state, unseen = sim.state[0], sim.spare_lanes
    count = state.lanes
    for index in range(count):
        unseen[index] = sim.lanes[index]
    profile.from_releases(sim.profile, state, sim.releases)
    index, to_reserve, to_look_at = head, sim.options.reservations, sim.options.depth
    hopeless = 0  # Room only shrinks, so this many lanes need not be tried again.
    while to_look_at >= 0:
        lane = unseen[index]
        slot = profile.earliest_slot(sim.profile, state, lane.need, lane.estimate, state.now, NEVER)
        within = slot - state.now <= sim.options.horizon
        if within:
            profile.take(sim.profile, state, slot, slot + lane.estimate, lane.need)
        job = lane.job
        _pass_over(sim, policy, lane)
        if slot == state.now:
            start_front(sim, policy, lane_of(sim, job))
        else:
            to_reserve -= within
        if lane.job == NONE:
            count -= 1
            unseen[index] = unseen[count]
            hopeless = min(hopeless, index)
        while hopeless < count and not _can_start(sim, unseen[hopeless]):
            hopeless += 1
        if hopeless >= count:
            return
        to_look_at -= 1
        if to_reserve > 0:
            index = first_in_priority(unseen, count)
        else:
            index = _first_that_can_start(sim, hopeless, count)
            if sim.options.depth != NEVER:
                to_look_at -= _pass_over_those_before(sim, policy, unseen[index], count, to_look_at)


@inlined
def _can_start(sim: Sim, lane: Any) -> bool:
    state = sim.state[0]
    return (
        lane.need <= state.free
        and lane.job != NONE
        and profile.fits_now(sim.profile, state, lane.need, lane.estimate)
    )


@inlined
def _first_that_can_start(sim: Sim, first: int, count: int) -> int:
    """In backfill order, given that lane `first` can."""
    unseen = sim.spare_lanes
    for index in range(first + 1, count):
        if _can_start(sim, unseen[index]) and tried_before(sim, unseen[index], unseen[first]):
            first = index
    return first


@inlined
def _pass_over_those_before(sim: Sim, policy: Policy, chosen: Any, count: int, limit: int) -> int:
    """Returns how many jobs that was, though it stops counting once past `limit`."""
    passed = 0
    for index in range(count):
        lane = sim.spare_lanes[index]
        while passed <= limit and lane.job != NONE and tried_before(sim, lane, chosen):
            _pass_over(sim, policy, lane)
            passed += 1
    return passed


@inlined
def _pass_over(sim: Sim, policy: Policy, lane: Any) -> None:
    lane.job = sim.follower[lane.job]
    if lane.job != NONE:
        lane.score = follower_score(sim, policy, lane.job, lane.score)
