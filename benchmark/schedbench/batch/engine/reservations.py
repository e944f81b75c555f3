"""EASY with several reservations or a depth limit, where each candidate is looked at in turn."""

from schedbench.batch.engine import profile
from schedbench.batch.engine.backfill import tried_before
from schedbench.batch.engine.lanes import first_in_priority, lane_of
from schedbench.batch.engine.scoring import follower_score, start_front
from schedbench.batch.engine.state import NEVER, NONE, Policy, Sim
from schedbench.jit import inlined, piece


@piece
def backfill_on_profile(sim: Sim, policy: Policy, head: int) -> None:
    """Go in priority order until the reservations are all made, and then in backfill order."""
    state, unseen = sim.state[0], sim.spare_lanes
    count = state.lanes
    for index in range(count):
        unseen[index] = sim.lanes[index]
    profile.from_releases(sim.profile, state, sim.releases)
    index, to_reserve, to_look_at = head, sim.rules.reservations, sim.rules.depth
    hopeful = 0  # Lanes before this one cannot start in this pass, however long it goes on.
    while True:
        lane = unseen[index]
        starts = profile.fits_now(sim.profile, state, lane.need, lane.estimate)
        if starts or to_reserve > 0:
            slot = profile.earliest_slot(
                sim.profile, state, lane.need, lane.estimate, state.now, NEVER
            )
            profile.take(sim.profile, state, slot, slot + lane.estimate, lane.need)
            to_reserve -= not starts
        follower = sim.follower[lane.job]
        if starts:
            start_front(sim, policy, lane_of(sim, lane.job))
        if follower == NONE:
            count -= 1
            unseen[index] = unseen[count]
            hopeful = min(hopeful, index)
        else:
            lane.job, lane.score = follower, follower_score(sim, policy, follower, lane.score)
        hopeful = _next_that_fits(sim, hopeful, count)
        if to_look_at == 0 or hopeful >= count:
            return
        to_look_at -= 1
        index = first_in_priority(unseen, count) if to_reserve > 0 else _next_candidate(sim, count)


@inlined
def _next_that_fits(sim: Sim, index: int, count: int) -> int:
    state, unseen = sim.state[0], sim.spare_lanes
    while index < count and not (
        unseen[index].need <= state.free
        and profile.fits_now(sim.profile, state, unseen[index].need, unseen[index].estimate)
    ):
        index += 1
    return index


@inlined
def _next_candidate(sim: Sim, count: int) -> int:
    first = 0
    for index in range(1, count):
        if tried_before(sim, sim.spare_lanes[index], sim.spare_lanes[first]):
            first = index
    return first
