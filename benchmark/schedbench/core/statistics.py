"""Paired comparisons with 95% intervals.

Slowdowns are heavy-tailed and neighbouring jobs are correlated, so the unit is a block of jobs,
such as a week. A ratio's error is found by leaving out each block in turn (the jackknife), and is
widened where neighbouring blocks move together, as they do when a backlog outlasts one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from schedbench.arrays import Floats, Ints
from schedbench.traces.log import WEEK
from schedbench.traces.trace import Trace

MIN_BLOCKS, MIN_REPLICATES = 5, 3  # With fewer, no interval is given.
_MOST_CORRELATION = 0.9
# Ten blocks are too few to show a mild correlation, and runs of jobs in a short log have one.
_SHORT_LOG_BLOCKS, _LEAST_IN_SHORT_LOGS = 10, 0.1


class Interval(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None

    def side(self, of: float = 1.0) -> int:
        """-1 if the whole interval is below `of`, 1 if above, and 0 for no clear difference."""
        if self.low is None or self.high is None:
            return 0
        return int(self.low > of) - int(self.high < of)


class _Error(NamedTuple):
    variance: float
    freedom: float  # degrees of it


def blocks_of(trace: Trace) -> Ints:
    """Each job's block, from 0: its week, or in a log of under ten weeks a tenth of the jobs."""
    block = weeks_of(trace)
    if block.max() + 1 >= _SHORT_LOG_BLOCKS:
        return block
    count = min(_SHORT_LOG_BLOCKS, max(1, len(trace) // 50))
    return np.arange(len(trace)) * count // len(trace)


def weeks_of(trace: Trace) -> Ints:
    """Each job's week of submission, counting only the weeks that have a job."""
    return np.unique((trace.submit - trace.submit.min()) // WEEK, return_inverse=True)[1]


def paired_ratio(totals: ArrayLike, baseline: ArrayLike) -> Interval:
    """sum(totals) / sum(baseline), from each block's total under both configurations."""
    return combined_ratio([(totals, baseline)])


def combined_ratio(pairs: Sequence[tuple[ArrayLike, ArrayLike]]) -> Interval:
    """The geometric mean of several traces' ratios. It speaks of these traces, not of others."""
    arrays = [(np.asarray(own, float), np.asarray(base, float)) for own, base in pairs]
    value = math.prod(float(own.sum() / base.sum()) for own, base in arrays) ** (1 / len(pairs))
    if min(len(own) for own, _ in arrays) < MIN_BLOCKS:
        return Interval(value)
    without_each = [np.log((own.sum() - own) / (base.sum() - base)) for own, base in arrays]
    errors = [_error_of_mean((len(logs) - 1) * logs, in_order=True) for logs in without_each]
    reach = math.exp(_reach(errors) / len(pairs))
    return Interval(value, value / reach, value * reach)


def replicated_ratio(pairs: Sequence[tuple[ArrayLike, ArrayLike]]) -> Interval:
    """The same mean, from each replicate's value under both configurations. Its interval covers
    the chance in a schedule of these very jobs, and not the choice of weeks."""
    arrays = [(np.asarray(own, float), np.asarray(base, float)) for own, base in pairs]
    value, errors = geometric_mean([own.sum() / base.sum() for own, base in arrays]), []
    for own, base in arrays:
        shares = own / own.mean() - base / base.mean()
        errors.append(_Error(float(shares.var(ddof=1)) / len(own), len(own) - 1))
    reach = math.exp(_reach(errors) / len(pairs))
    return Interval(value, value / reach, value * reach)


def mean_interval(values: ArrayLike, *, in_order: bool = False) -> Interval:
    """Give it differences for a paired comparison. Blocks of one log are `in_order`."""
    values = np.asarray(values, float)
    mean = float(values.mean())
    if len(values) < MIN_BLOCKS:
        return Interval(mean)
    reach = _reach([_error_of_mean(values, in_order)])
    return Interval(mean, mean - reach, mean + reach)


def geometric_mean(values: ArrayLike) -> float:
    return math.exp(np.mean(np.log(values)))


def _error_of_mean(values: Floats, in_order: bool) -> _Error:
    count, deviations = len(values), values - values.mean()
    squares, widening = math.fsum(deviations * deviations), 1.0
    if in_order and squares:
        seen = math.fsum(deviations[1:] * deviations[:-1]) / squares
        # A short series shows less correlation than it has, by (1 + 4 r) / count (Kendall, 1954).
        least = _LEAST_IN_SHORT_LOGS if count <= _SHORT_LOG_BLOCKS else 0
        correlation = min(max((count * seen + 1) / (count - 4), least), _MOST_CORRELATION)
        widening = (1 + correlation) / (1 - correlation)
    return _Error(widening * squares / (count - 1) / count, max(3, (count - 1) / widening))


def _reach(errors: Sequence[_Error]) -> float:
    """Half the interval of a sum, by Student's t with Satterthwaite's degrees of freedom."""
    if not (variance := sum(each.variance for each in errors)):
        return 0.0
    freedom = 1 / sum((each.variance / variance) ** 2 / each.freedom for each in errors)
    return float(stdtrit(freedom, 0.975)) * math.sqrt(variance)
