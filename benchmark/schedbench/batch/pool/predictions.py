"""`history` estimates: predict from the user's last two jobs, and correct when outlived."""

import numpy as np

from schedbench.batch.pool import heap
from schedbench.batch.pool.releases import expect
from schedbench.batch.pool.state import Sim
from schedbench.batch.pool.users import UNKNOWN_USER
from schedbench.jit import inlined

# Added to the first prediction, each in turn. After the last, the request stands.
_EXTENSIONS = 60 * np.array([1, 5, 15, 30, 60, 120, 300, 600, 1200, 3000, 6000])


@inlined
def predict(sim: Sim, job: int) -> int:
    user = sim.users[sim.jobs.user_index[job]]
    if sim.jobs.user_index[job] == UNKNOWN_USER or user.finished < 2:
        return sim.jobs.request[job]
    return min((user.last_run + user.previous_run) // 2, sim.jobs.request[job])


@inlined
def watch(sim: Sim, job: int, corrections: int) -> None:
    """Arrange to correct a running job's estimate at the moment it proves too short."""
    if sim.estimate[job] < sim.jobs.run[job]:
        state = sim.state[0]
        sim.follower[job] = corrections  # A running job has no other use for this entry.
        heap.push(sim.overruns, state.overruns, sim.start[job] + sim.estimate[job], job)
        state.overruns += 1


@inlined
def correct_overruns(sim: Sim) -> None:
    state = sim.state[0]
    while state.overruns > 0 and heap.time_of(sim.overruns[0]) <= state.now:
        job = heap.pop(sim.overruns, state.overruns)
        state.overruns -= 1
        done, old = sim.follower[job], sim.estimate[job]
        new = sim.jobs.request[job]
        if done < len(_EXTENSIONS):
            new = min(new, old + _EXTENSIONS[done] - (_EXTENSIONS[done - 1] if done else 0))
        sim.estimate[job] = new
        expect(sim, sim.start[job] + old, -sim.jobs.need[job])
        expect(sim, sim.start[job] + new, sim.jobs.need[job])
        watch(sim, job, done + 1)
