"""What earlier searches of the profile have shown, so that later ones need not begin from now.

A floor says that no job of at least some need and length could start before some time. That still
holds, except around the openings made since. In a deep queue each job's slot lies near those of
similar jobs before it, so a search costs a few steps.
"""

from schedbench.batch.pool import profile
from schedbench.batch.pool.state import FLOORS, Sim
from schedbench.kernels.jit import inlined
from schedbench.kernels.layout import NEVER, at
from schedbench.nets.network import rough_log2

_SHORT_PROFILE = 48  # steps, which are searched sooner than the floors are


@inlined
def forget(sim: Sim) -> None:
    sim.floors[0].openings = 0
    for index in range(FLOORS):
        sim.floors[0].need[index] = NEVER


@inlined
def note_opening(sim: Sim, start: int, end: int, most_free: int, step: int) -> None:
    """Processors were given back, near `step`. There is room for one of these for each job."""
    opening = sim.openings[at(sim.floors[0].openings)]
    opening.start, opening.end, opening.most_free, opening.step = start, end, most_free, step
    sim.floors[0].openings += 1


@inlined
def earliest_slot(sim: Sim, need: int, length: int, held: int) -> int:
    """The earliest time from now on at which a job fits, which already has a slot at `held`."""
    state, floors, steps = sim.state[0], sim.floors[0], sim.profile
    if state.steps < _SHORT_PROFILE:
        return profile.earliest_slot(steps, state, need, length, state.now, held, held, 0)
    highest = -1  # a floor's time, and in the low digits which floor that is
    for index in range(FLOORS):
        bears = (floors.need[index] <= need) & (floors.length[index] <= length)
        highest = max(highest, (floors.time[index] - state.now) * FLOORS + index if bears else -1)
    not_before, seen, step = state.now, floors.openings, 0
    if highest >= 0:
        index = highest % FLOORS
        not_before, seen, step = floors.time[index], floors.seen[index], floors.step[index]
        if not_before > held:  # A slot that runs into the job's own needs less than its length.
            not_before = max(state.now, held - floors.length[index])
    slot = profile.earliest_slot(steps, state, need, length, not_before, held, held, step)
    step = state.finger
    for opening in sim.openings[seen : floors.openings]:
        if opening.most_free >= need and opening.start - length < min(slot, not_before):
            first, limit = max(state.now, opening.start - length), min(slot, opening.end)
            found = profile.earliest_slot(
                steps, state, need, length, first, limit, held, opening.step
            )
            if found < limit:
                slot, step = found, state.finger
    index = (int(3 * rough_log2(need)) + 11 * (int(rough_log2(length)) >> 1)) % FLOORS
    floors.need[index], floors.length[index], floors.time[index] = need, length, slot
    floors.seen[index], floors.step[index], state.finger = floors.openings, step, step
    return slot
