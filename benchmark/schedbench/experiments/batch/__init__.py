"""Every trace under every scheduler of params.yaml, whole."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

from pydantic import Field

from schedbench.batch.comparison.outcome import (
    outcome_from,
    outcome_of,
    recordable,
    usual_replicates,
)
from schedbench.batch.methods import check_fits, seen_by, unfair_test
from schedbench.batch.spec import Scheduler
from schedbench.core.metrics import METRICS
from schedbench.experiments.batch.page import chapter
from schedbench.experiments.scheduling import checked, prepared, values_of
from schedbench.study.case import Case, Values
from schedbench.study.experiment import Experiment
from schedbench.study.params import SchedulerEntry, Section, TraceEntry
from schedbench.study.study import Study
from schedbench.traces.caveats import caveat_figures, unranked, warnings
from schedbench.traces.trace import Trace

YARDSTICKS = (Scheduler(policy="fcfs"), Scheduler(policy="sjf"))  # always run


class Params(Section):
    protocol: Literal["blind", "standard"] = "blind"
    replicates: int | None = Field(default=None, ge=0, le=1000)  # of each log that may rank
    schedulers: tuple[SchedulerEntry, ...] = ()


def cases(study: Study, params: Params) -> Iterator[Case]:
    usual = usual_replicates(params.schedulers) if params.replicates is None else params.replicates
    for scheduler in params.schedulers:
        check_fits(scheduler, len(study.params.traces), usual > 0)
    for trace in study.params.traces:
        replicates = 0 if unranked(trace.name) else usual
        yield from _cases(study, trace, YARDSTICKS + params.schedulers, params.protocol, replicates)


def _cases(
    study: Study,
    trace: TraceEntry,
    schedulers: tuple[Scheduler, ...],
    protocol: str,
    replicates: int,
) -> Iterator[Case]:
    about = {"trace": trace.name} | trace.options | {"protocol": protocol}
    case = partial(Case, suite="batch", group=trace.name)
    yield case(
        id=f"{trace.name}/workload",
        config=about,
        inputs=lambda: (study.trace(trace.name, protocol),),
        measure=_describe,
    )
    about = about | ({"replicates": replicates} if replicates else {})
    for scheduler in schedulers:
        yield case(
            id=f"{trace.name}/{scheduler.id}",
            config=about | {"scheduler": scheduler.described},
            inputs=partial(prepared, study, trace.name, protocol, scheduler),
            measure=partial(_measure, replicates=replicates),
            in_python=scheduler.in_python,
        )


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
    } | ({"warnings": found} if (found := warnings(trace)) else {})


def _measure(trace: Trace, scheduler: Scheduler, replicates: int) -> Values:
    """The values of the log as recorded, and the `outcome` that the reports rank by."""
    schedule = checked(trace, scheduler)
    values, left_out = values_of(schedule, METRICS), set[str]()
    if replicates:
        outcome = outcome_of(trace, scheduler, replicates, checked)
    else:
        outcome, left_out = outcome_from(trace, [schedule]), set(values)
    values["outcome"] = {k: v for k, v in recordable(outcome).items() if k not in left_out}
    unfair = unfair_test(seen_by(scheduler), trace)
    return values | ({"warnings": [unfair]} if unfair else {})


EXPERIMENT = Experiment(
    section="batch",
    params=Params,
    suites={"batch": cases},
    question="Which policy and backfill win?",
    chapter=chapter,
    place=2,
)
