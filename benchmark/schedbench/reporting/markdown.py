"""Markdown pieces, with fixed rounding so that a diff shows only what moved."""

import math
import re
from collections.abc import Iterable, Sequence

from schedbench.study.statistics import Interval

NOTHING = "–"  # noqa: RUF001 (a dash, for a cell with no value)


def escape(text: object) -> str:
    """Make a name from a user or a log stay plain text."""
    line = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", str(text)).split())
    # An underscore inside a word is already plain. The last three patterns would become links.
    special = r"[\\`*\[\]<>|&~$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\."
    return re.sub(special, r"\\\g<0>", line)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """Cells are markdown already. All but the first `text_columns` are aligned right."""
    rule = [":--" if index < text_columns else "--:" for index in range(len(header))]
    text = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    # An interval is hard to read when a narrow column breaks it.
    return re.sub(r"\(\S+ to \S+\)(?= \|)", lambda found: found[0].replace(" ", "\xa0"), text)


def number(value: float | None, digits: int = 3) -> str:
    """To `digits` significant digits, though never with whole digits hidden."""
    if value is None:
        return NOTHING
    if value == 0 or not math.isfinite(value) or isinstance(value, int):
        return f"{value:,.0f}"
    size = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:,.{max(0, digits - 1 - size)}f}"


def hours(seconds: float) -> str:
    return number(seconds / 3600)


def interval(estimate: Interval, digits: int = 2, neutral: float = 1.0) -> str:
    """Such as `0.61 (0.55 to 0.70)`, with as many more digits as show its side of `neutral`."""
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


def document(*blocks: str) -> str:
    """Join headings, paragraphs and tables. Empty blocks are left out."""
    return "\n\n".join(block.strip() for block in blocks if block) + "\n"
