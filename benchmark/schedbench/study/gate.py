"""Whether a measurement agrees with its record and with values from outside."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from schedbench.study.case import OTHER_TRAINING, WEIGHTS, Band, Case, Result

# Integers must be equal. Floats are sums, whose last bits may differ between CPUs.
FLOAT_TOLERANCE = 2e-9


class Difference(NamedTuple):
    name: str
    recorded: Any
    measured: Any
    source: str = "recorded"
    finding: str = "measured"

    def __str__(self) -> str:
        text = (
            f"{_in_words(self.name)}: {self.source} {self.recorded}, {self.finding} {self.measured}"
        )
        if isinstance(self.recorded, int | float) and isinstance(self.measured, int | float):
            change = self.measured - self.recorded
            text += f", difference {change:+.6g}"
            text += f" ({change / abs(self.recorded):+.3%})" if self.recorded else ""
        return text


def faults(
    case: Case,
    measured: Result,
    record: Result | None,
    retrained: bool = False,
    rel: float = FLOAT_TOLERANCE,
) -> list[Difference]:
    """Weights that the pipeline has just `retrained` need only come near the record's results."""
    found = contradictions(case, measured)
    if record is None:
        return found + other_training(measured)
    if retrained and case.band:
        return [
            *found,
            *other_training(measured),
            *_outside_band(case.band(record.values), measured),
        ]
    return found + sorted(departures(record, measured, rel), key=lambda each: each.name != WEIGHTS)


def contradictions(case: Case, measured: Result) -> list[Difference]:
    return [
        Difference(name, expected.value, measured.values[name], "expected")
        for name, expected in case.expected.items()
        if not expected.admits(measured.values[name])
    ]


def departures(record: Result, measured: Result, rel: float = FLOAT_TOLERANCE) -> list[Difference]:
    """Every value that differs, or that only one of the two has."""
    old, new = (
        {name: value for name, value in each.values.items() if name not in record.excused}
        | {"group of records": each.group}
        for each in (record, measured)
    )
    lacking = (each for each in differences(new, old, rel=rel) if each.measured is None)
    added = [Difference(each.name, None, each.recorded) for each in lacking]
    found = [*differences(old, new, rel=rel), *added]
    return list({each.name: each for each in found}.values())


def other_training(measured: Result) -> list[Difference]:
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


_WORDS = {
    r"outcome\.weeks\[(\d+)\]": r"slowdown in week \1",
    r"outcome\.(\w+)": r"\1 over the replicates",
    r"samples\.(\w+)\[(\d+)\]": r"\1 in replicate \2",
    r"longest_by_week\[(\d+)\]": r"longest wait in week \1",
    r"wait_by_width\.(.+)": r"mean wait at width \1",
    "starts": "hash of the start times",
}


def _in_words(name: str) -> str:
    """A value's place in a record, for people. A metric keeps its documented name."""
    found = ((re.fullmatch(pattern, name), words) for pattern, words in _WORDS.items())
    return next((match.expand(words) for match, words in found if match), name)
