"""Whether a measurement agrees with its record and with values from outside."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from schedbench.study.case import OTHER_TRAINING, WEIGHTS, Band, Case, Result, Values

# Integers must be equal. Floats are sums, whose last bits may differ between CPUs.
FLOAT_TOLERANCE = 2e-9
# The first records lack these values. A strict run misses any other.
_ADDED_LATER = {"warnings", "outcome", "caveats", "learned", "longest_wait", OTHER_TRAINING}


class Difference(NamedTuple):
    name: str
    recorded: Any
    measured: Any
    source: str = "recorded"
    finding: str = "measured"

    def __str__(self) -> str:
        text = f"{self.name}: {self.source} {self.recorded}, {self.finding} {self.measured}"
        if isinstance(self.recorded, int | float) and isinstance(self.measured, int | float):
            change = self.measured - self.recorded
            text += f", difference {change:+.6g}"
            text += f" ({change / abs(self.recorded):+.3%})" if self.recorded else ""
        return text


def faults(
    case: Case,
    measured: Result,
    record: Result | None,
    strict: bool = False,
    rel: float = FLOAT_TOLERANCE,
) -> list[Difference]:
    found = contradictions(case, measured)
    weights = measured.values.get(WEIGHTS)
    if record is None:
        return found + _other_training(measured)
    if weights is not None and weights != record.values.get(WEIGHTS):
        if strict:
            return [*found, Difference(WEIGHTS, record.values.get(WEIGHTS), weights)]
        band = (case.band(record.values) if case.band else {}) | record.band
        return found + _other_training(measured) + list(_outside_band(band, measured))
    unrecorded = sorted(measured.values.keys() - record.values.keys() - _ADDED_LATER)
    found += [Difference(name, None, measured.values[name]) for name in unrecorded if strict]
    return found + list(differences(binding(record.values), measured.values, rel=rel))


def contradictions(case: Case, measured: Result) -> list[Difference]:
    return [
        Difference(name, expected.value, measured.values[name], "expected")
        for name, expected in case.expected.items()
        if not expected.admits(measured.values[name])
    ]


def binding(recorded: Values) -> Values:
    """Warnings may be reworded. Records from before `outcome` was kept hold an interval by a
    method that was too sure."""
    free = {"warnings"} if "outcome" in recorded else {"warnings", "ratio_to_fcfs"}
    return {name: value for name, value in recorded.items() if name not in free}


def _other_training(measured: Result) -> list[Difference]:
    return [
        Difference(f"the model's {name}", asked, named, "params.yaml asks for", "its file says")
        for name, (asked, named) in measured.values.get(OTHER_TRAINING, {}).items()
    ]


def differences(
    recorded: Any, measured: Any, name: str = "", rel: float = FLOAT_TOLERANCE
) -> Iterator[Difference]:
    """A value that is measured but has no record yet is no difference."""
    if isinstance(recorded, dict) and isinstance(measured, dict):
        for key, value in recorded.items():
            yield from differences(value, measured.get(key), f"{name}.{key}" if name else key, rel)
    elif isinstance(recorded, list) and isinstance(measured, list):
        if len(recorded) != len(measured):
            yield Difference(f"length of {name}", len(recorded), len(measured))
        for index, (old, new) in enumerate(zip(recorded, measured, strict=False)):
            yield from differences(old, new, f"{name}[{index}]", rel)
    elif isinstance(recorded, float) and isinstance(measured, float):
        if not math.isclose(recorded, measured, rel_tol=rel):
            yield Difference(name, recorded, measured)
    elif recorded != measured:
        yield Difference(name, recorded, measured)


def _outside_band(band: Band, measured: Result) -> Iterator[Difference]:
    for name, (lowest, highest) in band.items():
        value = measured.values[name]
        if lowest is not None and not value >= lowest:
            yield Difference(name, lowest, value, "retrained weights must reach at least")
        if highest is not None and not value <= highest:
            yield Difference(name, highest, value, "retrained weights must stay under")
