"""Putting the queue in order: the one place where the engine asks a policy."""

import math

from schedbench.batch.engine import lottery
from schedbench.batch.engine.events import launch
from schedbench.batch.engine.indexing import at, natural
from schedbench.batch.engine.lanes import dequeue, first_in_priority, goes_before
from schedbench.batch.engine.multifactor import priority
from schedbench.batch.engine.network_scoring import score_with_network
from schedbench.batch.engine.state import (
    FIXED_FUNCTION,
    MULTIFACTOR,
    NEVER,
    NONE,
    PICKER_NETWORK,
    RLSCHEDULER,
    Job,
    Machine,
    Policy,
    Sim,
)
from schedbench.errors import SchedbenchError
from schedbench.jit import inlined

OVERDUE = -math.inf  # Equal scores go oldest first, which is the starvation guard's rule.


@inlined
def rank(sim: Sim, policy: Policy) -> None:
    """Bring the score of every lane up to date."""
    state = sim.state[0]
    state.pass_free, state.pass_waiting = state.free, state.waiting
    state.pass_running = state.endings
    if sim.rules.scorer != FIXED_FUNCTION or sim.rules.starvation_limit != NEVER:
        state.scored, state.best = 0, NONE
    if uses_network(sim):
        score_with_network(sim)
        for index in range(state.lanes):
            if _is_overdue(sim, sim.lanes[index].job):
                sim.lanes[index].score = OVERDUE
    else:
        for index in range(state.scored, state.lanes):
            lane = sim.lanes[at(index)]
            lane.score = score_of(sim, policy, natural(lane.job))
            if state.best != NONE and goes_before(lane, sim.lanes[state.best]):
                state.best = index
    state.scored = state.lanes


@inlined
def best_lane(sim: Sim) -> int:
    state = sim.state[0]
    if state.best == NONE:
        state.best = first_in_priority(sim.lanes, state.lanes)
    return state.best


@inlined
def start_front(sim: Sim, policy: Policy, index: int) -> None:
    """Start the job at the front of a lane."""
    lane = sim.lanes[at(index)]
    job = natural(lane.job)
    if dequeue(sim, natural(index)):
        lane.score = follower_score(sim, policy, lane.job, lane.score)
    launch(sim, job)


@inlined
def follower_score(sim: Sim, policy: Policy, job: int, leader_score: float) -> float:
    """The score of a job that reaches the front of its lane in mid-pass."""
    return leader_score if uses_network(sim) else score_of(sim, policy, job)


@inlined
def score_of(sim: Sim, policy: Policy, job: int) -> float:
    if _is_overdue(sim, job):
        return OVERDUE
    if sim.rules.scorer == MULTIFACTOR:
        return -priority(sim, job)
    score = policy(_job_facts(sim, job), _machine_facts(sim))
    if math.isnan(score):
        raise SchedbenchError("The policy gave a job the score NaN. Every score must be a number.")
    return score


@inlined
def uses_network(sim: Sim) -> bool:
    return sim.rules.scorer >= PICKER_NETWORK


@inlined
def _is_overdue(sim: Sim, job: int) -> bool:
    return sim.state[0].now - sim.jobs.submit[job] > sim.rules.starvation_limit


@inlined
def _job_facts(sim: Sim, job: int) -> Job:
    state, submit, ticket = sim.state[0], sim.jobs.submit[job], 0.0
    if sim.rules.draws_tickets:
        ticket = lottery.draw(sim.rules.seed, lottery.TICKETS, job - state.first)
    return Job(
        float(_clock(sim, submit)),
        float(state.now - submit),
        float(sim.estimate[job]),
        float(sim.jobs.width[job]),
        sim.jobs.user[job],
        ticket,
    )


@inlined
def _machine_facts(sim: Sim) -> Machine:
    state, rules = sim.state[0], sim.rules
    return Machine(
        float(_clock(sim, state.now)),
        float(rules.procs),
        state.pass_free * (rules.procs / rules.nodes),
        float(state.pass_waiting),
        float(state.pass_running),
    )


@inlined
def _clock(sim: Sim, time: int) -> int:
    if sim.rules.protocol == RLSCHEDULER:
        return time
    return max(1, time - sim.state[0].origin)
