"""What the evolved policy sees of a placement: the pod, the node, and the typical shapes.

Most features are a change in some way of losing GPUs, counted in GPUs.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.kernels.jit import piece
from schedbench.kernels.layout import at
from schedbench.nets.network import forward
from schedbench.packing.state import Cluster
from schedbench.packing.workload import WHOLE, PodList

NAME = "packing-v0"  # in model files
LOSSES = (
    "fragmentation", "short_of_cpu", "very_short_of_cpu", "spare_cpu", "imbalance",
    "short_of_memory", "common_waste", "certain_waste", "no_room_for_wide", "in_use",
)  # fmt: skip
NAMES = (
    *LOSSES,
    "left_on_node", "left_on_gpu", "opens_gpu", "cpu_for_each", "size",
    "scarce", "scarce_demand", "scarce_cpu", "barred",
)  # fmt: skip
_OF_PLACE = len(LOSSES)
_COMMON = 0.05  # A size is common if it has this share of the pods that share a GPU.


class Outlook(NamedTuple):
    """What the typical shapes say of the pods to come."""

    cpu_for_gpu: float  # the CPU milli that they ask for with each GPU
    waste: Floats  # by the milli that are free on a GPU: what must stay so, as `_waste` gives it
    pressure: Floats  # by model: the demand that is tied to it, over its supply
    barred: Floats  # by model: the share of the demand that may not run on it


@lru_cache(32)
def outlook_of(workload: PodList) -> Outlook:
    """Rounded, since numpy's sums differ between CPUs in their last bits."""
    shapes = workload.shapes[workload.shapes["gpus"] > 0]
    if not len(shapes):
        return Outlook(1.0, np.zeros((2, WHOLE + 1)), *np.zeros((2, len(workload.models))))
    demand = shapes["weight"] * shapes["gpus"] * shapes["milli"]
    cpu = max(1.0, round(WHOLE * float(shapes["weight"] @ shapes["cpu"] / demand.sum())))
    supply = np.bincount(workload.machines["model"], workload.machines["gpus"]).clip(1e-9)
    allowed, demand, supply = (
        workload.allowed[shapes["spec"]],
        demand / demand.sum(),
        supply / supply.sum(),
    )
    tied = allowed * ~allowed.all(axis=1, keepdims=True)
    split = tied * supply
    for _ in range(30):  # Each shape moves towards the models that are less in demand.
        split = split / split.sum(axis=1, keepdims=True).clip(1e-12)
        pressure = demand @ split / supply
        split = split / np.sqrt(pressure + 0.05)
    waste = _waste(np.bincount(shapes["milli"], shapes["weight"], WHOLE + 1).astype(float))
    figures = (each.round(5) for each in (waste, pressure.clip(max=2), demand @ ~allowed))
    return Outlook(float(cpu), *figures)


def _waste(chances: Floats) -> Floats:
    """The least that is left of a GPU once it is filled: by the common sizes, and by any.

    There are too few pods of a rare size to fill all the gaps that they fit.
    """
    waste = np.tile(np.arange(WHOLE + 1) / WHOLE, (2, 1))
    common = chances >= _COMMON * chances[:WHOLE].sum()
    for least, sizes in zip(waste, map(np.flatnonzero, (chances * common, chances)), strict=True):
        for free in range(WHOLE):
            least[free] = least[free - sizes[sizes <= free]].min(initial=least[free])
    waste[:, WHOLE] = 0
    return waste


@piece
def take_stock(cluster: Cluster, number: int, node: Any, free: Ints, out: Any) -> None:
    """Write the LOSSES of a node that has so much free."""
    outlook, machine = cluster.outlook, cluster.machines[at(number)]
    gpus, cpus = node.milli / WHOLE, node.cpu / outlook.cpu_for_gpu
    out[0] = node.fragmentation / WHOLE
    out[1], out[2], out[3] = (
        max(0.0, gpus - cpus),
        max(0.0, gpus - 1.5 * cpus),
        max(0.0, cpus - gpus),
    )
    out[4] = (gpus - cpus) * (gpus - cpus) / (gpus + 1)
    out[5] = max(0.0, gpus - machine.gpus * node.memory / max(1, machine.memory))
    common = certain = 0.0
    for milli in free:
        common += outlook.waste[0, at(milli)]
        certain += outlook.waste[1, at(milli)]
    out[6], out[7] = 4 * common, 4 * certain
    room = wanted = 0.0
    for shape in cluster.shapes:
        if shape.gpus > 1:
            fit = node.idle >= shape.gpus and node.cpu >= shape.cpu
            fit &= cluster.allowed[at(shape.spec), at(machine.model)]
            room += shape.weight * shape.gpus * fit
            wanted += shape.weight * shape.gpus
    out[8] = -room / wanted if wanted else 0.0
    out[9] = 0 < node.milli < WHOLE * machine.gpus


@piece
def score(cluster: Cluster, pod: Any, number: int, on_gpu: int) -> float:
    """The score of the placement in `cluster.after`. Its GPU had `on_gpu` milli free."""
    outlook, machine, after = cluster.outlook, cluster.machines[at(number)], cluster.after[0]
    losses, out = cluster.standing[len(cluster.standing) - 1], cluster.network.units[:, 0]
    take_stock(cluster, number, after, cluster.free_after, losses)
    for index in range(_OF_PLACE):
        out[index] = losses[index] - cluster.standing[at(number), index]
    gpus, cpus = after.milli / WHOLE, after.cpu / outlook.cpu_for_gpu
    pressure, demand = outlook.pressure[at(machine.model)], pod.gpus * pod.milli / WHOLE
    out[_OF_PLACE], out[_OF_PLACE + 1] = gpus / 8, (on_gpu - pod.milli) / WHOLE
    out[_OF_PLACE + 2] = on_gpu == WHOLE and pod.milli < WHOLE
    out[_OF_PLACE + 3], out[_OF_PLACE + 4] = cpus / (cpus + gpus + 0.1), machine.gpus / 8
    out[_OF_PLACE + 5], out[_OF_PLACE + 6] = pressure, pressure * min(demand, 2.0)
    out[_OF_PLACE + 7] = pressure * out[1]
    out[_OF_PLACE + 8] = 4 * outlook.barred[at(machine.model)] * min(demand, 2.0)
    forward(cluster.network, 1)
    return float(out[len(out) - 1])
