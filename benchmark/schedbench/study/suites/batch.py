"""Every trace under every scheduler of params.yaml, whole."""

from collections.abc import Iterator
from functools import lru_cache, partial

from schedbench.arrays import Floats
from schedbench.batch.config import Config
from schedbench.batch.metrics import METRICS
from schedbench.study.case import Case, Values
from schedbench.study.outcome import outcome_from, outcome_of, recordable
from schedbench.study.params.batch import Scheduler, TraceEntry
from schedbench.study.statistics import paired_ratio
from schedbench.study.study import Study
from schedbench.study.suites.scheduling import block_totals, case_id, checked, prepared, values_of
from schedbench.traces.caveats import caveat_figures, unranked
from schedbench.traces.trace import Trace

YARDSTICKS = (Scheduler(policy="fcfs"), Scheduler(policy="sjf"))


def cases(study: Study) -> Iterator[Case]:
    if (batch := study.params.batch) is None:
        return
    for trace in study.params.traces:
        replicates = 0 if unranked(trace.name) else batch.replicates
        both = batch.also_standard and batch.protocol == "blind"
        yield from _cases(study, trace, batch.protocol, replicates, "/protocol=blind" * both)
        if both:
            yield from _cases(study, trace, "standard", 0, "")


def _cases(
    study: Study, trace: TraceEntry, protocol: str, replicates: int, ending: str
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
    for scheduler in YARDSTICKS + (study.params.batch.schedulers if study.params.batch else ()):
        config = scheduler.config(scheduler.policy_in(study.root))
        yield case(
            id=case_id(trace.name, scheduler.described) + ending,
            config=about | {"scheduler": scheduler.described},
            inputs=partial(prepared, study, trace.name, protocol, config),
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
    }


def _measure(trace: Trace, config: Config, replicates: int) -> Values:
    """The values of the log as recorded, and the `outcome` that the reports rank by."""
    schedule = checked(trace, config)
    ratio = paired_ratio(block_totals(schedule), _fcfs_totals(trace))
    values = values_of(schedule, METRICS) | {"ratio_to_fcfs": ratio.rounded()}
    outcome = (
        outcome_of(trace, config, replicates, checked)
        if replicates
        else outcome_from(trace, [schedule])
    )
    # Without replicates, the outcome's metrics are those above.
    return values | {
        "outcome": {k: v for k, v in recordable(outcome).items() if replicates or k not in values}
    }


@lru_cache(maxsize=8)
def _fcfs_totals(trace: Trace) -> Floats:
    return block_totals(checked(trace, Config()))
