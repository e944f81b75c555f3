"""What is known of each user from the jobs so far, and the priority that Slurm makes of it."""

import math
from typing import Any

from schedbench.batch.pool.state import (
    EVOLVED_NETWORK,
    MULTIFACTOR,
    REMEMBERED_SHAPES,
    Estimates,
    Sim,
)
from schedbench.kernels.jit import inlined
from schedbench.kernels.layout import NONE
from schedbench.nets.network import rough_log2

UNKNOWN_USER = 0


@inlined
def tracks_users(sim: Sim) -> bool:
    scorer, history = sim.rules.stateful, sim.options.estimates == Estimates.HISTORY
    return history | (scorer == MULTIFACTOR) | (scorer == EVOLVED_NETWORK)


@inlined
def forget(user: Any) -> None:
    user.submitted = user.waiting = user.procs = user.finished = 0
    user.last_run = user.previous_run = user.charged_at = user.shared_by = 0
    user.usage = user.mean_log_run = user.mean_log_ratio = 0.0
    for slot in range(REMEMBERED_SHAPES):
        user.shapes[slot] = NONE


@inlined
def note_submission(sim: Sim, job: int) -> None:
    user = sim.users[sim.jobs.user_index[job]]
    sim.state[0].users += user.submitted == 0
    user.submitted += 1
    user.waiting += 1


@inlined
def note_start(sim: Sim, job: int) -> None:
    user = sim.users[sim.jobs.user_index[job]]
    user.waiting -= 1
    _hold(sim, user, sim.jobs.need[job])


@inlined
def note_end(sim: Sim, job: int) -> None:
    user, run = sim.users[sim.jobs.user_index[job]], sim.jobs.run[job]
    _hold(sim, user, -sim.jobs.need[job])
    if sim.rules.stateful == EVOLVED_NETWORK:
        remember(sim, user, job)
    user.finished += 1
    user.previous_run, user.last_run = user.last_run, run


@inlined
def _hold(sim: Sim, user: Any, procs: int) -> None:
    machine = sim.users[len(sim.users) - 1]
    if sim.rules.stateful == MULTIFACTOR:
        usage_now(sim, user)
        usage_now(sim, machine)
    user.procs += procs
    machine.procs += procs


@inlined
def usage_now(sim: Sim, user: Any) -> float:
    """Processor-seconds used, running jobs included, each second decayed by its age."""
    state = sim.state[0]
    elapsed, half_life = state.now - user.charged_at, sim.weights.half_life
    if elapsed > 0:
        user.charged_at += elapsed
        if half_life == 0:
            user.usage += user.procs * elapsed
        else:
            steady = user.procs * half_life / math.log(2)
            if elapsed != state.decay_over:  # It is mostly the same for all users.
                state.decay_over, state.decay = elapsed, math.exp2(-elapsed / half_life)
            user.usage = steady + (user.usage - steady) * state.decay
    return user.usage


@inlined
def priority(sim: Sim, job: int) -> float:
    """A job's priority from age, size and fair-share. As in Slurm, higher goes first."""
    state, weights = sim.state[0], sim.weights
    wait = state.now - sim.jobs.submit[job]
    age = min(1.0, wait / weights.max_age) if weights.max_age else 1.0
    width, procs = sim.jobs.width[job], sim.rules.procs
    size = (procs - width + 1 if weights.favor_small else width) / procs
    user = sim.users[sim.jobs.user_index[job]]
    if user.shared_at != state.now or user.shared_by != state.users:
        user.shared_at, user.shared_by, user.share = state.now, state.users, 1.0
        total = usage_now(sim, sim.users[len(sim.users) - 1])
        if weights.fair_share > 0 and total > 0:
            user.share = math.exp2(-usage_now(sim, user) / total * state.users)
    return float(int(weights.age * age + weights.job_size * size + weights.fair_share * user.share))


_RECENCY = 0.3  # the newest job's weight in a user's running means
_SHAPE_RECENCY = 0.5  # and in the mean of its shape


@inlined
def remember(sim: Sim, user: Any, job: int) -> None:
    """Bring the means of a user up to date with a job that has just ended."""
    log_run = float(rough_log2(sim.jobs.run[job]))
    weight = 1.0 if user.finished == 0 else _RECENCY
    log_ratio = log_run - float(rough_log2(sim.jobs.request[job]))
    user.mean_log_run += weight * (log_run - user.mean_log_run)
    user.mean_log_ratio += weight * (log_ratio - user.mean_log_ratio)
    shape, slot = shape_of(sim, job)
    if user.shapes[slot] == shape:
        user.shape_log_runs[slot] += _SHAPE_RECENCY * (log_run - user.shape_log_runs[slot])
    else:
        user.shapes[slot], user.shape_log_runs[slot] = shape, log_run


@inlined
def shape_of(sim: Sim, job: int) -> tuple[int, int]:
    """A hash of the job's width and request, and its slot in a user's table of shapes."""
    shape = sim.jobs.width[job] * 40503 + sim.jobs.request[job] * 2654435
    return shape, (shape ^ shape >> 7 ^ shape >> 15) & (REMEMBERED_SHAPES - 1)
