"""Every trace under every scheduler of params.yaml, whole, by protocol `standard`."""

from collections.abc import Iterator
from functools import lru_cache, partial

from schedbench.arrays import Floats
from schedbench.batch.config import Config
from schedbench.batch.metrics import METRICS
from schedbench.study.case import Case, Values
from schedbench.study.params.batch import Scheduler
from schedbench.study.statistics import paired_ratio
from schedbench.study.study import Study
from schedbench.study.suites.scheduling import block_totals, case_id, checked, prepared, values_of
from schedbench.traces.trace import Trace

YARDSTICKS = (Scheduler(policy="fcfs"), Scheduler(policy="sjf"))


def cases(study: Study) -> Iterator[Case]:
    if (batch := study.params.batch) is None:
        return
    for trace in study.params.traces:
        about = {"trace": trace.name} | trace.options
        yield Case(
            suite="batch",
            group=trace.name,
            id=f"{trace.name}/workload",
            config=about,
            inputs=partial(_whole, study, trace.name),
            measure=_describe,
        )
        for scheduler in YARDSTICKS + batch.schedulers:
            config = scheduler.config(scheduler.policy_in(study.root))
            yield Case(
                suite="batch",
                group=trace.name,
                id=case_id(trace.name, scheduler.described),
                config=about | {"scheduler": scheduler.described},
                inputs=partial(prepared, study, trace.name, "standard", config),
                measure=_measure,
            )


def _whole(study: Study, name: str) -> tuple[Trace]:
    return (study.trace(name),)


def _describe(trace: Trace) -> Values:
    span = max(1, int(trace.submit[-1] - trace.submit[0]))
    return {
        "jobs": len(trace),
        "procs": trace.procs,
        "days": span / 86_400,
        "load": trace.load,
        "exact_estimates": trace.exact_estimate_share,
        "cleaning": trace.cleaning,
    }


def _measure(trace: Trace, config: Config) -> Values:
    schedule = checked(trace, config)
    ratio = paired_ratio(block_totals(schedule), _fcfs_totals(trace))
    return values_of(schedule, METRICS) | {"ratio_to_fcfs": ratio.rounded()}


@lru_cache(maxsize=4)
def _fcfs_totals(trace: Trace) -> Floats:
    return block_totals(checked(trace, Config()))
