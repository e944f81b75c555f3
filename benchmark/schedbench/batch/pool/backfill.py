"""Backfilling around one reservation: `easy`, `shadow` and `next-release`.

Room only shrinks during a pass, so a job passed over once stays so. Starting the first job that
fits, again and again, is therefore the same as one walk in order, and needs no sorting.
"""

from enum import IntEnum
from typing import Any

from schedbench.batch.pool.lanes import goes_before
from schedbench.batch.pool.releases import next_release, shadow_of
from schedbench.batch.pool.scoring import start_front
from schedbench.batch.pool.state import Sim, is_declined, may_backfill
from schedbench.core.views import Policy
from schedbench.kernels import draws
from schedbench.kernels.jit import inlined
from schedbench.kernels.layout import NEVER, NONE, at


class Backfill(IntEnum):
    """A rule with one reservation is a name here, and its deadline in `room_behind`."""

    NONE, EASY, CONSERVATIVE, SHADOW, NEXT_RELEASE, OWN = range(6)


class Order(IntEnum):
    PRIORITY, FCFS, SJF, RANDOM, OWN = range(5)


@inlined
def backfill(sim: Sim, policy: Policy, head_need: int) -> None:
    deadline, extra = room_behind(sim, head_need)
    fill(sim, policy, deadline, extra)


@inlined
def room_behind(sim: Sim, head_need: int) -> tuple[int, int]:
    """The time by which a backfilled job must end, and the processors that it may keep longer."""
    if sim.options.backfill == Backfill.NEXT_RELEASE:
        return next_release(sim), 0
    shadow, extra = shadow_of(sim, head_need)
    return (shadow - 1, 0) if sim.options.backfill == Backfill.SHADOW else (shadow, extra)


@inlined
def fill(sim: Sim, policy: Policy, deadline: int, extra: int) -> None:
    """Start the jobs that fit, and either end by `deadline` or take only `extra` processors."""
    state = sim.state[0]
    time_left = deadline - state.now
    while state.free >= state.narrowest:
        index = _first_that_fits(sim, time_left, extra)
        if index == NONE:
            return
        if sim.lanes[index].estimate > time_left:
            extra -= sim.lanes[index].need
        start_front(sim, policy, index)


@inlined
def _first_that_fits(sim: Sim, time_left: int, extra: int) -> int:
    """The first lane that may backfill, or NONE. It updates `state.narrowest` on the way."""
    state, first, narrowest = sim.state[0], NONE, NEVER
    free = state.free
    for index in range(state.lanes):
        lane = sim.lanes[at(index)]
        narrowest = min(narrowest, lane.need)
        fits = may_backfill(lane.need, lane.estimate <= time_left, free, extra)
        if not fits or is_declined(sim, lane):
            continue
        if first == NONE or tried_before(sim, lane, sim.lanes[first]):
            first = index
    state.narrowest = narrowest
    return first


@inlined
def tried_before(sim: Sim, lane: Any, other: Any) -> bool:
    """The backfill order. Ties keep priority order."""
    order = sim.options.backfill_order
    if order == Order.FCFS or sim.rules.single_events:
        return lane.job < other.job
    if order == Order.PRIORITY:
        return goes_before(lane, other)
    if order == Order.SJF:
        key, other_key = float(lane.estimate), float(other.estimate)
    elif order == Order.OWN:
        key, other_key = sim.extras[lane.job].key, sim.extras[other.job].key
    else:
        key, other_key = _draw(sim, lane.job), _draw(sim, other.job)
    return key < other_key or (key == other_key and goes_before(lane, other))


@inlined
def _draw(sim: Sim, job: int) -> float:
    state = sim.state[0]
    return draws.draw(sim.options.seed, state.now - state.origin, job - state.first)
