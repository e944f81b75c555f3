"""Agreement with other simulators: pyss start by start, and a separate program on whole logs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from schedbench.arrays import Ints
from schedbench.batch.spec import Scheduler
from schedbench.experiments.papers import agreement
from schedbench.experiments.scheduling import checked, checked_values, prepared, values_of
from schedbench.reporting.document import Heading
from schedbench.study.case import Case, Expected, Result, Values, as_printed
from schedbench.study.experiment import Part
from schedbench.study.study import EXPECTED, Study
from schedbench.traces.trace import Trace

PYSS_COLUMNS = {
    "none": Scheduler(backfill="none"),
    "easy": Scheduler(backfill="easy"),
    "easy_sjf_order": Scheduler(backfill="easy", backfill_order="sjf"),
    "conservative": Scheduler(backfill="conservative"),
}


_PROGRAMS = {  # by the group of their records
    "pyss": "pyss, start by start",
    "whole-logs": "A separate simulator, on whole logs",
    "blind": "The same, under protocol blind",
}


def cases(study: Study) -> Iterator[Case]:
    yield from _pyss(study)
    yield from _whole_logs(study, study.expected("whole_logs.csv"), "standard", "whole-logs")
    yield from _whole_logs(study, study.expected_if_any("blind.csv"), "blind", "blind")


def part(results: list[Result]) -> Part:
    programs = {name: [r for r in results if r.group == group] for group, name in _PROGRAMS.items()}
    agree = sum(not result.contradicts for result in results)
    return Part(
        answer="",
        evidence=f"Other simulators agree in {agree:,} of {len(results):,} cases.",
        blocks=[Heading("Other simulators"), agreement(programs)],
    )


def _pyss(study: Study) -> Iterator[Case]:
    for log in sorted((study.root / EXPECTED / "schedules").glob("*.swf")):
        for column, scheduler in PYSS_COLUMNS.items():
            yield Case(
                suite="simulators",
                group="pyss",
                id=f"{log.stem}/{scheduler.id}",
                config={"trace": log.stem, "scheduler": scheduler.described},
                inputs=partial(_with_starts, study, log, column),
                measure=_compare_starts,
                expected={"other_starts": Expected(0)},
            )


def _with_starts(study: Study, log: Path, column: str) -> tuple[Trace, Scheduler, Ints]:
    trace, config = prepared(study, str(log), "standard", PYSS_COLUMNS[column])
    rows = study.expected(f"schedules/{log.stem}.csv")
    start_of = {int(row["job_id"]): int(row[column]) for row in rows}
    return trace, config, np.array([start_of[job] for job in trace.job_id])


def _compare_starts(trace: Trace, config: Scheduler, starts: Ints) -> Values:
    schedule = checked(trace, config)
    return values_of(schedule, ["jobs"]) | {"other_starts": np.sum(schedule.start != starts)}


def _whole_logs(
    study: Study, rows: list[dict[str, str]], protocol: str, group: str
) -> Iterator[Case]:
    ending = "" if protocol == "standard" else f"/protocol={protocol}"
    for row in rows:
        rules = row.keys() & {"policy", "backfill", "backfill_order"}
        scheduler = Scheduler.from_description({name: row[name] for name in rules})
        yield Case(
            suite="simulators",
            group=group,
            id=f"{row['trace']}/{scheduler.id}{ending}",
            config={"trace": row["trace"], "scheduler": scheduler.described, "protocol": protocol},
            inputs=partial(prepared, study, row["trace"], protocol, scheduler),
            measure=partial(checked_values, ("jobs", "total_wait", "max_wait", "mean_bsld")),
            expected={name: Expected(int(row[name])) for name in ("jobs", "total_wait", "max_wait")}
            | {"mean_bsld": as_printed(row["mean_bsld"])},
        )
