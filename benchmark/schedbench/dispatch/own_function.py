"""A user's own function as a dispatcher."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numba
import numpy as np

from schedbench.arrays import Bools, Floats
from schedbench.dispatch.clusters import has_room
from schedbench.dispatch.engine import act, is_over, may_hold
from schedbench.dispatch.learned import job_waits
from schedbench.dispatch.state import CLOCK, FRONT, NONE, State
from schedbench.dispatch.workload import CAPACITY
from schedbench.errors import SchedbenchError
from schedbench.kernels.jit import JIT_ENABLED, inlined, kernel
from schedbench.plugins.files import name_of
from schedbench.plugins.running import Compiled, run_with

HOLD = NONE


class Clusters(NamedTuple):
    use: Floats  # (clusters, resources)
    room: Bools  # whether the job would start there at once


class Job(NamedTuple):
    demand: Floats
    wait: int  # steps since it arrived


Choose: TypeAlias = Callable[[Clusters, Job], int]

# The answer travels as a float, so that 1.5 is refused and not rounded.
_SIGNATURE = numba.float64(
    numba.typeof(Clusters(np.zeros((1, 1)), np.zeros(1, np.bool_))),
    numba.typeof(Job(np.zeros(1), 0)),
)


def run_function(new_state: Callable[[], State], choose: Choose) -> State:
    def work(compiled: Compiled) -> tuple[State, bool, float]:
        state, run = new_state(), _run
        if JIT_ENABLED:  # Typed by the signature alone, one cached kernel serves every function.
            types = (numba.typeof(state), numba.types.FunctionType(_SIGNATURE))
            run = _run.compile(types)  # type: ignore[attr-defined]
        return state, *run(state, compiled.function)

    state, finished, answer = run_with(choose, _SIGNATURE, work)
    if finished:
        return state
    when = f"{name_of(choose)}, at step {state.counts[CLOCK]},"
    if answer == HOLD:
        raise SchedbenchError(
            f"{when} held a job although every cluster is idle and the measured steps are over. "
            "The run would never end: return a cluster when all are idle."
        )
    raise SchedbenchError(
        f"{when} returned {answer:g}. Return a cluster from 0 to {len(state.total) - 1}, "
        f"or {HOLD} to hold the job."
    )


@kernel
def _run(state: State, choose: Choose) -> tuple[bool, float]:
    """Say whether the run finished and, if not, which answer could not be followed."""
    count, resources = state.use.shape
    clusters = Clusters(np.empty((count, resources)), np.empty(count, np.bool_))
    demand = np.empty(resources)
    while not is_over(state):
        answer = float(HOLD)
        if job_waits(state):
            _describe(state, clusters, demand)
            wait = state.counts[CLOCK] - state.arrival[state.counts[FRONT]]
            answer = choose(clusters, Job(demand, wait))
            is_cluster = 0 <= answer < count and answer == int(answer)
            if not (is_cluster or (answer == HOLD and may_hold(state))):
                return False, answer
        act(state, int(answer))
    return True, 0.0


@inlined
def _describe(state: State, clusters: Clusters, demand: Floats) -> None:
    """Fill in copies, so that nothing the function does to them can reach the simulation."""
    job = state.counts[FRONT]
    for resource in range(len(demand)):
        demand[resource] = state.demand[job, resource] / CAPACITY
    for cluster in range(len(clusters.room)):
        clusters.room[cluster] = has_room(state, job, cluster)
        for resource in range(len(demand)):
            clusters.use[cluster, resource] = state.use[cluster, resource] / CAPACITY
