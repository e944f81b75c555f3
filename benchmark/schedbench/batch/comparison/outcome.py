"""One configuration on one trace, with all that a comparison needs. `compare` and the study's
reports both start from this, so one comparison has one interval."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from statistics import fmean

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.batch.simulation import run
from schedbench.batch.spec import Scheduler
from schedbench.core.schedule import WASTED, Schedule
from schedbench.core.standings import Outcome
from schedbench.core.statistics import blocks_of, weeks_of
from schedbench.traces.caveats import percent
from schedbench.traces.trace import Trace

REPLICATES = 8  # by default: a schedule is chaotic, so one run may be luck
SHARES = ("top_user_share", "top_week_share", "put_off_share")
PREDICTIONS = ("prediction_accuracy", "short_prediction_share")  # where there are any
_FEWEST_GROUPS = 3  # Of two users or weeks, one always makes half.

replicate_of = lru_cache(maxsize=16)(Trace.shaken)


def usual_replicates(schedulers: Iterable[Scheduler]) -> int:
    """A schedule from another simulator cannot be shaken, and neither then can its rivals."""
    return 0 if any(each.starts is not None for each in schedulers) else REPLICATES


def outcome_of(
    trace: Trace,
    config: Scheduler,
    replicates: int,
    simulate: Callable[[Trace, Scheduler], Schedule] = run,
) -> Outcome:
    """A scheduler's means over shaken replicates, or with none, its results on the trace."""
    return outcome_from(trace, schedules_of(trace, config, replicates, simulate))


def schedules_of(
    trace: Trace,
    config: Scheduler,
    replicates: int,
    simulate: Callable[[Trace, Scheduler], Schedule] = run,
) -> list[Schedule]:
    variants = (replicate_of(trace, seed) for seed in range(replicates)) if replicates else [trace]
    return [simulate(variant, config) for variant in variants]


def samples_of(schedules: Sequence[Schedule], *metrics: str) -> dict[str, list[float]]:
    return {name: [getattr(each.metrics, name) for each in schedules] for name in metrics}


def outcome_from(trace: Trace, schedules: Sequence[Schedule]) -> Outcome:
    """The metrics, the SHARES, and `weeks`: the total slowdown in each of the trace's blocks."""
    blocks, weeks, slowdowns = blocks_of(trace), weeks_of(trace), [s.bsld for s in schedules]
    each = [
        schedule.metrics.as_dict()
        | {
            "top_user_share": _largest_share(schedule.trace._user_index, bsld),
            "top_week_share": _largest_share(weeks, bsld),
            "put_off_share": _put_off(schedule),
        }
        | schedule.prediction_quality
        | schedule.waste
        for schedule, bsld in zip(schedules, slowdowns, strict=True)
    ]
    means = {name: fmean(one[name] for one in each) for name in each[0]} | {"jobs": len(trace)}
    totals = np.bincount(blocks, np.mean(slowdowns, axis=0))
    return (each[0] if len(each) == 1 else means) | {"weeks": totals.tolist()}


def recordable(outcome: Outcome) -> Outcome:
    """The same outcome, with its weekly totals rounded for a record."""
    return outcome | {"weeks": [float(f"{total:.6g}") for total in outcome["weeks"]]}


def concentration(outcomes: Mapping[str, Outcome]) -> list[str]:
    """Sentences on the schedulers, by name, whose mean rests on one user or one week."""
    sentences = []
    for group in ("user", "week"):
        shares = {name: each.get(f"top_{group}_share", 0) for name, each in outcomes.items()}
        if over := [f"{name} ({percent(share)})" for name, share in shares.items() if share > 0.5]:
            sentences.append(
                f"One {group} makes over half of the mean slowdown under {'; '.join(over)}."
            )
    return sentences


def waste(outcomes: Mapping[str, Outcome]) -> str:
    """A sentence on the schedulers, by name, that make trial runs."""
    shares = [f"{name}, {each[WASTED]:.2%}" for name, each in outcomes.items() if WASTED in each]
    return f"The share of work wasted on killed trials: {'; '.join(shares)}." if shares else ""


def privileges(rows: Mapping[str, Scheduler]) -> str:
    """Sentences, each after a space, on the advantages of rows whose names do not show them."""
    named = {name: row for name, row in rows.items() if name != row.label}
    kinds = {
        "These rows restart jobs in trial runs": [name for name, row in named.items() if row.trial],
        "These rows are told true run times": [
            name for name, row in named.items() if row.is_oracle
        ],
    }
    return "".join(f" {fact}: {'; '.join(names)}." for fact, names in kinds.items() if names)


def _largest_share(group: Ints, bsld: Floats) -> float:
    totals = np.bincount(group, bsld)
    return float(totals.max() / totals.sum()) if np.count_nonzero(totals) >= _FEWEST_GROUPS else 0.0


def _put_off(schedule: Schedule) -> float:
    """The share of the work that starts after the last arrival, when nothing competes with it."""
    trace = schedule.trace
    work = trace.run * trace.width.astype(float)
    return float(np.sum(work, where=schedule.start > trace.submit.max()) / work.sum())
