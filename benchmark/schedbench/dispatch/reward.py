"""What is measured at each step: use, imbalance, spread and the reward."""

from schedbench.dispatch.clusters import rank_clusters
from schedbench.dispatch.state import IMBALANCE, REWARD, SPREAD, USE, State
from schedbench.dispatch.workload import CAPACITY
from schedbench.kernels.jit import inlined, piece


@inlined
def resource_gaps(state: State, cluster: int, job: int, copies: int) -> int:
    """The sum of |use_i - use_j| over pairs of resources, with `copies` of `job` added."""
    gaps = 0
    for first in range(state.use.shape[1]):
        for second in range(first):
            gap = state.use[cluster, first] - state.use[cluster, second]
            if copies:
                gap += copies * (state.demand[job, first] - state.demand[job, second])
            gaps += abs(gap)
    return gaps


@piece
def reward_terms(state: State) -> tuple[float, float, float]:
    """The sum of mean use, the gaps within clusters and the gaps between them, as they stand."""
    clusters, resources = state.use.shape
    rank_clusters(state)
    use = within = between = 0.0
    for rank in range(clusters):
        cluster = state.ranking[rank]
        within += resource_gaps(state, cluster, 0, 0)
        between += float(rank * state.total[cluster]) - use  # its gaps to all that rank below it
        use += state.total[cluster]
    return use / (resources * CAPACITY), within / CAPACITY, between / (resources * CAPACITY)


@inlined
def weigh(state: State, use: float, within: float, between: float) -> float:
    weights = state.weights
    return weights.use * use - weights.within * within - weights.between * between


@inlined
def record(state: State, step: int) -> None:
    clusters, resources = state.use.shape
    keep = len(state.step_history) > 0
    imbalance = 0.0
    for cluster in range(clusters):
        own = _imbalance(state, cluster)
        imbalance += own
        if keep:
            state.imbalance_history[step, cluster] = own
            for resource in range(resources):
                state.use_history[step, cluster, resource] = state.use[cluster, resource] / CAPACITY
    use, within, between = reward_terms(state)
    _add(state, step, REWARD, weigh(state, use, within, between))
    _add(state, step, USE, use / clusters)
    _add(state, step, IMBALANCE, imbalance / clusters)
    _add(state, step, SPREAD, between / max(1, clusters * (clusters - 1) // 2))


@inlined
def _add(state: State, step: int, measure: int, value: float) -> None:
    state.sums[measure] += value
    if len(state.step_history) > 0:
        state.step_history[step, measure] = value


@inlined
def _imbalance(state: State, cluster: int) -> float:
    resources, total = state.use.shape[1], state.total[cluster]
    imbalance = 0.0
    if total > 0:
        for resource in range(resources):
            excess = (state.use[cluster, resource] * resources - total) / total
            imbalance += excess * excess
    return imbalance
