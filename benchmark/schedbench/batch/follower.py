"""A pool that follows the news of another machine, so that a method can be asked about that one.

The pool takes jobs in the order of their arrival, which is known only as they come. So each is then
copied into the next *slot* of the pool's columns. A job that is requeued gets another.
"""

import math
from typing import Any, NamedTuple

from schedbench.arrays import Floats, Ints
from schedbench.batch.features.forecast.habits import SHAPE, USER, Habits, kin_at
from schedbench.batch.pool import events, users
from schedbench.batch.pool.lanes import dequeue, lane_of
from schedbench.batch.pool.releases import expect
from schedbench.batch.pool.scoring import (
    OVERDUE,
    is_overdue,
    job_facts,
    machine_facts,
    score_apart,
    uses_network,
)
from schedbench.batch.pool.state import FORECAST_NETWORK, Jobs, Sim
from schedbench.core.news import ARRIVES, ENDS, STARTS
from schedbench.core.views import NonsenseError
from schedbench.kernels import heap
from schedbench.kernels.hooks import call_at
from schedbench.kernels.jit import inlined, piece

ROWS = (*Jobs._fields, "id", "queue", "prediction", "job")
_SUBMIT, _RUN, _ID, _QUEUE, _PREDICTION, JOB = (
    ROWS.index(name) for name in ("submit", "run", "id", "queue", "prediction", "job")
)


class OutOfSlotsError(Exception):
    pass


class Follower(NamedTuple):
    sim: Sim
    policy: int  # its address, or 0 if it is a network or there is none
    known: Ints  # ROWS, by the machine's own jobs
    columns: Ints  # ROWS, by slot. `sim.jobs` is a view of these.
    slots: Ints  # by job: its latest
    kin_of: Ints  # by job, for a forecaster's
    habits: Habits
    scores: Floats  # by lane. NaN leaves a job where the machine's own priority has it.


@piece
def take(follower: Follower, news: Any) -> int:
    """Take in the news of one job, and return its estimate."""
    sim, state = follower.sim, follower.sim.state[0]
    state.now = news.now
    if news.kind == ARRIVES:
        _copy(follower, news)
        events.arrive(sim)
    slot = follower.slots[news.job]
    if news.kind == STARTS:
        events.start_now(sim, slot)
    elif news.kind == ENDS:
        _end(follower, slot)
    elif news.kind != ARRIVES:
        _withdraw(follower, slot)
    return sim.estimate[slot]


@inlined
def _copy(follower: Follower, news: Any) -> None:
    sim, columns, job = follower.sim, follower.columns, news.job
    slot = follower.slots[job] = sim.state[0].arrived
    if slot == len(sim.start):
        raise OutOfSlotsError
    for row in range(len(columns)):
        columns[row, slot] = follower.known[row, job]
    columns[_SUBMIT, slot], extra = news.since, sim.extras[slot]
    extra.id, extra.queue = columns[_ID, slot], columns[_QUEUE, slot]
    extra.prediction = columns[_PREDICTION, slot]
    if sim.rules.scorer == FORECAST_NETWORK:
        for kind in range(follower.kin_of.shape[1]):
            follower.habits.kin_of[slot, kind] = follower.kin_of[job, kind]


@inlined
def _end(follower: Follower, slot: int) -> None:
    """Nobody knows the true ends, so `sim.endings` is only a list of the running jobs."""
    sim, state, place = follower.sim, follower.sim.state[0], 0
    follower.columns[_RUN, slot] = max(1, state.now - sim.start[slot])
    while sim.started[heap.ordinal_of(sim.endings[place])] != slot:
        place += 1
    state.endings -= 1
    sim.endings[place] = sim.endings[state.endings]
    events.release(sim, slot)
    events.learn_from(sim, slot)


@inlined
def _withdraw(follower: Follower, slot: int) -> None:
    sim = follower.sim
    dequeue(sim, lane_of(sim, slot))
    if users.tracks_users(sim):
        sim.users[sim.jobs.user_index[slot]].waiting -= 1
    if sim.rules.scorer == FORECAST_NETWORK:
        for kind in (SHAPE, USER):
            kin_at(follower.habits, slot, kind).submitted -= 1


@piece
def score(follower: Follower, news: Any) -> int:
    """Fill `scores`, and return how many jobs wait. They are in the order of their arrival."""
    sim, state = follower.sim, follower.sim.state[0]
    state.now, state.pass_free = news.now, max(0, news.free)
    state.pass_waiting, state.pass_running = state.waiting, state.endings
    if uses_network(sim) and state.lanes:
        _extend_overruns(sim)
        score_apart(sim)
    for index in range(state.lanes):
        slot, own = sim.lanes[index].job, math.nan
        if is_overdue(sim, slot):
            own = OVERDUE
        elif uses_network(sim):
            own = sim.lanes[index].score
        elif follower.policy:
            own = call_at(follower.policy, job_facts(sim, slot), machine_facts(sim))
            if math.isnan(own):
                state.culprit = slot
                raise NonsenseError("policy")
        follower.scores[index] = own
    return state.lanes


@inlined
def waiting_job(follower: Follower, index: int) -> int:
    return follower.columns[JOB, follower.sim.lanes[index].job]


@inlined
def _extend_overruns(sim: Sim) -> None:
    """As in Slurm, a job that outlives its estimate gets half of what is left of its limit."""
    now = sim.state[0].now
    for entry in sim.endings[: sim.state[0].endings]:
        slot = sim.started[heap.ordinal_of(entry)]
        start, need = sim.start[slot], sim.jobs.need[slot]
        if start + sim.estimate[slot] <= now:
            expect(sim, start + sim.estimate[slot], -need)
            sim.estimate[slot] = now - start + max(1, (start + sim.jobs.request[slot] - now) // 2)
            expect(sim, start + sim.estimate[slot], need)
