"""The `standard` loop for a very deep queue whose scores never change.

Scanning the lanes is fastest while they are few. This loop takes over from that one, and keeps them
in a tree instead. Its leaves are all the jobs, by need and then by request. Each node holds the
first lane below it in priority, and the least need and the least estimate of any lane there.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from schedbench.arrays import Ints, Records
from schedbench.batch.pool import events
from schedbench.batch.pool.backfill import Backfill, Order, room_behind, tried_before
from schedbench.batch.pool.lanes import goes_before
from schedbench.batch.pool.scoring import score_of, start_front
from schedbench.batch.pool.state import LANE, Jobs, Selection, Sim, may_backfill
from schedbench.core.views import Policy
from schedbench.kernels.jit import inlined, lean_kernel, piece
from schedbench.kernels.layout import NEVER, NONE, at


class Index(NamedTuple):
    leaf_of: Ints  # by job
    lane_of: Ints
    by_priority: Records  # Node n has the children 2n and 2n + 1.
    by_age: Records  # the same with every score 0, if backfill goes oldest first
    stack: Ints


def blank(jobs: Jobs, order: int) -> Index:
    count = len(jobs.need)
    leaves, leaf_of = 1 << count.bit_length(), np.empty(count, np.int64)
    leaf_of[np.lexsort((jobs.request, jobs.need))] = leaves + np.arange(count)
    empty = np.array((NEVER, NEVER, NEVER, math.inf), LANE)
    by_priority, by_age = (
        np.full(2 * leaves * used, empty) for used in (True, order == Order.FCFS)
    )
    return Index(leaf_of, np.empty(count, np.int64), by_priority, by_age, np.empty(128, np.int64))


@lean_kernel
def run_deep(sim: Sim, policy: Policy, index: Index) -> None:
    state = sim.state[0]
    state.scored, state.best = 0, NONE
    while events.has_work(sim):
        events.take_instant(sim, NEVER)
        for lane in range(state.scored, state.lanes):
            sim.lanes[lane].score = score_of(sim, policy, sim.lanes[lane].job)
            _enter(sim, index, lane)
        state.scored = state.lanes
        while state.lanes > 0:
            head = index.lane_of[index.by_priority[1].job] if state.head == NONE else state.head
            if sim.lanes[head].need > state.free:
                if sim.options.selection == Selection.COMMIT:
                    state.head = head
                if sim.options.backfill != Backfill.NONE:
                    _backfill(sim, policy, index, sim.lanes[head].need)
                break
            _start(sim, policy, index, head)


@inlined
def _backfill(sim: Sim, policy: Policy, index: Index, head_need: int) -> None:
    deadline, extra = room_behind(sim, head_need)
    time_left = deadline - sim.state[0].now
    while True:
        job = _first_that_fits(sim, index, time_left, extra)
        if job == NONE:
            return
        if sim.estimate[job] > time_left:
            extra -= sim.jobs.need[job]
        _start(sim, policy, index, index.lane_of[job])


@piece
def _first_that_fits(sim: Sim, index: Index, time_left: int, extra: int) -> int:
    """A node is tried no later than any lane below it, so most need not be opened."""
    tree = index.by_age if len(index.by_age) else index.by_priority
    free, first, stack, depth = sim.state[0].free, NONE, index.stack, 1
    stack[0] = 1
    while depth > 0:
        depth -= 1
        number = stack[depth]
        node = tree[at(number)]
        if not may_backfill(node.need, node.estimate <= time_left, free, extra):
            continue
        if first != NONE and not tried_before(sim, node, tree[first]):
            continue
        if 2 * number >= len(tree):
            first = number
        else:
            sooner = 2 * number + tried_before(sim, tree[2 * number + 1], tree[2 * number])
            stack[depth], stack[depth + 1], depth = sooner ^ 1, sooner, depth + 2
    return NONE if first == NONE else tree[first].job


@piece
def _start(sim: Sim, policy: Policy, index: Index, lane: int) -> None:
    leaf = index.leaf_of[sim.lanes[lane].job]
    _set(index.by_priority, leaf, index.by_priority[0], math.inf)  # Node 0 is always empty.
    if len(index.by_age):
        _set(index.by_age, leaf, index.by_age[0], math.inf)
    start_front(sim, policy, lane)
    if lane < sim.state[0].lanes:  # A follower or another lane has taken its place.
        _enter(sim, index, lane)


@piece
def _enter(sim: Sim, index: Index, lane: int) -> None:
    own = sim.lanes[lane]
    index.lane_of[own.job] = lane
    _set(index.by_priority, index.leaf_of[own.job], own, own.score)
    if len(index.by_age):
        _set(index.by_age, index.leaf_of[own.job], own, 0.0)


@inlined
def _set(tree: Records, number: int, lane: Any, score: float) -> None:
    job, need, estimate = lane.job, lane.need, lane.estimate
    while number > 0:
        node, other = tree[at(number)], tree[at(number ^ 1)]
        if (node.job, node.need, node.estimate) == (job, need, estimate):
            return
        node.job, node.need, node.estimate, node.score = job, need, estimate, score
        if goes_before(other, node):
            job, score = other.job, other.score
        need, estimate, number = min(need, other.need), min(estimate, other.estimate), number >> 1
