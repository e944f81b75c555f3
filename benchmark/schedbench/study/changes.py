"""How one set of results differs from an earlier one."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from schedbench.core.metrics import HIGHER_IS_BETTER, METRICS
from schedbench.study.case import WEIGHTS, Result, Results
from schedbench.study.gate import Difference, differences

KINDS = ("worse", "better", "changed", "retrained", "reconfigured", "new", "gone")
_HIGHER = HIGHER_IS_BETTER | {"mean_reward"}
_LOWER = {*METRICS, "mean_imbalance", "mean_cost"} - _HIGHER - {"jobs"}


class Change(NamedTuple):
    kind: str
    result: Result
    moves: tuple[Difference, ...] = ()  # in the suite's order, but those with a verdict first
    settings: tuple[str, ...] = ()  # the keys of the configuration that differ


def changes(before: Results, after: Results) -> Iterator[Change]:
    for key in sorted(before.keys() | after.keys()):
        if key not in before:
            yield Change("new", after[key])
        elif key not in after:
            yield Change("gone", before[key])
        elif change := _change(before[key], after[key]):
            yield change


def verdict_of(move: Difference) -> str:
    """`better`, `worse`, or merely `changed` for a value that is no measure of quality."""
    name = move.name.rpartition(".")[2]
    if name not in _HIGHER | _LOWER or not (change := relative_change(move)):
        return "changed"
    return "better" if (change > 0) == (name in _HIGHER) else "worse"


def relative_change(move: Difference) -> float:
    """Infinite for a move from zero, and zero for what is not a number."""
    old, new = move.recorded, move.measured
    if not (isinstance(old, int | float) and isinstance(new, int | float)):
        return 0.0
    change = (new - old) / abs(old) if old else math.copysign(math.inf, new)
    return 0.0 if math.isnan(change) else change


def _change(old: Result, new: Result) -> Change | None:
    found = differences(old.values, new.values)
    moves = tuple(sorted(found, key=lambda move: verdict_of(move) == "changed"))
    if old.config != new.config:
        keys = old.config | new.config
        settings = tuple(key for key in keys if old.config.get(key) != new.config.get(key))
        return Change("reconfigured", new, moves, settings)
    if not moves:
        return None
    retrained = old.values.get(WEIGHTS) != new.values.get(WEIGHTS)
    return Change("retrained" if retrained else verdict_of(moves[0]), new, moves)
