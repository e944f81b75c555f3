"""Spotting the slips in a table that a user made: a misspelt title, or limits not in seconds."""

import difflib
import re
from collections.abc import Iterable

import numpy as np

from schedbench.arrays import Floats
from schedbench.traces.log import Log

_TIME_LIMIT = re.compile(r"wall(time|clock)(limit|req\w*)?|(time)?limit|req\w*time|timereq\w*")
_ENDING = re.compile(r"(?<=....)(id|name|s|secs?|seconds|mins?|minutes|hours|raw)$")


def misspelt(unread: Iterable[object], missing: Iterable[str]) -> tuple[object, str] | None:
    """The first of the `unread` titles that seems to mean one of the `missing` names, and which."""
    names = {name.replace("_", ""): name for name in missing}
    for title in unread:
        word = re.sub(r"[\W_]", "", str(title).lower())
        stem = _TIME_LIMIT.sub("estimate", _ENDING.sub("", word))
        for plain, name in names.items():
            close = difflib.get_close_matches(plain, [word, stem], cutoff=0.8)
            if close or sorted(word) == sorted(plain):
                return title, name
    return None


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
