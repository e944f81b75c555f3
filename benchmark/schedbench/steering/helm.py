"""Which SiteFactors of a live Slurm are ours to change, and changing them and putting them back."""

import sys
import time
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.kernels.layout import NONE
from schedbench.reporting.wording import counted
from schedbench.slurm.commands import RefusalError
from schedbench.steering import controller
from schedbench.steering.controller import Listed, Snapshot
from schedbench.steering.found import Found
from schedbench.steering.levels import LEAST_STEP, MOST_FACTOR, relevel
from schedbench.steering.ranking import Ranking

_GONE = ("invalid job id", "already finished", "no longer pending")
_SILENT = (
    "timed out",
    "unable to contact slurm controller",
    "connection refused",
    "authentication",
)
_FAILED = " (failed)"


class Update(NamedTuple):
    job: Listed
    old: int | None  # Slurm shows it only for a job that may start.
    new: int


def _is_a_level(factor: int) -> bool:
    return factor > 0 and factor % LEAST_STEP == 0


class Helm:
    def __init__(self, found: Found, apply: bool, rate: int, cure: str) -> None:
        self.found, self._apply, self._rate, self._cure = found, apply, rate, cure
        self.step, self._next_update = LEAST_STEP, 0.0
        self._unanswered = False  # Such an update may yet be made.
        self._touched = {*found.factors}  # the jobs that an update may have reached
        self._yielded: set[int] = set()  # the jobs whose SiteFactor someone else has changed since

    def check_alone(self, snapshot: Snapshot) -> None:
        """Another user's `steer` has its own file, but its values give it away."""
        for job in snapshot.jobs:
            factor = snapshot.factors.get(job.id, 0)
            if factor > 0 and factor % self.step == 0 and job.family not in self.found.factors:
                raise SchedbenchError(
                    f"Job {job.name} has SiteFactor={factor}, which looks like the work of another "
                    "steer. Stop that one, or run --restore with its file. If there is none, give "
                    "the job another value."
                )

    def _catch_up(self, snapshot: Snapshot) -> None:
        """Forget the jobs that are gone, and leave alone those that someone else has changed."""
        going = [job for job in snapshot.jobs if not job.is_over]
        listed, found = {job.family for job in going}, self.found.factors
        first = {j.family: snapshot.factors[j.id] for j in going if j.id in snapshot.factors}
        for job in (each for each in going if each.id in snapshot.factors):
            factor = snapshot.factors[job.id]
            is_ours = job.family in found and _is_a_level(factor)
            is_usual = factor == found.get(job.family, first[job.family])
            if not (is_ours or is_usual or job.id in self._yielded):
                with suppress(OSError):
                    note(f"Someone else has set job {job.name}'s SiteFactor, so it is left alone.")
                self._yielded.add(job.id)
        self._yielded &= {job.id for job in going}
        self._touched &= listed
        self.found.factors = {job: found[job] for job in found.keys() & listed}

    def plan(self, snapshot: Snapshot, ranking: Ranking, budget: int) -> list[Update]:
        """The updates of one round, from the front of the queue on."""
        self._catch_up(snapshot)
        waiting = [
            job
            for job in snapshot.jobs
            if job.waits and job.id in snapshot.factors and 0 <= job.eligible <= snapshot.now
        ]
        waiting.sort(key=lambda job: (job.eligible, job.family, job.tasks, job.id))
        scores, found = ranking.scores(snapshot, waiting), self.found.factors
        scores[[job.id in self._yielded for job in waiting]] = np.nan
        old = [snapshot.factors[job.id] for job in waiting]
        levels = np.zeros(len(waiting), np.int64)
        for place, (job, factor) in enumerate(zip(waiting, old, strict=True)):
            if factor != found.get(job.family, factor) and job.id not in self._yielded:
                levels[place] = NONE if factor % self.step else factor // self.step
        before = levels.copy()
        relevel(scores, levels, MOST_FACTOR // self.step, budget)
        updates = []
        for place in np.flatnonzero(levels != before).tolist():
            first = found.setdefault(waiting[place].family, old[place])
            updates.append(
                Update(waiting[place], old[place], int(levels[place]) * self.step or first)
            )
        return sorted(updates, key=lambda update: -update.new)

    def make(self, updates: list[Update]) -> None:
        if self._apply:
            self.found.save()
        for update in updates:
            _log(update, self._send(update))

    def put_back(self) -> None:
        cause = sys.exception()  # of the stop, which an error here must not hide
        try:
            left = self._put_back() if self._touched else set()
            problem = f"Slurm refused to update job {min(left)}." if left else ""
        except (SchedbenchError, KeyboardInterrupt) as error:
            left, problem = self._touched, str(error) or "Interrupted."
        if self._apply:
            self.found.factors = {job: f for job, f in self.found.factors.items() if job in left}
            self.found.save()
        if problem:
            raise SchedbenchError(
                f"{cause or ''} {problem} Some jobs may still have steer's SiteFactor. Slurm goes "
                f"on scheduling them. To put their own back, run: {self._cure}".strip()
            )

    def _put_back(self) -> set[int]:
        """Returns the jobs that failed. One that has started counts, since it may be requeued."""
        self._catch_up(snapshot := controller.snapshot())
        found, failed = self.found.factors, set()
        ours = found.keys() & self._touched
        jobs = [
            job
            for job in snapshot.jobs
            if job.family in ours
            and not (job.is_over or job.id in self._yielded)
            and (self._unanswered or snapshot.factors.get(job.id) != found[job.family])
        ]
        verb = "Putting" if self._apply else "Nothing is changed. With --apply, this would put"
        with suppress(OSError):  # A terminal that has hung up must not stop this.
            note(f"{verb} back the SiteFactor of {counted(len(jobs), 'job')}.")
        for job in sorted(jobs, key=lambda job: not job.waits):
            update = Update(job, snapshot.factors.get(job.id), found[job.family])
            if (outcome := self._send(update)) == _FAILED:
                failed.add(job.family)
            with suppress(OSError):
                _log(update, outcome)
        return failed

    def _send(self, update: Update) -> str:
        """Returns the end of its line in the log."""
        if not self._apply:
            return " (not applied)"
        time.sleep(max(0, self._next_update - time.monotonic()))
        self._next_update, family = time.monotonic() + 1 / self._rate, update.job.family
        is_first = family not in self._touched
        self._touched.add(family)
        try:
            controller.set_factor(update.job, update.new)
        except RefusalError as error:
            if error.cause == "permission denied":
                self._touched -= {family} if is_first else set()
                raise SchedbenchError("Slurm lets only an operator set SiteFactor.") from None
            if error.cause in _SILENT:
                self._unanswered = True
                with suppress(OSError):
                    _log(update, " (no answer)")
                raise
            return " (too late)" if error.cause in _GONE else _FAILED
        return ""


def _log(update: Update, outcome: str) -> None:
    was = "" if update.old is None else f" from {update.old}"
    when = f"{datetime.now():%FT%T}"
    print(f"{when} job {update.job.name}: SiteFactor{was} to {update.new}{outcome}")
