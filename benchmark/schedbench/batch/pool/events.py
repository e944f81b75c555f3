"""What can happen to a job: it arrives, starts and ends. Every protocol is made of these."""

from schedbench.batch.pool import users
from schedbench.batch.pool.lanes import dequeue, enqueue, lane_of
from schedbench.batch.pool.predictions import correct_overruns, predict, watch
from schedbench.batch.pool.releases import expect
from schedbench.batch.pool.state import Sim, predicts
from schedbench.kernels import draws, heap
from schedbench.kernels.hooks import call_at
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NEVER, NONE, NOT_STARTED, at, natural


@piece
def reset(sim: Sim, first: int) -> None:
    """Begin a run at job `first`. Under a warm start, the jobs before it load the machine."""
    state = sim.state[0]
    state.now = sim.jobs.submit[first]
    state.origin = state.now
    state.free = sim.rules.size
    state.first = state.arrived = first
    state.waiting = state.started = state.users = state.scored = state.due = state.horizon = 0
    state.lanes = state.endings = state.overruns = state.releases = state.steps = 0
    state.best = state.head = NONE
    state.narrowest, state.beyond = NEVER, 0
    for job in range(first, state.stop):
        sim.start[job] = NOT_STARTED
    for slot in range(len(sim.lane_tails)):
        sim.lane_tails[slot] = NONE
    for index in range(len(sim.users)):
        users.forget(sim.users[index])
    state.ended = 0
    if sim.rules.resumed_at != NONE:  # The jobs before `first` are running, since they "arrived".
        state.now, state.origin = sim.rules.resumed_at, 0
        for job in range(first):
            sim.estimate[job] = sim.jobs.request[job]
            occupy(sim, job, sim.jobs.submit[job], sim.jobs.run[job])
    job = first - 1
    while sim.options.warm_start and job >= 0 and sim.jobs.need[job] <= state.free:
        length = sim.estimate[job] = max(1, sim.jobs.request[job])
        done = int(length * draws.draw(sim.options.seed, draws.WARM_START, first - job))
        occupy(sim, job, state.now - done, length)
        job -= 1


@inlined
def next_arrival(sim: Sim) -> int:
    job = sim.state[0].arrived
    return sim.jobs.submit[at(job)] if job < sim.state[0].stop else NEVER


@inlined
def next_end(sim: Sim) -> int:
    return heap.time_of(sim.endings[0]) if sim.state[0].endings > 0 else NEVER


@inlined
def next_event(sim: Sim) -> int:
    return min(next_arrival(sim), next_end(sim))


@inlined
def has_work(sim: Sim) -> bool:
    """Whether any job has yet to start."""
    state = sim.state[0]
    return state.waiting > 0 or state.arrived < state.stop


@inlined
def arrive(sim: Sim) -> None:
    job = natural(sim.state[0].arrived)
    sim.state[0].arrived += 1
    sim.estimate[job] = predict(sim, job) if predicts(sim) else sim.jobs.request[job]
    if users.tracks_users(sim):
        users.note_submission(sim, job)
    enqueue(sim, job)


@inlined
def launch(sim: Sim, job: int) -> None:
    """Start a job that has left the queue."""
    occupy(sim, job, sim.state[0].now, sim.jobs.run[job])
    if users.tracks_users(sim):
        users.note_start(sim, job)
    if predicts(sim):
        watch(sim, job, 0)


@inlined
def start_now(sim: Sim, job: int) -> None:
    """Start a waiting job that fits, and has a lane to itself."""
    dequeue(sim, lane_of(sim, job))
    launch(sim, job)


@inlined
def occupy(sim: Sim, job: int, start: int, run: int) -> None:
    state = sim.state[0]
    sim.start[job] = start
    sim.started[at(state.started)] = job
    heap.push(sim.endings, state.endings, start + run, state.started)
    state.started += 1
    state.endings += 1
    state.free -= sim.jobs.need[job]
    expect(sim, start + sim.estimate[job], sim.jobs.need[job])


@inlined
def pop_ending(sim: Sim) -> int:
    """The job that ends next; of several at one instant, the one that started first."""
    state = sim.state[0]
    job = natural(sim.started[heap.pop(sim.endings, state.endings)])
    state.endings -= 1
    return job


@inlined
def release(sim: Sim, job: int) -> None:
    sim.state[0].free += sim.jobs.need[job]
    expect(sim, sim.start[job] + sim.estimate[job], -sim.jobs.need[job])


@inlined
def learn_from(sim: Sim, job: int) -> None:
    """A job has ended, so its true run time may now be known."""
    if users.tracks_users(sim) and job >= sim.state[0].first:
        users.note_end(sim, job)
    if sim.hooks.predict | sim.hooks.python_algorithm | sim.hooks.score:
        sim.extras[sim.state[0].ended].ended = job
        sim.state[0].ended += 1


@inlined
def complete(sim: Sim) -> int:
    job = pop_ending(sim)
    release(sim, job)
    learn_from(sim, job)
    return job


@inlined
def advance_clock(sim: Sim, alarm: int) -> int:
    """Move to the next instant at which anything happens, or to the alarm if that is sooner."""
    time = min(alarm, next_event(sim))
    if sim.hooks.trials:
        time = int(call_at(sim.hooks.trials, sim, time))
    now = sim.state[0].now = max(sim.state[0].now, time)
    correct_overruns(sim)
    return now


@inlined
def take_instant(sim: Sim, alarm: int) -> None:
    """Apply all the completions and then all the arrivals of the next instant."""
    now = advance_clock(sim, alarm)
    while next_end(sim) == now:
        complete(sim)
    while next_arrival(sim) <= now:
        arrive(sim)


@inlined
def take_event(sim: Sim) -> None:
    """Apply one event: an arrival if it is no later than the next completion."""
    state, arrival, end = sim.state[0], next_arrival(sim), next_end(sim)
    state.now = max(state.now, min(arrival, end))
    if arrival <= end:
        arrive(sim)
    else:
        complete(sim)
