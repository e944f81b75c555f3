"""The run-time predictor of Gaussier, Glesser, Reis and Trystram (SC15): a polynomial of 18
features, learned online by normalised adaptive gradient, with their winning loss.

The learner is chaotic, so every sum is taken in the original's order, and its oddities are kept.
`sim.learned` has a row for the totals, then one for each weight, each user and each job.
"""

import math

import numpy as np

from schedbench.arrays import Floats
from schedbench.batch.pool.state import NONE, Sim
from schedbench.jit import inlined, lean_kernel, piece
from schedbench.traces.trace import DAY, WEEK

FEATURES, PAIRED = 19, 16  # with the constant; those from 1 to PAIRED are multiplied in pairs
TERMS = FEATURES + PAIRED * (PAIRED - 1) // 2 + FEATURES - 1
RATE, PENALTY, TINY = 5000.0, 4e9, 1e-9

NORM, STEPS, SEEN_ENDS, SEEN_STARTS = range(4)  # the totals
WEIGHT, SCALE, SQUARES, TERM = range(4)  # a weight's row
# A user's row. SUBMITS is three columns, the latest first, and RUNNING heads a list of jobs.
FINISHED, RUNS, WIDTHS, LAST_END, RUNNING, SUBMITS = range(6)
NEXT, HAS_ENDED = FEATURES, FEATURES + 1  # a job's row, after its features


def blank(users: int, jobs: int) -> Floats:
    learned = np.zeros((1 + TERMS + users + jobs, HAS_ENDED + 1))
    learned[0, [NORM, STEPS]] = TINY, 1
    learned[1 : 1 + TERMS, [SCALE, SQUARES]] = TINY
    learned[1 + TERMS : 1 + TERMS + users, RUNNING] = NONE
    return learned


@lean_kernel
def predict(sim: Sim, job: int) -> float:
    """It first catches up with the starts and ends since the last arrival."""
    state, totals = sim.state[0], sim.learned[0]
    for order in range(int(totals[SEEN_STARTS]), state.started):
        started = sim.started[order]
        if started >= state.first:
            user = sim.learned[_user(sim, started)]
            sim.learned[_job(sim, started)][NEXT], user[RUNNING] = user[RUNNING], started
    for order in range(int(totals[SEEN_ENDS]), state.ended):
        ended = sim.extras[order].ended
        if ended >= state.first:
            _learn(sim, ended)
            _note_end(sim, ended)
    totals[SEEN_STARTS], totals[SEEN_ENDS] = state.started, state.ended
    _describe(sim, job)
    _expand(sim, job)
    return abs(_output(sim))


@inlined
def _user(sim: Sim, job: int) -> int:
    return 1 + TERMS + sim.jobs.user_index[job]


@inlined
def _job(sim: Sim, job: int) -> int:
    return 1 + TERMS + len(sim.users) + job


@inlined
def _note_end(sim: Sim, job: int) -> None:
    user = sim.learned[_user(sim, job)]
    user[FINISHED] += 1
    user[RUNS] += sim.jobs.run[job]
    user[WIDTHS] += sim.jobs.width[job]
    user[LAST_END] = sim.start[job] + sim.jobs.run[job]
    user[SUBMITS + 2], user[SUBMITS + 1] = user[SUBMITS + 1], user[SUBMITS]
    user[SUBMITS] = sim.jobs.submit[job]
    sim.learned[_job(sim, job)][HAS_ENDED] = 1


@piece
def _describe(sim: Sim, job: int) -> None:
    x, user, now = sim.learned[_job(sim, job)], sim.learned[_user(sim, job)], sim.state[0].now
    request, width, finished = sim.jobs.request[job], sim.jobs.width[job], user[FINISHED]
    x[0], x[4], x[18] = 1, request, width
    for back in range(3):  # The original means run times here, and takes times since submission.
        x[1 + back] = min(request, now - user[SUBMITS + back]) if finished > back else request
    x[5] = 0.5 * (x[1] + x[2]) if finished >= 2 else x[1]
    x[6] = 0.33 * (x[1] + x[2] + x[3]) if finished >= 3 else x[5]
    if finished:
        x[7], x[8] = user[RUNS] / finished, now - user[LAST_END]
        x[9] = width / (user[WIDTHS] / finished)
    link, column = user, RUNNING
    while link[column] != NONE:
        other = int(link[column])
        row = sim.learned[_job(sim, other)]
        if row[HAS_ENDED]:
            link[column] = row[NEXT]
            continue
        link, column = row, NEXT
        so_far = now - sim.start[other]
        if so_far > 0:
            x[10] += sim.jobs.width[other]
            x[11] += so_far
            x[12] += 1
            x[13] = max(x[13], so_far)
    day, week = 2 * math.pi * (now % DAY) / DAY, 2 * math.pi * (now % WEEK) / WEEK
    x[14], x[15], x[16], x[17] = math.cos(day), math.sin(day), math.cos(week), math.sin(week)


@inlined
def _expand(sim: Sim, job: int) -> None:
    x, terms, count = sim.learned[_job(sim, job)], sim.learned[1:, TERM], FEATURES
    for a in range(FEATURES):
        terms[a] = x[a]
    for a in range(1, PAIRED):
        for b in range(a + 1, PAIRED + 1):
            terms[count] = x[a] * x[b]
            count += 1
    for a in range(1, FEATURES):
        terms[count + a - 1] = x[a] * x[a]


@inlined
def _output(sim: Sim) -> float:
    total = 0.0
    for index in range(1, 1 + TERMS):
        total += sim.learned[index, WEIGHT] * sim.learned[index, TERM]
    return total


@piece
def _learn(sim: Sim, job: int) -> None:
    """The loss is square above the run time and linear below, and weighs large jobs more."""
    totals, run = sim.learned[0], sim.jobs.run[job]
    _expand(sim, job)
    norm = 0.0
    for index in range(1, 1 + TERMS):
        row = sim.learned[index]
        size = abs(row[TERM])
        if size > row[SCALE]:
            row[WEIGHT] *= row[SCALE] / size
            row[SCALE] = size
        norm += (row[TERM] * row[TERM]) / (row[SCALE] * row[SCALE])
    totals[NORM] += norm
    output, importance = _output(sim), 1 + math.log(float(sim.jobs.width[job]) * run)
    for index in range(1, 1 + TERMS):
        row, slope = sim.learned[index], 0.0
        if output > run:
            slope = importance * (2 * row[TERM] * (output - run))
        elif output < run:
            slope = -importance * row[TERM]
        slope += PENALTY * row[WEIGHT]
        row[SQUARES] += slope * slope
        spread = math.sqrt(totals[NORM] * row[SQUARES] / totals[STEPS])
        row[WEIGHT] += (-RATE * slope) / (spread * row[SCALE])
    totals[STEPS] += 2
