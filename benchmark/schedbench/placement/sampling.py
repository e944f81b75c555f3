"""Random choices for kernels.

All are made from uniform doubles, which numba and numpy draw alike from one generator, so a seed
gives the same result with the compiler on or off.
"""

from numpy.random import Generator

from schedbench.arrays import Ints
from schedbench.kernels.jit import piece


@piece
def below(rng: Generator, bound: int) -> int:
    return int(rng.random() * bound)


@piece
def shuffle(rng: Generator, items: Ints) -> None:
    for last in range(len(items) - 1, 0, -1):
        other = below(rng, last + 1)
        items[last], items[other] = items[other], items[last]
