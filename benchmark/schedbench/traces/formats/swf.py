"""Read the Standard Workload Format."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.arrays import Ints, Records
from schedbench.errors import SchedbenchError
from schedbench.traces import repeats
from schedbench.traces.log import FIELDS, LIMITS, MAX_SECONDS, UNKNOWN, Log
from schedbench.traces.source import Collector, Source
from schedbench.traces.tables import OPENING_LINES
from schedbench.traces.text import Block, excerpt, line_error
from schedbench.traces.values import WHOLE_WIDTH

SWF_FIELDS = (
    "job_id", "submit", "wait", "run", "allocated", "cpu_time", "used_memory", "requested",
    "requested_time", "memory", "status", "user", "group", "executable", "queue", "partition",
    "preceding_job", "think_time",
)  # fmt: skip

# Integers parse twice as fast, and most logs have decimals only in the two measured averages.
_USUAL_ROW = np.dtype(
    [(name, float if name in ("cpu_time", "used_memory") else np.int64) for name in SWF_FIELDS]
)
_DECIMAL_ROW = np.dtype([(name, float) for name in SWF_FIELDS])
# Before 2.3, numpy truncates a decimal in an integer column instead of refusing it.
_ROW_TYPES = (
    (_USUAL_ROW, _DECIMAL_ROW)
    if np.lib.NumpyVersion(np.__version__) >= "2.3.0"
    else (_DECIMAL_ROW,)
)
MAX_COMMENTS = 1_000_000
_CONTINUED, _LAST_PART_FAILED = 2, 4  # the first and last status that a part of a job may have

_OTHER_LINE = re.compile(r"\n(?! *[0-9])")
_TITLES = re.compile(
    r"(\S+\s+){1,3}\S*(sub|arriv).*(wait|queu|delay).*(run|exec|dur)", re.IGNORECASE
)

# The few header values that matter, in any case and wherever in the file they stand.
_ENTRY = re.compile(
    r"[;#\s]*(maxprocs|maxnodes|unixstarttime|timezonestring|partition)\s*:\s*(\S.*)", re.IGNORECASE
)
# Text may follow a number, unless it could be more of it, as in 4K, 1.5 or 1 024.
_NUMBER = re.compile(r"\+?(\d{1,3}(?:,\d{3}){1,5}|\d{1,18})(?:\.0*)?(?!\w|[.,]\d| \d{3}\b)")
_PARTITION = re.compile(r"(\d{1,5})\s+(\S{1,200})")


class Header:
    def __init__(self, path: Path) -> None:
        self.sizes: dict[str, int] = {}
        self.size_problem = ""  # It matters only if the user gives no size.
        self.epoch: int | None = None
        self.time_zone = "UTC"
        self.partition_names: dict[int, str] = {}
        self._path = path
        self._comments = 0

    def read(self, line: int, comment: str) -> None:
        self._comments += 1
        if self._comments > MAX_COMMENTS:
            raise SchedbenchError(
                f"{self._path} is past the limit of {MAX_COMMENTS:,} comment lines. Remove some."
            )
        if not (entry := _ENTRY.match(comment)):
            return
        key, value = entry[1].lower(), entry[2]
        if key == "timezonestring":
            self.time_zone = value.split()[0]
        elif key == "partition":
            if match := _PARTITION.match(value):
                self.partition_names[int(match[1])] = match[2]
        elif key == "unixstarttime":
            if (epoch := _number(value)) is not None and epoch <= MAX_SECONDS:
                self.epoch = epoch
        elif problem := self._read_size(key, value):
            self.size_problem = str(line_error(self._path, line, f"{entry[1]} {problem}"))

    def _read_size(self, key: str, value: str) -> str | None:
        """N/A, -1 and 0 all mean that the size is not given here."""
        size = _number(value)
        if size is None and value[0].isdigit():
            return f"is {excerpt(value)}, which is not a whole number."
        if size and self.sizes.setdefault(key, size) != size:
            return f"is {size} here, but {self.sizes[key]} above."
        return None


def _number(value: str) -> int | None:
    return int(match[1].replace(",", "")) if (match := _NUMBER.match(value)) else None


def recognises(_source: Source) -> bool:
    return True


def has_jobs(source: Source) -> bool:
    """Whether it opens as SWF does, under any titles. A table of 18 numbers is something else."""
    for _, line in source.opening:
        if line.lstrip()[0] not in ";#" and not _is_title(line):
            return sum(map(_is_number, line.split()[: len(SWF_FIELDS)])) == len(SWF_FIELDS)
    return False


def read(source: Source) -> Log:
    path, reader = source.path, _Reader(source.path)
    jobs = Collector(path, lambda text: text.count("\n") - len(_OTHER_LINE.findall(text)))
    for block in source.blocks():
        numbers, lines = reader.job_lines(block)
        if lines:
            jobs.add(reader.columns(numbers, lines))
    if not len(jobs):
        raise SchedbenchError(
            f"{path} has no jobs in a format that is known. An SWF file has one line of 18 numbers "
            "a job, and any other table needs --columns."
        )
    columns, header, counts = jobs.columns(), reader.header, reader.counts
    counts.update(_join_parts(columns), dropped_repeat=repeats.drop_copies(columns))
    counts["changed_id"] = repeats.give_ids(columns, int(columns["job_id"].max(initial=0)))
    dependent = np.count_nonzero(columns["preceding_job"] > 0)
    for name in ("preceding_job", "think_time"):
        if (columns[name] == UNKNOWN).all():  # as in most logs, which then need no room for it
            del columns[name]
    note = (
        f"Dependencies are ignored: field 17 names a preceding job for {dependent:,} of its jobs, "
        "but each joins the queue at its submit time."
    )
    return Log(
        source.name,
        columns,
        path,
        procs=header.sizes.get("maxprocs", header.sizes.get("maxnodes")),
        nodes=header.sizes.get("maxnodes"),
        size_problem=header.size_problem,
        epoch=header.epoch,
        time_zone=header.time_zone,
        partition_names=header.partition_names,
        counts=dict(+counts),
        notes=(note,) if dependent else (),
    )


def _join_parts(columns: dict[str, Ints]) -> dict[str, int]:
    """A preempted job is a line for each part, with or without a line that sums them up."""
    job, status = columns["job_id"], columns["status"]
    is_part = (status >= _CONTINUED) & (status <= _LAST_PART_FAILED) & (job != UNKNOWN)
    if not is_part.any():
        return {}
    summed_up = is_part & np.isin(job, job[~is_part])
    parts = np.flatnonzero(is_part & ~summed_up)
    parts = parts[np.argsort(job[parts], kind="stable")]
    goes_on = np.append(False, (np.diff(job[parts]) == 0) & (status[parts[:-1]] == _CONTINUED))
    later, heads = parts[goes_on[: len(parts)]], np.flatnonzero(~goes_on[: len(parts)])
    if len(later):
        for name, join in (("run", np.add), ("allocated", np.maximum)):
            columns[name][parts[heads]] = join.reduceat(np.maximum(columns[name][parts], 0), heads)
    gone = np.append(np.flatnonzero(summed_up), later)
    columns.update({name: np.delete(column, gone) for name, column in columns.items()})
    return {"dropped_part": int(summed_up.sum()), "changed_part_joined": len(later)}


class _Reader:
    def __init__(self, path: Path) -> None:
        self.header, self.counts = Header(path), Counter[str]()
        self._path, self._titles = path, set[str]()
        self._fields = 0  # in the first job's line
        self._has_jobs = False

    def job_lines(self, block: Block) -> tuple[list[int], list[str]]:
        numbers, lines = [], []
        for number, line in block.numbered():
            if line := line.lstrip():
                if line[0] in ";#":
                    self.header.read(number, line)
                elif self._fields and not (self._titles and line in self._titles):
                    numbers.append(number)
                    lines.append(line)
                elif _is_title(line) and len(self._titles) < OPENING_LINES:
                    self._titles.add(line)
                    self.counts["dropped_above_header"] += 1
                else:
                    self._fields = len(line.partition(";")[0].split())
                    numbers.append(number)
                    lines.append(line)
        return numbers, lines

    def columns(self, numbers: list[int], lines: list[str]) -> dict[str, Ints]:
        if (rows := _rows(lines)) is None:
            lines = [*map(self._without_extras, lines)]
            if (rows := _rows(lines)) is None:
                at = next(i for i, line in enumerate(lines) if _load([line], _DECIMAL_ROW) is None)
                others = "" if self._has_jobs or at else " Nor is it in any other known format."
                raise line_error(self._path, numbers[at], _fault(lines[at]) + others)
        self._has_jobs = True
        return {field: _whole_numbers(self._path, numbers, field, rows[field]) for field in FIELDS}

    def _without_extras(self, line: str) -> str:
        """A number too many in only some lines may have shifted the others, so it stays a fault."""
        words, wanted = line.partition(";")[0].split(), len(SWF_FIELDS)
        if len(words) > wanted and (len(words) == self._fields or not _is_number(words[wanted])):
            self.counts["changed_extra_fields"] += 1
            return " ".join(words[:wanted])
        return line


def _is_number(word: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\.?\d[\d.eE+-]*", word))


def _is_title(line: str) -> bool:
    words = line.split()
    if any(map(_is_number, words)):
        return False
    return len(words) < len(SWF_FIELDS) or bool(_TITLES.match(line))


def _rows(lines: list[str]) -> Records | None:
    return next((rows for kind in _ROW_TYPES if (rows := _load(lines, kind)) is not None), None)


def _load(lines: list[str], dtype: np.dtype[Any]) -> Records | None:
    try:
        return np.loadtxt(lines, dtype, comments=";", ndmin=1)
    except ValueError:
        return None


def _fault(line: str) -> str:
    words = line.partition(";")[0].split()
    for position, word in enumerate(words, 1):
        if _load([word], np.dtype(float)) is None:
            return (
                f"field {position}, {excerpt(word)}, is not a number. An SWF job is 18 numbers "
                "between spaces, with -1 for unknown, and a comment starts with ';'."
            )
    return (
        f"expected {len(SWF_FIELDS)} fields but found {len(words)}. "
        "Repair the line, with -1 for unknown values."
    )


def _whole_numbers(path: Path, numbers: list[int], field: str, values: Records) -> Ints:
    limit, values = LIMITS[field], np.ascontiguousarray(values)
    if field == "requested_time":  # A limit of centuries means that there is none.
        values = np.where(values > limit, UNKNOWN, values)
    within = (values >= -limit) & (values <= limit)
    must = f"must be a number within the limit of {limit:,}. "
    must += "Times are in seconds; write -1 for unknown"
    if within.all() and field in ("allocated", "requested") and values.dtype.kind == "f":
        within, must = values % 1 == 0, WHOLE_WIDTH
    if not within.all():
        index = int(within.argmin())
        title = f"field {SWF_FIELDS.index(field) + 1} ({field.replace('_', ' ')})"
        raise line_error(path, numbers[index], f"{title} is {values[index]}, but {must}.")
    return (np.floor(values + 0.5) if values.dtype.kind == "f" else values).astype(np.int64)
