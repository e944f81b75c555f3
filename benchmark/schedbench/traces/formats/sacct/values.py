"""How Slurm spells ids, times and counts. A bad value raises ValueError with the fix."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeAlias

import numpy as np

from schedbench.arrays import Ints
from schedbench.traces.log import UNKNOWN
from schedbench.traces.trace import MAX_PROCS, MAX_SECONDS

Parser: TypeAlias = Callable[[str], int]

JOB_ID = re.compile(
    r"(?P<job>[0-9]{1,15})"
    r"(?:[_+](?P<task>[0-9]{1,15})|(?P<pending_tasks>_\[.*))?"
    r"(?P<step>\..+)?"
)
STEP, PENDING_TASKS = -2, -3  # in place of a task's number
PENDING, RUNNING = -2, -3  # in place of an SWF status
FAILED = 0

_STATUSES = {
    "COMPLETED": 1, "CANCELLED": 5, "": UNKNOWN,
    "PENDING": PENDING, "RUNNING": RUNNING, "SUSPENDED": RUNNING,
}  # fmt: skip
_NO_VALUE = frozenset(("", "unknown", "none", "n/a", "unlimited", "partition_limit", "invalid"))
_NUMBER = r"[0-9]{1,18}(?:\.[0-9]*)?"
_COUNT = re.compile(rf"({_NUMBER})([KM]?)", re.IGNORECASE)
_DURATION = re.compile(rf"(?:(?:([0-9]{{1,18}})-)?([0-9]{{1,18}}):)?([0-9]{{1,18}}):({_NUMBER})")
_UNITS = {"": 1, "K": 2**10, "M": 2**20}
_UNIX_EPOCH = datetime(1970, 1, 1)


def parse_all(texts: Sequence[str], parse: Parser) -> Ints:
    """Apply `parse` to a column. Plain values are read in bulk, and the others once each."""
    numbers = _plain_values(texts, parse)
    others = np.flatnonzero((numbers <= 0) | (numbers > MAX_SECONDS))
    if len(others) < len(texts):
        texts = [texts[index] for index in others.tolist()]
    parsed = {text: parse(text.strip()) for text in dict.fromkeys(texts)}
    numbers[others] = np.fromiter(map(parsed.__getitem__, texts), np.int64, len(texts))
    return numbers


def _plain_values(texts: Sequence[str], parse: Parser) -> Ints:
    """Zero stands for a value that needs a closer look."""
    with suppress(ValueError, OverflowError):
        if parse is timestamp and any(":" in text for text in texts):
            dates = [text if text[10::3] == "T::" else "NaT" for text in texts]
            return np.array(dates, "datetime64[s]").astype(np.int64)
        if parse in (timestamp, seconds, job_number):
            return np.array([int(text) if text.isdecimal() else 0 for text in texts], np.int64)
    return np.zeros(len(texts), np.int64)


def job_number(text: str) -> int:
    return int(_job_id(text)["job"])


def task_number(text: str) -> int:
    """Which task of an array, or which component of a heterogeneous job."""
    if text.isdecimal():
        return UNKNOWN
    _, task, pending_tasks, step = _job_id(text).groups()
    return STEP if step else PENDING_TASKS if pending_tasks else int(task)


def status(text: str) -> int:
    return _STATUSES.get(text.upper().partition(" ")[0].rstrip("+"), FAILED)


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


def count(text: str) -> int:
    if not (match := _COUNT.fullmatch(text)):
        return _unknown(text, "a count such as 16 or 1K")
    return _within(float(match[1]) * _UNITS[match[2].upper()], MAX_PROCS, "processors")


def _job_id(text: str) -> re.Match[str]:
    if not (match := JOB_ID.fullmatch(text)):
        raise ValueError("must be a job id such as 101, 101_3 or 101+0")
    return match


def _unknown(text: str, expected: str) -> int:
    if text.lower() not in _NO_VALUE:
        raise ValueError(f"must be {expected}")
    return UNKNOWN


def _within(value: float, limit: int, unit: str) -> int:
    if not 0 <= value <= limit:
        raise ValueError(f"must be from 0 to the limit of {limit:,} {unit}")
    return int(value + 0.5)
