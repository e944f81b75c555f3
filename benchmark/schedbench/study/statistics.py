"""Paired comparisons with 95% intervals.

Slowdowns are heavy-tailed and neighbouring jobs are correlated, so the bootstrap resamples whole
blocks (weeks, windows, workloads), never single jobs.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from schedbench.arrays import Floats, Ints
from schedbench.batch.config import WEEK
from schedbench.traces.trace import Trace

RESAMPLES = 2000
MIN_BLOCKS = 5  # With fewer, a bootstrap is falsely sure, and no interval is given.


class Interval(NamedTuple):
    value: float
    low: float | None
    high: float | None

    def side(self, of: float = 1.0) -> int:
        """-1 if the whole interval is below `of`, 1 if above, and 0 for no clear difference."""
        if self.low is None or self.high is None:
            return 0
        return int(self.low > of) - int(self.high < of)

    def rounded(self) -> list[float | None]:
        return [None if each is None else float(f"{each:.5g}") for each in self]


def blocks_of(trace: Trace) -> Ints:
    """Each job's block, from 0: its week, or in a log of under ten weeks a tenth of the jobs."""
    weeks, block = np.unique((trace.submit - trace.submit.min()) // WEEK, return_inverse=True)
    if len(weeks) >= 10:
        return block
    count = min(10, max(1, len(trace) // 50))
    return np.arange(len(trace)) * count // len(trace)


def paired_ratio(totals: ArrayLike, baseline: ArrayLike, seed: int = 0) -> Interval:
    """sum(totals) / sum(baseline), from each block's total under both configurations."""
    return combined_ratio([(totals, baseline)], seed)


def combined_ratio(pairs: Sequence[tuple[ArrayLike, ArrayLike]], seed: int = 0) -> Interval:
    """The geometric mean of several traces' ratios, resampling the blocks within each."""
    random = np.random.RandomState(seed)  # numpy promises never to change this generator's stream
    value, samples, enough = 1.0, np.ones(RESAMPLES), True
    for pair in pairs:
        totals, baseline = (np.asarray(each, float) for each in pair)
        picks = _picks(random, len(totals))
        value *= totals.sum() / baseline.sum()
        samples *= totals[picks].sum(axis=1) / baseline[picks].sum(axis=1)
        enough &= len(totals) >= MIN_BLOCKS
    return _interval(value ** (1 / len(pairs)), samples ** (1 / len(pairs)), enough)


def mean_interval(values: ArrayLike, seed: int = 0) -> Interval:
    """The mean of independent values. Give it differences for a paired comparison."""
    values = np.asarray(values, float)
    samples = values[_picks(np.random.RandomState(seed), len(values))].mean(axis=1)
    return _interval(values.mean(), samples, len(values) >= MIN_BLOCKS)


def across_traces(ratios: ArrayLike, seed: int = 0) -> Interval:
    """The geometric mean of ratios, resampling the traces themselves."""
    value, low, high = mean_interval(np.log(ratios), seed)
    if low is None or high is None:
        return Interval(math.exp(value), None, None)
    return Interval(math.exp(value), math.exp(low), math.exp(high))


def geometric_mean(values: ArrayLike) -> float:
    return math.exp(np.mean(np.log(values)))


def _picks(random: np.random.RandomState, count: int) -> Ints:
    return random.randint(count, size=(RESAMPLES, count), dtype=np.int64)


def _interval(value: float, samples: Floats, enough: bool) -> Interval:
    if not enough:
        return Interval(float(value), None, None)
    low, high = np.percentile(samples, [2.5, 97.5])
    return Interval(float(value), float(low), float(high))
