"""What an author should know of a method before ranking it."""

import inspect
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from schedbench.batch.methods import METHODS
from schedbench.batch.simulation import run
from schedbench.batch.spec import Scheduler
from schedbench.core.schedule import Schedule, check_schedule
from schedbench.core.views import RULE_SIGNATURE, SIGNATURE, Gap, Machine
from schedbench.errors import SchedbenchError, check_choice
from schedbench.plugins.files import FileFunction, load_function, names_function
from schedbench.plugins.running import compiled_form
from schedbench.traces.trace import Trace

KINDS = ("policy", "backfill", "estimates", "algorithm")


class Finding(NamedTuple):
    question: str
    holds: bool
    remark: str = ""
    matters: bool = True  # to the results, and not only to speed


def check_method(
    text: str, kind: str | None, trace: Trace, trial: int = 0
) -> tuple[str, list[Finding]]:
    if not names_function(text):
        raise SchedbenchError(f"Give FILE.py:NAME, not {text!r}.")
    if kind:
        check_choice("kind", kind, KINDS)
    method = load_function(text, METHODS[kind or "policy"])
    kind = kind or _kind_of(method)

    def schedule(given: Any, shortcuts: bool = True) -> Schedule:
        return run(trace, replace(Scheduler(trial=trial), **{kind: given}), shortcuts=shortcuts)

    def same(question: str, one: Schedule, other: Schedule, cause: str) -> Finding:
        moved = np.flatnonzero(one.start != other.start)
        remark = f"job {trace.job_id[moved[0]]} moved: {cause}" if len(moved) else ""
        return Finding(question, not remark, remark)

    first, again = schedule(method), schedule(load_function(text, method.name))
    signature = {"policy": SIGNATURE, "backfill": RULE_SIGNATURE}.get(kind)
    compiled = bool(signature and compiled_form(method, signature))
    why = "" if compiled else "see the note above" if signature else "this kind runs as Python"
    return kind, [
        same("is deterministic", first, again, "it reads a clock, or an unseeded generator"),
        Finding("is compiled", compiled, why, matters=False),
        _possible(first),
        same(
            "gives the same schedule if every job is scored afresh",
            *(first, schedule(method, shortcuts=False), "it depends on more than its arguments"),
        ),
    ]


def _possible(schedule: Schedule) -> Finding:
    try:
        check_schedule(schedule.trace, schedule.start, schedule.killed)
    except SchedbenchError as error:
        return Finding("gives a possible schedule", False, str(error))
    return Finding("gives a possible schedule", True)


def _kind_of(method: FileFunction) -> str:
    plain = getattr(method.function, "func", method.function)
    if hasattr(plain, "predict"):
        return "estimates"
    if not inspect.isfunction(plain := getattr(plain, "py_func", plain)):
        return "algorithm"
    every = inspect.signature(plain).parameters
    names = [name for name, each in every.items() if each.default is each.empty]
    if len(names) < 2:
        return "estimates" if names == ["job"] else "algorithm"
    of_gap = {*Gap._fields} - {*Machine._fields}
    return "backfill" if names[1] == "gap" or of_gap & {*plain.__code__.co_names} else "policy"
