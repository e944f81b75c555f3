"""Clusters with FIFO queues: sending, starting and finishing jobs."""

from schedbench.dispatch.state import CLOCK, NONE, RUNNING, STARTED, WHEEL_SLOTS, State
from schedbench.kernels.jit import inlined, piece


@inlined
def fits(state: State, job: int, cluster: int) -> bool:
    for resource in range(state.use.shape[1]):
        if state.use[cluster, resource] + state.demand[job, resource] > state.limit:
            return False
    return True


@inlined
def has_room(state: State, job: int, cluster: int) -> bool:
    """Whether the job would start at once."""
    return state.queue_head[cluster] == NONE and fits(state, job, cluster)


@piece
def send(state: State, job: int, cluster: int) -> None:
    """Put the job at the back of the cluster's queue, and start it if it can."""
    state.cluster[job] = cluster
    if state.queue_head[cluster] == NONE:
        state.queue_head[cluster] = job
    else:
        state.behind[state.queue_tail[cluster]] = job
    state.queue_tail[cluster] = job
    start_queued(state, cluster)


@inlined
def start_queued(state: State, cluster: int) -> None:
    job = state.queue_head[cluster]
    while job != NONE and fits(state, job, cluster):
        state.queue_head[cluster] = state.behind[job]
        state.start[job] = state.counts[CLOCK]
        state.counts[STARTED] += 1
        _occupy(state, job, 1)
        _put_on_wheel(state, job)
        job = state.queue_head[cluster]


@inlined
def finish_due(state: State) -> None:
    clock = state.counts[CLOCK]
    job = state.wheel[clock % WHEEL_SLOTS]
    state.wheel[clock % WHEEL_SLOTS] = NONE
    while job != NONE:
        following = state.behind[job]
        if state.start[job] + state.duration[job] == clock:
            _occupy(state, job, -1)
        else:
            _put_on_wheel(state, job)
        job = following


@inlined
def rank_clusters(state: State) -> None:
    """Sort `state.ranking` by insertion, which is quick because little changes between calls."""
    ranking, total = state.ranking, state.total
    for rank in range(1, len(ranking)):
        cluster, place = ranking[rank], rank
        while place > 0 and total[ranking[place - 1]] > total[cluster]:
            ranking[place] = ranking[place - 1]
            place -= 1
        ranking[place] = cluster


@inlined
def _occupy(state: State, job: int, sign: int) -> None:
    cluster = state.cluster[job]
    state.counts[RUNNING] += sign
    for resource in range(state.use.shape[1]):
        change = sign * state.demand[job, resource]
        state.use[cluster, resource] += change
        state.total[cluster] += change


@inlined
def _put_on_wheel(state: State, job: int) -> None:
    slot = (state.start[job] + state.duration[job]) % WHEEL_SLOTS
    state.behind[job] = state.wheel[slot]
    state.wheel[slot] = job
