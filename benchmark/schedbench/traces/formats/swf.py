"""Read the Standard Workload Format."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.arrays import Ints, Records
from schedbench.errors import SchedbenchError
from schedbench.traces.formats import Opening, Source
from schedbench.traces.log import FIELDS, LIMITS, Collector, Log, check_unique
from schedbench.traces.text import Block, excerpt, line_error
from schedbench.traces.trace import MAX_SECONDS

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

# The few header values that matter, in any case and wherever in the file they stand.
_ENTRY = re.compile(
    r"[;\s]*(maxprocs|maxnodes|unixstarttime|timezonestring|partition)\s*:\s*(\S.*)", re.IGNORECASE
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


def recognises(_opening: Opening) -> bool:
    return True


def read(source: Source) -> Log:
    path, name, _, blocks = source
    header, jobs = Header(path), Collector(path)
    for block in blocks:
        numbers, lines = _job_lines(block, header)
        if lines:
            jobs.add(_read_columns(path, numbers, lines))
    if not len(jobs):
        raise SchedbenchError(f"{path} has no jobs. An SWF file has one line of 18 numbers a job.")
    columns = jobs.columns()
    _check_ids(path, columns)
    del columns["line"]
    return Log(
        name,
        columns,
        path,
        procs=header.sizes.get("maxprocs", header.sizes.get("maxnodes")),
        nodes=header.sizes.get("maxnodes"),
        size_problem=header.size_problem,
        epoch=header.epoch,
        time_zone=header.time_zone,
        partition_names=header.partition_names,
    )


def _read_columns(path: Path, numbers: list[int], lines: list[str]) -> dict[str, Ints]:
    rows = _parse(path, numbers, lines)
    columns = {field: _whole_numbers(path, numbers, field, rows[field]) for field in FIELDS}
    columns["line"] = np.array(numbers)
    _check_ids(path, columns)  # Most repeats are neighbours, and need not wait for the file's end.
    return columns


def _check_ids(path: Path, columns: dict[str, Ints]) -> None:
    check_unique(path, columns["job_id"], lambda index: f"line {columns['line'][index]}")


def _job_lines(block: Block, header: Header) -> tuple[list[int], list[str]]:
    numbers, lines = [], []
    for number, line in block.numbered():
        if line := line.lstrip():
            if line[0] == ";":
                header.read(number, line)
            else:
                numbers.append(number)
                lines.append(line)
    return numbers, lines


def _load(lines: list[str], dtype: np.dtype[Any]) -> Records | None:
    try:
        return np.loadtxt(lines, dtype, comments=";", ndmin=1)
    except ValueError:
        return None


def _parse(path: Path, numbers: list[int], lines: list[str]) -> Records:
    for dtype in _ROW_TYPES:
        if (rows := _load(lines, dtype)) is not None:
            return rows
    index = next(i for i, line in enumerate(lines) if _load([line], _DECIMAL_ROW) is None)
    raise line_error(path, numbers[index], _fault(lines[index]))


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
        "Repair the line, with -1 for unknown values, or remove it."
    )


def _whole_numbers(path: Path, numbers: list[int], field: str, values: Records) -> Ints:
    limit, values = LIMITS[field], np.ascontiguousarray(values)
    within = (values >= -limit) & (values <= limit)
    if not within.all():
        index = int(within.argmin())
        raise line_error(
            path,
            numbers[index],
            f"field {SWF_FIELDS.index(field) + 1} ({field.replace('_', ' ')}) is "
            f"{values[index]}, but must be a number within the limit of {limit:,}. "
            "Times are in seconds; write -1 for unknown.",
        )
    return (np.floor(values + 0.5) if values.dtype.kind == "f" else values).astype(np.int64)
