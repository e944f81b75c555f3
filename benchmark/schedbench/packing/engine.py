"""Pods arrive one at a time and never leave. Each goes to its best node, or is dropped."""

import math
from typing import Any

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.core.views import NonsenseError
from schedbench.kernels import draws
from schedbench.kernels.jit import inlined, lean_kernel, piece
from schedbench.kernels.layout import NONE, at
from schedbench.packing import evolved, policies
from schedbench.packing.state import Cluster, Rule, fits, fragmentation, suppose

_NO_FIT, _UNKNOWN = -(2**63) + 1, -(2**63) + 2  # below every score


@lean_kernel
def place_all(cluster: Cluster, kinds: Ints, nodes: Ints, gpus: Ints, totals: Floats) -> None:
    """Write each pod's node and GPUs, and the cluster's fragmentation at first and after each."""
    total = 0.0
    for number in range(len(cluster.nodes)):
        total += _take_stock(cluster, number)
    totals[0] = total
    for turn in range(len(kinds)):
        cluster.state[0].culprit, pod = turn, cluster.kinds[at(kinds[turn])]
        scores = cluster.scores[_row_of(cluster, kinds[turn])]
        if cluster.rule == Rule.RANDOM.value:
            number, taken = _at_random(cluster, pod, scores, turn)
        else:
            number = _best(scores)
            taken = 0 if number == NONE else policies.score(cluster, pod, number)[1]
        if number != NONE:
            total -= cluster.nodes[number].fragmentation
            _place(cluster, pod, number, taken)
            total += _take_stock(cluster, number)
        nodes[turn], gpus[turn], totals[turn + 1] = number, taken, total


@inlined
def _place(cluster: Cluster, pod: Any, number: int, gpus: int) -> None:
    state, node, after = cluster.state[0], cluster.nodes[number], cluster.after[0]
    suppose(cluster, pod, number, gpus)
    node.cpu, node.memory, node.milli, node.idle = after.cpu, after.memory, after.milli, after.idle
    for gpu in range(len(cluster.free_after)):
        cluster.free[number, gpu] = cluster.free_after[gpu]
    node.holds, node.changed = node.holds | policies.kind_bit(pod), state.changes
    cluster.changes[state.changes] = number
    state.changes += 1


@piece
def _take_stock(cluster: Cluster, number: int) -> float:
    node, free = cluster.nodes[number], cluster.free[number]
    node.fragmentation = fragmentation(cluster, node, free, cluster.machines[number].model)
    if cluster.rule == Rule.EVOLVED.value:
        evolved.take_stock(cluster, number, node, free, cluster.standing[number])
    return node.fragmentation


@inlined
def _row_of(cluster: Cluster, kind: int) -> int:
    """A kind's row of scores, brought up to date. If there are many kinds, they take turns."""
    slot, pod, changes = (
        kind % len(cluster.scores),
        cluster.kinds[at(kind)],
        cluster.state[0].changes,
    )
    row, kept = cluster.scores[slot], cluster.cached[slot]
    if kept.kind != kind:
        cluster.of_types[:] = _UNKNOWN
        for number in range(len(row)):
            own = cluster.machines[number].type
            if cluster.nodes[number].changed != NONE:
                row[number] = _ordered(cluster, pod, number)
                continue
            if cluster.of_types[own] == _UNKNOWN:
                cluster.of_types[own] = _ordered(cluster, pod, number)
            row[number] = cluster.of_types[own]
    else:
        for change in range(kept.seen, changes):
            number = cluster.changes[at(change)]
            if cluster.nodes[at(number)].changed == change and row[at(number)] != _NO_FIT:
                row[at(number)] = _ordered(cluster, pod, number)
    kept.kind, kept.seen = kind, changes
    return slot


@piece
def _ordered(cluster: Cluster, pod: Any, number: int) -> int:
    """A score as a whole number of the same order, since those are scanned many at a time."""
    if not fits(cluster, pod, number):
        return _NO_FIT
    own = policies.score(cluster, pod, number)[0]
    if math.isnan(own):
        raise NonsenseError("policy")
    bits = np.float64(abs(own)).view(np.int64)
    return int(-bits if own < 0 else bits)


@inlined
def _best(scores: Ints) -> int:
    best = _NO_FIT
    for number in range(len(scores)):
        best = max(best, scores[number])
    if best == _NO_FIT:
        return NONE
    first = len(scores)
    for number in range(len(scores)):
        first = min(first, number if scores[number] == best else len(scores))
    return first


@piece
def _at_random(cluster: Cluster, pod: Any, scores: Ints, turn: int) -> tuple[int, int]:
    number = _any_from(scores, _UNKNOWN, draws.draw(cluster.seed, 0, turn))
    if number == NONE:
        return NONE, 0
    if not policies.is_sharing(pod):
        return number, policies.score(cluster, pod, number)[1]
    return number, 1 << _any_from(
        cluster.free[number], pod.milli, draws.draw(cluster.seed, 1, turn)
    )


@inlined
def _any_from(values: Ints, least: int, chance: float) -> int:
    """The place of one of the values that reach `least`, or NONE."""
    count = 0
    for place in range(len(values)):
        count += values[place] >= least
    nth = int(chance * count)
    for place in range(len(values) if count else 0):
        nth -= values[place] >= least
        if nth < 0:
            return place
    return NONE
