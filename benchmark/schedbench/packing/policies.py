"""Scoring a node on which a pod fits. The highest score wins.

The paper's policies round their scores down, and their constants are its largest node's.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from schedbench.kernels.hooks import call_at
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import at
from schedbench.packing import evolved
from schedbench.packing.state import Cluster, Rule, fragmentation_after, suppose, tightest
from schedbench.packing.workload import WHOLE

_CPU, _MILLI = 128_000, 8000


class Pod(NamedTuple):
    """What a policy may know of the pod that has arrived."""

    cpu_milli: int
    memory_mib: int
    num_gpu: int
    gpu_milli: int  # on each of those
    allowed_models: int  # how many of the cluster's it may run on


class Node(NamedTuple):
    """What a policy may know of a node on which the pod fits, before it is placed."""

    cpu_milli: int  # This and the next two are its size.
    memory_mib: int
    gpus: int
    model: int  # its place among the cluster's, in alphabetical order
    free_cpu_milli: int
    free_memory_mib: int
    free_gpu_milli: int  # of all its GPUs together
    idle_gpus: int  # wholly free
    tightest_gpu_milli: int  # free on the GPU that the pod would take, or 0 if it needs none
    fragmentation: float
    fragmentation_after: float


PackingPolicy = Callable[[Pod, Node], float]
SIGNATURE = numba.float64(
    *(
        numba.typeof(view(*(kind() for kind in view.__annotations__.values())))
        for view in (Pod, Node)
    )
)


@piece
def score(cluster: Cluster, pod: Any, number: int) -> tuple[float, int]:
    """The node's score, and the GPUs that the pod would take there, as bits."""
    rule, free = cluster.rule, cluster.free[at(number)]
    picks_gpu = rule == Rule.FGD.value or rule == Rule.UNROUNDED.value or rule == Rule.EVOLVED.value
    if not (picks_gpu and is_sharing(pod)):
        gpus = tightest(cluster, pod, number)
        return _score(cluster, pod, number, gpus), gpus
    best, gpus = -math.inf, 0
    for gpu in range(cluster.machines[at(number)].gpus):
        is_new = free[gpu] >= pod.milli
        for earlier in range(gpu):
            is_new &= free[earlier] != free[gpu]
        if is_new:
            own = _score(cluster, pod, number, 1 << gpu)
            if own > best or not gpus:
                best, gpus = own, 1 << gpu
    return best, gpus


@inlined
def is_sharing(pod: Any) -> bool:
    return pod.gpus == 1 and pod.milli < WHOLE


@inlined
def kind_bit(pod: Any) -> int:
    return 0 if not pod.gpus else 1 if is_sharing(pod) else 1 << pod.gpus


@piece
def _score(cluster: Cluster, pod: Any, number: int, gpus: int) -> float:
    rule, node, demand = cluster.rule, cluster.nodes[at(number)], pod.gpus * pod.milli
    if rule == Rule.DOTPROD.value:
        product = (node.cpu / _CPU) * (pod.cpu / _CPU) + (node.milli / _MILLI) * (demand / _MILLI)
        return np.floor(100 * (1 - product / 2))
    if rule == Rule.BESTFIT.value:
        left = 0.5 * ((node.cpu - pod.cpu) / _CPU) + 0.5 * ((node.milli - demand) / _MILLI)
        return np.floor((1 - left) * 100)
    if rule == Rule.CLUSTERING.value and pod.gpus:
        own = kind_bit(pod)
        alike = 75 if node.holds == own else 50 if node.holds & own else 0 if node.holds else 25
        return np.floor(25 * (_MILLI - node.milli) / _MILLI) + alike
    if rule == Rule.PACKING.value and pod.gpus:
        if node.idle == cluster.machines[at(number)].gpus:
            return 33.0 - node.idle
        least = _least_of(cluster, number, gpus)
        return 50.0 - pod.gpus if least == WHOLE else 100.0 - least // 100
    if rule == Rule.CLUSTERING.value or rule == Rule.PACKING.value or rule == Rule.RANDOM.value:
        return 0.0
    suppose(cluster, pod, number, gpus)
    gain = node.fragmentation - fragmentation_after(cluster, number)
    if rule == Rule.EVOLVED.value:
        return evolved.score(cluster, pod, number, _least_of(cluster, number, gpus))
    if rule == Rule.OWN.value:
        return _ask(cluster, pod, number, gpus)
    exact = (1 / (1 + math.exp(-gain / 1000))) * 100
    return np.floor(exact) if rule == Rule.FGD.value else exact


@inlined
def _least_of(cluster: Cluster, number: int, gpus: int) -> int:
    least = WHOLE if gpus else 0
    for gpu in range(cluster.machines[at(number)].gpus):
        least = min(least, cluster.free[at(number), gpu]) if gpus >> gpu & 1 else least
    return least


@inlined
def _ask(cluster: Cluster, pod: Any, number: int, gpus: int) -> float:
    node, machine, models = cluster.nodes[number], cluster.machines[number], 0
    for allowed in cluster.allowed[pod.spec]:
        models += int(allowed)
    seen = Node(
        cpu_milli=int(machine.cpu),
        memory_mib=int(machine.memory),
        gpus=int(machine.gpus),
        model=int(machine.model),
        free_cpu_milli=int(node.cpu),
        free_memory_mib=int(node.memory),
        free_gpu_milli=int(node.milli),
        idle_gpus=int(node.idle),
        tightest_gpu_milli=int(_least_of(cluster, number, gpus)),
        fragmentation=float(node.fragmentation),
        fragmentation_after=float(cluster.after[0].fragmentation),
    )
    own = Pod(int(pod.cpu), int(pod.memory), int(pod.gpus), int(pod.milli), models)
    return call_at(cluster.function, own, seen)
