"""Conservative backfilling: every job is promised a slot when it arrives.

Each lane holds one job, in arrival order, and its score is the promised start. `state.next_due` is
the earliest promise, and `state.settled` says that no promise can improve until time is given back.
"""

from schedbench.batch.pool import floors, profile
from schedbench.batch.pool.events import launch
from schedbench.batch.pool.lanes import lane_of
from schedbench.batch.pool.state import Sim
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NEVER, at


@inlined
def open_profile(sim: Sim) -> None:
    state, steps = sim.state[0], sim.profile
    steps[0].time, steps[0].free, steps[1].time, state.steps = state.now, state.free, NEVER, 1
    for job in sim.started[: state.started]:  # under a warm start
        profile.add_step(steps, state, sim.start[job] + sim.estimate[job], sim.jobs.need[job])
    floors.forget(sim)
    state.next_due, state.settled = NEVER, True


@inlined
def give_back(sim: Sim, job: int) -> None:
    """Return the time that a finished job did not use."""
    state, expected_end = sim.state[0], sim.start[job] + sim.estimate[job]
    if expected_end > state.now:
        _end_sooner(sim, expected_end, state.now, sim.jobs.need[job])
        state.settled = False


@inlined
def cancel(sim: Sim, job: int) -> None:
    """Free the slot that a waiting job was promised."""
    lane = sim.lanes[lane_of(sim, job)]
    slot = int(lane.score)
    profile.take(sim.profile, sim.state[0], slot, slot + lane.estimate, -lane.need)
    sim.state[0].settled = False


@piece
def keep_promises(sim: Sim, after_completion: bool) -> None:
    state = sim.state[0]
    profile.forget_past(sim.profile, state)
    if after_completion and not state.settled:
        _compress(sim)
    for index in range(state.scored, state.lanes):
        lane = sim.lanes[index]
        slot = _earliest_slot(sim, index, NEVER)
        profile.take(sim.profile, state, slot, slot + lane.estimate, lane.need)
        lane.score, state.next_due = slot, min(state.next_due, slot)
    state.scored = state.lanes
    if state.next_due <= state.now:
        _start_due(sim)


@inlined
def _compress(sim: Sim) -> None:
    """Move each job from the slot that it holds to the earliest one."""
    state, steps = sim.state[0], sim.profile
    state.settled = True
    floors.forget(sim)
    for index in range(state.scored):
        lane = sim.lanes[at(index)]
        held = int(lane.score)
        slot = _earliest_slot(sim, index, held)
        if slot < held:
            step = profile.step_near(steps, state, held - 1, state.finger) + 1
            profile.bring_forward(steps, step, slot, -lane.need)
            old_end, end = held + lane.estimate, slot + lane.estimate
            most_free = _end_sooner(sim, old_end, end, lane.need)
            floors.note_opening(sim, max(end, held), old_end, most_free, step)
            lane.score, state.next_due, state.settled = slot, min(state.next_due, slot), False


@inlined
def _earliest_slot(sim: Sim, index: int, held: int) -> int:
    state, lane, twin = sim.state[0], sim.lanes[at(index)], sim.lanes[at(max(0, index - 1))]
    need, length = lane.need, lane.estimate
    alike = index > 0 and twin.need == need and twin.estimate == length
    just_placed = held != NEVER or index > state.scored or state.settled
    if alike and just_placed and twin.score <= held:  # It would have taken any earlier slot.
        first, near = int(twin.score), state.finger
        return profile.earliest_slot(sim.profile, state, need, length, first, held, held, near)
    return floors.earliest_slot(sim, need, length, held)


@inlined
def _end_sooner(sim: Sim, old: int, new: int, need: int) -> int:
    state = sim.state[0]
    state.end_finger = profile.step_near(sim.profile, state, old - 1, state.end_finger)
    return profile.bring_forward(sim.profile, state.end_finger + 1, new, need)


@inlined
def _start_due(sim: Sim) -> None:
    state, lanes, kept, next_due = sim.state[0], sim.lanes, 0, NEVER
    for index in range(state.lanes):
        promise = int(lanes[at(index)].score)
        if promise <= state.now:
            state.waiting -= 1
            launch(sim, lanes[at(index)].job)
        else:
            lanes[at(kept)] = lanes[at(index)]
            kept, next_due = kept + 1, min(next_due, promise)
    state.lanes = state.scored = kept
    state.next_due = next_due
