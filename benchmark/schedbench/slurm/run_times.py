"""How long a job may run, going by the jobs that are most like it and have finished."""

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.slurm.jobs import SiteJobs, distinct
from schedbench.traces.log import DAY

_LATEST = 50  # finished jobs of a kind, of which only so many count
_DOUBT = 2  # as if so many more of the kind's jobs were like those of the next wider kind


class RunTimes:
    """A run is a share of the job's limit, drawn from its user's jobs of that limit and size, or
    else from ever wider kinds of job. With no past, any share is as likely."""

    def __init__(self, jobs: SiteJobs) -> None:
        limit = jobs["requested_time"]
        done = jobs.finished & ~jobs.having("State", "^PREEMPTED")
        self._limit = np.where(limit > 0, limit, jobs["run"][done].max(initial=DAY))
        self._shares = np.minimum(jobs["run"] / self._limit, 1)
        keys = (
            (jobs["user"], limit, jobs["cpus"]),
            (jobs["user"], limit),
            (jobs["user"],),
            (0 * limit,),
        )
        rows = np.flatnonzero(done)[::-1]
        self._kinds = [distinct(*key)[1] for key in keys]
        self._past = [rows[np.argsort(kind[rows], kind="stable")] for kind in self._kinds]
        self._sorted = [kind[past] for kind, past in zip(self._kinds, self._past, strict=True)]

    def drawn(self, rows: Ints, so_far: Ints, chances: Floats) -> Ints:
        """Runs longer than `so_far`, at these quantiles. `chances` may have a row for each draw."""
        limits = self._limit[rows]
        lengths, least = np.empty(chances.shape), so_far / limits
        firsts, same = distinct(self._kinds[0][rows], so_far)
        for first, own in zip(
            firsts,
            np.split(np.argsort(same, kind="stable"), np.cumsum(np.bincount(same))[:-1]),
            strict=True,
        ):
            shares, weights = self._sample(rows[first], min(least[first], 1))
            order = np.argsort(shares, kind="stable")
            lengths[..., own] = np.interp(
                chances[..., own], np.cumsum(weights[order]) - weights[order] / 2, shares[order]
            )
        return np.maximum(np.rint(lengths * limits).astype(np.int64), so_far + 1)

    def _sample(self, row: int, least: float) -> tuple[Floats, Floats]:
        """Shares of the limit that are over `least`, and their weights."""
        samples, weights, left = [], [], 1.0
        for level, (kind, past, kinds) in enumerate(
            zip(self._kinds, self._past, self._sorted, strict=True)
        ):
            first, last = np.searchsorted(kinds, (kind[row], kind[row] + 1))
            shares = self._shares[past[first : min(last, first + (_LATEST << level))]]
            samples.append(shares := shares[shares > least])
            weights.append(np.full(len(shares), left / (len(shares) + _DOUBT)))
            left *= _DOUBT / (len(shares) + _DOUBT)
        even = np.linspace(least, 1, 21)
        return np.concatenate([*samples, even]), np.concatenate(
            [*weights, np.full(len(even), left / len(even))]
        )
