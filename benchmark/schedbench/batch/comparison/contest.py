"""Several schedulers on the same jobs, ranked against a baseline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from schedbench.batch.comparison.breakdown import JobGroup, groups_of, totals_by
from schedbench.batch.comparison.outcome import (
    PREDICTIONS,
    SHARES,
    outcome_from,
    samples_of,
    schedules_of,
    usual_replicates,
)
from schedbench.batch.groups import GROUPINGS
from schedbench.batch.methods import EACH_TRACE, check_fits, loaded, seen_by, unfair_test
from schedbench.batch.simulation import run
from schedbench.batch.spec import Scheduler
from schedbench.core.metrics import HIGHER_IS_BETTER, METRICS
from schedbench.core.schedule import WASTED, Schedule
from schedbench.core.standings import Outcome, Standing, Standings
from schedbench.core.statistics import Interval, blocks_of, geometric_mean
from schedbench.errors import SchedbenchError, check_choice, check_count
from schedbench.parallel.sweep import sweep
from schedbench.traces.caveats import unranked
from schedbench.traces.trace import PARTS, Trace

STANDARD_POLICIES = ("fcfs", "sjf", "saf", "wfp3", "unicep", "f1", "multifactor")
MAX_REPLICATES = 1000
# Beside the slowdown, these metrics add up over jobs, and so can be compared week by week.
_ADD_UP: dict[str, Callable[[Schedule], Any]] = {
    "mean_wait": lambda each: each.wait,
    "total_wait": lambda each: each.wait,
    "mean_turnaround": lambda each: each.wait + each.trace.run,
    "mean_slowdown": lambda each: 1 + each.wait / each.trace.run,
}
BY_WEEK = {"mean_bsld", *_ADD_UP}


@dataclass(frozen=True)
class Ranked:
    label: str
    metrics: dict[str, float]
    ratio: Interval  # of the contest's metric to the baseline's
    fair: bool  # False if it or the baseline was trained on these jobs; then it has no interval
    worst_wait: float  # the highest ratio of its longest wait to the baseline's
    groups: dict[str, list[JobGroup]]  # by kind; only on one trace, and only if they were asked for


@dataclass(frozen=True)
class Round:
    """All that was run at one load. Loads are never combined: they are the same jobs again."""

    ranking: list[Ranked]  # best first
    by_trace: dict[str, list[Ranked]]


@dataclass(frozen=True)
class Contest:
    baseline: str
    rows: Mapping[str, Scheduler]  # by label
    rules: Scheduler  # what the rows share, unless they say otherwise
    replicates: int
    split: str
    traces: Mapping[str, Trace]
    combined: list[str]  # the traces that a ranking is over
    rounds: dict[float, Round]  # by load
    warnings: list[str]
    metric: str  # that ranks the rows


def contest(
    traces: Mapping[str, Trace],
    rows: Mapping[str, Scheduler],
    baseline: str,
    rules: Scheduler,
    *,
    split: str | None = None,
    resample: int | None = None,
    loads: Sequence[float] = (1,),
    replicates: int | None = None,
    metric: str = "mean_bsld",
    by: Sequence[str] = (),
    dask: str | None = None,
    resume: Path | None = None,
) -> Contest:
    """Run every row on every trace, and rank the rows. `resample` is a seed."""
    replicates = usual_replicates(rows.values()) if replicates is None else replicates
    check_choice("split", split or "all", ("all", *PARTS))
    check_choice("metric", metric, [name for name in METRICS if name != "jobs"])
    if by and len(rows) < 2:
        raise SchedbenchError("--by needs a method to set against the baseline. Give a --policy.")
    for kind in by:
        check_choice("grouping", kind, GROUPINGS)
    check_count("replicates", replicates, 0, MAX_REPLICATES)
    if resample is not None and (split := split or "all") != "all":
        raise SchedbenchError("--resample mixes early and late weeks, so leave out --split.")
    loads, first = list(dict.fromkeys(loads)), next(iter(traces))
    for row in rows.values():
        check_fits(row, len(traces), altered=replicates > 0 or {*loads} != {1})
    configs = {
        (name, label): config
        for label, row in rows.items()
        for name, config in _for_each_trace(row, traces).items()
    }
    asked = split
    split, parts, unfair = _jobs_to_test(traces, {k: configs[first, k] for k in rows}, split)
    if resample is not None:
        parts = {name: trace.resampled(resample) for name, trace in parts.items()}
    variants = {
        (load, name): trace if load == 1 else trace.with_load(load)
        for load, (name, trace) in product(loads, parts.items())
    }
    for label in rows:  # A method that cannot run is refused before the long wait.
        if configs[first, label].starts is None:
            run(parts[first].window(0, 1), configs[first, label])
    keys = [(load, name, label) for (load, name), label in product(variants, rows)]
    how = replicates, metric, tuple(dict.fromkeys(by))
    tasks = [(variants[load, name], configs[name, label], *how) for load, name, label in keys]
    outcomes = dict(zip(keys, sweep(_measure, tasks, dask=dask, resume=resume), strict=True))

    def ranking(load: float, *names: str) -> list[Ranked]:
        def ranked(each: Standing) -> Ranked:
            fair = unfair.keys().isdisjoint(product(names, (each.name, baseline)))
            ratio, metrics = each.measured(metric), _combined([*each.own.values()])
            groups = {
                kind: groups_of(kind, variants[load, name], totals, each.baseline[name]["by"][kind])
                for name in names
                for kind, totals in each.own[name]["by"].items()
                if len(names) == 1 and each.name != baseline and fair
            }
            ratio = ratio if fair else Interval(ratio.value)
            return Ranked(each.name, metrics, ratio, fair, each.worst("max_wait")[0], groups)

        by_label = {label: {name: outcomes[load, name, label] for name in names} for label in rows}
        every = map(ranked, Standings(by_label, baseline).values())
        return sorted(every, key=lambda each: each.ratio.value, reverse=metric in HIGHER_IS_BETTER)

    combined = [name for name, trace in traces.items() if not unranked(trace.name)] or [*traces]
    rounds = {
        load: Round(ranking(load, *combined), {name: ranking(load, name) for name in traces})
        for load in loads
    }
    warnings = [f"{label}: {text}" for (_, label), text in unfair.items()]
    if split != (asked or "all"):
        warnings.append(
            "Only the test part, the last 30% of each log, is used, since a method was trained on "
            "earlier jobs. `--split all` uses every job, and gives that method no verdict."
        )
    rules = rules.under(parts[first].protocol)
    return Contest(
        baseline, rows, rules, replicates, split, parts, combined, rounds, warnings, metric
    )


def _measure(
    trace: Trace, config: Scheduler, replicates: int, metric: str, by: Sequence[str]
) -> Outcome:
    schedules = schedules_of(trace, config, replicates)
    outcome = outcome_from(trace, schedules) | {"samples": samples_of(schedules, metric)}
    if of_job := _ADD_UP.get(metric):
        outcome["totals"] = np.bincount(
            blocks_of(trace), np.mean([*map(of_job, schedules)], axis=0)
        )
    return outcome | {"by": {kind: totals_by(kind, trace, schedules) for kind in by}}


class _Test(NamedTuple):
    split: str
    parts: dict[str, Trace]
    unfair: dict[tuple[str, str], str]  # by trace and label, why a row cannot be judged there


def _jobs_to_test(
    traces: Mapping[str, Trace], rows: Mapping[str, Scheduler], split: str | None
) -> _Test:
    """Choose all the jobs, or the test part if more rows can be judged on that."""
    seen = {label: seen_by(row) for label, row in rows.items()}

    def test_on(split: str) -> _Test:
        parts = {name: t if split == "all" else t.part(split) for name, t in traces.items()}
        reasons = {key: unfair_test(seen[key[1]], parts[key[0]]) for key in product(parts, rows)}
        return _Test(split, parts, {key: text for key, text in reasons.items() if text})

    asked = test_on(split or "all")
    if split or not asked.unfair:
        return asked
    return min(asked, test_on("test"), key=lambda each: len(each.unfair))


def _for_each_trace(row: Scheduler, traces: Mapping[str, Trace]) -> dict[str, Scheduler]:
    """Files are read once, unless each trace has one of its own."""
    if any(EACH_TRACE in str(each) for each in (row.estimates, row.starts)):
        return {name: loaded(row, trace) for name, trace in traces.items()}
    return dict.fromkeys(traces, loaded(row, next(iter(traces.values()))))


def _combined(outcomes: list[Outcome]) -> dict[str, float]:
    """Geometric means. A wait counts as at least 1 s, or one idle trace would zero the rest."""
    shares = [name for name in (*SHARES, *PREDICTIONS, WASTED) if name in outcomes[0]]
    if len(outcomes) == 1:
        return {name: outcomes[0][name] for name in (*METRICS, *shares)}
    means = {
        name: geometric_mean([max(each[name], name.endswith("_wait")) for each in outcomes])
        for name in METRICS
    }
    sums = {name: sum(each[name] for each in outcomes) for name in ("jobs", "total_wait")}
    return means | sums | {name: fmean(each[name] for each in outcomes) for name in shares}
