"""Indexing without numba's test for a negative index, which costs the engine a tenth of its "
"time."""

import numpy as np

from schedbench.jit import inlined

at = np.uintp  # `array[at(index)]`, for an index that a loop keeps changing


@inlined
def natural(number: int) -> int:
    """A count or a job number, in a form that lets the compiler see that it is not negative."""
    return max(number, 0)
