"""What the batch scheduling suites share: checked schedules and their values."""

from collections.abc import Sequence

from schedbench.batch.methods import EACH_TRACE, files_of, loaded
from schedbench.batch.simulation import run
from schedbench.batch.spec import Scheduler
from schedbench.core.schedule import Schedule, check_schedule, starts_digest
from schedbench.study.case import Values
from schedbench.study.study import Study
from schedbench.traces.text import text_sha256
from schedbench.traces.trace import Trace


def prepared(
    study: Study, name: str, protocol: str, scheduler: Scheduler
) -> tuple[Trace, Scheduler]:
    """The trace and the methods, read from disk, with the engine compiled for them."""
    trace = study.trace(name, protocol)
    scheduler = loaded(scheduler, trace, study.root)
    run(trace.window(0, 1), scheduler)
    return trace, scheduler


def checked(trace: Trace, config: Scheduler) -> Schedule:
    schedule = run(trace, config)
    check_schedule(trace, schedule.start, schedule.killed)
    return schedule


def values_of(schedule: Schedule, metrics: Sequence[str]) -> Values:
    values = {name: getattr(schedule.metrics, name) for name in metrics}
    return values | {"starts": starts_digest(schedule.start)}


def checked_values(metrics: Sequence[str], trace: Trace, config: Scheduler) -> Values:
    return values_of(checked(trace, config), metrics)


def hashed_files(study: Study, trace: str, scheduler: Scheduler) -> dict[str, dict[str, str]]:
    """For a case's `shown`: the hash of each file that the scheduler names."""
    names = [str(file).replace(EACH_TRACE, trace) for file in files_of([scheduler], [])]
    present = [name for name in names if (study.root / name).is_file()]
    return {"files": {name: text_sha256(study.root / name) for name in present}}
