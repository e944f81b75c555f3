"""Everything that a packing knows, and the fragmentation of a node."""

from enum import IntEnum
from typing import Any, NamedTuple

from schedbench.arrays import Bools, Floats, Ints, Records
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import at, record
from schedbench.nets.network import Network
from schedbench.packing.workload import WHOLE


class Rule(IntEnum):
    FGD, BESTFIT, PACKING, CLUSTERING, DOTPROD, RANDOM, UNROUNDED, EVOLVED, OWN = range(9)


# What is free of a node: its `idle` GPUs are wholly free, and `milli` is that of all its GPUs.
# `changed` is its latest place in `changes`, and `holds` has a bit for each kind in clustering.
NODE = record("cpu memory milli idle holds changed", "fragmentation")
CACHED = record("kind seen")  # whose row of `scores` it is, and how many changes it has taken in
STATE = record("changes culprit")


class Cluster(NamedTuple):
    rule: int
    seed: int
    function: int  # the address of the user's policy
    state: Records
    kinds: Records
    shapes: Records
    allowed: Bools
    # By node, in the order of their ranks:
    machines: Records
    nodes: Records
    free: Ints  # milli, by GPU
    # A placement changes one node, so each kind keeps its score of all the others.
    scores: Ints  # in a form that keeps their order
    cached: Records
    changes: Ints  # the node of each placement
    of_types: Ints  # the score of an empty node
    # A node as it would be after a placement: its record, and its GPUs.
    after: Records
    free_after: Ints
    parts: Ints  # scratch space
    # For evolved.py:
    network: Network
    outlook: Any
    standing: Floats  # the losses of each node, and last those of `after`


@inlined
def fits(cluster: Cluster, pod: Any, number: int) -> bool:
    node, machine = cluster.nodes[at(number)], cluster.machines[at(number)]
    if node.cpu < pod.cpu or node.memory < pod.memory or node.milli < pod.gpus * pod.milli:
        return False
    enough = 0
    for gpu in range(machine.gpus):
        enough += cluster.free[at(number), at(gpu)] >= pod.milli
    return enough >= pod.gpus and cluster.allowed[at(pod.spec), at(machine.model)]


@piece
def tightest(cluster: Cluster, pod: Any, number: int) -> int:
    """The pod's GPUs, as bits: those with the least free that suffices, and of those the first."""
    free, taken = cluster.free[at(number)], 0
    for _ in range(pod.gpus):
        best, least = 0, WHOLE + 1
        for gpu in range(cluster.machines[at(number)].gpus):
            if pod.milli <= free[gpu] < least and not taken >> gpu & 1:
                best, least = gpu, free[gpu]
        taken |= 1 << best
    return taken


@piece
def suppose(cluster: Cluster, pod: Any, number: int, gpus: int) -> None:
    """Fill `after` and `free_after`, but for the fragmentation."""
    node, after = cluster.nodes[at(number)], cluster.after[0]
    after.cpu, after.memory = node.cpu - pod.cpu, node.memory - pod.memory
    after.milli, after.idle = node.milli - pod.gpus * pod.milli, 0
    for gpu in range(len(cluster.free_after)):
        cluster.free_after[gpu] = cluster.free[at(number), gpu] - pod.milli * (gpus >> gpu & 1)
        after.idle += cluster.free_after[gpu] == WHOLE


@piece
def fragmentation(cluster: Cluster, node: Any, free: Ints, model: int) -> float:
    """The free milli that a typical pod could not use. Six sums keep the original's last bit."""
    count = 0
    for milli in free:
        cluster.parts[count] = milli
        count += 0 < milli < WHOLE
    lacks_both = has_cpu = lacks_cpu = plain = plain_lacks_cpu = other_model = 0.0
    for shape in cluster.shapes:
        lost = shape.weight * node.milli
        if not shape.gpus and node.cpu >= shape.cpu:
            plain += lost
        elif not shape.gpus:
            plain_lacks_cpu += lost
        elif not cluster.allowed[at(shape.spec), at(model)]:
            other_model += lost
        else:
            enough, crumbs = node.idle, 0
            for milli in cluster.parts[:count]:
                enough, crumbs = (
                    enough + (milli >= shape.milli),
                    crumbs + milli * (milli < shape.milli),
                )
            if node.cpu >= shape.cpu:
                has_cpu += shape.weight * crumbs if enough >= shape.gpus else lost
            elif enough >= shape.gpus:
                lacks_cpu += lost
            else:
                lacks_both += lost
    return lacks_both + has_cpu + lacks_cpu + plain + plain_lacks_cpu + other_model


@inlined
def fragmentation_after(cluster: Cluster, number: int) -> float:
    after, model = cluster.after[0], cluster.machines[at(number)].model
    after.fragmentation = fragmentation(cluster, after, cluster.free_after, model)
    return after.fragmentation
