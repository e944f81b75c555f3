"""Forecasts at moments of real runs, set against the starts that followed."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Ints
from schedbench.errors import SchedbenchError
from schedbench.kernels.layout import NONE
from schedbench.slurm.conf import number, value_in
from schedbench.slurm.folder import read_folder
from schedbench.slurm.forecasting import futures_of
from schedbench.slurm.present import Present, present_at, present_of, window_of
from schedbench.slurm.tables import rows_in
from schedbench.study.case import Values

WIDTHS = (0.2, 0.4, 0.6, 0.8, 0.9)  # of the ranges that are tested
CUTS = 4


class Moment(NamedTuple):
    """By the row of each job: its real start and Slurm's estimate, or NONE."""

    present: Present
    starts: Ints
    estimates: Ints


def cuts_of(folder: Path) -> tuple[Moment, ...]:
    """The site at evenly spaced moments between its window's start and its last arrival."""
    config, jobs = read_folder(folder, None)
    window, moments = window_of(jobs, None), []
    starts = np.full(jobs["place"].max() + 1, NONE)
    starts[jobs["place"][jobs.ran]] = jobs["start"][jobs.ran]
    for now in np.linspace(window[0], jobs["submit"][-1], CUTS + 2)[1:-1]:
        present = present_at(config, jobs, window, int(now))
        own = starts[present.jobs["place"]]
        moments.append(Moment(present, own, np.full(len(own), NONE)))
    return tuple(moments)


def live_moment(folder: Path) -> Moment:
    """An export, with a starts.txt that says what became of its waiting jobs."""
    present, rows = present_of(folder), rows_in(folder / "starts.txt", ("JobID", "Start"), "")
    by_id = {row["jobid"].value: row for row in rows}
    starts, estimates = (
        np.array(
            [
                value_in(by_id.get(job, {}), key, number(), NONE)
                for job in present.jobs.names("JobID")
            ]
        )
        for key in ("start", "estimate")
    )
    return Moment(present, starts, estimates)


def scored(*moments: Moment) -> Values:
    """Errors are means, in seconds. The best constant is the median of the real times left."""
    edges = [0.5 + sign * width / 2 for sign in (-1, 1) for width in WIDTHS]
    parts, known = [], []
    for present, starts, estimates in moments:
        futures = futures_of(present)
        times = [starts[futures.rows], estimates[futures.rows], *futures.quantiles(0.5, *edges)]
        parts.append(np.array(times)[:, times[0] != NONE] - present.now)
        known.append(times[1][times[0] != NONE] != NONE)
    left, slurms, ours, *bounds = np.hstack(parts)
    if not len(left):
        raise SchedbenchError(
            f"No job of {moments[0].present.name} waited at a moment that was tried."
        )
    lows, highs = np.split(np.array(bounds), 2)
    values: Values = {
        "jobs": len(left),
        "error": np.abs(ours - left).mean(),
        "error_of_now": left.mean(),
        "error_of_constant": np.abs(left - np.median(left)).mean(),
        "inside": ((lows <= left) & (left <= highs)).sum(axis=1),
    }
    if (given := np.concatenate(known)).any():
        values |= {
            "estimated": int(given.sum()),
            "error_of_squeue": np.abs(slurms - left)[given].mean(),
        }
    return values
