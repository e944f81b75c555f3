"""Every trace under every scheduler of params.yaml, whole."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Literal

from pydantic import Field

from schedbench.analysis.outcome import outcome_from, outcome_of, recordable
from schedbench.analysis.statistics import paired_ratio
from schedbench.batch.methods import check_fits
from schedbench.batch.metrics import METRICS
from schedbench.batch.spec import Scheduler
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
    protocol: Literal["blind", "standard"] = "standard"
    replicates: int = Field(default=0, ge=0, le=1000)  # shaken ones, of each log that may rank
    also_standard: bool = False  # to show how its leak would move a ranking under blind
    schedulers: tuple[SchedulerEntry, ...] = ()


def cases(study: Study, params: Params) -> Iterator[Case]:
    for scheduler in params.schedulers:
        check_fits(scheduler, len(study.params.traces), params.replicates > 0)
    both = params.also_standard and params.protocol == "blind"
    for trace in study.params.traces:
        own = partial(_cases, study, trace, YARDSTICKS + params.schedulers)
        replicates = 0 if unranked(trace.name) else params.replicates
        yield from own(params.protocol, replicates, "/protocol=blind" * both)
        yield from own("standard", 0, "") if both else ()


def _cases(
    study: Study,
    trace: TraceEntry,
    schedulers: tuple[Scheduler, ...],
    protocol: str,
    replicates: int,
    ending: str,
) -> Iterator[Case]:
    about = {"trace": trace.name} | trace.options
    about |= {} if protocol == "standard" else {"protocol": protocol}
    case = partial(Case, suite="batch", group=trace.name)
    yield case(
        id=f"{trace.name}/workload{ending}",
        config=about,
        inputs=lambda: (study.trace(trace.name, protocol),),
        measure=_describe,
    )
    about = about | ({"replicates": replicates} if replicates else {})
    for scheduler in schedulers:
        yield case(
            id=f"{trace.name}/{scheduler.id}{ending}",
            config=about | {"scheduler": scheduler.described},
            inputs=partial(prepared, study, trace.name, protocol, scheduler),
            measure=partial(_measure, replicates=replicates),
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
    outcome = outcome_from(trace, [schedule])
    ratio = paired_ratio(outcome["weeks"], _fcfs_weeks(trace))
    values = values_of(schedule, METRICS) | {"ratio_to_fcfs": ratio.rounded()}
    values |= {"warnings": outcome["warnings"]} if "warnings" in outcome else {}
    left_out = set(values)
    if replicates:
        outcome, left_out = outcome_of(trace, scheduler, replicates, checked), {"warnings"}
    return values | {"outcome": {k: v for k, v in recordable(outcome).items() if k not in left_out}}


@lru_cache(maxsize=8)
def _fcfs_weeks(trace: Trace) -> list[float]:
    return outcome_of(trace, Scheduler(), 0)["weeks"]


EXPERIMENT = Experiment(
    section="batch",
    params=Params,
    suites={"batch": cases},
    question="Which policy and backfill win?",
    chapter=chapter,
    place=2,
)
