"""A scheduler's methods, read from their files and given their parameters.

A loaded scheduler can travel to another machine, and a journal can tell it from any other.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from schedbench.batch import lookahead
from schedbench.batch.by_job import ByJob, read_by_job
from schedbench.batch.scorer import load_policy, model_of
from schedbench.batch.spec import Scheduler
from schedbench.errors import SchedbenchError
from schedbench.nets.model_file import Model
from schedbench.plugins.files import (
    load_function,
    name_of,
    names_function,
    parameters_of,
    with_params,
)
from schedbench.traces.trace import Trace

# The fields that take users' methods, and what FILE.py alone stands for in each.
METHODS = {
    "policy": "score",
    "backfill_order": "score",
    "backfill": "backfill",
    "estimates": "Predictor",
    "algorithm": "Algorithm",
    "starts": "",
}
EACH_TRACE = "{trace}"  # in the name of a file of predictions or starts


def loaded(scheduler: Scheduler, trace: Trace, folder: Path = Path()) -> Scheduler:
    """Names of files start from `folder`."""
    given = {name: getattr(scheduler, name) for name in METHODS}
    methods = {name: _load(scheduler, name, trace, folder) for name in METHODS if given[name]}
    if params := scheduler.params:
        known = {name: parameters_of(each) for name, each in methods.items() if callable(each)}
        if unknown := [key for key in params if not any(key in each for each in known.values())]:
            names = dict.fromkeys(key for each in known.values() for key in each)
            raise SchedbenchError(
                f"No method of {scheduler.id} has a parameter {unknown[0]!r}. "
                f"There are: {', '.join(names) or 'none'}."
            )
        for name, own in known.items():
            methods[name] = with_params(methods[name], {k: params[k] for k in params if k in own})
    elif all(method is given[name] for name, method in methods.items()):
        return scheduler
    return replace(scheduler, **methods, params=None)


def _load(scheduler: Scheduler, name: str, trace: Trace, folder: Path) -> Any:
    method = getattr(scheduler, name)
    if name in ("backfill", "backfill_order", "estimates") and not scheduler.is_own(name):
        return method
    if name in ("policy", "backfill_order"):
        return load_policy(method, trace.protocol, folder)
    if isinstance(method, str | os.PathLike):
        text = os.fspath(method)
        if names_function(text) and name != "starts":
            return load_function(text, METHODS[name], folder)
        if name in ("estimates", "starts"):
            return read_by_job(folder / text.replace(EACH_TRACE, trace.name), name)
        if (name, text) == ("algorithm", lookahead.NAME):
            return lookahead.Lookahead
        built_in = f", or {lookahead.NAME}" * (name == "algorithm")
        raise SchedbenchError(f"Unknown {name} {text!r}. Give FILE.py:NAME{built_in}.")
    return method.tied_to(trace) if isinstance(method, ByJob) else method


def check_fits(scheduler: Scheduler, traces: int, altered: bool) -> None:
    """Numbers that are given job by job belong to one trace, and starts to its very times."""
    if scheduler.starts is not None and altered:
        raise SchedbenchError(
            f"{scheduler.starts} is a finished schedule of the jobs as they were recorded, so it "
            "has no replicates and no other loads."
        )
    estimates = scheduler.estimates if scheduler.is_own("estimates") else None
    for given in (estimates, scheduler.starts):
        by_job = isinstance(given, ByJob | str | os.PathLike) and not names_function(str(given))
        if by_job and traces > 1 and EACH_TRACE not in str(given):
            raise SchedbenchError(
                f"{given} has a number for each job of one trace. For several, give a file for "
                f"each, with {EACH_TRACE} in its name."
            )


def seen_before(method: Any, trace: Trace) -> str:
    """A sentence, if a model or an agent learned from some of these jobs."""
    method = model_of(method) or method
    training = getattr(method, "training", None)
    if not isinstance(training, dict) or trace.name not in training.get("jobs", {}):
        return ""
    first = training.get("first_jobs", {}).get(trace.name, 0)
    stop = min(first + training["jobs"][trace.name], trace._offset + len(trace))
    if (seen := stop - max(first, trace._offset)) <= 0:
        return ""
    return (
        f"{'The model' if isinstance(method, Model) else name_of(method)} was trained on {seen:,} "
        f"of these {len(trace):,} jobs of {trace.name}, so this is no fair test of it."
    )
