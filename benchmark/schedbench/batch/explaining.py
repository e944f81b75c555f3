"""Why jobs of a log waited."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from schedbench.batch.methods import files_of
from schedbench.batch.schedule_figures import draw_wait
from schedbench.batch.simulation import run_alone
from schedbench.batch.spec import ORACLE, Scheduler
from schedbench.core.explanation import CAUSES, Asked, explained
from schedbench.errors import SchedbenchError
from schedbench.reporting.explanation import Explanation, Subject, explanation_document
from schedbench.reporting.names import names_among
from schedbench.traces.caveats import caveats
from schedbench.traces.trace import Trace


def explanation_of(
    trace: Trace, scheduler: Scheduler, baseline: Scheduler, asked: Asked
) -> Explanation:
    if scheduler.warm_start:
        raise SchedbenchError(
            "A warm start fills the machine with jobs that are not in the schedule, so the causes "
            "would be wrong. Explain the job in the whole log, which needs none."
        )
    rows = [_row_of(job, trace) for job in asked.ids]
    people, known = names_among(trace.user_names, {}), trace.user_names
    numbers = {name: number for number, name in known.items()}
    own = (
        np.flatnonzero(trace.user == asked.user_among(numbers, trace.user))
        if asked.user
        else np.arange(len(trace))
    )
    schedule, other = run_alone(trace, scheduler), run_alone(trace, baseline)
    rows += own[np.argsort(-schedule.wait[own], kind="stable")[: asked.worst]].tolist()
    jobs = [explained(schedule, other, row) for row in dict.fromkeys(rows)]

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
