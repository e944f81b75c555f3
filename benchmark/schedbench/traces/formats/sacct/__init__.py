"""Read Slurm's accounting records, as `sacct --parsable2` prints them."""

from collections import Counter
from itertools import chain
from pathlib import Path

import numpy as np

from schedbench.arrays import Bools, Ints
from schedbench.errors import SchedbenchError
from schedbench.traces.cleaning import describe_cleaning
from schedbench.traces.formats import Opening, Source
from schedbench.traces.formats.sacct.columns import NAME_COLUMNS, ColumnReader
from schedbench.traces.formats.sacct.rows import Table, is_header
from schedbench.traces.formats.sacct.values import PENDING, PENDING_TASKS, RUNNING, STEP
from schedbench.traces.log import (
    FIELDS,
    UNKNOWN,
    Collector,
    Log,
    apply_drops,
    check_unique,
    renumber,
)
from schedbench.traces.text import Block, line_error

MIN_ROW_PIPES = 2  # A command line may well have one.


def recognises(opening: Opening) -> bool:
    """Also an export with the wrong options, so that the error can name them."""
    if any(is_header(line) or _is_row(line) for _, line in opening):
        return True
    return bool(opening) and "jobid" in opening[0][1].partition(";")[0].lower()


def _is_row(line: str) -> bool:
    return line.count("|") >= MIN_ROW_PIPES and ";" not in line


def _header_place(source: Source) -> int:
    for place, (number, line) in enumerate(source.opening):
        if is_header(line):
            return place
        if _is_row(line):
            problem = "no header with a JobID column comes first. Run sacct without --noheader."
            raise line_error(source.path, number, problem)
    problem = "the columns are not separated by '|'. Run sacct with --parsable2."
    raise line_error(source.path, source.opening[0][0], problem)


def read(source: Source) -> Log:
    path, name, opening, blocks = source
    counts = Counter(dropped_above_header=_header_place(source))
    line, header = opening[counts["dropped_above_header"]]
    table, first = Table(path, header), next(blocks)
    below = Block(line + 1, first.lines[line + 1 - first.first_line :])
    reader, jobs, highest_id = ColumnReader(table, line), Collector(path), 0
    for batch in reader.batches(chain([below], blocks)):
        rows = Log(name, batch)
        keep, dropped = apply_drops(_not_finished_jobs(rows))
        counts.update(dropped)
        jobs.add({field: column[keep] for field, column in _swf_fields(rows).items()})
        highest_id = max(highest_id, rows["job_id"].max())
    counts["changed_line_joined"] = table.joined_lines
    if not len(jobs):
        raise SchedbenchError(
            f"{path} has no jobs that have finished. Run sacct with --allusers and an earlier "
            f"--starttime. {describe_cleaning(counts)}".rstrip()
        )
    columns = jobs.columns()
    _assign_ids(path, columns, highest_id)
    names = _number_names(columns, reader.name_codes)
    submit = columns["submit"]
    epoch = int(submit.min(where=submit != UNKNOWN, initial=max(submit.max(), 0)))
    submit[submit != UNKNOWN] -= epoch
    return Log(
        name,
        columns,
        path,
        epoch=epoch,
        partition_names=names["partition"],
        user_names=names["user"],
        counts=dict(counts),
    )


def _not_finished_jobs(rows: Log) -> dict[str, Bools]:
    no_end = (rows["end"] == UNKNOWN) & ("end" in rows.columns)
    no_start = (rows["start"] == UNKNOWN) | (rows["task"] == PENDING_TASKS)
    return {
        "dropped_step": rows["task"] == STEP,
        "dropped_never_started": no_start | (rows["status"] == PENDING),
        "dropped_still_running": no_end | (rows["status"] == RUNNING),
    }


def _swf_fields(rows: Log) -> dict[str, Ints]:
    queued, start = np.maximum(rows["submit"], rows["eligible"]), rows["start"]
    return {field: rows[field] for field in (*FIELDS, "line", "task")} | {
        "submit": queued,
        "wait": np.where((queued != UNKNOWN) & (queued <= start), start - queued, UNKNOWN),
        # Elapsed is right even across a change to summer time.
        "run": np.where(rows["elapsed"] == UNKNOWN, rows["end"] - start, rows["elapsed"]),
    }


def _assign_ids(path: Path, columns: dict[str, Ints], highest_id: int) -> None:
    """Plain jobs keep Slurm's ids; tasks and components get new ones above them, in order."""
    line, job, task = columns.pop("line"), columns["job_id"], columns.pop("task")
    tasks = np.flatnonzero(task != UNKNOWN)
    tasks = tasks[np.lexsort((task[tasks], job[tasks]))]
    is_new = (np.diff(job[tasks], prepend=-1) != 0) | (np.diff(task[tasks], prepend=-1) != 0)
    columns["job_id"] = job_id = job.copy()
    job_id[tasks] = highest_id + np.cumsum(is_new)
    check_unique(path, job_id, lambda index: f"line {line[index]}", shown=job)


def _number_names(columns: dict[str, Ints], codes: dict[str, int]) -> dict[str, dict[int, str]]:
    """Number names by their first job, so that the order of the rows does not matter."""
    texts = {code: text for text, code in codes.items()}
    arrival_order, names = np.lexsort((columns["job_id"], columns["submit"])), {}
    for field in NAME_COLUMNS:
        columns[field], in_turn = renumber(columns[field], arrival_order)
        names[field] = {number: texts[code] for number, code in enumerate(in_turn, 1)}
    return names
