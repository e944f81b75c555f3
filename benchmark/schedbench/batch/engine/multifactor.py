"""Slurm's multifactor priority, from age, job size and classic fair-share with equal shares."""

import math

from schedbench.batch.engine.state import Sim
from schedbench.batch.engine.users import usage_now
from schedbench.jit import inlined


@inlined
def priority(sim: Sim, job: int) -> float:
    """Higher goes first. It is a whole number, as in Slurm."""
    state, weights = sim.state[0], sim.weights
    age = min(1.0, (state.now - sim.jobs.submit[job]) / weights.max_age)
    width, procs = sim.jobs.width[job], sim.rules.procs
    size = (procs - width + 1 if weights.favor_small else width) / procs
    fair_share = 1.0
    total = usage_now(sim, sim.users[len(sim.users) - 1])
    if weights.fair_share > 0 and total > 0:
        usage = usage_now(sim, sim.users[sim.jobs.user_index[job]])
        fair_share = math.exp2(-usage / total * state.users)
    return float(int(weights.age * age + weights.job_size * size + weights.fair_share * fair_share))
