"""The built-in rules. Each names a cluster for a job, or NONE to leave it in the central queue."""

from schedbench.dispatch.clusters import has_room, rank_clusters
from schedbench.dispatch.reward import resource_gaps, weigh
from schedbench.dispatch.state import NONE, State
from schedbench.kernels.jit import inlined, piece


@inlined
def next_in_turn(state: State, job: int) -> int:
    """The cluster after the one that took the job before."""
    return (state.cluster[job - 1] + 1) % len(state.total) if job > 0 else 0


@piece
def first_with_room(state: State, job: int, first: int) -> int:
    clusters = len(state.total)
    for probe in range(first, first + clusters):
        cluster = probe if probe < clusters else probe - clusters
        if has_room(state, job, cluster):
            return cluster
    return NONE


@piece
def random_with_room(state: State, job: int, draw: float) -> int:
    """Probing in a random order finds each cluster with room equally often, and so does this."""
    candidates = 0
    for cluster in range(len(state.total)):
        candidates += has_room(state, job, cluster)
    to_pass = int(draw * candidates)
    for cluster in range(len(state.total)):
        to_pass -= has_room(state, job, cluster)
        if to_pass < 0:
            return cluster
    return NONE


@piece
def least_load(state: State, job: int) -> int:
    best, least = NONE, 0
    for cluster in range(len(state.total)):
        if (best == NONE or state.total[cluster] < least) and has_room(state, job, cluster):
            best, least = cluster, state.total[cluster]
    return best


@piece
def greedy(state: State, job: int) -> int:
    """The cluster with room that gives the best reward, found in one sweep up the ranking.

    Raising a cluster by the job's size widens its gap to each cluster below by that size, and
    narrows its gap to each one that stays above by as much. Those that it overtakes lie between.
    """
    clusters, resources = state.use.shape
    ranking, total = state.ranking, state.total
    rank_clusters(state)
    size = 0
    for resource in range(resources):
        size += state.demand[job, resource]
    best, best_gain = NONE, 0.0
    reach = window = 0  # `window` sums the totals ranked from `rank` up to `reach`
    for rank in range(clusters):
        cluster = ranking[rank]
        while reach < clusters and total[ranking[reach]] <= total[cluster] + size:
            window += total[ranking[reach]]
            reach += 1
        window -= total[cluster]
        if has_room(state, job, cluster):
            overtaken, above = reach - rank - 1, clusters - reach
            between = (rank + overtaken - above) * size - 2 * (window - overtaken * total[cluster])
            within = resource_gaps(state, cluster, job, 1) - resource_gaps(state, cluster, job, 0)
            gain = weigh(state, 0.0, float(within * resources), float(between))
            if best == NONE or gain > best_gain or (gain == best_gain and cluster < best):
                best, best_gain = cluster, gain
    return best
