"""Putting the queue in order: the one place where the engine asks a policy."""

import math

from schedbench.arrays import Floats32
from schedbench.batch.pool.events import launch
from schedbench.batch.pool.lanes import dequeue, first_in_priority, goes_before
from schedbench.batch.pool.state import FIXED_FUNCTION, MULTIFACTOR, PICKER_NETWORK, Sim
from schedbench.batch.pool.users import priority
from schedbench.core.views import Job, Machine, NonsenseError, Policy
from schedbench.kernels import draws
from schedbench.kernels.hooks import call_at
from schedbench.kernels.jit import inlined
from schedbench.kernels.layout import NEVER, NONE, at, natural

OVERDUE = -math.inf  # Equal scores go oldest first, which is the starvation guard's rule.


@inlined
def rank(sim: Sim, policy: Policy) -> None:
    """Bring the score of every lane up to date."""
    state = sim.state[0]
    state.pass_free, state.pass_waiting = state.free, state.waiting
    state.pass_running = state.endings
    if sim.rules.scorer != FIXED_FUNCTION or sim.options.starvation_limit != NEVER:
        state.scored, state.best = 0, NONE
    if uses_network(sim):
        score_apart(sim)
        for index in range(state.lanes):
            if is_overdue(sim, sim.lanes[index].job):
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
    if is_overdue(sim, job):
        return OVERDUE
    if sim.rules.scorer == MULTIFACTOR:
        return -priority(sim, job)
    score = policy(job_facts(sim, job), machine_facts(sim))
    if math.isnan(score):
        sim.state[0].culprit = job
        raise NonsenseError("policy")
    return score


@inlined
def score_apart(sim: Sim) -> None:
    """Score every lane with code that is compiled apart: a network, or the look-ahead."""
    call_at(sim.hooks.score, sim, sim.hooks.memory)


@inlined
def clear_scores(sim: Sim) -> None:
    for index in range(sim.state[0].lanes):
        sim.lanes[index].score = math.inf


@inlined
def take_scores(sim: Sim, scores: Floats32, rows: int) -> None:
    for row in range(rows):
        sim.lanes[sim.visible[row]].score = -scores[row]


@inlined
def uses_network(sim: Sim) -> bool:
    return sim.rules.scorer >= PICKER_NETWORK


@inlined
def is_overdue(sim: Sim, job: int) -> bool:
    return sim.state[0].now - sim.jobs.submit[job] > sim.options.starvation_limit


@inlined
def job_facts(sim: Sim, job: int) -> Job:
    state, submit, ticket = sim.state[0], sim.jobs.submit[job], 0.0
    if sim.rules.draws_tickets:
        ticket = draws.draw(sim.options.seed, draws.TICKETS, job - state.first)
    number = request = group = executable = memory = queue = tried = 0
    if sim.rules.reads_all:
        jobs, extra = sim.jobs, sim.extras[job]
        number, request, queue = extra.id, jobs.request[job], extra.queue
        group, executable, memory = jobs.group[job], jobs.executable[job], jobs.memory[job]
        tried = sim.trials.jobs[job].lasted if sim.hooks.trials else 0
    return Job(
        submit=int(_clock(sim, submit)),
        wait=int(state.now - submit),
        estimate=int(sim.estimate[job]),
        width=int(sim.jobs.width[job]),
        user=sim.jobs.user[job],
        ticket=ticket,
        position=job - state.first,
        id=number,
        request=int(request),
        group=group,
        executable=executable,
        memory=memory,
        queue=queue,
        tried=tried,
    )


@inlined
def machine_facts(sim: Sim) -> Machine:
    state, rules = sim.state[0], sim.rules
    free = state.pass_free
    if rules.size != rules.procs:  # The pool is of nodes. This is the widest job that fits.
        free = free * rules.procs // rules.size
    return Machine(
        int(_clock(sim, state.now)),
        rules.procs,
        int(free),
        int(state.pass_waiting),
        int(state.pass_running),
    )


@inlined
def _clock(sim: Sim, time: int) -> int:
    if sim.rules.single_events:
        return time
    return max(1, time - sim.state[0].origin)
