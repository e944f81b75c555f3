"""Read Slurm's accounting records, as `sacct --parsable2` prints them."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from schedbench.arrays import Ints
from schedbench.errors import SchedbenchError
from schedbench.traces import sacct_values as values
from schedbench.traces.cleaning import describe_cleaning
from schedbench.traces.log import UNKNOWN, Log, check_job_count, check_unique, renumber
from schedbench.traces.sacct_rows import JOB_ID, Table
from schedbench.traces.text import Block, excerpt, line_error

_SWF_STATUS = {"COMPLETED": 1, "CANCELLED": 5, "": UNKNOWN}  # Any other end is 0, a failure.
_UNFINISHED = ("RUNNING", "SUSPENDED")


class _JobId(NamedTuple):
    job: int
    task: int = UNKNOWN  # of an array, or the component of a heterogeneous job
    left_out: str = ""


def _job_id(text: str) -> _JobId:
    if not (match := JOB_ID.fullmatch(text)):
        raise ValueError("must be a job id such as 101, 101_3 or 101+0")
    job, task, pending_tasks, step = match.groups()
    left_out = "dropped_step" if step else "dropped_never_started" if pending_tasks else ""
    return _JobId(int(job), int(task or UNKNOWN), left_out)


def _state(text: str) -> str:
    return text.upper().partition(" ")[0].rstrip("+")


class _Row(NamedTuple):
    id: _JobId
    submit: int
    eligible: int
    start: int
    end: int
    elapsed: int
    limit: int
    allocated: int
    requested: int
    state: str
    user: str
    group: str
    partition: str


# For each field of a row, the columns that can supply it, best first.
_COLUMNS: dict[str, dict[str, Callable[[str], Any]]] = {
    "id": {"JobIDRaw": _job_id, "JobID": _job_id},
    "submit": {"Submit": values.timestamp},
    "eligible": {"Eligible": values.timestamp},
    "start": {"Start": values.timestamp},
    "end": {"End": values.timestamp},
    "elapsed": {"ElapsedRaw": values.seconds, "Elapsed": values.duration},
    "limit": {"TimelimitRaw": values.minutes, "Timelimit": values.duration},
    "allocated": {"NCPUS": values.count, "AllocCPUS": values.count},
    "requested": {"ReqCPUS": values.count},
    "state": {"State": _state},
    "user": {"User": str, "UID": str},
    "group": {"Account": str, "Group": str, "GID": str},
    "partition": {"Partition": str},
}
_REQUIRED = (("submit",), ("start",), ("end", "elapsed"), ("allocated", "requested"))
_NAMED = ("user", "group", "partition")
_STORED = (
    "line", "job_id", "task", "submit", "wait", "run", "requested_time",
    "allocated", "requested", "status", *_NAMED,
)  # fmt: skip


def read_sacct(path: Path, name: str, header: tuple[int, str], blocks: Iterable[Block]) -> Log:
    table = Table(path, header[1])
    parser = _Parser(table, header[0])
    counts = dict.fromkeys(("dropped_step", "dropped_never_started", "dropped_still_running"), 0)
    codes: defaultdict[str, int] = defaultdict(count().__next__, {"": UNKNOWN})
    stored, highest_id = array("q"), 0
    for line, fields, spans_lines in table.rows(blocks):
        row = parser.read(line, fields, spans_lines)
        highest_id = max(highest_id, row.id.job)
        if rule := parser.reason_to_leave_out(row):
            counts[rule] += 1
        else:
            stored.fromlist([line, *_numbers(row), *[codes[text] for text in row[-len(_NAMED) :]]])
            check_job_count(path, len(stored) // len(_STORED))
    counts["changed_line_joined"] = table.joined_lines
    if not stored:
        raise SchedbenchError(
            f"{path} has no jobs that have finished. Run sacct with --allusers and an earlier "
            f"--starttime. {describe_cleaning(counts)}".rstrip()
        )
    columns = dict(zip(_STORED, np.reshape(stored, (-1, len(_STORED))).T, strict=True))
    _assign_ids(path, columns, highest_id)
    return _log(name, columns, {code: text for text, code in codes.items()}, counts)


class _Parser:
    def __init__(self, table: Table, header_line: int) -> None:
        self._table = table
        self._columns = {
            field: (column, table.names.index(column.lower()), parse)
            for field, choices in _COLUMNS.items()
            for column, parse in reversed(choices.items())
            if column.lower() in table.names
        }
        for fields in _REQUIRED:
            if not any(field in self._columns for field in fields):
                wanted = " or ".join(column for field in fields for column in _COLUMNS[field])
                problem = f"there is no column {wanted}. Add it to sacct's --format."
                raise line_error(table.path, header_line, problem)
        self._blank: list[Any] = ["" if f in ("state", *_NAMED) else UNKNOWN for f in _Row._fields]
        self._plan = [(_Row._fields.index(f), *column) for f, column in self._columns.items()]

    def read(self, line: int, fields: list[str], spans_lines: bool) -> _Row:
        expected = len(self._table.names)
        if len(fields) == expected and not spans_lines:
            return self._parse(line, fields)
        rows, errors = set(), []
        for reading in self._table.readings(fields):
            try:
                rows.add(self._parse(line, reading))
            except SchedbenchError as error:
                errors.append(error)
        if len(rows) == 1:
            return rows.pop()
        if rows:
            problem = "it is unclear which column holds a '|'. Export the log without job names."
        elif errors:
            raise errors[0]
        elif spans_lines:
            problem = "this row, or the line after it, is broken. Repair or remove it."
        else:
            problem = f"expected {expected} fields but found {len(fields)}. Repair or remove it."
        raise line_error(self._table.path, line, problem)

    def reason_to_leave_out(self, row: _Row) -> str:
        if row.id.left_out:
            return row.id.left_out
        if row.start == UNKNOWN or row.state == "PENDING":
            return "dropped_never_started"
        if row.state in _UNFINISHED or (row.end == UNKNOWN and "end" in self._columns):
            return "dropped_still_running"
        return ""

    def _parse(self, line: int, fields: list[str]) -> _Row:
        row = self._blank.copy()
        for slot, column, position, parse in self._plan:
            try:
                row[slot] = parse(fields[position].strip())
            except ValueError as error:
                problem = f"{column} is {excerpt(fields[position])}, but {error}."
                raise line_error(self._table.path, line, problem) from None
        return _Row._make(row)


def _numbers(row: _Row) -> tuple[int, ...]:
    queued = max(row.submit, row.eligible)
    wait = row.start - queued if UNKNOWN < queued <= row.start else UNKNOWN
    # Elapsed is right even across a change to summer time.
    run = row.end - row.start if row.elapsed == UNKNOWN else row.elapsed
    status = _SWF_STATUS.get(row.state, 0)
    job, task, _ = row.id
    return job, task, queued, wait, run, row.limit, row.allocated, row.requested, status


def _log(name: str, columns: dict[str, Ints], texts: dict[int, str], counts: dict[str, int]) -> Log:
    submit = columns["submit"]
    known = submit != UNKNOWN
    epoch = int(submit[known].min()) if known.any() else 0
    columns["submit"] = np.where(known, submit - epoch, UNKNOWN)
    arrival_order, names = np.lexsort((columns["job_id"], submit)), {}
    for field in _NAMED:
        columns[field], codes = renumber(columns[field], arrival_order)
        names[field] = {number: texts[code] for number, code in enumerate(codes, 1)}
    return Log(
        name,
        columns,
        epoch=epoch,
        partition_names=names["partition"],
        user_names=names["user"],
        counts=counts,
    )


def _assign_ids(path: Path, columns: dict[str, Ints], highest_id: int) -> None:
    """Plain jobs keep Slurm's ids; tasks and components get new ones above them, in order."""
    line, job, task = columns.pop("line"), columns["job_id"], columns.pop("task")
    is_task = task != UNKNOWN
    pairs = np.rec.fromarrays([job[is_task], task[is_task]])
    columns["job_id"] = job_id = job.copy()
    job_id[is_task] = highest_id + 1 + np.unique(pairs, return_inverse=True)[1]
    check_unique(path, job_id, lambda index: f"line {line[index]}", shown=job)
