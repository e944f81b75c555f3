"""A case: one configuration, how to measure it, and what else it must agree with."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

Values = dict[str, Any]  # numbers, strings and lists of them
Band = dict[str, tuple[float | None, float | None]]  # lowest and highest allowed; None is open
WEIGHTS = "weights"  # the value that holds a learned policy's hash
OTHER_TRAINING = "other_training"  # and what its file says was trained otherwise than asked


class Expected(NamedTuple):
    """A value from outside this project."""

    value: float | str | list[int]
    tolerance: float = 0.0

    def admits(self, measured: Any) -> bool:
        if not self.tolerance:
            return bool(measured == self.value)
        return bool(abs(measured - self.value) <= self.tolerance)


@dataclass(frozen=True, kw_only=True, eq=False)
class Case:
    """Measured as `measure(*inputs())`.

    `inputs` runs on this machine and does all the reading of files. `measure` may run on another.
    """

    suite: str
    group: str  # names the file of records
    id: str  # readable, and unique in the suite
    config: dict[str, Any]  # all that decides the result; another config is another case
    measure: Callable[..., Values]
    inputs: Callable[[], tuple[Any, ...]] = tuple
    expected: dict[str, Expected] = field(default_factory=dict)
    model: Path | None = None  # the file of its weights, if it has any
    band: Callable[[Values], Band] | None = None  # what retrained weights must still reach
    in_python: bool = False  # whether it runs a user's predictor or whole scheduler
    shown: dict[str, Any] = field(default_factory=dict)  # for reports; it decides no result
    needs_record: bool = True  # even a strict run cannot ask that of a log with no checksum


@dataclass(frozen=True)
class Result:
    suite: str
    group: str
    id: str
    config: dict[str, Any]
    values: Values
    shown: dict[str, Any] = field(default_factory=dict)
    recorded: "Result | None" = None  # only where the last run measured something else
    contradicts: tuple[str, ...] = ()  # the outside values that the last run did not match
    excused: frozenset[str] = frozenset()  # values that a record of an older format is not held to

    @property
    def key(self) -> tuple[str, str]:
        return self.suite, self.id

    @property
    def retrained(self) -> bool:
        return (self.recorded or self).values.get(WEIGHTS) != self.values.get(WEIGHTS)


Results = dict[tuple[str, str], Result]


def mismatches(asked: dict[str, Any], named: dict[str, Any]) -> dict[str, list[Any]]:
    """What was asked for and what a model's file names, wherever the two differ."""
    asked, named = json.loads(json.dumps([asked, named]))
    return {key: [value, named.get(key)] for key, value in asked.items() if named.get(key) != value}


def as_printed(text: str) -> Expected:
    """A number that must match to one unit of its last digit."""
    return Expected(float(text), 10.0 ** -len(text.partition(".")[2]))
