"""The arrays that hold a dispatch in progress."""

import math
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.dispatch.workload import CAPACITY, MAX_CLUSTERS, Workload
from schedbench.errors import SchedbenchError, check_count

NONE = -1  # no job, or no cluster
WHEEL_SLOTS = 1024
MAX_CLUSTER_STEPS = 1_000_000_000
MAX_HISTORY = 100_000_000  # steps x clusters x resources

CLOCK, FRONT, STARTED, RUNNING = range(4)  # State.counts; FRONT is the next job to dispatch
REWARD, USE, IMBALANCE, SPREAD = range(4)  # State.sums, and the columns of State.step_history


class RewardWeights(NamedTuple):
    """reward = use * (sum of mean use) - within * (resource gaps) - between * (cluster gaps)."""

    use: float = 1.3
    within: float = 1.0
    between: float = 1.0


DEFAULT_WEIGHTS = RewardWeights()


class State(NamedTuple):
    # Jobs, in order of arrival. Those from FRONT on that have arrived are the central queue.
    arrival: Ints
    duration: Ints
    demand: Ints  # (jobs, resources)
    start: Ints
    cluster: Ints
    behind: Ints  # the next job in the same cluster's queue or, once started, the same wheel slot
    # Clusters
    use: Ints  # (clusters, resources)
    total: Ints  # use summed over the resources
    queue_head: Ints
    queue_tail: Ints
    ranking: Ints  # from the least total to the most, as of the last `rank_clusters`
    # Time
    wheel: Ints  # the first of the running jobs whose finish modulo WHEEL_SLOTS is this slot
    counts: Ints
    # Measurements. The histories have no rows when they are not wanted.
    sums: Floats
    step_history: Floats
    use_history: Floats
    imbalance_history: Floats
    # Rules
    limit: int  # the most of a resource that may be in use
    steps: int  # how many are measured
    weights: RewardWeights


def arrival_order(workload: Workload) -> Ints:
    return np.argsort(workload.arrival, kind="stable")


def new_state(
    workload: Workload, clusters: int, *, weights: RewardWeights, exact_fit: bool, histories: bool
) -> State:
    """Idle clusters at step 0."""
    check_count("clusters", clusters, 1, MAX_CLUSTERS)
    if len(weights) != len(DEFAULT_WEIGHTS) or not all(map(math.isfinite, weights)):
        raise SchedbenchError(f"Give the reward three finite weights, not {tuple(weights)}.")
    jobs, resources = workload.demand.shape
    steps = workload.steps
    _check_size(steps, clusters, resources, histories)
    kept = steps if histories else 0
    order = arrival_order(workload)
    return State(
        arrival=workload.arrival[order],
        duration=workload.duration[order],
        demand=workload._units(exact_fit)[order],
        start=np.full(jobs, NONE),
        cluster=np.full(jobs, NONE),
        behind=np.full(jobs, NONE),
        use=np.zeros((clusters, resources), np.int64),
        total=np.zeros(clusters, np.int64),
        queue_head=np.full(clusters, NONE),
        queue_tail=np.full(clusters, NONE),
        ranking=np.arange(clusters),
        wheel=np.full(WHEEL_SLOTS, NONE),
        counts=np.zeros(RUNNING + 1, np.int64),
        sums=np.zeros(SPREAD + 1),
        step_history=np.zeros((kept, SPREAD + 1)),
        use_history=np.zeros((kept, clusters, resources)),
        imbalance_history=np.zeros((kept, clusters)),
        limit=CAPACITY if exact_fit else CAPACITY - 1,
        steps=steps,
        weights=RewardWeights(*map(float, weights)),
    )


def _check_size(steps: int, clusters: int, resources: int, histories: bool) -> None:
    if steps * clusters > MAX_CLUSTER_STEPS:
        raise SchedbenchError(
            f"{steps:,} steps on {clusters:,} clusters is past the limit of "
            f"{MAX_CLUSTER_STEPS:,} cluster-steps. Count time in longer steps."
        )
    if histories and steps * clusters * resources > MAX_HISTORY:
        raise SchedbenchError(
            f"The histories would hold {steps * clusters * resources:,} values, and the limit is "
            f"{MAX_HISTORY:,}. Run without histories, or for fewer steps."
        )
