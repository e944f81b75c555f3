"""Sorting a trace's jobs into groups: by width, by length and by user."""

from typing import NamedTuple

import numpy as np

from schedbench.arrays import Ints
from schedbench.traces.trace import Trace

WIDTH_CLASSES = 5
LENGTH_LIMITS = (600, 3600, 4 * 3600, 12 * 3600)
LENGTH_NAMES = ("to 10 min", "to 1 h", "to 4 h", "to 12 h", "longer")


class Grouping(NamedTuple):
    names: list[str]
    of_job: Ints  # each job's place in `names`


def groupings_of(trace: Trace) -> dict[str, Grouping]:
    length = Grouping(list(LENGTH_NAMES), np.searchsorted(LENGTH_LIMITS, trace.run))
    return {"width": _by_width(trace), "length": length, "user": _by_user(trace)}


def _by_width(trace: Trace) -> Grouping:
    """Classes that end at powers of two, evenly spaced from the narrowest job to the widest."""
    narrowest, widest = int(trace.width.min()), int(trace.width.max())
    powers = np.linspace((narrowest - 1).bit_length(), (widest - 1).bit_length(), WIDTH_CLASSES)
    highs = sorted({min(2 ** round(power), widest) for power in powers.tolist()})
    lows = [narrowest, *(high + 1 for high in highs[:-1])]
    spans = zip(lows, highs, strict=True)
    names = [f"{low} to {high}" if low < high else str(low) for low, high in spans]
    return Grouping(names, np.searchsorted(highs, trace.width))


def _by_user(trace: Trace) -> Grouping:
    users, index = np.unique(np.maximum(trace.user, -1), return_inverse=True)
    known = {-1: "(unknown)"} | trace.user_names
    return Grouping([known.get(user, f"user {user}") for user in users.tolist()], index)
