"""EASY with several reservations, a depth or a horizon, on a profile of free processors.

The pass works through `sim.spare_lanes`, a copy of the queue that holds the jobs not yet looked at.
"""

import math
from typing import Any

from schedbench.batch.pool import floors, profile
from schedbench.batch.pool.backfill import tried_before
from schedbench.batch.pool.lanes import lane_of
from schedbench.batch.pool.scoring import follower_score, start_front
from schedbench.batch.pool.state import Sim, is_declined
from schedbench.batch.pool.turns import heapify, sink
from schedbench.core.views import Policy
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NEVER, NONE, at


@piece
def backfill_on_profile(sim: Sim, policy: Policy, head: int) -> None:
    """Go in priority order until the reservations are all made, and then in backfill order."""
    state, unseen, heap = sim.state[0], sim.spare_lanes, sim.turns
    count, in_heap, last_score = state.lanes, 0, math.inf
    stride = 2 * min(sim.options.reservations, 32)
    for index in range(count):
        unseen[at(index)] = sim.lanes[at(index)]
    profile.from_releases(sim.profile, state, sim.releases)
    floors.forget(sim)
    index, to_reserve, to_look_at = head, sim.options.reservations, sim.options.depth
    hopeless = 0  # Room only shrinks, so this many lanes need not be tried again.
    while to_look_at >= 0:
        lane = unseen[index]
        slot = floors.earliest_slot(sim, lane.need, lane.estimate, NEVER)
        within = slot - state.now <= sim.options.horizon
        if within:
            profile.take(sim.profile, state, slot, slot + lane.estimate, lane.need)
        job = lane.job
        _pass_over(sim, policy, lane)
        if slot == state.now:
            start_front(sim, policy, lane_of(sim, job))
        else:
            to_reserve -= within
        while hopeless < count and not _can_start(sim, unseen[at(hopeless)]):
            hopeless += 1
        if hopeless >= count:
            return
        to_look_at -= 1
        if to_reserve <= 0:
            index = _first_that_can_start(sim, hopeless, count)
            if sim.options.depth != NEVER:
                to_look_at -= _pass_over_those_before(sim, policy, unseen[index], count, to_look_at)
            continue
        if in_heap > 0:
            if lane.job == NONE or lane.score > last_score:
                in_heap -= 1
                heap[0] = heap[in_heap]
            sink(sim, 0, in_heap, True)
        if in_heap == 0:
            in_heap, last_score = _heap_the_first(sim, count, stride)
            stride = min(4 * stride, count + 1)
        index = heap[0]


@inlined
def _heap_the_first(sim: Sim, count: int, stride: int) -> tuple[int, float]:
    """About `stride` lanes: those that score no more than a sample's best. Returns that too."""
    unseen, last_score, size = sim.spare_lanes, math.inf, 0
    for index in range(stride - 1, count, stride):
        lane = unseen[at(index)]
        last_score = min(last_score, lane.score if lane.job != NONE else math.inf)
    for index in range(count):
        lane = unseen[at(index)]
        if lane.score <= last_score and lane.job != NONE:
            sim.turns[at(size)], size = index, size + 1
    heapify(sim, size, True)
    return size, last_score


@inlined
def _can_start(sim: Sim, lane: Any) -> bool:
    state = sim.state[0]
    return (
        lane.need <= state.free
        and lane.job != NONE
        and not is_declined(sim, lane)
        and profile.fits_now(sim.profile, state, lane.need, lane.estimate)
    )


@inlined
def _first_that_can_start(sim: Sim, first: int, count: int) -> int:
    """The lane that backfill tries first among those that can start, of which `first` is one."""
    unseen, free = sim.spare_lanes, sim.state[0].free
    for index in range(first + 1, count):
        lane = unseen[at(index)]
        if lane.need <= free and lane.job != NONE and tried_before(sim, lane, unseen[at(first)]):
            first = index if _can_start(sim, lane) else first
    return first


@inlined
def _pass_over_those_before(sim: Sim, policy: Policy, chosen: Any, count: int, limit: int) -> int:
    """Skip the jobs that backfill tries before `chosen`, and count them, up to `limit` + 1."""
    passed = 0
    for index in range(count):
        lane = sim.spare_lanes[at(index)]
        while lane.job != NONE and tried_before(sim, lane, chosen):
            _pass_over(sim, policy, lane)
            passed += 1
            if passed > limit:
                return passed
    return passed


@inlined
def _pass_over(sim: Sim, policy: Policy, lane: Any) -> None:
    lane.job = sim.follower[lane.job]
    if lane.job != NONE:
        lane.score = follower_score(sim, policy, lane.job, lane.score)
