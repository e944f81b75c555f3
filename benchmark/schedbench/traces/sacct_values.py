"""How Slurm spells times, durations and counts. A bad value raises ValueError with the fix."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from schedbench.traces.log import UNKNOWN
from schedbench.traces.trace import MAX_PROCS, MAX_SECONDS

_NO_VALUE = frozenset(("", "unknown", "none", "n/a", "unlimited", "partition_limit", "invalid"))
_NUMBER = r"[0-9]{1,18}(?:\.[0-9]*)?"
_COUNT = re.compile(rf"({_NUMBER})([KM]?)", re.IGNORECASE)
_DURATION = re.compile(rf"(?:(?:([0-9]{{1,18}})-)?([0-9]{{1,18}}):)?([0-9]{{1,18}}):({_NUMBER})")
_UNITS = {"": 1, "K": 2**10, "M": 2**20}
_UNIX_EPOCH = datetime(1970, 1, 1)


def timestamp(text: str) -> int:
    """Unix time. A time with no zone is taken as it reads, that is, as UTC."""
    try:
        if ":" in text:
            moment = datetime.fromisoformat(text)
            if moment.tzinfo:
                moment = moment.astimezone(UTC).replace(tzinfo=None)
            seconds = (moment - _UNIX_EPOCH).total_seconds()
        else:
            seconds = float(text)
    except (ValueError, OverflowError):
        return _unknown(text, "a time such as 2025-03-01T08:00:00, or seconds since 1970")
    return _within(seconds, MAX_SECONDS, "seconds since 1970") or UNKNOWN


@lru_cache(maxsize=4096)
def duration(text: str) -> int:
    if not (match := _DURATION.fullmatch(text)):
        return _unknown(text, "a duration such as 2-12:00:00, 12:00:00 or 30:00")
    days, hours, minutes, seconds = map(float, match.groups("0"))
    return _within(((days * 24 + hours) * 60 + minutes) * 60 + seconds, MAX_SECONDS, "seconds")


def seconds(text: str, unit: int = 1) -> int:
    try:
        value = float(text)
    except ValueError:
        return _unknown(text, "a number")
    return _within(value * unit, MAX_SECONDS, "seconds")


def minutes(text: str) -> int:
    return seconds(text, unit=60)


@lru_cache(maxsize=4096)
def count(text: str) -> int:
    if not (match := _COUNT.fullmatch(text)):
        return _unknown(text, "a count such as 16 or 1K")
    return _within(float(match[1]) * _UNITS[match[2].upper()], MAX_PROCS, "processors")


def _unknown(text: str, expected: str) -> int:
    if text.lower() not in _NO_VALUE:
        raise ValueError(f"must be {expected}")
    return UNKNOWN


def _within(value: float, limit: int, unit: str) -> int:
    if not 0 <= value <= limit:
        raise ValueError(f"must be from 0 to the limit of {limit:,} {unit}")
    return int(value + 0.5)
