"""Trial runs: a waiting job runs once, for a short time, on processors that a pass left idle.

The job keeps its place in the queue, and the passes take its processors to be free. A trial is
killed as soon as a pass needs them, so it delays nothing under any scheduler.
"""

import numpy as np

from schedbench.batch.pool import conservative, events, users
from schedbench.batch.pool.backfill import Backfill
from schedbench.batch.pool.lanes import lane_of, withdraw
from schedbench.batch.pool.state import ON_TRIAL, TRIAL, TRIED, Sim, TrialRuns, predicts
from schedbench.kernels import heap
from schedbench.kernels.jit import inlined, lean_kernel, piece
from schedbench.kernels.layout import NONE, NOT_STARTED

_LAST_JOB = (1 << heap.ORDINAL_BITS) - 1  # Counting down from it puts the newest first in a heap.


def blank(count: int) -> TrialRuns:
    jobs = np.zeros(count, TRIAL)
    jobs["ahead"] = NONE
    return TrialRuns(jobs, *np.empty((3, count), np.int64))


@lean_kernel
def advance(sim: Sim, until: int) -> float:
    """Follow up the last pass, and return the next instant, at which the trials due have ended."""
    state, trials = sim.state[0], sim.trials
    _give_way(sim)
    _begin(sim)
    while state.trial_ends > 0 and heap.time_of(trials.ends[0]) <= until:
        time, job = heap.time_of(trials.ends[0]), heap.pop(trials.ends, state.trial_ends)
        state.trial_ends -= 1
        if trials.jobs[job].phase == ON_TRIAL:
            until = time
            _end(sim, job, time)
    return float(until)


@inlined
def _give_way(sim: Sim) -> None:
    """Kill the trials of jobs that have started, and then the newest until the rest fit."""
    state, trials = sim.state[0], sim.trials
    for job in sim.started[state.trials_saw : state.started]:
        if trials.jobs[job].phase == ON_TRIAL:
            _end(sim, job, state.now)
    state.trials_saw = state.started
    while state.on_trial > state.free:
        state.trials_begun -= 1
        job = trials.begun[state.trials_begun]
        if trials.jobs[job].phase == ON_TRIAL:
            _end(sim, job, state.now)


@inlined
def _begin(sim: Sim) -> None:
    """The narrowest go first. Of those the newest does, or one burst would hold up all others."""
    state, trials, need = sim.state[0], sim.trials, sim.jobs.need
    for job in range(max(state.offered, state.first), state.arrived):
        if sim.start[job] == NOT_STARTED:
            heap.push(trials.untried, state.untried, need[job], _LAST_JOB - job)
            state.untried += 1
    state.offered = state.arrived
    while state.untried > 0 and heap.time_of(trials.untried[0]) <= state.free - state.on_trial:
        job = _LAST_JOB - heap.pop(trials.untried, state.untried)
        state.untried -= 1
        if sim.start[job] == NOT_STARTED:
            trials.jobs[job].phase, trials.jobs[job].start = ON_TRIAL, state.now
            end = state.now + min(sim.options.trial, sim.jobs.run[job])
            heap.push(trials.ends, state.trial_ends, end, job)
            trials.begun[state.trials_begun] = job
            state.trial_ends, state.trials_begun = state.trial_ends + 1, state.trials_begun + 1
            state.on_trial += need[job]


@piece
def _end(sim: Sim, job: int, time: int) -> None:
    own = sim.trials.jobs[job]
    own.phase, own.lasted = TRIED, time - own.start
    sim.state[0].on_trial -= sim.jobs.need[job]
    if own.lasted == sim.jobs.run[job]:
        own.lasted = 0
        _finish(sim, job)
    elif predicts(sim) and sim.start[job] == NOT_STARTED and sim.estimate[job] <= own.lasted:
        sim.estimate[job] = min(2 * own.lasted, sim.jobs.request[job])
        sim.lanes[lane_of(sim, job)].estimate = sim.estimate[job]


@inlined
def _finish(sim: Sim, job: int) -> None:
    """The job becomes one that started with its trial, so the loop ends it like any other."""
    if sim.options.backfill == Backfill.CONSERVATIVE:
        conservative.cancel(sim, job)
    withdraw(sim, job)
    sim.estimate[job] = sim.jobs.run[job]
    events.occupy(sim, job, sim.trials.jobs[job].start, sim.jobs.run[job])
    if users.tracks_users(sim):
        users.note_start(sim, job)
