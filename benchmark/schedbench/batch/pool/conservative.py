"""Conservative backfilling: every job is promised a slot when it arrives.

Each lane holds one job, in arrival order, and its score is the promised start. `state.next_due` is
the earliest promise, and `state.settled` says that no promise can improve until time is given back.
"""

from schedbench.batch.pool import profile
from schedbench.batch.pool.events import launch
from schedbench.batch.pool.lanes import dequeue
from schedbench.batch.pool.state import NEVER, Sim
from schedbench.jit import inlined, piece


@inlined
def open_profile(sim: Sim) -> None:
    state = sim.state[0]
    profile.from_releases(sim.profile, state, sim.releases)
    state.next_due, state.settled = NEVER, True


@inlined
def give_back(sim: Sim, job: int) -> None:
    """Return the time that a finished job did not use."""
    state, expected_end = sim.state[0], sim.start[job] + sim.estimate[job]
    if expected_end > state.now:
        profile.take(sim.profile, state, state.now, expected_end, -sim.jobs.need[job])
        state.settled = False


@piece
def keep_promises(sim: Sim, after_completion: bool) -> None:
    state = sim.state[0]
    profile.forget_past(sim.profile, state)
    if after_completion and not state.settled:
        _compress(sim)
    for index in range(state.scored, state.lanes):
        _promise(sim, index, state.now, NEVER)
    state.scored = state.lanes
    if state.next_due <= state.now:
        _start_due(sim)


@inlined
def _compress(sim: Sim) -> None:
    state, lanes = sim.state[0], sim.lanes
    state.settled = True
    for index in range(state.scored):
        lane, held, not_before = lanes[index], int(lanes[index].score), state.now
        if index > 0:
            twin = lanes[index - 1]
            if twin.need == lane.need and twin.estimate == lane.estimate:
                # No slot before the twin's was free, unless it overlaps this job's own.
                not_before = max(not_before, min(int(twin.score), held - lane.estimate))
        if _promise(sim, index, not_before, held) < held:
            state.settled = False


@inlined
def _promise(sim: Sim, index: int, not_before: int, held: int) -> int:
    """Move a job from the slot it holds, if any, to the earliest one."""
    state, lane = sim.state[0], sim.lanes[index]
    need, length = lane.need, lane.estimate
    slot = profile.earliest_slot(sim.profile, state, need, length, not_before, held)
    if slot < held:
        profile.take(sim.profile, state, slot, min(slot + length, held), need)
        if held != NEVER:
            profile.take(sim.profile, state, max(slot + length, held), held + length, -need)
        lane.score = slot
        state.next_due = min(state.next_due, slot)
    return slot


@inlined
def _start_due(sim: Sim) -> None:
    state, index = sim.state[0], 0
    state.next_due = NEVER
    while index < state.lanes:
        job, promise = sim.lanes[index].job, int(sim.lanes[index].score)
        if promise <= state.now:
            dequeue(sim, index)
            launch(sim, job)
        else:
            state.next_due = min(state.next_due, promise)
            index += 1
