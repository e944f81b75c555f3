"""Backfilling around one reservation: `easy`, `shadow` and `next-release`.

Room only shrinks during a pass, so a job passed over once stays so. Starting the first job that
fits, again and again, is therefore the same as one walk in order, and needs no sorting.
"""

from typing import Any

from schedbench.batch.engine import lottery
from schedbench.batch.engine.indexing import at
from schedbench.batch.engine.lanes import goes_before
from schedbench.batch.engine.releases import next_release, shadow_of
from schedbench.batch.engine.scoring import start_front
from schedbench.batch.engine.state import (
    BY_ARRIVAL,
    BY_ESTIMATE,
    BY_PRIORITY,
    NEVER,
    NEXT_RELEASE,
    NONE,
    SHADOW,
    Policy,
    Sim,
)
from schedbench.jit import inlined


@inlined
def backfill(sim: Sim, policy: Policy, head_need: int) -> None:
    if sim.rules.backfill == NEXT_RELEASE:
        deadline, extra = next_release(sim), 0
    else:
        deadline, extra = shadow_of(sim, head_need)
        if sim.rules.backfill == SHADOW:
            deadline, extra = deadline - 1, 0
    fill(sim, policy, deadline, extra)


@inlined
def fill(sim: Sim, policy: Policy, deadline: int, extra: int) -> None:
    """Start the jobs that fit, and either end by `deadline` or take only `extra` nodes."""
    state = sim.state[0]
    time_left = deadline - state.now
    while state.free >= state.narrowest:
        index = _first_that_fits(sim, time_left, min(extra, state.free))
        if index == NONE:
            return
        if sim.lanes[index].estimate > time_left:
            extra -= sim.lanes[index].need
        start_front(sim, policy, index)


@inlined
def _first_that_fits(sim: Sim, time_left: int, extra: int) -> int:
    """It also tightens `state.narrowest`, while every lane is at hand."""
    state, first, narrowest = sim.state[0], NONE, NEVER
    free = state.free
    for index in range(state.lanes):
        lane = sim.lanes[at(index)]
        narrowest = min(narrowest, lane.need)
        room = extra + (free - extra) * (lane.estimate <= time_left)
        if lane.need <= room and (first == NONE or tried_before(sim, lane, sim.lanes[first])):
            first = index
    state.narrowest = narrowest
    return first


@inlined
def tried_before(sim: Sim, lane: Any, other: Any) -> bool:
    """The backfill order. Ties keep priority order."""
    order = sim.rules.backfill_order
    if order == BY_PRIORITY:
        return goes_before(lane, other)
    if order == BY_ARRIVAL:
        return lane.job < other.job
    if order == BY_ESTIMATE:
        key, other_key = float(lane.estimate), float(other.estimate)
    else:
        key, other_key = _lot(sim, lane.job), _lot(sim, other.job)
    return key < other_key or (key == other_key and goes_before(lane, other))


@inlined
def _lot(sim: Sim, job: int) -> float:
    state = sim.state[0]
    return lottery.draw(sim.rules.seed, state.now - state.origin, job - state.first)
