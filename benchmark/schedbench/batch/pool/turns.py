"""Taking `sim.spare_lanes` in order without sorting them all: `sim.turns` is a heap of them."""

from schedbench.batch.pool.backfill import tried_before
from schedbench.batch.pool.lanes import goes_before
from schedbench.batch.pool.state import Sim
from schedbench.kernels.jit import inlined
from schedbench.kernels.layout import at


@inlined
def heapify(sim: Sim, size: int, by_priority: bool) -> None:
    """Bring to the top the first in priority, or else in backfill order."""
    for place in range(size // 2 - 1, -1, -1):
        sink(sim, place, size, by_priority)


@inlined
def sink(sim: Sim, place: int, size: int, by_priority: bool) -> None:
    heap, sinking = sim.turns, sim.turns[at(place)]
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += _before(sim, heap[at(child + 1)], heap[at(child)], by_priority)
        if not _before(sim, heap[at(child)], sinking, by_priority):
            break
        heap[at(place)], place = heap[at(child)], child
    heap[at(place)] = sinking


@inlined
def _before(sim: Sim, one: int, other: int, by_priority: bool) -> bool:
    lane, others = sim.spare_lanes[at(one)], sim.spare_lanes[at(other)]
    return goes_before(lane, others) if by_priority else tried_before(sim, lane, others)
