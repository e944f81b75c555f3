"""Groups of a trace's jobs, by which a result is broken down."""

import numpy as np

from schedbench.core.replay import Grouping
from schedbench.traces.log import WEEK
from schedbench.traces.trace import Trace

WIDTH_CLASSES = 5
LENGTH_LIMITS = (600, 3600, 4 * 3600, 12 * 3600)
LENGTH_NAMES = ("to 10 min", "to 1 h", "to 4 h", "to 12 h", "longer")


def by_width(trace: Trace) -> Grouping:
    """Classes that end at powers of two, evenly spaced from the narrowest job to the widest."""
    narrowest, widest = int(trace.width.min()), int(trace.width.max())
    powers = np.linspace((narrowest - 1).bit_length(), (widest - 1).bit_length(), WIDTH_CLASSES)
    highs = sorted({min(2 ** round(power), widest) for power in powers.tolist()})
    lows = [narrowest, *(high + 1 for high in highs[:-1])]
    spans = zip(lows, highs, strict=True)
    names = [f"{low} to {high}" if low < high else str(low) for low, high in spans]
    return Grouping(names, np.searchsorted(highs, trace.width))


def by_user(trace: Trace) -> Grouping:
    known = {-1: "(unknown)"} | trace.user_names
    return Grouping.of(np.maximum(trace.user, -1), lambda user: known.get(user, f"user {user}"))


def by_run(trace: Trace) -> Grouping:
    return Grouping(list(LENGTH_NAMES), np.searchsorted(LENGTH_LIMITS, trace.run))


def by_week(trace: Trace) -> Grouping:
    return Grouping.of((trace.submit - trace.submit.min()) // WEEK, lambda n: f"week {n + 1}")


GROUPINGS = {"width": by_width, "run": by_run, "user": by_user, "week": by_week}
