"""The rigid-job model of Lublin and Feitelson (JPDC 63(11), 2003).

Draws come from `RandomState`, whose streams numpy has frozen, and become whole numbers before they
are summed, so that a last-bit difference between CPUs has almost nowhere to show.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import RandomState

from schedbench.arrays import Floats, Ints
from schedbench.traces.log import DAY

SERIAL_SHARE = 0.244
POWER_OF_TWO_SHARE = 0.576
NARROW_SHARE = 0.86
MIN_LOG_WIDTH = 0.8
WIDE_LOG_RANGE = 2.5

# Gamma distributions, as (shape, scale).
SHORT_LOG_RUN = (4.2, 0.94)
LONG_LOG_RUN = (312.0, 0.03)
LOG_GAP = (10.2303 * 1.0225, 0.4871)
ARRIVAL_SLOT = (8.1737, 3.9631)

SHORT_SHARE = 0.78
SHORT_SHARE_PER_PROC = -0.0054
MAX_LOG_RUN = 12
MAX_LOG_GAP = 13

SLOTS = 48
FIRST_SLOT = 11  # The day's cycle is fitted from its trough, at five in the morning.


def draw_widths(random: RandomState, jobs: int, procs: int) -> Ints:
    top = np.log2(procs)
    middle = max(top - WIDE_LOG_RANGE, MIN_LOG_WIDTH)
    narrow = random.random_sample(jobs) < NARROW_SHARE
    log_width = random.uniform(
        np.where(narrow, MIN_LOG_WIDTH, middle), np.where(narrow, middle, top)
    )
    kind = random.random_sample(jobs)
    log_width = np.where(kind < SERIAL_SHARE + POWER_OF_TWO_SHARE, np.rint(log_width), log_width)
    width = np.where(kind < SERIAL_SHARE, 1, np.rint(2**log_width))
    return np.minimum(width, procs).astype(np.int64)


def draw_run_times(random: RandomState, width: Ints) -> Ints:
    """Wider jobs are more often long."""

    def log_run(jobs: Ints) -> Floats:
        short = random.random_sample(len(jobs)) < SHORT_SHARE + SHORT_SHARE_PER_PROC * width[jobs]
        return np.where(
            short, random.gamma(*SHORT_LOG_RUN, len(jobs)), random.gamma(*LONG_LOG_RUN, len(jobs))
        )

    return _truncated_exp(log_run, len(width), MAX_LOG_RUN)


def draw_gaps(random: RandomState, jobs: int) -> Ints:
    """Seconds between arrivals, on a clock that ignores the time of day."""
    return _truncated_exp(lambda left: random.gamma(*LOG_GAP, len(left)), jobs, MAX_LOG_GAP)


def follow_the_day(steady_time: Floats | Ints) -> Ints:
    """Map a steady clock onto real time, so that arrivals crowd into working hours."""
    edges = np.linspace(0, DAY, SLOTS + 1)
    steady_edges = np.append(0, np.cumsum(slot_weights())) * (DAY / SLOTS)
    days, within_day = np.divmod(steady_time, DAY)
    return (days * DAY + np.floor(np.interp(within_day, steady_edges, edges))).astype(np.int64)


def slot_weights() -> Floats:
    """The arrival rate in each half hour from midnight, with a mean of 1."""
    shape, scale = ARRIVAL_SLOT
    # The midpoint rule gives the gamma's mass in each slot without the cost of importing scipy.
    x = np.arange(FIRST_SLOT, FIRST_SLOT + SLOTS)[:, None] + np.linspace(-0.495, 0.495, 100)
    mass = (x ** (shape - 1) * np.exp(-x / scale)).sum(axis=1)
    return np.roll(mass / mass.mean(), FIRST_SLOT - 1)


def _truncated_exp(draw: Callable[[Ints], Floats], jobs: int, limit: float) -> Ints:
    """floor(e^g) for each job, with g drawn again while it is above the limit."""
    exponent = np.full(jobs, np.inf)
    while len(left := np.flatnonzero(exponent > limit)):
        exponent[left] = draw(left)
    return np.exp(exponent).astype(np.int64)
