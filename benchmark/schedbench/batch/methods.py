"""A scheduler's methods, read from their files and given their parameters.

A loaded scheduler can travel to another machine, and a journal can tell it from any other.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from schedbench.batch import lookahead
from schedbench.batch.by_job import ByJob
from schedbench.batch.by_job_file import read_by_job
from schedbench.batch.scorer import load_policy, lookahead_scorer, model_file_of, model_of
from schedbench.batch.seen import Seen, among, seen_in
from schedbench.batch.spec import OF_ESTIMATES, OPTIONS, Scheduler
from schedbench.errors import SchedbenchError
from schedbench.nets.model_file import load_model
from schedbench.plugins.files import (
    afresh,
    files_named,
    load_function,
    name_of,
    names_function,
    parameters_of,
    with_params,
)
from schedbench.plugins.running import made_from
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
_SWITCH = {"yes": True, "on": True, "no": False, "off": False}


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
            values = {key: _like(own[key], params[key]) for key in params if key in own}
            methods[name] = with_params(methods[name], values)
    elif all(method is given[name] for name, method in methods.items()):
        return scheduler
    return replace(scheduler, **methods, params=None)


def _like(default: Any, value: Any) -> Any:
    """YAML 1.2 reads `no` and `off` as text, which a method would take as true."""
    return _SWITCH.get(str(value).lower(), value) if isinstance(default, bool) else value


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
        built_in = f", or {lookahead.NAME}" if name == "algorithm" else ""
        raise SchedbenchError(f"Unknown {name} {text!r}. Give FILE.py:NAME{built_in}.")
    return method.tied_to(trace) if isinstance(method, ByJob) else method


def files_of(schedulers: Iterable[Scheduler], traces: Sequence[Trace]) -> list[Path]:
    """All the files that these runs read, which no output may replace."""
    methods = (getattr(each, name) for each in schedulers for name in METHODS)
    named = files_named(methods)
    of_each = [Path(str(file).replace(EACH_TRACE, each.name)) for file in named for each in traces]
    return [*named, *of_each, *(file for trace in traces for file in trace._files)]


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


def learned_from(parts: Sequence[Trace], rules: Scheduler) -> dict[str, Any]:
    """The jobs that a model saw and the options that it ran under, for the model's file.

    An oracle is left out of those, since a model must never be told true run times unasked.
    """
    usual = Scheduler().under(parts[0].protocol)
    left_out = ("seed", "warm_start", *(OF_ESTIMATES if rules.is_oracle else ()))
    own = {name: getattr(rules.under(parts[0].protocol), name) for name in OPTIONS}
    changed = {k: v for k, v in own.items() if v != getattr(usual, k) and k not in left_out}
    return {"seen": seen_in(parts), "rules": changed}


def scheduler_of(options: Mapping[str, Any], folder: Path = Path()) -> Scheduler:
    """The scheduler with these options. A model supplies the others, as it was trained."""
    rules = {}
    if file := model_file_of(options.get("policy"), folder):
        with suppress(SchedbenchError):  # `loaded` reports it, and a study can still retrain it.
            rules = load_model(file).training.get("rules", {})
    return Scheduler(**rules | dict(options))


def seen_by(scheduler: Scheduler) -> list[Seen] | None:
    """The jobs that a loaded scheduler's models or agent learned from. None if one does not say."""
    trained = [model_of(scheduler.policy), model_of(scheduler.backfill_order)]
    if scheduler.algorithm and not lookahead_scorer(scheduler.algorithm):
        with (
            afresh({"algorithm": scheduler.algorithm}) as own,
            made_from(own["algorithm"], name_of(scheduler.algorithm), "decide") as made,
        ):
            trained.append(made if hasattr(made, "_schedule") else None)
    records = [each.training.get("seen", ()) for each in trained if each]
    return [seen for each in records for seen in each] if all(records) else None


def unfair_test(every: Iterable[Seen] | None, trace: Trace) -> str:
    """A sentence, if some of the trace's jobs are among those that were learned from."""
    if not (count := among(every or (), trace).sum()):
        return ""
    return (
        f"It was trained on {count:,} of these {len(trace):,} jobs of {trace.name}, so this is no "
        "fair test of it."
    )
