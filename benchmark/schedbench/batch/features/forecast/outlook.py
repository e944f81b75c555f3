"""When processors are likely to come free, by the forecasts of the running jobs.

Requests are mostly far too long, so the real wait of a blocked job is far below its shadow time.
"""

from schedbench.arrays import Ints, Records
from schedbench.batch.pool.state import Sim
from schedbench.kernels import heap
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import at
from schedbench.nets.network import rough_log2

SPANS = 26  # now, and then within 2, 4, 8 and so on seconds


@piece
def survey(sim: Sim, forecasts: Records, free: Ints) -> None:
    """Fill `free` with the processors that are likely to be free by the end of each span."""
    state = sim.state[0]
    for span in range(SPANS):
        free[span] = 0
    for entry in sim.endings[: state.endings]:
        job = at(sim.started[at(heap.ordinal_of(entry))])
        age, mean = state.now - sim.start[job], forecasts[job].seconds
        # A job that outlives its forecast is likely to go on for a good while.
        left = min(sim.estimate[job] - age, max(mean - age, (mean >> 1) + (age >> 2)))
        free[at(min(SPANS - 1, 1 + int(rough_log2(left))))] += sim.jobs.need[job]
    free[0] = state.free
    for span in range(1, SPANS):
        free[span] += free[span - 1]


@inlined
def log_delay(free: Ints, need: int) -> float:
    """The logarithm of the time until a job that does not fit now would fit."""
    span = 0
    for earlier in range(SPANS - 1):
        span += free[earlier] < need
    return span - 1 + (need - free[span - 1]) / (free[span] - free[span - 1])
