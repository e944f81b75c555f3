"""The records and special numbers that every engine keeps its state in."""

from typing import Any

import numpy as np

from schedbench.kernels.jit import inlined

NONE = -1  # no job, no lane
NEVER = 1 << 62
NOT_STARTED = -NEVER
at = np.uintp  # `array[at(index)]` skips numba's test for a negative index, a tenth of the time


def record(integers: str, floats: str = "", *tables: Any) -> np.dtype[Any]:
    fields = [(name, "i8") for name in integers.split()] + [(name, "f8") for name in floats.split()]
    return np.dtype((np.record, [*fields, *tables]), align=True)


@inlined
def natural(number: int) -> int:
    """A count or a job number, in a form that lets the compiler see that it is not negative."""
    return max(number, 0)
