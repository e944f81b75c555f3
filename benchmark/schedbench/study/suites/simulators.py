"""Agreement with other simulators: pyss start by start, and a separate program on whole logs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from schedbench.arrays import Ints
from schedbench.batch.config import Config
from schedbench.study.case import Case, Expected, Values
from schedbench.study.params.batch import Scheduler
from schedbench.study.study import Study
from schedbench.study.suites.outside import FOLDER, as_printed, rows_of
from schedbench.study.suites.scheduling import case_id, checked, prepared, values_of
from schedbench.traces.trace import Trace

PYSS_COLUMNS = {
    "none": Scheduler(backfill="none"),
    "easy": Scheduler(backfill="easy"),
    "easy_sjf_order": Scheduler(backfill="easy", backfill_order="sjf"),
    "conservative": Scheduler(backfill="conservative"),
}


def cases(study: Study) -> Iterator[Case]:
    if "simulators" in study.params.reproduction:
        yield from _pyss(study)
        yield from _whole_logs(study, "whole_logs.csv", "standard", "whole-logs")
        if (study.root / FOLDER / "blind.csv").exists():  # The first studies have none.
            yield from _whole_logs(study, "blind.csv", "blind", "blind")


def _pyss(study: Study) -> Iterator[Case]:
    for log in sorted((study.root / FOLDER / "schedules").glob("*.swf")):
        for column, scheduler in PYSS_COLUMNS.items():
            yield Case(
                suite="simulators",
                group="pyss",
                id=case_id(log.stem, scheduler.described),
                config={"trace": log.stem, "scheduler": scheduler.described},
                inputs=partial(_with_starts, study, log, column),
                measure=_compare_starts,
                expected={"other_starts": Expected(0)},
            )


def _with_starts(study: Study, log: Path, column: str) -> tuple[Trace, Config, Ints]:
    trace, config = prepared(study, str(log), "standard", PYSS_COLUMNS[column].config())
    rows = rows_of(study, f"schedules/{log.stem}.csv")
    start_of = {int(row["job_id"]): int(row[column]) for row in rows}
    return trace, config, np.array([start_of[job] for job in trace.job_id])


def _compare_starts(trace: Trace, config: Config, starts: Ints) -> Values:
    schedule = checked(trace, config)
    return values_of(schedule, ["jobs"]) | {"other_starts": np.sum(schedule.start != starts)}


def _whole_logs(study: Study, file: str, protocol: str, group: str) -> Iterator[Case]:
    named = {} if protocol == "standard" else {"protocol": protocol}
    for row in rows_of(study, file):
        rules = {
            name: row[name] for name in ("policy", "backfill", "backfill_order") if name in row
        }
        scheduler = Scheduler.model_validate(rules)
        config = scheduler.config(scheduler.policy)
        yield Case(
            suite="simulators",
            group=group,
            id=case_id(row["trace"], scheduler.described | named),
            config={"trace": row["trace"], "scheduler": scheduler.described} | named,
            inputs=partial(prepared, study, row["trace"], protocol, config),
            measure=_totals,
            expected={name: Expected(int(row[name])) for name in ("jobs", "total_wait", "max_wait")}
            | {"mean_bsld": as_printed(row["mean_bsld"])},
        )


def _totals(trace: Trace, config: Config) -> Values:
    return values_of(checked(trace, config), ("jobs", "total_wait", "max_wait", "mean_bsld"))
