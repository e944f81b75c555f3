"""One step of Zones, for a whole batch."""

import math
from typing import Any

from schedbench.arrays import Bools, Floats, Floats32, Ints, Records
from schedbench.batch.engine import events, heap, zones_view
from schedbench.batch.engine.protocols import backfill_behind
from schedbench.batch.engine.scoring import start_front
from schedbench.batch.engine.state import NONE, Policy, Sim
from schedbench.batch.metrics import SLOWDOWN_BOUND
from schedbench.jit import inlined, kernel, piece
from schedbench.learning.slots import FRESH, PLAYING, pause

# The objectives that are means over jobs, and so can be paid as each job finishes.
PAID_BY_JOB = ("mean_bsld", "mean_slowdown", "mean_turnaround", "mean_wait")
BOUNDED_SLOWDOWN, SLOWDOWN, TURNAROUND, WAIT = range(4)


@kernel
def step_all(
    sims: Any,
    policy: Policy,
    slots: Records,
    masks: Bools,
    actions: Ints,
    scores: Floats32,
    observations: Floats32,
    objective: int,
    references: Floats,
) -> None:
    """`observations` and `masks` come zeroed. `objective` indexes PAID_BY_JOB, or is NONE."""
    zones = observations.shape[2] - zones_view.JOB_FEATURES
    for index in range(len(slots)):
        sim, slot = sims[index], slots[index]
        paid = objective != NONE and slot.phase == PLAYING
        owed = _owed(sim, objective, references[index]) if paid else 0.0
        started = sim.state[0].started
        _advance(sim, policy, slot, actions[index], scores[index])
        slot.reward = _reward(sim, objective, references[index], owed, started) if paid else 0.0
        pause(sim, slot, masks[index], zones_view.observe(sim, observations[index].T, zones))


@piece
def _advance(sim: Sim, policy: Policy, slot: Any, row: int, scores: Floats32) -> None:
    state = sim.state[0]
    if slot.phase == FRESH:
        events.reset(sim, slot.first)
    elif slot.phase == PLAYING:
        for lane in range(state.lanes):
            sim.lanes[lane].score = -scores[lane] if lane < slot.rows else math.inf
        state.head = row if row < slot.rows else 0
        while sim.lanes[state.head].need > state.free:
            backfill_behind(sim, policy, state.head)
            events.take_instant(sim)
        start_front(sim, policy, state.head)
    while state.waiting == 0 and events.has_work(sim):
        events.take_instant(sim)


@piece
def _reward(sim: Sim, objective: int, reference: float, owed: float, started: int) -> float:
    """For the jobs that have finished since `owed` was due and `started` jobs had started."""
    for order in range(started, sim.state[0].started):
        owed += _gain(sim, objective, reference, sim.started[order])
    return owed - _owed(sim, objective, reference) if events.has_work(sim) else owed


@piece
def _owed(sim: Sim, objective: int, reference: float) -> float:
    """What the running jobs will earn when they finish."""
    total = 0.0
    for entry in range(sim.state[0].endings):
        total += _gain(sim, objective, reference, sim.started[heap.ordinal_of(sim.endings[entry])])
    return total


@inlined
def _gain(sim: Sim, objective: int, reference: float, job: int) -> float:
    wait, run = sim.start[job] - sim.jobs.submit[job], sim.jobs.run[job]
    if job < sim.state[0].first:
        return 0.0
    if objective == BOUNDED_SLOWDOWN:
        return reference - max(1.0, (wait + run) / max(run, SLOWDOWN_BOUND))
    if objective == SLOWDOWN:
        return reference - (wait + run) / run
    return reference - (wait + run if objective == TURNAROUND else wait)
