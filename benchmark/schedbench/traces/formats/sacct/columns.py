"""Find sacct's columns by name, and turn rows of text into arrays."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Ints
from schedbench.errors import SchedbenchError
from schedbench.traces.formats.sacct import values
from schedbench.traces.formats.sacct.rows import Row, Table
from schedbench.traces.log import UNKNOWN
from schedbench.traces.text import Block, excerpt, line_error

ROWS_AT_ONCE = 2048

# For each field, the columns that can supply it, best first.
_VALUE_COLUMNS: dict[str, dict[str, values.Parser]] = {
    "job_id": {"JobIDRaw": values.job_number, "JobID": values.job_number},
    "task": {"JobIDRaw": values.task_number, "JobID": values.task_number},
    "submit": {"Submit": values.timestamp},
    "eligible": {"Eligible": values.timestamp},
    "start": {"Start": values.timestamp},
    "end": {"End": values.timestamp},
    "elapsed": {"ElapsedRaw": values.seconds, "Elapsed": values.duration},
    "requested_time": {"TimelimitRaw": values.minutes, "Timelimit": values.duration},
    "allocated": {"NCPUS": values.count, "AllocCPUS": values.count},
    "requested": {"ReqCPUS": values.count},
    "status": {"State": values.status},
}
NAME_COLUMNS = {
    "user": ("User", "UID"),
    "group": ("Account", "Group", "GID"),
    "partition": ("Partition",),
}
_REQUIRED = (("submit",), ("start",), ("end", "elapsed"), ("allocated", "requested"))


class _Column(NamedTuple):
    title: str
    position: int
    parse: values.Parser


class ColumnReader:
    def __init__(self, table: Table, header_line: int) -> None:
        self.name_codes: defaultdict[str, int] = defaultdict(count().__next__, {"": UNKNOWN})
        self._table = table
        choices = _VALUE_COLUMNS | {
            field: dict.fromkeys(titles, self.name_codes.__getitem__)
            for field, titles in NAME_COLUMNS.items()
        }
        self._columns = {
            field: _Column(title, table.names.index(title.lower()), parse)
            for field, parsers in choices.items()
            for title, parse in reversed(parsers.items())
            if title.lower() in table.names
        }
        for fields in _REQUIRED:
            if not self._columns.keys() & fields:
                wanted = " or ".join(title for field in fields for title in choices[field])
                problem = f"there is no column {wanted}. Add it to sacct's --format."
                raise line_error(table.path, header_line, problem)

    def batches(self, blocks: Iterable[Block]) -> Iterator[dict[str, Ints]]:
        """The fields that the file has, and each row's line, for a few thousand rows at a time."""
        rows, width = self._table.rows(blocks), len(self._table.names)
        while batch := list(islice(rows, ROWS_AT_ONCE)):
            fitted = [
                fields if len(fields) == width and not joined else self._fit((line, fields, joined))
                for line, fields, joined in batch
            ]
            yield self._arrays([row[0] for row in batch], fitted)

    def _arrays(self, lines: list[int], rows: list[list[str]]) -> dict[str, Ints]:
        texts = list(zip(*rows, strict=True))
        try:
            return {"line": np.array(lines)} | {
                field: values.parse_all(texts[column.position], column.parse)
                for field, column in self._columns.items()
            }
        except ValueError:
            for line, fields in zip(lines, rows, strict=True):
                self._parse_row(line, fields)  # This names the line.
            raise

    def _fit(self, row: Row) -> list[str]:
        """Fit an odd row to the header, if all the ways that make sense mean the same job."""
        line, fields, joined = row
        jobs, errors = {}, []
        for reading in self._table.readings(fields):
            try:
                jobs[self._parse_row(line, reading)] = reading
            except SchedbenchError as error:
                errors.append(error)
        if len(jobs) == 1:
            return jobs.popitem()[1]
        if jobs:
            problem = "it is unclear which column holds a '|'. Export the log without job names."
        elif errors:
            raise errors[0]
        elif joined:
            problem = "this row, or the line after it, is broken. Repair or remove it."
        else:
            expected = len(self._table.names)
            problem = f"expected {expected} fields but found {len(fields)}. Repair or remove it."
        raise line_error(self._table.path, line, problem)

    def _parse_row(self, line: int, fields: list[str]) -> tuple[int, ...]:
        numbers = []
        for title, position, parse in self._columns.values():
            try:
                numbers.append(parse(fields[position].strip()))
            except ValueError as error:
                problem = f"{title} is {excerpt(fields[position])}, but {error}."
                raise line_error(self._table.path, line, problem) from None
        return tuple(numbers)
