"""Why a job waited, worked out from a finished schedule, so that any method can be explained."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Bools, Ints
from schedbench.core.schedule import Schedule
from schedbench.errors import SchedbenchError, check_count
from schedbench.traces.text import excerpt

MAX_EXPLAINED, _OF_A_USER = 100, 3
RUNNING, EARLIER, LATER = "jobs that were running already", "earlier jobs", "later jobs"
RESERVED, HELD = "processors kept for other jobs", "the scheduler's choice"
CAUSES = {
    RUNNING: "the jobs that were running when it came left too little room by themselves",
    EARLIER: "with the jobs that came before it and started since, there was too little room",
    LATER: "it would have fitted but for the jobs that overtook it",
    RESERVED: "it fitted, but was not let in ahead of a waiting job that did not",
    HELD: "it fitted, and so did every other waiting job, but the scheduler held it back",
}


class Asked(NamedTuple):
    """Which jobs to explain: some by id, and the `worst` waits of one `user` or of everyone."""

    ids: list[str]
    worst: int
    user: str

    @classmethod
    def of(cls, ids: Iterable[object], worst: int | None, user: object) -> "Asked":
        texts, name = [*map(str, ids)], "" if user is None else str(user)
        worst = (_OF_A_USER if name else int(not texts)) if worst is None else worst
        check_count("worst", worst, 0, MAX_EXPLAINED)
        check_count("The number of jobs to explain", worst + len(texts), 1, MAX_EXPLAINED)
        return cls(texts, worst, name)

    def user_among(self, numbers: Mapping[str, int], present: Ints) -> int:
        """The user's number, from a name or from a number such as 3 or `user 3`."""
        digits = self.user.removeprefix("user ")
        number = numbers.get(self.user, int(digits) if digits.isdecimal() else None)
        if number is None or number not in present:
            close = difflib.get_close_matches(self.user, numbers, 1)
            fix = f"Did you mean {close[0]}?" if close else "Give a user's name or number."
            raise SchedbenchError(f"User {excerpt(self.user)} has no job here. {fix}")
        return number


class Overtaker(NamedTuple):
    """A job that came after the explained one, and started before it."""

    job: int | str
    user: int
    width: int
    held: int  # processor-seconds, during the wait


@dataclass(frozen=True, kw_only=True)
class Explained:
    """Why one job waited. Times are in seconds."""

    job: int | str  # its id in the log
    user: int
    width: int
    run: int
    estimate: int
    wait: int
    baseline_wait: int
    why: dict[str, int]  # the seconds under each cause, which add up to the wait
    overtaken_by: list[Overtaker]  # those that held most first
    recorded_wait: int | None = None  # on a site, its wait under Slurm
    reason: str = ""  # on a site, the last Reason that Slurm gave
    gpus: int = 0  # on a site, those that it asked for
    note: str = ""  # what else a reader must know
    started: bool = True  # A job that did not is explained until its turn, or until it left.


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
        user=int(trace.user[row]),
        width=int(trace.width[row]),
        run=int(trace.run[row]),
        estimate=int(trace.estimate[row]),
        wait=int(schedule.wait[row]),
        baseline_wait=int(baseline.wait[row]),
        why=_causes(schedule, row),
        overtaken_by=sorted(overtakers, key=lambda each: -each.held),
        note=_trial_of(schedule, row),
    )


def _trial_of(schedule: Schedule, row: int) -> str:
    rows, starts, ends = schedule.runs
    if len(own := np.flatnonzero(rows == row)) == 1:
        return ""
    start, end = starts[own[1]], ends[own[1]]
    return (
        f"Its trial began {start - schedule.trace.submit[row]:,} s after it came, and was killed "
        f"after {end - start:,} s. That time counts as waiting."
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
