"""Gaussier et al. (SC15): EASY with run times learned online, and the baselines that it beats."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from schedbench.batch.comparison.outcome import outcome_of
from schedbench.batch.pool.predictions import EXTENSIONS
from schedbench.batch.spec import OPTIONS, Scheduler
from schedbench.core.schedule import Schedule
from schedbench.experiments.papers.referee import LATER, REPLICATES, SHAKEN, showing
from schedbench.experiments.papers.sc15.page import COLUMNS, CORRECTED, LATER_REPLICATES, METHODS
from schedbench.experiments.papers.sc15.page import part as part
from schedbench.experiments.scheduling import checked, checked_values, prepared, values_of
from schedbench.study.case import Case, Expected, Values, as_printed
from schedbench.study.study import Study
from schedbench.traces.trace import Trace

TOLERANCE = 1e-12  # on the authors' own job lists
OTHER_COPY_TOLERANCE = 0.002  # on the archive's logs, where those lists have a few jobs more
OTHER_LOGS = (
    *("HPC2N-2002-2.2-cln", "SDSC-DS-2004-2.1-cln"),
    *("ALCF-Theta-2022", "ALCF-Theta-2023", "TACC-Lonestar6-2022"),
)
_measure = partial(checked_values, ("jobs", "mean_bsld", "max_wait"))


def cases(study: Study) -> Iterator[Case]:
    yield from _baselines(study)
    if rows := study.expected_if_any("sc15_archived.csv"):
        yield from _trials(study, rows)
        yield from (_archived(study, row) for row in rows)


def _baselines(study: Study) -> Iterator[Case]:
    for row in study.expected("published_sc15.csv"):
        trace, jobs = row["trace"], int(row["jobs_here"])
        for column, (_, order, estimates) in COLUMNS.items():
            expected = as_printed(row[column])
            if jobs != int(row["jobs_published"]):
                expected = Expected(float(row[column]), OTHER_COPY_TOLERANCE * float(row[column]))
            config = Scheduler(backfill_order=order, estimates=estimates)
            yield Case(
                suite="sc15",
                group="tables",
                id=f"{trace}/{column}",
                config={"trace": trace, "backfill_order": order, "estimates": estimates}
                | {"published": row[column], "published_jobs": int(row["jobs_published"])},
                inputs=partial(prepared, study, trace, "sc15", config),
                measure=_measure,
                expected={"jobs": Expected(jobs), "mean_bsld": expected},
            )


def _archived(study: Study, row: dict[str, str]) -> Case:
    trace, jobs, kept = row["trace"], int(row["jobs"]), int(row["archived_jobs"])
    config = Scheduler.from_description({name: row[name] for name in OPTIONS if row.get(name)})
    expected = {"jobs": Expected(jobs), "as_archived": Expected(not row["reference_differs"])}
    if row["reference_total_wait"]:
        expected["total_wait"] = Expected(int(row["reference_total_wait"]))
    archived: dict[str, Any] = {"archived": float(row["archived_mean_bsld"]), "archived_jobs": kept}
    return Case(
        suite="sc15",
        group=trace,
        id=f"{trace}/{config.id}",
        config={"trace": trace, "scheduler": config.described} | archived,
        inputs=partial(_on_machine, study, trace, int(row["procs"]), config),
        measure=partial(_beside_archive, **archived),
        expected=expected,
    )


def _on_machine(study: Study, name: str, procs: int, config: Scheduler) -> tuple[Trace, Scheduler]:
    """The authors give Curie fewer processors than its log does."""
    trace, config = prepared(study, name, "sc15", config)
    return trace if procs == trace.procs else replace(trace, procs=procs, nodes=procs), config


def _beside_archive(trace: Trace, config: Scheduler, archived: float, archived_jobs: int) -> Values:
    """An archived schedule lists jobs as they end, so one that is cut off has the first to end."""
    schedule = checked(trace, config)
    values = values_of(schedule, ("jobs", "mean_bsld", "total_wait", "max_wait"))
    comparable = values["mean_bsld"]
    if archived_jobs < len(trace):
        slowdowns = schedule.bsld[np.lexsort((schedule.start, schedule.end))]
        comparable = values["first_bsld"] = slowdowns[:archived_jobs].mean()
        values["rest_bsld"] = slowdowns[archived_jobs:].mean()
        values["ended_before_twelfth"] = _ended_before_twelfth_correction(schedule)
    return values | {"as_archived": math.isclose(comparable, archived, rel_tol=TOLERANCE)}


def _ended_before_twelfth_correction(schedule: Schedule) -> int:
    assert schedule.predictions is not None
    due = schedule.start + schedule.predictions + EXTENSIONS[-1]
    return int(
        np.sum(schedule.end < due.min(where=due < schedule.end, initial=schedule.end.max() + 1))
    )


def _trials(study: Study, rows: list[dict[str, str]]) -> Iterator[Case]:
    machines = {row["trace"]: int(row["procs"]) for row in rows}
    for trace, (method, config) in product([*machines, *OTHER_LOGS], METHODS.items()):
        trial = SHAKEN if trace in machines else LATER
        yield Case(
            suite="sc15",
            group=trial,
            id=f"{trace}/{trial}/{method}",
            config={"trace": trace, "trial": trial, "method": method},
            inputs=partial(_on_machine, study, trace, machines[trace], config)
            if trial == SHAKEN
            else partial(prepared, study, trace, "sc15", config),
            measure=_shaken if trial == SHAKEN else _later,
        )
    for trace, procs in machines.items():
        yield Case(
            suite="sc15",
            group=trace,
            id=f"{trace}/{CORRECTED.id}",
            config={"trace": trace, "scheduler": CORRECTED.described},
            inputs=partial(_on_machine, study, trace, procs, CORRECTED),
            measure=_measure,
        )


def _shaken(trace: Trace, config: Scheduler) -> Values:
    recorded = checked(trace, config).metrics
    samples = [checked(trace.shaken(n), config).metrics.mean_bsld for n in range(REPLICATES)]
    return showing(recorded.mean_bsld, samples, recorded.max_wait)


def _later(trace: Trace, config: Scheduler) -> Values:
    outcome = outcome_of(trace, config, LATER_REPLICATES, checked)
    return showing(outcome["mean_bsld"], outcome["weeks"], round(outcome["max_wait"]))
