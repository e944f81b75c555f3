"""The tables of Zhang et al. (SC20), and each window behind them as their own code scores it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from statistics import fmean

import numpy as np

from schedbench.arrays import Ints
from schedbench.batch.spec import Scheduler
from schedbench.experiments.papers.rlscheduler import rl_column
from schedbench.experiments.papers.rlscheduler.page import POLICIES
from schedbench.experiments.papers.rlscheduler.page import part as part
from schedbench.experiments.scheduling import checked, prepared
from schedbench.learning.task import PAPER_STARTS, PAPER_WINDOW
from schedbench.study.case import Case, Expected, Values, as_printed
from schedbench.study.study import Study
from schedbench.traces.trace import Trace

_WINDOW_METRICS = ("mean_bsld", "mean_slowdown", "utilization")


def cases(study: Study) -> Iterator[Case]:
    yield from _cells(study)
    yield from _windows(study)
    yield _never_ran(study)
    yield from rl_column.cases(study)


def published(study: Study) -> dict[tuple[str, str], dict[str, dict[str, str]]]:
    """The printed numbers, by trace and backfill, then metric, then policy."""
    tables: dict[tuple[str, str], dict[str, dict[str, str]]] = defaultdict(dict)
    for row in study.expected("published_rlscheduler.csv"):
        tables[row["trace"], row["backfill"]][row["metric"]] = row
    return tables


def _cells(study: Study) -> Iterator[Case]:
    for (trace, backfill), rows in published(study).items():
        for policy in POLICIES:
            printed = {metric: row[policy] for metric, row in rows.items() if policy in row}
            config = Scheduler(policy=policy, backfill=backfill)
            yield Case(
                suite="rlscheduler",
                group="tables",
                id=f"{trace}/{policy}/{backfill}",
                config={
                    "trace": trace,
                    "policy": policy,
                    "backfill": backfill,
                    "published": printed,
                },
                inputs=partial(prepared, study, trace, "rlscheduler", config),
                measure=over_paper_windows,
                expected={metric: as_printed(text) for metric, text in printed.items()},
            )


def over_paper_windows(trace: Trace, config: Scheduler) -> Values:
    schedules = [checked(trace.window(start, PAPER_WINDOW), config) for start in PAPER_STARTS]
    windows = [schedule.metrics.mean_bsld for schedule in schedules]
    return {
        "mean_bsld": fmean(windows),
        "utilization": fmean(schedule.metrics.utilization for schedule in schedules),
        "max_wait": max(schedule.metrics.max_wait for schedule in schedules),
        "windows": windows,
    }


def _never_ran(study: Study) -> Case:
    """How much of SJF's slowdown comes from the jobs that the paper's cleaning invents."""
    trace, config = "SDSC-SP2-1998-4.2-cln", Scheduler(policy="sjf", backfill="shadow")

    def inputs() -> tuple[Trace, Scheduler, Ints]:
        columns = study.log(trace).columns
        return *prepared(study, trace, "rlscheduler", config), columns["job_id"][columns["run"] < 0]

    return Case(
        suite="rlscheduler",
        group="tables",
        id=f"{trace}/sjf/shadow/never-ran",
        config={"trace": trace, "policy": "sjf", "backfill": "shadow", "never_ran": True},
        inputs=inputs,
        measure=_share_of,
    )


def _share_of(trace: Trace, config: Scheduler, job_ids: Ints) -> Values:
    schedules = [checked(trace.window(start, PAPER_WINDOW), config) for start in PAPER_STARTS]
    bsld = np.concatenate([schedule.bsld for schedule in schedules])
    among = np.isin(np.concatenate([schedule.trace.job_id for schedule in schedules]), job_ids)
    return {
        "jobs": len(job_ids),
        "share_of_jobs": among.mean(),
        "share_of_slowdown": bsld[among].sum() / bsld.sum(),
    }


def _windows(study: Study) -> Iterator[Case]:
    for row in study.expected("rlscheduler_windows.csv"):
        trace, policy, backfill = row["trace"], row["policy"], row["backfill"]
        window = {"start": int(row["start"]), "jobs": int(row["jobs"])}
        config = Scheduler(policy=policy, backfill=backfill)
        yield Case(
            suite="rlscheduler",
            group=trace,
            id=f"{trace}/{policy}/{backfill}/start={row['start']}",
            config={"trace": trace, "policy": policy, "backfill": backfill} | window,
            inputs=partial(prepared, study, trace, "rlscheduler", config),
            measure=partial(_one_window, start=window["start"], jobs=window["jobs"]),
            expected={"total_wait": Expected(int(row["total_wait"]))}
            | {metric: as_printed(row[metric]) for metric in _WINDOW_METRICS},
        )


def _one_window(trace: Trace, config: Scheduler, start: int, jobs: int) -> Values:
    metrics = checked(trace.window(start, jobs), config).metrics
    return {name: getattr(metrics, name) for name in ("total_wait", *_WINDOW_METRICS)}
