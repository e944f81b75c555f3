"""Predicting a job's run time when it arrives, and correcting that when it is outlived."""

import numpy as np

from schedbench.batch.pool.releases import expect
from schedbench.batch.pool.state import Correction, Estimates, Sim
from schedbench.batch.pool.users import UNKNOWN_USER
from schedbench.kernels import heap
from schedbench.kernels.hooks import call_at
from schedbench.kernels.jit import inlined

# Added to the first prediction, each in turn. After the last, the request stands.
EXTENSIONS = 60 * np.array([1, 5, 15, 30, 60, 120, 300, 600, 1200, 3000, 6000])


@inlined
def predict(sim: Sim, job: int) -> int:
    """Predictions that were made beforehand are in `extras` already."""
    extra, request = sim.extras[job], sim.jobs.request[job]
    if sim.options.estimates == Estimates.HISTORY:
        user = sim.users[sim.jobs.user_index[job]]
        known = sim.jobs.user_index[job] != UNKNOWN_USER and user.finished >= 2
        extra.prediction = (user.last_run + user.previous_run) // 2 if known else request
    elif sim.hooks.predict:
        extra.prediction = int(min(call_at(sim.hooks.predict, sim, job), request))
    extra.prediction = max(1, min(extra.prediction, request))
    return extra.prediction


@inlined
def watch(sim: Sim, job: int, corrections: int) -> None:
    """Arrange to correct a running job's estimate at the moment it proves too short."""
    if sim.estimate[job] < min(sim.jobs.run[job], sim.jobs.request[job]):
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
        if sim.options.correction == Correction.DOUBLING:
            new = min(new, 2 * old) if sim.rules.caps_doubling else 2 * old
        elif sim.options.correction == Correction.INCREMENTAL and done < len(EXTENSIONS):
            new = min(new, old + EXTENSIONS[done] - (EXTENSIONS[done - 1] if done else 0))
        sim.estimate[job] = new
        expect(sim, sim.start[job] + old, -sim.jobs.need[job])
        expect(sim, sim.start[job] + new, sim.jobs.need[job])
        watch(sim, job, done + 1)
