"""Records that share a job id: copies of one record, runs of one job, or different jobs.

Besides a log's fields, `columns` may hold `task`, which tells apart the jobs of one array.
"""

import numpy as np

from schedbench.arrays import Bools, Ints
from schedbench.traces.log import UNKNOWN

Columns = dict[str, Ints]


def drop_copies(columns: Columns) -> int:
    """Keep one of the records that have an id and agree in all. Returns how many went."""
    if len(copies := copies_in(columns)):
        columns.update({name: np.delete(each, copies) for name, each in columns.items()})
    return len(copies)


def copies_in(columns: Columns) -> Ints:
    rows = _sharing_an_id(columns)
    return rows[_as_before(rows, *columns.values()) & (columns["job_id"][rows] != UNKNOWN)]


def separate_runs(columns: Columns) -> int:
    """Make each record of a job begin where the one before it ended, going by `start` and `end`.

    Slurm's last record of a resized job covers the whole job again. Returns how many those are.
    """
    rows, resized = _sharing_an_id(columns, "cluster", "end"), 0
    same_job = [columns[name] for name in ("job_id", "task", "cluster", "user") if name in columns]
    follows = _as_before(rows, *same_job)
    submit, wait, start, end, run = (columns[k] for k in ("submit", "wait", "start", "end", "run"))
    for place in np.flatnonzero(follows).tolist():
        row, before = rows[place], rows[place - 1]
        if start[row] <= start[before] < end[before]:
            earlier = place
            while follows[earlier] and start[rows[earlier - 1]] >= start[row]:
                earlier -= 1
                run[row] = max(0, run[row] - run[rows[earlier]])
            start[row], resized = end[before], resized + 1
        if submit[row] != UNKNOWN and end[before] <= start[row]:
            submit[row] = max(submit[row], end[before])
            wait[row] = max(start[row] - submit[row], UNKNOWN)
    return resized


def give_ids(columns: Columns, highest: int) -> int:
    """Tasks, and later uses of an id, get ids above `highest`. Returns how many later uses."""
    rows, job = _sharing_an_id(columns), columns["job_id"]
    task = columns.pop("task", np.broadcast_to(UNKNOWN, len(job)))
    again = rows[_as_before(rows, job, task)]
    new = np.flatnonzero(task != UNKNOWN)
    new = np.concatenate([new[~np.isin(new, again)], again])
    job[new[np.lexsort((task[new], job[new]))]] = highest + 1 + np.arange(len(new))
    return len(again)


def _sharing_an_id(columns: Columns, *then_by: str) -> Ints:
    """The rows that share an id with another, in an order that does not depend on the file's."""
    job = columns["job_id"]
    if (job[1:] > job[:-1]).all():
        return np.zeros(0, np.int64)
    _, index, uses = np.unique(job, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(uses[index] > 1)
    keys = dict.fromkeys(("job_id", "task", *then_by, "submit", "wait", "run", *columns))
    return rows[np.lexsort([columns[key][rows] for key in reversed(keys) if key in columns])]


def _as_before(rows: Ints, *columns: Ints) -> Bools:
    """Whether each of the rows agrees with the one before it in all these columns."""
    same = np.arange(len(rows)) > 0
    for column in columns:
        same[1:] &= column[rows[1:]] == column[rows[:-1]]
    return same
