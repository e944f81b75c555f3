"""Seeded variants of a trace. They draw from RandomState, whose streams numpy has frozen."""

from dataclasses import replace
from numbers import Real

import numpy as np

from schedbench.arrays import Ints
from schedbench.errors import SchedbenchError, check_count
from schedbench.traces.protocols import protocol_named
from schedbench.traces.trace import COLUMNS, MAX_JOBS, MAX_SECONDS, WEEK, Trace

SHARE, SECONDS = 0.1, 60  # of the jobs that shaking moves, and how far
LOADS = (0.01, 100)


def with_load(trace: Trace, factor: float) -> Trace:
    if not (isinstance(factor, Real) and LOADS[0] <= float(factor) <= LOADS[1]):
        raise SchedbenchError(
            f"A load is a factor from {LOADS[0]} to {LOADS[1]}, such as 1.2, not {factor!r}."
        )
    whole, first = trace._whole, trace._whole.submit[0]
    submit = first + np.rint((whole.submit - first) / factor).astype(np.int64)
    if submit.max() > MAX_SECONDS:
        raise SchedbenchError(f"At that load {trace.name} is past {MAX_SECONDS:,} s. Raise it.")
    return replace(whole, submit=submit).window(trace._offset, len(trace))


def shaken(trace: Trace, seed: int) -> Trace:
    """After Tsafrir, Ouaknine and Feitelson (MASCOTS 2007). A schedule is chaotic: a job that
    comes a few seconds later can move thousands. A result that does not survive this is luck."""
    whole, random = trace._whole, _generator(seed)
    moved = random.permutation(len(whole))[: round(SHARE * len(whole))]
    submit = whole.submit.copy()
    shifts = random.randint(-SECONDS, SECONDS + 1, len(moved), dtype=np.int64)
    submit[moved] = np.maximum(submit[moved] + shifts, min(0, submit.min()))
    columns = {name: getattr(whole, name) for name in COLUMNS}
    columns["submit"] = submit
    if "submit" in protocol_named(trace.protocol).order:
        order = np.argsort(submit, kind="stable")
        columns = {name: column[order] for name, column in columns.items()}
    return replace(whole, **columns).window(trace._offset, len(trace))


def resampled(trace: Trace, seed: int) -> Trace:
    """After Zakay and Feitelson, who resample whole users. A user's week keeps its jobs and their
    times of the week, and the user stays active from the same week to the same week."""
    random, week = _generator(seed), (trace.submit - trace.submit.min()) // WEEK
    order = np.lexsort((week, trace._user_index))
    rows: list[Ints] = []
    moves: list[Ints] = []
    for own in np.split(order, np.flatnonzero(np.diff(trace._user_index[order])) + 1):
        weeks = np.arange(week[own[0]], week[own[-1]] + 1)
        drawn = random.choice(weeks, len(weeks))
        low, high = (np.searchsorted(week[own], drawn, side) for side in ("left", "right"))
        rows += [own[a:b] for a, b in zip(low.tolist(), high.tolist(), strict=True) if a < b]
        moves.append(np.repeat(weeks - drawn, high - low))
    if not 0 < sum(map(len, rows)) <= MAX_JOBS:
        raise SchedbenchError(
            f"Seed {seed} draws no jobs of {trace.name}, or too many. Try another."
        )
    taken = np.concatenate(rows)
    submit = trace.submit[taken] + WEEK * np.concatenate(moves)
    order = np.lexsort((taken, submit))
    columns = {name: getattr(trace, name)[taken[order]] for name in COLUMNS}
    # New ids, so that nothing that was worked out for the old jobs is taken to be of these.
    columns["job_id"] = trace._whole.job_id.max() + 1 + np.arange(len(order))
    columns |= {"submit": submit[order], "recorded_wait": np.full(len(order), -1)}
    note = (
        f"Its users' weeks were resampled with seed {seed}; the counts of cleaning are the log's."
    )
    return replace(trace, **columns, _source=None, _offset=0, _notes=(*trace._notes, note))


def _generator(seed: int) -> np.random.RandomState:
    check_count("seed", seed, 0, 2**32 - 1)
    return np.random.RandomState(seed)
