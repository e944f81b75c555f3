"""The order of the pods and the ranks of the nodes, drawn as the authors' Go program draws them."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Ints
from schedbench.errors import SchedbenchError, check_count
from schedbench.kernels.jit import inlined, kernel
from schedbench.packing.workload import PodList

LAST = 130  # The demand that arrives, in percent of the capacity.
MOST_SEED, MOST_ARRIVALS = 2**31 - 2, 1_000_000
_LONG, _SHORT = 607, 273  # Each draw is the sum of those that came so many draws before.
_MASK = 2**63 - 1


class Arrivals(NamedTuple):
    pods: Ints
    nodes: Ints  # by rank


def arrivals_of(workload: PodList, seed: int) -> Arrivals:
    check_count("A seed", seed, 0, MOST_SEED)
    kinds, nodes = workload.kind_of, len(workload.nodes)
    demands, limit = workload.demands[kinds], LAST * workload.capacity // 100
    if limit / demands.mean() > MOST_ARRIVALS:
        raise SchedbenchError(
            f"About {limit / demands.mean():,.0f} pods of {workload.name} would have to arrive to "
            f"fill these nodes, and the limit is {MOST_ARRIVALS:,}. Give fewer nodes."
        )
    pods, ranks = _draw(generator(seed), demands, workload.kinds["milli"][kinds], limit, nodes)
    return Arrivals(pods, np.argsort(ranks))


@cache
def _masks() -> list[int]:
    """Go mixes its seed with a fixed table. These are the table's low 63 bits."""
    return [*map(int, Path(__file__).with_name("go_masks.csv").read_text("ascii").split()[1:])]


def generator(seed: int) -> Ints:
    """The draws before the first, the oldest first, and then the place of the oldest."""
    seed = seed or 89_482_311
    steps = [seed := seed * 48_271 % (MOST_SEED + 1) for _ in range(20 + 3 * _LONG)][20:]
    parts = zip(steps[::3], steps[1::3], steps[2::3], _masks(), strict=True)
    words = [(a << 40 ^ b << 20 ^ c ^ mask) & _MASK for a, b, c, mask in parts]
    return np.array([*(words[(_LONG - _SHORT - 1 - n) % _LONG] for n in range(_LONG)), 0])


@inlined
def _next(ring: Ints) -> int:
    place = ring[_LONG]
    ring[place] = (ring[place] + ring[(place + _LONG - _SHORT) % _LONG]) & _MASK
    ring[_LONG] = (place + 1) % _LONG
    return ring[place]


@inlined
def _below(ring: Ints, count: int) -> int:
    while True:
        value = _next(ring) >> 32
        if value < 2**31 - 2**31 % count:
            return value % count


@inlined
def _scaled(ring: Ints, count: int) -> int:
    while True:
        product = (_next(ring) >> 31) * count
        if product % 2**32 >= 2**32 % count:
            return product >> 32


@kernel
def _draw(ring: Ints, demands: Ints, millis: Ints, limit: int, nodes: int) -> tuple[Ints, Ints]:
    pods, total = list(range(len(demands))), demands.sum()
    _next(ring)
    for place in range(len(pods) - 1, 0, -1):
        other = _scaled(ring, place + 1)
        pods[place], pods[other] = pods[other], pods[place]
    if total > limit:
        order = _thinned(ring, np.array(pods), demands, total - limit)
    else:
        while True:
            pod = _below(ring, len(demands))
            if total + millis[pod] > limit:  # The original minds only one of the pod's GPUs here.
                break
            pods.append(pod)
            total += demands[pod]
        order = np.array(pods)
    for _ in range(10):  # The original's background threads use these.
        _next(ring)
    ranks = np.zeros(nodes, np.int64)
    for node in range(nodes):
        other = _below(ring, node + 1)
        ranks[node] = ranks[other]
        ranks[other] = node
    return order, ranks


@kernel
def _thinned(ring: Ints, pods: Ints, demands: Ints, excess: int) -> Ints:
    """Delete pods at random. Counting them in blocks finds the nth without moving the others."""
    size, left = 1024, len(pods)
    kept, counts = np.ones(left, np.bool_), np.full(left // size + 1, size)
    while excess > 0:
        nth, block = _below(ring, left), 0
        while nth >= counts[block]:
            nth, block = nth - counts[block], block + 1
        place = block * size
        while nth or not kept[place]:
            nth, place = nth - kept[place], place + 1
        kept[place], left, excess = False, left - 1, excess - demands[pods[place]]
        counts[block] -= 1
    return pods[kept]
