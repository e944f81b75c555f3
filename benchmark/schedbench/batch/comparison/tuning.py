"""Search a method's parameters on training jobs, choose on validation jobs, and test once."""

import ast
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from schedbench.batch.comparison.contest import Contest, contest
from schedbench.batch.methods import METHODS, loaded
from schedbench.batch.spec import Scheduler
from schedbench.core.metrics import HIGHER_IS_BETTER
from schedbench.errors import SchedbenchError
from schedbench.plugins.files import parameters_of
from schedbench.traces.trace import Trace

MAX_CANDIDATES = 1000
FINALISTS = 5
STEPS = 5  # in a range
AROUND = (0.25, 0.5, 1, 2, 4)  # times its default, for a parameter that is given no values
TUNED, UNTUNED, FCFS = "tuned", "as written", "FCFS with EASY"


@dataclass(frozen=True)
class Tuning:
    params: dict[str, Any]  # the choice
    ratios: dict[str, dict[str, float]]  # by candidate, best first, on each part that it ran on
    test: Contest
    starvation: float  # the most that a longest wait may be, in times FCFS's
    starving: list[str] | None  # the candidates that passed it, if there was a limit
    test_wait: float  # what the choice has on the test part, in the same unit


def tune(
    traces: Mapping[str, Trace],
    method: Scheduler,
    asked: Sequence[str],
    baseline: tuple[str, Scheduler],
    starvation: float = math.inf,
    **how: Any,
) -> Tuning:
    """Choose a method's parameters and test the choice. `asked` is as `--param` takes it. Without
    it, each number is tried around its default. A candidate is ruled out if its longest wait on
    some log is over `starvation` times FCFS's. `how` is for `contest`."""
    defaults = _defaults(loaded(method, next(iter(traces.values()))))
    values = _parse(asked, defaults) or _around(defaults)
    if (count := math.prod(map(len, values.values()))) > MAX_CANDIDATES:
        raise SchedbenchError(
            f"That is {count:,} candidates, past the limit of {MAX_CANDIDATES:,}."
        )
    every = (dict(zip(values, each, strict=True)) for each in product(*values.values()))
    candidates = {spelt(params): params for params in every}
    name, rival = baseline

    limited = starvation < math.inf
    fixed = {name: rival} | ({FCFS: Scheduler()} if limited and rival != Scheduler() else {})

    def run(split: str, rows: dict[str, Scheduler]) -> Contest:
        return contest(traces, fixed | rows, name, Scheduler(), split=split, **how)

    def wait_of(label: str, played: Contest) -> float:
        waits = [
            {e.label: e.metrics["max_wait"] for e in own}
            for own in played.rounds[1].by_trace.values()
        ]
        return max(max(1, each[label]) / max(1, each[[*fixed][-1]]) for each in waits)

    ratios: dict[str, dict[str, float]] = {label: {} for label in candidates}
    labels, starving = list(candidates), list[str]()
    for split, kept in (("train", FINALISTS), ("validation", 1)):
        played = run(split, {label: replace(method, params=candidates[label]) for label in labels})
        ranking = [each for each in played.rounds[1].ranking if each.label not in fixed]
        for each in ranking:
            ratios[each.label][split] = each.ratio.value
        waits = {each.label: wait_of(each.label, played) for each in ranking}
        starving += [label for label in waits if waits[label] > starvation]
        if not (labels := [label for label in waits if label not in starving][:kept]):
            nearest = min(waits, key=waits.__getitem__)
            raise SchedbenchError(
                f"No candidate is starvation-free on the {split} part. The nearest is {nearest}, "
                f"whose longest wait is {waits[nearest]:.3g} times FCFS's; the limit is "
                f"{starvation}. Try values that age jobs faster, or add --starvation-limit."
            )
    chosen, sign = candidates[labels[0]], -1 if played.metric in HIGHER_IS_BETTER else 1
    order = sorted(
        (label for label in ratios if label not in starving),
        key=lambda k: (-len(ratios[k]), sign * [*ratios[k].values()][-1]),
    )
    test = run("test", {TUNED: replace(method, params=chosen), UNTUNED: method})
    best = {label: ratios[label] for label in order}
    return Tuning(
        chosen, best, test, starvation, starving if limited else None, wait_of(TUNED, test)
    )


def spelt(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in params.items())


def _parse(asked: Sequence[str], defaults: Mapping[str, Any]) -> dict[str, list[Any]]:
    """A parameter that is named twice gets the values of both."""
    values: dict[str, list[Any]] = {}
    for text in asked:
        name = text.partition("=")[0].strip()
        values[name] = [*dict.fromkeys(values.get(name, []) + _values(text, defaults.get(name)))]
    return values


def _values(text: str, default: Any) -> list[Any]:
    """NAME=A,B,C or NAME=LOW..HIGH. A range over tenfold or more is spaced by ratios."""
    _, equals, values = text.partition("=")
    try:
        if ".." not in values:
            listed = [_literal(value.strip()) for value in values.split(",")]
        else:
            low, high = map(ast.literal_eval, values.split(".."))
            space = np.geomspace if 0 < 10 * low <= high else np.linspace
            whole = type(low) is type(high) is int and not isinstance(default, float)
            listed = [round(v) if whole else float(f"{v:.4g}") for v in space(low, high, STEPS)]
    except (ValueError, SyntaxError, TypeError):
        listed = []
    if not (equals and values and listed):
        raise SchedbenchError(f"Cannot read {text!r}. Write NAME=A,B,C or NAME=LOW..HIGH.")
    return listed


def _literal(text: str) -> Any:
    return text if text.isidentifier() and text not in ("True", "False") else ast.literal_eval(text)


def _defaults(method: Scheduler) -> dict[str, Any]:
    own = [getattr(method, name) for name in METHODS if callable(getattr(method, name))]
    return {name: default for each in own for name, default in parameters_of(each).items()}


def _around(defaults: Mapping[str, Any]) -> dict[str, list[Any]]:
    values = {
        name: list(dict.fromkeys(type(default)(default * factor) for factor in AROUND))
        for name, default in defaults.items()
        if type(default) in (int, float) and default
    }
    if not values:
        raise SchedbenchError(
            "There is nothing to tune. Give the method arguments with defaults, such as "
            "patience=0.2, and name their values with --param."
        )
    return values
