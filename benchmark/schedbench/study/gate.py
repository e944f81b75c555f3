"""Whether a measurement agrees with its record and with values from outside."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from schedbench.study.case import WEIGHTS, Case, Result

# Integers must be equal. Floats are sums, whose last bits may differ between CPUs.
FLOAT_TOLERANCE = 2e-9


class Difference(NamedTuple):
    name: str
    recorded: Any
    measured: Any
    source: str = "recorded"

    def __str__(self) -> str:
        text = f"{self.name}: {self.source} {self.recorded}, measured {self.measured}"
        if isinstance(self.recorded, int | float) and isinstance(self.measured, int | float):
            change = self.measured - self.recorded
            text += f", difference {change:+.6g}"
            text += f" ({change / abs(self.recorded):+.3%})" if self.recorded else ""
        return text


def faults(case: Case, measured: Result, record: Result | None) -> list[Difference]:
    found = [
        Difference(name, expected.value, measured.values[name], "expected")
        for name, expected in case.expected.items()
        if not _within(measured.values[name], *expected)
    ]
    if record is None:
        return found
    if record.band and record.values.get(WEIGHTS) != measured.values.get(WEIGHTS):
        return found + list(_outside_band(record, measured))
    return found + list(differences(record.values, measured.values))


def differences(recorded: Any, measured: Any, name: str = "") -> Iterator[Difference]:
    """A value that is measured but has no record yet is no difference."""
    if isinstance(recorded, dict) and isinstance(measured, dict):
        for key, value in recorded.items():
            yield from differences(value, measured.get(key), f"{name}.{key}" if name else key)
    elif isinstance(recorded, list) and isinstance(measured, list):
        if len(recorded) != len(measured):
            yield Difference(f"length of {name}", len(recorded), len(measured))
        for index, (old, new) in enumerate(zip(recorded, measured, strict=False)):
            yield from differences(old, new, f"{name}[{index}]")
    elif isinstance(recorded, float) and isinstance(measured, float):
        if not math.isclose(recorded, measured, rel_tol=FLOAT_TOLERANCE):
            yield Difference(name, recorded, measured)
    elif recorded != measured:
        yield Difference(name, recorded, measured)


def _within(measured: Any, expected: float | str, tolerance: float) -> bool:
    return measured == expected if tolerance == 0 else abs(measured - expected) <= tolerance


def _outside_band(record: Result, measured: Result) -> Iterator[Difference]:
    for name, (lowest, highest) in record.band.items():
        value = measured.values[name]
        if lowest is not None and not value >= lowest:
            yield Difference(name, lowest, value, "retrained weights must reach at least")
        if highest is not None and not value <= highest:
            yield Difference(name, highest, value, "retrained weights must stay under")
