"""The run-time predictor of Gaussier, Glesser, Reis and Trystram (SC15): a polynomial of 18
features, learned online by normalised adaptive gradient.

The learner is chaotic, so every sum is taken in the original's order, and its oddities are kept.
`sim.learner` holds the weights, and `sim.learned` a row for each user and then for each job.
"""

import math

import numpy as np

from schedbench.arrays import Floats, Records
from schedbench.batch.pool.state import Estimates, Loss, LossWeight, Sim
from schedbench.kernels.jit import inlined, lean_kernel, piece
from schedbench.kernels.layout import NONE, record
from schedbench.traces.log import DAY, WEEK

FEATURES, PAIRED = 19, 16  # with the constant; those from 1 to PAIRED are multiplied in pairs
TERMS = FEATURES + PAIRED * (PAIRED - 1) // 2 + FEATURES - 1
RATE, PENALTY, TINY = 5000.0, 4e9, 1e-9

# Arrays at fixed places in one record cannot overlap, which lets their loops be vectorised.
LEARNER = record(
    "seen_starts seen_ends",
    "norm steps",
    *((name, "f8", TERMS) for name in ("terms", "weights", "scales", "squares", "shares")),
)
# A user's row. RUNNING heads a list of jobs, and LATEST is three finished ones, the latest first.
FINISHED, RUNS, WIDTHS, LAST_END, RUNNING, LATEST = range(6)
NEXT, HAS_ENDED = FEATURES, FEATURES + 1  # a job's row, after its features


def blank(users: int, jobs: int) -> tuple[Records, Floats]:
    learner, learned = np.zeros(1, LEARNER), np.zeros((users + jobs, HAS_ENDED + 1))
    learner["norm"] = learner["scales"] = learner["squares"] = TINY
    learner["steps"], learned[:users, RUNNING] = 1, NONE
    return learner, learned


@lean_kernel
def predict(sim: Sim, job: int) -> float:
    """Learn from the starts and ends since the last arrival, and predict this job's run time."""
    state, learner = sim.state[0], sim.learner[0]
    for order in range(learner.seen_starts, state.started):
        started = sim.started[order]
        if started >= state.first:
            user = sim.learned[_user(sim, started)]
            sim.learned[_job(sim, started)][NEXT], user[RUNNING] = user[RUNNING], started
    for order in range(learner.seen_ends, state.ended):
        ended = sim.extras[order].ended
        if ended >= state.first:
            _learn(sim, ended)
            _note_end(sim, ended)
    learner.seen_starts, learner.seen_ends = state.started, state.ended
    _describe(sim, job)
    _expand(sim, job)
    output = 0.0
    for index in range(TERMS):
        output += learner.weights[index] * learner.terms[index]
    return abs(output)


@inlined
def _user(sim: Sim, job: int) -> int:
    return sim.jobs.user_index[job]


@inlined
def _job(sim: Sim, job: int) -> int:
    return len(sim.users) + job


@inlined
def _note_end(sim: Sim, job: int) -> None:
    user = sim.learned[_user(sim, job)]
    user[FINISHED] += 1
    user[RUNS] += sim.jobs.run[job]
    user[WIDTHS] += sim.jobs.width[job]
    user[LAST_END] = sim.start[job] + sim.jobs.run[job]
    user[LATEST + 2], user[LATEST + 1], user[LATEST] = user[LATEST + 1], user[LATEST], job
    sim.learned[_job(sim, job)][HAS_ENDED] = 1


@piece
def _describe(sim: Sim, job: int) -> None:
    x, user, now = sim.learned[_job(sim, job)], sim.learned[_user(sim, job)], sim.state[0].now
    request, width, finished = sim.jobs.request[job], sim.jobs.width[job], user[FINISHED]
    x[0], x[4], x[18] = 1, request, width
    corrected = sim.options.estimates == Estimates.GAUSSIER_CORRECTED
    for back in range(3):  # The original means run times here, and takes times since submission.
        done = int(user[LATEST + back])
        length = sim.jobs.run[done] if corrected else now - sim.jobs.submit[done]
        x[1 + back] = min(request, length) if finished > back else request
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
    x, terms, count = sim.learned[_job(sim, job)], sim.learner[0].terms, FEATURES
    for a in range(FEATURES):
        terms[a] = x[a]
    for a in range(1, PAIRED):
        for b in range(a + 1, PAIRED + 1):
            terms[count] = x[a] * x[b]
            count += 1
    for a in range(1, FEATURES):
        terms[count + a - 1] = x[a] * x[a]


@inlined
def _importance(sim: Sim, job: int) -> float:
    run, width, kind = float(sim.jobs.run[job]), sim.jobs.width[job], sim.options.loss_weight
    if kind == LossWeight.LONG_NARROW:
        return 5 + math.log(run / width)
    if kind == LossWeight.SHORT_WIDE:
        return 5 + math.log(width / run)
    if kind == LossWeight.SMALL_AREA:
        return 11 + math.log(1 / (run * width))
    return 1 + math.log(width * run) if kind == LossWeight.LARGE_AREA else 1.0


@piece
def _learn(sim: Sim, job: int) -> None:
    """Learn from a finished job. `np.divide` skips a test for zero, so the loops vectorise."""
    _expand(sim, job)
    learner, run = sim.learner[0], sim.jobs.run[job]
    x, weights, scales, squares = learner.terms, learner.weights, learner.scales, learner.squares
    for i in range(TERMS):
        if abs(x[i]) > scales[i]:
            weights[i] *= scales[i] / abs(x[i])
            scales[i] = abs(x[i])
    for i in range(TERMS):
        learner.shares[i] = np.divide(x[i] * x[i], scales[i] * scales[i])
    norm = output = 0.0
    for i in range(TERMS):
        norm += learner.shares[i]
        output += weights[i] * x[i]
    norm, steps = learner.norm + norm, learner.steps
    learner.norm, learner.steps = norm, steps + 2
    square = (sim.options.over_loss if output > run else sim.options.under_loss) == Loss.SQUARE
    pull, error = np.sign(output - run) * _importance(sim, job), abs(output - run)
    for i in range(TERMS):
        slope = pull * (2 * x[i] * error if square else x[i]) + PENALTY * weights[i]
        squares[i] += slope * slope
        spread = math.sqrt(np.divide(norm * squares[i], steps))
        weights[i] += np.divide(-RATE * slope, spread * scales[i])
