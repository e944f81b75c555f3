"""Tell from how far jobs overran their time limits that those are not in seconds."""

import numpy as np

from schedbench.arrays import Floats
from schedbench.traces.log import Log


def limits_look_short(log: Log) -> bool:
    """Most jobs use little of their limit, so the median alone would miss many such logs."""
    ratios = _overruns(log)
    return bool(len(ratios) and (np.median(ratios) > 2 or np.mean(ratios > 10) > 0.1))


def limits_fit_minutes(log: Log) -> bool:
    """Stricter, since short estimates may be put into a frame on purpose, as bad predictions."""
    ratios = _overruns(log)
    return limits_look_short(log) and len(ratios) >= 10 and bool(np.mean(ratios > 2 * 60) < 0.01)


def _overruns(log: Log) -> Floats:
    limited = (log["requested_time"] > 0) & (log["run"] > 0)
    return log["run"][limited] / log["requested_time"][limited]
