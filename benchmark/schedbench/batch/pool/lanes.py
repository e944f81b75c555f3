"""The queue.

Deep queues are mostly bursts of identical jobs. Where the policy is known to serve those oldest
first, they wait in one lane and only its front is scored or tried for backfill: whatever stops the
front stops the rest. A pass then costs in proportion to the lanes, not the jobs.
"""

import math
from typing import Any

from schedbench.arrays import Records
from schedbench.batch.pool.state import ARRIVAL_ORDER, SAME_SHAPE, Sim
from schedbench.kernels.jit import inlined
from schedbench.kernels.layout import NEVER, NONE, NOT_STARTED, at

SHAPE_SLOTS = 1024  # Shapes that collide only open more lanes than they need.


@inlined
def enqueue(sim: Sim, job: int) -> None:
    state = sim.state[0]
    state.waiting += 1
    sim.follower[job] = NONE
    if sim.rules.lanes >= SAME_SHAPE and _join_lane(sim, job):
        return
    lane = sim.lanes[at(state.lanes)]
    lane.job, lane.need, lane.estimate = job, sim.jobs.need[job], sim.estimate[job]
    lane.score = math.inf
    state.lanes += 1
    state.narrowest = min(state.narrowest, lane.need)


@inlined
def _join_lane(sim: Sim, job: int) -> bool:
    width, estimate = sim.jobs.width[job], sim.estimate[job]
    if sim.rules.lanes == SAME_SHAPE:
        slot = (width * 40503 + estimate * 2654435 >> 4) & (SHAPE_SLOTS - 1)
    else:
        slot = sim.jobs.user_index[job]
    tail = sim.lane_tails[slot]
    sim.lane_tails[slot] = job
    joins = (
        tail != NONE
        and sim.start[tail] == NOT_STARTED
        and sim.jobs.width[tail] == width
        and sim.estimate[tail] == estimate
    )
    if joins:
        sim.follower[tail] = job
        if sim.hooks.trials:
            sim.trials.jobs[job].ahead = tail
    return joins


@inlined
def dequeue(sim: Sim, index: int) -> bool:
    """Remove a lane's front. True if another job, still unscored, has taken its place."""
    state = sim.state[0]
    state.waiting -= 1
    if state.best == index:
        state.best = NONE
    if state.head == index:
        state.head = NONE
    follower = sim.follower[at(sim.lanes[index].job)]
    if follower != NONE:
        sim.lanes[index].job = follower
        return True
    state.lanes -= 1
    state.scored -= index < state.scored
    if sim.rules.lanes == ARRIVAL_ORDER:
        for later in range(index, state.lanes):
            sim.lanes[later] = sim.lanes[later + 1]
        state.best -= state.best > index
        state.head -= state.head > index
    else:
        sim.lanes[index] = sim.lanes[at(state.lanes)]
        state.best = index if state.best == state.lanes else state.best
        state.head = index if state.head == state.lanes else state.head
    return False


@inlined
def withdraw(sim: Sim, job: int) -> None:
    """Remove a job that has finished on trial, from any place in its lane."""
    ahead, behind = sim.trials.jobs[job].ahead, sim.follower[job]
    if behind != NONE:
        sim.trials.jobs[behind].ahead = ahead
    if ahead == NONE or sim.start[ahead] != NOT_STARTED:
        dequeue(sim, lane_of(sim, job))
    else:
        sim.follower[ahead] = behind
        sim.state[0].waiting -= 1


@inlined
def goes_before(lane: Any, other: Any) -> bool:
    """The lowest score goes first, and a tie goes to the earlier job."""
    return (lane.score < other.score) | ((lane.score == other.score) & (lane.job < other.job))


@inlined
def first_in_priority(lanes: Records, count: int) -> int:
    best, score, job = 0, lanes[0].score, lanes[0].job
    for index in range(1, count):
        lane = lanes[at(index)]
        if lane.score <= score and (lane.score < score or lane.job < job):
            best, score, job = index, lane.score, lane.job
    return best


@inlined
def narrowest(lanes: Records, count: int) -> int:
    need = NEVER
    for index in range(count):
        need = min(need, lanes[index].need)
    return need


@inlined
def lane_of(sim: Sim, job: int) -> int:
    """The lane whose front is `job`."""
    for index in range(sim.state[0].lanes):
        if sim.lanes[index].job == job:
            return index
    return NONE
