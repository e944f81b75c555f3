"""A trained network as a dispatcher: what it sees, and how it chooses."""

import numpy as np

from schedbench.arrays import Floats32, Ints
from schedbench.dispatch.clusters import has_room
from schedbench.dispatch.state import CLOCK, FRONT, NONE, State
from schedbench.dispatch.workload import CAPACITY
from schedbench.errors import SchedbenchError
from schedbench.kernels.jit import inlined, piece
from schedbench.nets.model_file import Model
from schedbench.nets.network import Network, forward

FEATURES = "dispatch-v0"
# Jobs are small next to a cluster, so demands and differences in use are magnified to about 1.
DEMAND_SCALE = 20.0
GAP_SCALE = 10.0


def feature_count(clusters: int, resources: int) -> int:
    return (clusters + 1) * resources + 1


def check_model(model: Model, clusters: int, resources: int) -> None:
    if model.features != FEATURES:
        raise SchedbenchError(
            f"This model reads the features {model.features!r}, and a dispatcher reads "
            f"{FEATURES!r}. Train one with: schedbench dispatch --train FILE"
        )
    if (model.inputs, model.outputs) != (feature_count(clusters, resources), clusters + 1):
        raise SchedbenchError(
            f"This model is for {model.outputs - 1} clusters of "
            f"{(model.inputs - 1) // model.outputs} resources, not {clusters} of {resources}. "
            f"Train one with: schedbench dispatch --clusters {clusters} --resources {resources} "
            "--train FILE"
        )


@inlined
def job_waits(state: State) -> bool:
    job = state.counts[FRONT]
    return job < len(state.arrival) and state.arrival[job] <= state.counts[CLOCK]


@piece
def observe(state: State, observation: Floats32) -> None:
    """Fill a row with each cluster's use, and a last row with the front job's demand, if any."""
    clusters, resources = state.use.shape
    for resource in range(resources):
        for cluster in range(clusters):
            observation[cluster, resource] = state.use[cluster, resource] / CAPACITY
        demand = state.demand[state.counts[FRONT], resource] if job_waits(state) else 0
        observation[clusters, resource] = demand / CAPACITY


@piece
def encode(observation: Floats32, features: Floats32, actions: Ints) -> None:
    """Turn an observation into the network's inputs, and say which action each output stands for.

    Neither clusters nor resources have an order of their own. Putting the least used cluster and
    the job's largest demand first lets one lesson serve for every arrangement.
    """
    clusters, resources = len(observation) - 1, observation.shape[1]
    mean = 0.0
    for cluster in range(clusters):
        mean += _row_sum(observation, cluster) / (clusters * resources)
        actions[_cluster_rank(observation, cluster)] = cluster
    actions[clusters] = clusters
    for resource in range(resources):
        column = _resource_rank(observation, resource)
        for rank in range(clusters):
            gap = np.float64(observation[actions[rank], resource]) - mean
            features[rank * resources + column] = GAP_SCALE * gap
        demand = np.float64(observation[clusters, resource])
        features[clusters * resources + column] = DEMAND_SCALE * demand
    features[-1] = mean


@piece
def best_valued(
    state: State, network: Network, observation: Floats32, actions: Ints, may_hold: bool
) -> int:
    """The cluster with room whose output is highest, or NONE if holding the job is worth more."""
    clusters = len(state.total)
    observe(state, observation)
    encode(observation, network.units[: network.sizes[0], 0], actions)
    forward(network, 1)
    values = network.units[-(clusters + 1) :, 0]
    best = NONE
    for output in range(clusters):
        if has_room(state, state.counts[FRONT], actions[output]) and (
            best == NONE or values[output] > values[best]
        ):
            best = output
    if best == NONE or (may_hold and values[clusters] > values[best]):
        return NONE
    return actions[best]


@inlined
def _row_sum(observation: Floats32, row: int) -> np.float64:
    total = np.float64(0)
    for resource in range(observation.shape[1]):
        total += observation[row, resource]
    return total


@inlined
def _cluster_rank(observation: Floats32, cluster: int) -> int:
    own, rank = _row_sum(observation, cluster), 0
    for other in range(len(observation) - 1):
        theirs = _row_sum(observation, other)
        if theirs < own or (theirs == own and other < cluster):
            rank += 1
    return rank


@inlined
def _resource_rank(observation: Floats32, resource: int) -> int:
    own, rank = observation[-1, resource], 0
    for other in range(observation.shape[1]):
        theirs = observation[-1, other]
        if theirs > own or (theirs == own and other < resource):
            rank += 1
    return rank
