"""A binary min-heap of (time, ordinal) pairs, each packed into one integer."""

from schedbench.arrays import Ints
from schedbench.errors import SchedbenchError
from schedbench.kernels.jit import inlined
from schedbench.kernels.layout import at

ORDINAL_BITS = 25  # room for every job of the largest trace
LAST_TIME = (1 << (63 - ORDINAL_BITS)) - 1


@inlined
def push(heap: Ints, size: int, time: int, ordinal: int) -> None:
    """Add to a heap that held `size` entries."""
    if time > LAST_TIME:
        raise SchedbenchError("The schedule runs past 8,000 years. Check the log's run times.")
    _sift_up(heap, size, packed(time, ordinal))


@inlined
def _sift_up(heap: Ints, hole: int, entry: int) -> None:
    while hole > 0 and heap[at((hole - 1) >> 1)] > entry:
        heap[at(hole)] = heap[at((hole - 1) >> 1)]
        hole = (hole - 1) >> 1
    heap[at(hole)] = entry


@inlined
def pop(heap: Ints, size: int) -> int:
    """Remove the first of `size` entries, and return its ordinal."""
    first, last = heap[0], heap[at(size - 1)]
    hole, child = 0, 1  # Sinking all the way and then rising has the more predictable branches.
    while child < size - 1:
        child += heap[at(child + 1)] < heap[at(child)]
        heap[at(hole)] = heap[at(child)]
        hole, child = child, 2 * child + 1
    _sift_up(heap, hole, last)
    return ordinal_of(first)


@inlined
def packed(time: int, ordinal: int) -> int:
    return time << ORDINAL_BITS | ordinal


@inlined
def time_of(entry: int) -> int:
    return entry >> ORDINAL_BITS


@inlined
def ordinal_of(entry: int) -> int:
    return entry & ((1 << ORDINAL_BITS) - 1)
