"""How logs spell durations and counts. A bad value raises ValueError with the fix."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy as np

from schedbench.arrays import Ints
from schedbench.traces.log import MAX_PROCS, MAX_SECONDS, UNKNOWN

Parser: TypeAlias = Callable[[str], int]

WHOLE_WIDTH = (
    "must be a whole number. For shares of a processor, count the widths and the machine's size "
    "in a smaller unit, such as thousandths"
)

_NO_VALUE = frozenset((
    "", "unknown", "none", "n/a", "na", "nan", "nat", "null",
    "unlimited", "partition_limit", "invalid",
))  # fmt: skip
_NUMBER = r"[0-9]{1,18}(?:\.[0-9]*)?"
_COUNT = re.compile(rf"({_NUMBER}(?:E\+?[0-9]{{1,2}})?)([KM]?)", re.IGNORECASE)
_DURATION = re.compile(
    rf"(?:(?:([0-9]{{1,18}})(?:-| days?,? ))?([0-9]{{1,18}}):)?([0-9]{{1,18}}):({_NUMBER})"
)
GROUPED = re.compile(r"\s*[1-9][0-9]{0,2}\.[0-9]{3}\s*")
GROUPED_FIX = "its point may separate thousands. Write such numbers as 3600 or as 3.6"
_UNITS = {"": 1, "K": 2**10, "M": 2**20}


class PastLimitError(ValueError):
    """A sound number, but for its size."""


class Column(NamedTuple):
    title: str
    position: int
    parse: Parser
    # Reads all the plain values at once, and gives 0 for those that need a closer look.
    in_bulk: Callable[[Sequence[str]], Ints] | None = None

    def parse_all(self, texts: Sequence[str]) -> Ints:
        numbers = np.zeros(len(texts), np.int64)
        with suppress(ValueError, OverflowError):
            numbers = self.in_bulk(texts) if self.in_bulk else numbers
        others = np.flatnonzero((numbers == 0) | (numbers < UNKNOWN) | (numbers > MAX_SECONDS))
        if len(others) < len(texts):
            texts = [texts[index] for index in others.tolist()]
        parsed = {text: self.parse(text.strip()) for text in dict.fromkeys(texts)}
        numbers[others] = np.fromiter(map(parsed.__getitem__, texts), np.int64, len(texts))
        return numbers


def whole_numbers(texts: Sequence[str]) -> Ints:
    if all(texts) and "".join(texts).isdecimal():
        return np.fromiter(map(int, texts), np.int64, len(texts))
    return np.array([int(text) if text.isdecimal() else 0 for text in texts], np.int64)


def duration(text: str) -> int:
    if not (match := _DURATION.fullmatch(text)):
        return unknown(text, "a duration such as 2-12:00:00, 12:00:00 or 30:00")
    days, hours, minutes, seconds = map(float, match.groups("0"))
    return within(((days * 24 + hours) * 60 + minutes) * 60 + seconds)


def seconds(text: str, unit: float = 1) -> int:
    if text.lower() in _NO_VALUE or is_minus_one(text):
        return UNKNOWN
    try:
        value = float(text)
    except ValueError:
        raise ValueError("must be a number, with a point before any decimals") from None
    return within(value * unit)


def minutes(text: str) -> int:
    return seconds(text, unit=60)


def length(text: str, unit: float = 1) -> int:
    """A number or a duration. Outside Slurm, 2:30 could be hours as well as minutes."""
    if text.count(":") == 1:
        raise ValueError("must have hours, minutes and seconds, as in 02:30:00")
    return duration(text) if ":" in text else seconds(text, unit)


def ungrouped(parse: Parser) -> Parser:
    """Wrap a parser of whole numbers to refuse 3.600, which a spreadsheet makes of 3600."""

    def parse_plain(text: str) -> int:
        if GROUPED.fullmatch(text):
            raise ValueError(GROUPED_FIX)
        return parse(text)

    return parse_plain


def time_limit(parse: Parser) -> Parser:
    """A limit of centuries is how a log says that there is none."""

    def parse_limit(text: str) -> int:
        with suppress(PastLimitError):
            return parse(text)
        return UNKNOWN

    return parse_limit


def count(text: str, limit: int = MAX_PROCS, *, whole: bool = True) -> int:
    if not (match := _COUNT.fullmatch(text)):
        return unknown(text, "a count such as 16 or 1K")
    if whole and not match[2] and float(match[1]) % 1:
        raise ValueError(WHOLE_WIDTH)
    return within(float(match[1]) * _UNITS[match[2].upper()], limit, "units")


def is_minus_one(text: str) -> bool:
    with suppress(ValueError):
        return text.startswith("-") and float(text) == UNKNOWN
    return False


def unknown(text: str, expected: str) -> int:
    if not (text.lower() in _NO_VALUE or is_minus_one(text)):
        raise ValueError(f"must be {expected}")
    return UNKNOWN


def within(value: float, limit: int = MAX_SECONDS, unit: str = "seconds") -> int:
    if not 0 <= value <= limit:
        kind = PastLimitError if value > limit else ValueError
        raise kind(f"must be from 0 to the limit of {limit:,} {unit}")
    return int(value + 0.5)
