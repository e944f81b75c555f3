"""How a what-if's settings and their values are written."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any, TypeVar

from schedbench.errors import SchedbenchError
from schedbench.plugins.files import split_at_commas
from schedbench.traces.log import DAY, MAX_SECONDS
from schedbench.traces.text import excerpt
from schedbench.traces.values import PastLimitError

T = TypeVar("T")
MAX_SETTINGS = 1000


def values_in(texts: Iterable[str]) -> dict[str, list[str]]:
    """Read texts of the form NAME=A,B,C. A name that comes twice gets the values of both."""
    values: dict[str, list[str]] = {}
    for text in texts:
        name, equals, rest = text.partition("=")
        listed = [value.strip() for value in split_at_commas(rest)]
        if not (equals and all(listed)) or any(re.fullmatch("0[0-9]{2}", v) for v in listed):
            raise SchedbenchError(
                f"Cannot read {excerpt(text)}. Write NAME=A,B, with no comma between thousands."
            )
        values.setdefault(name.strip(), []).extend(listed)
    return values


def combinations(
    values: Mapping[str, Sequence[T]], separately: bool, times: int = 1
) -> list[dict[str, T]]:
    """Every combination of the values, or each value by itself. Each will be run `times` times."""
    counts = [len(each) for each in values.values()]
    if (settings := times * (sum(counts) if separately else prod(counts))) > MAX_SETTINGS:
        raise SchedbenchError(
            f"That is {settings:,} settings, past the limit of {MAX_SETTINGS:,}. "
            "Give fewer values, or vary one thing at a time with --separately."
        )
    if separately and values:
        return [{name: value} for name in values for value in values[name]]
    return [dict(zip(values, row, strict=True)) for row in product(*values.values())]


def dominant(weights: Iterable[float]) -> int:
    """A priority weight that outweighs all of these, for a first look at a machine."""
    return int(min(10 * max(1000, *weights), UNLIMITED))


def percentage(text: str) -> float:
    if not (re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)? ?%", text) and 1 <= float(text[:-1]) <= 10_000):
        raise ValueError("must be a percentage of the log's own from 1% to 10000%, such as 120%")
    return float(text[:-1]) / 100


UNLIMITED = 2**32 - 1  # as Slurm keeps it
_YES_OR_NO = {"yes": True, "no": False, "true": True, "false": False, "1": True, "0": False}


def whole(least: int, most: int, words: Mapping[str, Any] = {}) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        if text.lower() in words:
            return words[text.lower()]
        if not (re.fullmatch("[0-9]{1,18}", text) and least <= int(text) <= most):
            other = "".join(f", or {word}" for word in words)
            raise ValueError(f"must be a whole number from {least} to {most}{other}")
        return int(text)

    return parse


def one_of(meanings: Mapping[str, Any]) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        if text.lower() not in meanings:
            raise ValueError(f"must be one of: {', '.join(meanings)}")
        return meanings[text.lower()]

    return parse


yes_or_no = one_of(_YES_OR_NO)


def slurm_time(text: str) -> int:
    """M, M:S, H:M:S, D-H, D-H:M or D-H:M:S."""
    if text.lower() in ("unlimited", "infinite", "-1"):
        return UNLIMITED
    if not (match := re.fullmatch(r"(?:([0-9]{1,9})-)?([0-9]{1,9}(?::[0-9]{1,9}){0,2})", text)):
        raise ValueError("must be a time such as 7-0 (days-hours), 12:00:00 or 90 (minutes)")
    days, parts = match[1], match[2].split(":")
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    seconds = sum(int(part) * unit for part, unit in zip(parts, units, strict=False))
    seconds += int(days or 0) * DAY
    if seconds > MAX_SECONDS:
        raise PastLimitError(f"must be at most {MAX_SECONDS:,} seconds long")
    return seconds
