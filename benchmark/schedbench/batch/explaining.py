"""`schedbench.explain`: why jobs of a log waited."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from schedbench.batch.comparison.comparing import rows_of
from schedbench.batch.methods import files_of
from schedbench.batch.schedule_figures import draw_wait
from schedbench.batch.simulation import run_alone
from schedbench.batch.spec import ORACLE, PolicyLike, Scheduler
from schedbench.core.explanation import CAUSES, explained
from schedbench.errors import SchedbenchError, check_count
from schedbench.reporting.explanation import Explanation, Subject, explanation_document
from schedbench.reporting.names import names_among
from schedbench.traces.caveats import caveats
from schedbench.traces.loading import load_trace
from schedbench.traces.trace import Trace

MAX_JOBS = 100


def explain(
    trace: Trace | str | os.PathLike[str],
    policy: PolicyLike = "fcfs",
    *,
    job: int | Iterable[int] = (),
    worst: int | None = None,
    baseline: PolicyLike | Mapping[str, Any] = "fcfs",
    **options: Any,
) -> Explanation:
    """Split jobs' waits into their causes, from one run of the jobs as they were recorded.

    Args:
        trace: A trace, its name or its file. To set how a file is read, use `load_trace`.
        policy, options: The method, as for `simulate`.
        job: The id of a job in the log, or several.
        worst: Explain this many of the longest waits. With no `job`, the default is 1.
        baseline: A policy, or the arguments of `simulate`, under which the waits are given too.
    """
    if not isinstance(trace, Trace | str | os.PathLike):
        raise SchedbenchError("explain takes a trace and a method, and runs the method itself.")
    given = baseline if isinstance(baseline, Mapping) else {"policy": baseline}
    rival, method = (
        rows_of({name: row}, name, {})[name]
        for name, row in (("the baseline", given), ("explain", {"policy": policy} | options))
    )
    jobs = trace if isinstance(trace, Trace) else load_trace(trace)
    ids = [*job] if isinstance(job, Iterable) and not isinstance(job, str) else [job]
    return explanation_of(jobs, method, rival, ids, worst)


def explanation_of(
    trace: Trace, scheduler: Scheduler, baseline: Scheduler, ids: list[Any], worst: int | None
) -> Explanation:
    worst = int(not ids) if worst is None else worst
    check_count("worst", worst, 0, MAX_JOBS)
    check_count("The number of jobs to explain", worst + len(ids), 1, MAX_JOBS)
    if scheduler.warm_start:
        raise SchedbenchError(
            "A warm start fills the machine with jobs that are not in the schedule, so the causes "
            "would be wrong. Explain the job in the whole log, which needs none."
        )
    rows = [_row_of(job, trace) for job in ids]
    schedule, other = run_alone(trace, scheduler), run_alone(trace, baseline)
    rows += np.argsort(-schedule.wait, kind="stable")[:worst].tolist()
    jobs = [explained(schedule, other, row) for row in dict.fromkeys(rows)]
    people, known = names_among(trace.user_names, {}), trace.user_names

    def label(each: Scheduler) -> str:
        """A protocol may bring a backfill of its own."""
        return replace(each, backfill=each.under(trace.protocol).backfill).label

    def subject(form: str) -> Subject:
        names = replace(people, form=form)
        return Subject(
            title=f"Why jobs waited under {label(scheduler)}, on {trace.name}",
            baseline="" if baseline == scheduler else label(baseline),
            causes=CAUSES,
            caveats=[caveats(trace), *([ORACLE] if scheduler.is_oracle else [])],
            user_name=lambda n: (
                "an unknown user" if n < 0 else names.of("user", known.get(n, f"user {n}"))
            ),
            draw=partial(draw_wait, schedule),
        )

    report = cache(lambda form: explanation_document(jobs, subject(form)))
    return Explanation(jobs=jobs, _report=report, _inputs=files_of([scheduler, baseline], [trace]))


def _row_of(job: object, trace: Trace) -> int:
    if not str(job).isdecimal():
        raise SchedbenchError(
            f"Give a job's id as a whole number, not {job!r}. Ids such as 101_3 or job-a are "
            "replaced by numbers as a log is read. `simulate --out jobs.csv` lists every job under "
            "its number."
        )
    if len(rows := np.flatnonzero(trace.job_id == int(str(job)))):
        return int(rows[0])
    raise SchedbenchError(
        f"{trace.name} has no job {job} among these {len(trace):,}, whose ids run from "
        f"{trace.job_id.min()} to {trace.job_id.max()}. Cleaning drops jobs that never ran."
    )
