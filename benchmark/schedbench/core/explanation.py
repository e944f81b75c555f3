"""Why a job waited, worked out from a finished schedule, so that any method can be explained."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Bools, Ints
from schedbench.core.schedule import Schedule

RUNNING, EARLIER, LATER = "jobs that were running already", "earlier jobs", "later jobs"
RESERVED, HELD = "processors kept for other jobs", "the scheduler's choice"
CAUSES = {
    RUNNING: "the jobs that were running when it came left too little room by themselves",
    EARLIER: "with the jobs that came before it and started since, there was too little room",
    LATER: "it would have fitted but for the jobs that overtook it",
    RESERVED: "it fitted, but was not let in ahead of a waiting job that did not",
    HELD: "it fitted, and so did every other waiting job, but the scheduler held it back",
}


class Overtaker(NamedTuple):
    """A job that came after the explained one, and started before it."""

    job: int
    user: int
    width: int
    held: int  # processor-seconds, during the wait


@dataclass(frozen=True, kw_only=True)
class Explained:
    """Why one job waited. Times are in seconds."""

    job: int  # its id in the log
    user: int
    width: int
    run: int
    estimate: int
    wait: int
    baseline_wait: int
    why: dict[str, int]  # the seconds under each cause, which add up to the wait
    overtaken_by: list[Overtaker]  # those that held most first


def overtook(schedule: Schedule, row: int) -> Bools:
    """For each job, whether it came after the one in `row` and started before it."""
    submit, rows = schedule.trace.submit, np.arange(len(schedule.start))
    later = (submit > submit[row]) | ((submit == submit[row]) & (rows > row))
    return later & (schedule.start < schedule.start[row])


def explained(schedule: Schedule, baseline: Schedule, row: int) -> Explained:
    trace, rows = schedule.trace, np.flatnonzero(overtook(schedule, row))
    seconds = np.minimum(schedule.end[rows], schedule.start[row]) - schedule.start[rows]
    facts = trace.job_id[rows], trace.user[rows], trace.width[rows], seconds * trace.width[rows]
    overtakers = [Overtaker(*each) for each in np.transpose(facts).tolist()]
    return Explained(
        job=int(trace.job_id[row]),
        **{name: int(getattr(trace, name)[row]) for name in ("user", "width", "run", "estimate")},
        wait=int(schedule.wait[row]),
        baseline_wait=int(baseline.wait[row]),
        why=_causes(schedule, row),
        overtaken_by=sorted(overtakers, key=lambda each: -each.held),
    )


def _causes(schedule: Schedule, row: int) -> dict[str, int]:
    trace, start, end = schedule.trace, schedule.start, schedule.end
    need, (first, last) = trace._need, (trace.submit[row], start[row])
    # The machine and the queue stay as they are between these instants.
    instants = np.unique(np.clip(np.concatenate([trace.submit, start, end]), first, last))

    def level(begin: Ints, stop: Ints, amounts: Ints) -> Ints:
        """The sum of the amounts that are held from each instant to the next."""
        steps = (
            np.bincount(np.searchsorted(instants, t), amounts, len(instants) + 1)
            for t in (begin, stop)
        )
        return np.cumsum(next(steps) - next(steps))[: len(instants) - 1].astype(np.int64)

    free = trace.nodes - level(start, end, need)
    of_later = level(start, end, np.where(overtook(schedule, row), need, 0))
    of_running = level(start, end, np.where(start < first, need, 0))
    widest = np.zeros_like(free)  # of the waiting jobs
    waiting = np.flatnonzero((trace.submit < last) & (start > np.maximum(first, trace.submit)))
    for job in waiting[np.argsort(need[waiting])]:
        widest[slice(*np.searchsorted(instants, (trace.submit[job], start[job])))] = need[job]
    rooms = trace.nodes - of_running, free + of_later, free
    cause = np.select([*(room < need[row] for room in rooms), free < widest], [0, 1, 2, 3], 4)
    seconds = np.bincount(cause, np.diff(instants), len(CAUSES)).astype(np.int64).tolist()
    return {name: each for name, each in zip(CAUSES, seconds, strict=True) if each}
