"""What is known of each user from the jobs so far: history, and decayed usage."""

import math
from typing import Any

from schedbench.batch.engine.state import EVOLVED_NETWORK, MULTIFACTOR, NONE, REMEMBERED_SHAPES, Sim
from schedbench.jit import inlined
from schedbench.scorers.network import rough_log2

UNKNOWN_USER = 0
_RECENCY = 0.3  # the newest job's weight in a user's running means
_SHAPE_RECENCY = 0.5  # and in the mean of its shape


@inlined
def tracks_users(sim: Sim) -> bool:
    scorer = sim.rules.scorer
    return sim.rules.predicts | (scorer == MULTIFACTOR) | (scorer == EVOLVED_NETWORK)


@inlined
def forget(user: Any) -> None:
    user.submitted = user.waiting = user.nodes = user.finished = 0
    user.last_run = user.previous_run = user.charged_at = 0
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
    if sim.rules.scorer == EVOLVED_NETWORK:
        _update_means(sim, user, job, float(rough_log2(run)))
    user.finished += 1
    user.previous_run, user.last_run = user.last_run, run


@inlined
def _update_means(sim: Sim, user: Any, job: int, log_run: float) -> None:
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


@inlined
def _hold(sim: Sim, user: Any, nodes: int) -> None:
    machine = sim.users[len(sim.users) - 1]
    if sim.rules.scorer == MULTIFACTOR:
        usage_now(sim, user)
        usage_now(sim, machine)
    user.nodes += nodes
    machine.nodes += nodes


@inlined
def usage_now(sim: Sim, user: Any) -> float:
    """Node-seconds used, running jobs included, each second decayed by its age."""
    elapsed, half_life = sim.state[0].now - user.charged_at, sim.weights.half_life
    if elapsed > 0:
        user.charged_at += elapsed
        if half_life == 0:
            user.usage += user.nodes * elapsed
        else:
            steady = user.nodes * half_life / math.log(2)
            user.usage = steady + (user.usage - steady) * math.exp2(-elapsed / half_life)
    return user.usage
