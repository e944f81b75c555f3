"""Numbers and names as readers see them. Rounding is fixed, so a diff shows only what moved."""

import math
import re

from schedbench.core.statistics import Interval
from schedbench.traces.catalogue import catalogue

NOTHING = "–"  # noqa: RUF001 (a dash, for a cell with no value)
UNFAIR = "no fair test"  # in place of a verdict on a method that was trained on the same jobs


def number(value: float | None, digits: int = 3) -> str:
    """A number to `digits` significant digits, though never with whole digits hidden."""
    if value is None:
        return NOTHING
    if value == 0 or not math.isfinite(value) or isinstance(value, int):
        return f"{value:,.0f}"
    size = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:,.{max(0, digits - 1 - size)}f}"


def hours(seconds: float) -> str:
    return number(seconds / 3600)


def duration(seconds: float, sign: str = "") -> str:
    size = abs(seconds)
    unit, length = ("s", 1) if size < 59.5 else ("min", 60) if size < 3570 else ("h", 3600)
    digits = 1 if unit != "s" and size < 9.95 * length else 0
    return f"{seconds / length:{sign},.{digits}f} {unit}" if size >= 0.5 else "0 s"


def interval(estimate: Interval, digits: int = 2, neutral: float = 1.0) -> str:
    """Text such as `0.61 (0.55 to 0.70)`, with enough digits to show its side of `neutral`."""
    if estimate.low is None or estimate.high is None:
        return f"{number(float(estimate.value), digits)} (no interval)"
    ends = (estimate.value, estimate.low, estimate.high)
    for shown in range(digits, 18):
        value, low, high = texts = [number(float(each), shown) for each in ends]
        printed = Interval(*(float(text.replace(",", "")) for text in texts))
        flat = low == high and shown == digits and estimate.low != estimate.high
        if printed.side(neutral) == estimate.side(neutral) and not flat:
            break
    return f"{value} ({low} to {high})"


def verdict(estimate: Interval, neutral: float = 1.0, lower_is_better: bool = True) -> str:
    if estimate.low is None:
        return "too little data"
    side = estimate.side(neutral) * (1 if lower_is_better else -1)
    return ("better", "no clear difference", "worse")[side + 1]


def short_name(trace: str) -> str:
    """An archive log's name without its year and version."""
    short = re.sub(r"-\d{4}-[\d.]+(-cln)?$", "", trace)
    shared = sum(name.startswith(f"{short}-") for name in catalogue()) > 1
    return short if trace in catalogue() and not shared else trace


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def less_or_more(ratio: float) -> str:
    """A ratio in words, such as `40% less`."""
    return f"{abs(ratio - 1):.0%} {'less' if ratio < 1 else 'more'}"


def span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


_METRICS = {
    "mean_bsld": "slowdown",
    "mean_slowdown": "unbounded slowdown",
    "max_wait": "longest wait",
    "worst_user_bsld": "worst user's slowdown",
    "jain_index": "fairness",
}


def spoken(metric: str) -> str:
    return _METRICS.get(metric, metric.replace("_bsld", " slowdown").replace("_", " "))


def short_ratio(ratio: Interval) -> str:
    """A ratio without its interval, and in brackets if it is no clear difference."""
    text = interval(ratio).partition(" ")[0]
    return text if ratio.side() else f"({text})"
