"""Every trace under every scheduler of params.yaml."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from schedbench.batch.comparison.breakdown import totals_by
from schedbench.batch.comparison.outcome import (
    outcome_from,
    recordable,
    samples_of,
    schedules_of,
    usual_replicates,
)
from schedbench.batch.groups import by_width
from schedbench.batch.methods import check_fits, seen_by, unfair_test
from schedbench.batch.spec import Scheduler
from schedbench.core.metrics import METRICS
from schedbench.core.statistics import blocks_of
from schedbench.errors import SchedbenchError
from schedbench.experiments.batch.following import moves, notes
from schedbench.experiments.batch.page import chapter
from schedbench.experiments.scheduling import checked, hashed_files, prepared, values_of
from schedbench.study.case import Case, Values
from schedbench.study.experiment import Experiment
from schedbench.study.moves import WEEKLY_WAITS
from schedbench.study.params import NamedEntry, Section, TraceEntry
from schedbench.study.study import Study
from schedbench.traces.catalogue import catalogue
from schedbench.traces.caveats import caveat_figures, unranked, warnings
from schedbench.traces.sources import fetch_trace
from schedbench.traces.trace import Trace

YARDSTICKS = tuple(map(NamedEntry.model_validate, ("fcfs", "sjf")))  # always run


class Params(Section):
    protocol: Literal["blind", "standard"] = "blind"
    replicates: int | None = Field(default=None, ge=0, le=1000)  # of each log that may rank
    split: Literal["all", "train", "validation", "test"] = "all"
    schedulers: tuple[NamedEntry, ...] = ()
    baseline: NamedEntry | None = None

    @model_validator(mode="before")
    @classmethod
    def _baseline_by_name(cls, given: Any) -> Any:
        listed = given.get("schedulers") if isinstance(given, dict) else None
        for entry in listed if isinstance(listed, list) else ():
            if isinstance(entry, dict) and entry.get("name", ...) == given.get("baseline"):
                return given | {"baseline": entry}
        return given

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        for name, count in Counter(each.label for each in self.entries).items():
            if count > 1:
                raise ValueError(f"{count} schedulers are called {name}; give each its own name")
        return self

    @property
    def entries(self) -> list[NamedEntry]:
        """Every scheduler that runs, once, with its name if it has one."""
        entries: dict[str, NamedEntry] = {}
        for entry in filter(None, (*YARDSTICKS, *self.schedulers, self.baseline)):
            earlier = entries.setdefault(entry.scheduler.id, entry)
            if earlier.name and entry.name not in (None, earlier.name):
                raise ValueError(f"{earlier.name} and {entry.name} are the same scheduler")
            entries[entry.scheduler.id] = entry if entry.name else earlier
        return [*entries.values()]


def cases(study: Study, params: Params) -> Iterator[Case]:
    schedulers = [each.scheduler for each in params.entries]
    usual = usual_replicates(schedulers) if params.replicates is None else params.replicates
    for scheduler in schedulers:
        check_fits(scheduler, len(study.params.traces), usual > 0)
    for trace in study.params.traces:
        yield from _cases(study, trace, params, 0 if unranked(trace.name) else usual)


def _cases(study: Study, trace: TraceEntry, params: Params, replicates: int) -> Iterator[Case]:
    name, protocol, split = trace.name, params.protocol, params.split
    about = {"trace": name} | trace.options | {"protocol": protocol}
    about |= {} if split == "all" else {"split": split}
    case = partial(Case, suite="batch", group=name)

    def inputs(scheduler: Scheduler) -> tuple[Trace, Scheduler]:
        _, ready = prepared(study, name, protocol, scheduler)
        return study.part(name, protocol, split), ready

    yield case(
        id=f"{name}/workload",
        config=about,
        inputs=lambda: (study.part(name, protocol, split),),
        measure=_describe,
        shown=_hash_of(study.source(name)),
    )
    about = about | ({"replicates": replicates} if replicates else {})
    for entry in params.entries:
        scheduler = entry.scheduler
        is_baseline = params.baseline is not None and scheduler.id == params.baseline.scheduler.id
        yield case(
            id=f"{name}/{scheduler.id}",
            config=about | {"scheduler": scheduler.described},
            inputs=partial(inputs, scheduler),
            measure=partial(_measure, replicates=replicates),
            in_python=scheduler.in_python,
            shown={"name": entry.name, "baseline": is_baseline}
            | hashed_files(study, name, scheduler),
        )


def _hash_of(source: str) -> dict[str, str]:
    """A public log's hash is known without reading it."""
    with suppress(SchedbenchError):
        known = catalogue().get(source)
        return {"sha256": known.text_sha256 if known else fetch_trace(source).text_sha256}
    return {}


def _describe(trace: Trace) -> Values:
    span = max(1, int(trace.submit[-1] - trace.submit[0]))
    return {
        "jobs": len(trace),
        "procs": trace.procs,
        "days": span / 86_400,
        "load": trace.load,
        "exact_estimates": trace.exact_estimate_share,
        "cleaning": trace.cleaning,
        "caveats": caveat_figures(trace),
        "week_jobs": np.bincount(blocks_of(trace)),
    } | ({"warnings": found} if (found := warnings(trace)) else {})


def _measure(trace: Trace, scheduler: Scheduler, replicates: int) -> Values:
    """The values of the log as recorded, and the `outcome` that the reports rank by."""
    schedule = checked(trace, scheduler)
    values = values_of(schedule, METRICS)
    schedules = schedules_of(trace, scheduler, replicates, checked) if replicates else [schedule]
    outcome = recordable(outcome_from(trace, schedules))
    values["outcome"] = {k: v for k, v in outcome.items() if replicates or k not in values}
    samples = samples_of(schedules, "mean_bsld", "max_wait")
    values["samples"] = {name: [*map(_brief, each)] for name, each in samples.items()}
    weeks = np.flatnonzero(np.diff(blocks_of(trace), prepend=-1))
    longest = [np.maximum.reduceat(each.wait, weeks) for each in schedules]
    values[WEEKLY_WAITS] = np.sum(longest, axis=0) // len(longest)
    jobs, waits, _ = totals_by("width", trace, schedules).sum(axis=2)
    classes = zip(by_width(trace).names, jobs, waits, strict=True)
    values["wait_by_width"] = {name: _brief(wait / count) for name, count, wait in classes if count}
    unfair = unfair_test(seen_by(scheduler), trace)
    return values | ({"warnings": [unfair]} if unfair else {})


def _brief(value: float) -> float:
    return float(f"{value:.6g}")


EXPERIMENT = Experiment(
    section="batch",
    params=Params,
    suites={"batch": cases},
    question="Which policy and backfill win?",
    chapter=chapter,
    moves=moves,
    notes=notes,
    place=2,
)
