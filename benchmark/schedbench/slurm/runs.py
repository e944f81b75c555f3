"""A job is all the runs of one JobID.

A preempted run is an outcome of the schedule, so it is merged into the job, which a replay may or
may not preempt. A run that ended otherwise, as when its node failed, is followed by the next.
"""

import numpy as np

from schedbench.arrays import Bools, Ints
from schedbench.kernels.layout import NONE
from schedbench.slurm.jobs import SiteJobs, distinct
from schedbench.slurm.run_times import RunTimes
from schedbench.traces.log import DAY, UNKNOWN


def earlier_runs(jobs: SiteJobs) -> Ints:
    """For each row, that of the same job's run before it, or NONE. Ids are used again in time."""
    job = distinct(jobs["job_id"], jobs["task"], jobs["user"])[1]
    order, before = np.argsort(job, kind="stable"), np.full(len(jobs), NONE)
    same = job[order[1:]] == job[order[:-1]]
    first, second = order[:-1][same], order[1:][same]
    gap = jobs["submitted"][second] - jobs["end"][first]
    goes_on = jobs.ran[first] & (gap < DAY) & (jobs["submit"][second] >= jobs["end"][first])
    before[second[goes_on]] = first[goes_on]
    return before


def joined(jobs: SiteJobs) -> SiteJobs:
    """The jobs, each with what its runs come to.

    `length` is how long it runs if it is left alone, and `finish` when it last ended. `follows` and
    `last_run` are rows: the run before it that was not preempted, and the job's last such run.
    """
    before, cut = earlier_runs(jobs), jobs.ran & jobs.having("State", "^PREEMPTED")
    rows, waits = np.arange(len(jobs)), np.maximum(jobs["wait"], 0) * jobs.ran
    whole = np.where(jobs.pinned, jobs["end"] - jobs["start"], jobs["run"])
    merged: Bools = (before != NONE) & cut[before]
    owner, job = rows.copy(), rows.copy()  # the run that each is merged into, and its job's first
    for row in np.flatnonzero(before != NONE).tolist():
        owner[row], job[row] = owner[before[row]] if merged[row] else row, job[before[row]]
    last, length, final = rows.copy(), np.zeros(len(jobs), np.int64), rows.copy()
    np.maximum.at(last, owner, rows)
    np.maximum.at(final, job, rows)
    np.maximum.at(length, owner, whole * jobs.ran)
    finished = jobs.finished
    preempted, completed = cut & ~merged, (finished & ~cut)[last]
    if len(unknown := np.flatnonzero(preempted & ~completed)):
        length[unknown] = RunTimes(jobs).drawn(unknown, length[unknown], np.full(len(unknown), 0.5))
    again = preempted & completed
    length[again] = np.maximum(jobs["run"][last], (jobs["run"] + 1) * jobs.pinned)[again]
    places = np.cumsum(~merged) - 1

    def total(values: Ints) -> Ints:
        return np.bincount(job, values, len(jobs)).astype(np.int64)

    jobs.columns.update(
        length=length,
        finish=jobs["end"][last],
        follows=np.where(before != NONE, places[owner[before]], NONE),
        last_run=places[owner[final]],
        whole_wait=np.where(jobs["wait"] < 0, UNKNOWN, total(waits)),
        turnaround=np.where(finished[final], jobs["end"][final] - jobs["submitted"], UNKNOWN),
        preemptions=total(cut * 1 + (jobs["paused"] > 0)),  # sacct adds up all of a run's pauses.
        lost=total(cut * jobs["run"] * np.maximum(jobs["allocated"], jobs["cpus"])),
        requeued=(last != rows).astype(np.int64),
    )
    return jobs.keeping(~merged) if merged.any() else jobs
