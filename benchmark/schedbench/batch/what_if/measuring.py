"""A log under other settings: what changes, and for whom.

A smaller machine cannot run the widest jobs. Its settings are compared with the base run again
without those jobs, so that a comparison is always between the same jobs.

Figures are those of the log as recorded. A schedule is chaotic, so whether a change is clear is
judged on shaken replicates of the log as well.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.arrays import Bools, Ints
from schedbench.batch.groups import by_run, by_user, by_width
from schedbench.batch.methods import loaded
from schedbench.batch.simulation import run
from schedbench.batch.spec import Scheduler
from schedbench.batch.what_if.settings import Setting
from schedbench.core.effects import NOTICED_SHARE, Effect
from schedbench.core.replay import NOTICED_SECONDS, Grouping, Replay, replay_of, waits_by_reason
from schedbench.core.statistics import MIN_BLOCKS, Interval, blocks_of, mean_interval, paired_ratio
from schedbench.errors import SchedbenchError
from schedbench.parallel.sweep import sweep
from schedbench.traces.caveats import lack_of_users
from schedbench.traces.log import UNKNOWN, Log
from schedbench.traces.trace import COLUMNS, Trace

Totals = dict[str, Any]


LEAST_RUNS, MOST_RUNS, _JOBS_IN_ALL = 3, 8, 600_000  # A long log averages its own luck out.
_NEED_USERS = {"fair_share", "half_life"}
_NEED_LIMITS = {"backfill", "backfill_order", "reservations", "depth", "horizon"}


@dataclass(frozen=True)
class Measured:
    name: str
    setting: Setting
    metrics: dict[str, float]
    ratio: Interval  # of its mean bounded slowdown to the base's
    effects: dict[str, list[Effect]]  # by width, length and user
    reasons: Sequence[str] = ()  # why it cannot be judged, if it cannot


@dataclass(frozen=True)
class Cohort:
    """The settings that can run the same jobs."""

    too_wide: int  # jobs left out
    too_wide_work: float  # their share of the log's processor time
    left_out: int  # those, and the jobs that are too wide even for the log's own machine
    base: Measured
    others: list[Measured]


@dataclass(frozen=True)
class Trials:
    trace: Trace
    base: Setting
    replay: Replay | None  # None if the log records no waits
    cohorts: list[Cohort]  # the most jobs first
    is_a_site: bool  # The log has several partitions, or GPUs.
    runs: int  # of each setting


def measure_settings(
    trace: Trace,
    log: Log | None,
    base: Setting,
    settings: Sequence[Setting],
    *,
    ignored: Sequence[str] = (),
    dask: str | None = None,
    resume: Path | None = None,
) -> Trials:
    """Run every setting. `log` is the trace's source, and Slurm ignores the `ignored` weights."""
    cohorts = _by_widest_job(trace, base, settings)
    replay = _replay(trace, log, run(trace, base.config).wait)
    keys = [(widest, each) for widest, others in cohorts.items() for each in (base, *others)]
    runs = min(max(LEAST_RUNS, _JOBS_IN_ALL // len(trace)), MOST_RUNS)
    cases = [(trace, widest, s.procs, s.load, loaded(s.config, trace)) for widest, s in keys]
    tasks = [(*case, replicate) for case in cases for replicate in range(runs)]
    measured = iter(sweep(_measure, tasks, dask=dask, resume=resume, description="Simulating"))
    totals = {key: [*islice(measured, runs)] for key in keys}
    groupings, work = groupings_of(trace), trace.run * trace.width.astype(float)

    def cohort(widest: int) -> Cohort:
        fits, before = trace.width <= widest, totals[widest, base]
        first, *others = (
            _outcome(each, base, totals[widest, each], before, groupings, fits)
            for each in (base, *cohorts[widest])
        )
        others = [
            replace(each, reasons=[*_reasons_against(trace, base, each, ignored)])
            for each in others
        ]
        wide, share = int(np.sum(~fits)), float(work[~fits].sum() / work.sum())
        return Cohort(wide, share, wide + trace.cleaning["dropped_too_wide"], first, others)

    is_a_site = bool(log and (np.ptp(log["partition"].clip(0)) or (log["has_gpus"] > 0).any()))
    every = [cohort(widest) for widest in sorted(cohorts, reverse=True)]
    return Trials(trace, base, replay, every, is_a_site, runs)


def _replay(trace: Trace, log: Log | None, waits: Ints) -> Replay | None:
    groupings = {"user": by_user(trace)}
    if log is None:
        return replay_of(trace.submit, trace.recorded_wait, waits, groupings, {})
    if log.partition_names and (log["queue"] == UNKNOWN).all():
        names = log.partition_names
        groupings = {
            "partition": Grouping.of(trace.queue, lambda n: names.get(n, "(unknown)"))
        } | groupings
    reasons = Grouping.of(log["reason"], lambda code: log.reason_names.get(code, ""))
    by_reason = waits_by_reason(reasons, log["wait"])
    return replay_of(trace.submit, trace.recorded_wait, waits, groupings, by_reason)


def _reasons_against(
    trace: Trace, base: Setting, outcome: Measured, ignored: Sequence[str]
) -> Iterator[str]:
    setting, counts = outcome.setting, trace.cleaning
    changed, schedulers = setting.differences(base).keys(), (base.scheduler, setting.scheduler)
    needs_users = changed & _NEED_USERS
    if any(each.estimates == "history" or each.learns for each in schedulers):
        needs_users |= changed & {"estimates"}
    # With other changes too, a log that is too short is the first thing to say.
    if needs_users and lack_of_users(trace) and (needs_users == changed or outcome.ratio.low):
        yield "It depends on who submits each job, and the log does not tell users apart."
    unlimited = counts.get("changed_estimate_missing", 0) + counts.get(
        "changed_estimate_longest", 0
    )
    plans = any(each.estimates == "requested" for each in schedulers)
    if changed & _NEED_LIMITS and plans and 2 * unlimited > len(trace._whole):
        yield "Backfill plans with time limits, and most of the log's jobs have none."
    if weights := [name for name in ignored if setting.values[name]]:
        yield f"Without slurmdbd, Slurm would ignore the weight of {' and '.join(weights)}."
    if any(each.warm_start for each in schedulers):
        yield "A what-if does not model warm_start: it starts with an empty machine."


def _by_widest_job(
    trace: Trace, base: Setting, settings: Sequence[Setting]
) -> dict[int, list[Setting]]:
    cohorts: dict[int, list[Setting]] = {}
    for setting in dict.fromkeys(settings):
        widest = int(trace.width.max(initial=0, where=trace.width <= setting.procs))
        if not widest:
            raise SchedbenchError(
                f"No job of {trace.name} fits procs={setting.procs}. "
                f"Give at least {trace.width.min()}."
            )
        if setting != base:
            cohorts.setdefault(widest, []).append(setting)
    return cohorts or {int(trace.width.max()): []}


def _measure(
    trace: Trace, widest: int, procs: int, load: float, config: Scheduler, replicate: int
) -> Totals:
    """Replicate 0 is the log as recorded. Its blocks and groups hold whatever the load."""
    block = np.unique(blocks_of(trace)[trace.width <= widest], return_inverse=True)[1]
    trace = replace(trace, _source=None, _offset=0)
    trace = trace.shaken(replicate) if replicate else trace
    fits = trace.width <= widest
    schedule = run(_altered(trace, fits, procs, load), config)
    waits = {}
    for kind, grouping in groupings_of(trace).items():
        column = np.zeros_like(block) if kind == "user" else block
        waits[kind] = _sums(schedule.wait, grouping.of_job[fits], column).tolist()
    bsld = np.bincount(block, schedule.bsld).tolist()
    return {"metrics": schedule.metrics.as_dict() | schedule.waste, "bsld": bsld, "waits": waits}


def _altered(trace: Trace, fits: Bools, procs: int, load: float) -> Trace:
    trace = trace.with_load(load)
    columns = {name: getattr(trace, name)[fits] for name in COLUMNS}
    return replace(trace, **columns, procs=procs, nodes=procs, _source=None)


def _sums(values: Ints, row: Ints, column: Ints) -> Ints:
    sums = np.zeros((row.max() + 1, column.max() + 1), np.int64)
    np.add.at(sums, (row, column), values)
    return sums


def _outcome(
    setting: Setting,
    base: Setting,
    after: list[Totals],
    before: list[Totals],
    groupings: dict[str, Grouping],
    fits: Bools,
) -> Measured:
    effects = {}
    for kind, (names, of_job) in groupings.items():
        new, old = (np.stack([run["waits"][kind] for run in runs], 1) for runs in (after, before))
        groups = zip(names, np.bincount(of_job[fits]).tolist(), new, old, strict=False)
        effects[kind] = [_effect(*group) for group in groups if group[1]]
    new, old = (np.array([run["bsld"] for run in runs]) for runs in (after, before))
    ratio = _around(paired_ratio(new[0], old[0]).value, paired_ratio(new.sum(0), old.sum(0)))
    return Measured(setting.describe(base) or "base", setting, after[0]["metrics"], ratio, effects)


def _effect(group: str, jobs: int, after: Ints, before: Ints) -> Effect:
    """The change in a group's mean wait, from its total waits by run and by block."""
    base, changes = float(before[0].sum() / jobs), (after - before) / jobs
    each = changes.sum(axis=1).tolist()
    if (blocks := changes.shape[1]) >= MIN_BLOCKS:
        interval = mean_interval(changes.mean(axis=0) * blocks, in_order=True)
        return Effect(group, jobs, base, _around(each[0], interval))
    # Most users submit in too few weeks for that. Every run must then agree.
    least = max(NOTICED_SECONDS, NOTICED_SHARE * base)
    return Effect(group, jobs, base, Interval(each[0], min(each) - least, max(each) + least))


def _around(value: float, of_all_runs: Interval) -> Interval:
    """The recorded log's own value, with an interval that reaches it."""
    _, low, high = of_all_runs
    if low is None or high is None:
        return Interval(value)
    return Interval(value, min(low, value), max(high, value))


def groupings_of(trace: Trace) -> dict[str, Grouping]:
    return {"width": by_width(trace), "length": by_run(trace), "user": by_user(trace)}
