"""The step loop. Built-in rules, networks, users' functions and the environment all run on it."""

from typing import NamedTuple

from schedbench.arrays import Floats, Floats32, Ints
from schedbench.dispatch import heuristics
from schedbench.dispatch.clusters import finish_due, send, start_queued
from schedbench.dispatch.learned import best_valued, job_waits
from schedbench.dispatch.reward import record
from schedbench.dispatch.state import CLOCK, FRONT, MAX_CLUSTER_STEPS, NONE, RUNNING, STARTED, State
from schedbench.kernels.jit import inlined, kernel, piece
from schedbench.nets.network import Network

DISPATCHERS = (
    "random", "random-queued", "round-robin", "round-robin-queued",
    "first-fit", "least-load", "greedy", "dqn",
)  # fmt: skip
RANDOM, RANDOM_QUEUED, ROUND_ROBIN, ROUND_ROBIN_QUEUED, FIRST_FIT, LEAST_LOAD, GREEDY, DQN = range(
    8
)


class Rule(NamedTuple):
    kind: int  # an index into DISPATCHERS
    draws: Floats  # for the random rules: one number in [0, 1) for each job
    network: Network  # for DQN, with its scratch space below
    observation: Floats32
    actions: Ints


@kernel
def run_rule(state: State, rule: Rule) -> None:
    while not is_over(state):
        act(state, _choose(state, rule) if job_waits(state) else NONE)


@piece
def act(state: State, cluster: int) -> None:
    """Send the front job to `cluster`; for NONE, move the clock on by one step."""
    if cluster != NONE:
        send(state, state.counts[FRONT], cluster)
        state.counts[FRONT] += 1
        return
    step = state.counts[CLOCK]
    state.counts[CLOCK] += 1
    finish_due(state)
    for each in range(len(state.total)):
        start_queued(state, each)
    if step < state.steps:
        record(state, step)


@inlined
def may_hold(state: State) -> bool:
    """Whether a job may be held. After the measured steps, an idle hold would never end."""
    return state.counts[CLOCK] < state.steps or state.counts[RUNNING] > 0


@inlined
def is_over(state: State) -> bool:
    clock = state.counts[CLOCK]
    return clock >= state.steps and (
        state.counts[STARTED] == len(state.arrival) or clock * len(state.total) > MAX_CLUSTER_STEPS
    )


@inlined
def _choose(state: State, rule: Rule) -> int:
    job = state.counts[FRONT]
    if rule.kind == RANDOM:
        return heuristics.random_with_room(state, job, rule.draws[job])
    if rule.kind == RANDOM_QUEUED:
        return int(rule.draws[job] * len(state.total))
    if rule.kind == ROUND_ROBIN:
        return heuristics.first_with_room(state, job, heuristics.next_in_turn(state, job))
    if rule.kind == ROUND_ROBIN_QUEUED:
        return heuristics.next_in_turn(state, job)
    if rule.kind == FIRST_FIT:
        return heuristics.first_with_room(state, job, 0)
    if rule.kind == LEAST_LOAD:
        return heuristics.least_load(state, job)
    if rule.kind == GREEDY:
        return heuristics.greedy(state, job)
    return best_valued(state, rule.network, rule.observation, rule.actions, may_hold(state))
