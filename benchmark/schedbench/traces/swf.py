"""Read the Standard Workload Format."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.arrays import Ints, Records
from schedbench.errors import SchedbenchError
from schedbench.traces.log import FIELDS, Log, check_job_count, check_unique
from schedbench.traces.text import Block, excerpt, line_error
from schedbench.traces.trace import MAX_SECONDS

SWF_FIELDS = (
    "job_id", "submit", "wait", "run", "allocated", "cpu_time", "used_memory", "requested",
    "requested_time", "memory", "status", "user", "group", "executable", "queue", "partition",
    "preceding_job", "think_time",
)  # fmt: skip
MAX_NUMBER = 10**15  # Decimals are read as doubles, which hold whole numbers exactly up to here.

_LIMITS = dict.fromkeys(FIELDS, MAX_NUMBER) | dict.fromkeys(
    ("submit", "wait", "run", "requested_time"), MAX_SECONDS
)
# Integers parse twice as fast, and most logs have decimals only in the two measured averages.
_USUAL_ROW = np.dtype(
    [(name, float if name in ("cpu_time", "used_memory") else np.int64) for name in SWF_FIELDS]
)
_DECIMAL_ROW = np.dtype([(name, float) for name in SWF_FIELDS])

_NUMBER_HEADER = re.compile(
    r"[;\s]*(maxprocs|maxnodes|unixstarttime)\s*:\s*(\d[\d,]{0,24})", re.IGNORECASE
)
_ZONE_HEADER = re.compile(r"[;\s]*timezonestring\s*:\s*(\S+)", re.IGNORECASE)
_PARTITION_HEADER = re.compile(r"[;\s]*partition\s*:\s*(\d{1,5})\s+(\S{1,200})", re.IGNORECASE)


def read_swf(path: Path, name: str, blocks: Iterable[Block]) -> Log:
    header = _Header(path)
    parts: dict[str, list[Ints]] = {field: [] for field in (*FIELDS, "line")}
    jobs = 0
    for block in blocks:
        numbers, lines = _job_lines(block, header)
        if lines:
            check_job_count(path, jobs := jobs + len(lines))
            rows = _parse(path, numbers, lines)
            parts["line"].append(np.array(numbers))
            for field in FIELDS:
                parts[field].append(_whole_numbers(path, numbers, field, rows[field]))
    if not jobs:
        raise SchedbenchError(f"{path} has no jobs. An SWF file has one line of 18 numbers a job.")
    # Popping frees each column's parts as soon as they are joined.
    columns = {field: np.concatenate(parts.pop(field)) for field in list(parts)}
    line = columns.pop("line")
    check_unique(path, columns["job_id"], lambda index: f"line {line[index]}")
    return Log(
        name,
        columns,
        procs=header.numbers.get("maxprocs") or header.numbers.get("maxnodes"),
        nodes=header.numbers.get("maxnodes"),
        epoch=header.numbers.get("unixstarttime"),
        time_zone=header.time_zone,
        partition_names=header.partition_names,
    )


class _Header:
    """The few header values that matter, wherever in the file they stand."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.numbers: dict[str, int] = {}
        self.time_zone = "UTC"
        self.partition_names: dict[int, str] = {}

    def read(self, comment: str) -> None:
        if match := _NUMBER_HEADER.match(comment):
            self.numbers.setdefault(match[1].lower(), int(match[2].replace(",", "")))
        elif match := _ZONE_HEADER.match(comment):
            self.time_zone = match[1]
        elif match := _PARTITION_HEADER.match(comment):
            self.partition_names[int(match[1])] = match[2]


def _job_lines(block: Block, header: _Header) -> tuple[list[int], list[str]]:
    numbers, lines = [], []
    for number, line in block.numbered():
        if line := line.lstrip():
            if line[0] == ";":
                header.read(line)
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
    for dtype in (_USUAL_ROW, _DECIMAL_ROW):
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
    limit = _LIMITS[field]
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
