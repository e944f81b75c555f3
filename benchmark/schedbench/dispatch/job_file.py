"""Read a workload from a CSV file, as people and spreadsheets save it."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Floats
from schedbench.console import note
from schedbench.dispatch.workload import Workload
from schedbench.errors import SchedbenchError
from schedbench.traces.text import excerpt, read_blocks

MAX_CELLS = 20_000_000
HEADER_WITHIN = 100  # lines
DELIMITERS = ",;\t|"
TIMES = ("arrival", "duration")

_LABEL = re.compile(r"(job)?[ _-]?(id|name|number|no\.?|index|#)?|unnamed: \d+")
_TIME_CELL = re.compile(
    rf'(?:^|(?<=([{DELIMITERS}])))[ "]*(?:{"|".join(TIMES)})[ "]*(?=([{DELIMITERS}])|$)',
    re.IGNORECASE,
)
_NUMERIC = re.compile(r"[-+]?[.,]?\d")
_LAYOUT = "The header needs Arrival, Duration and a column for each resource."


class _Header(NamedTuple):
    row: int
    delimiter: str
    names: list[str]

    @property
    def keys(self) -> list[str]:
        return [name.casefold() for name in self.names]


class _Column(NamedTuple):
    name: str
    cells: Sequence[str]


def read_workload(path: str | os.PathLike[str], *, steps: int | None = None) -> Workload:
    """Jobs from the columns Arrival and Duration, in steps, and one column for each resource."""
    lines = (
        line.removeprefix("\ufeff") for block in read_blocks(Path(path)) for line in block.lines
    )
    top = list(islice(lines, HEADER_WITHIN))
    try:
        header = _find_header(top)
        rows, cells = _read_rows(header, chain(top[header.row :], lines))
        return _workload(header, rows, cells, steps)
    except (SchedbenchError, csv.Error) as error:
        raise SchedbenchError(f"{path}: {error}") from None


def _find_header(lines: list[str]) -> _Header:
    """The first line that names the most of Arrival and Duration; titles may stand above it."""
    filled = [(row, line) for row, line in enumerate(lines, start=1) if line.strip()]
    if not filled:
        raise SchedbenchError(f"The file is empty. {_LAYOUT}")
    row, line = max(filled, key=lambda each: len(_TIME_CELL.findall(each[1])))
    # Other names may hold a comma, so the sniffer gets only what stands beside these two.
    beside = "".join(map("".join, _TIME_CELL.findall(line))) or ","
    delimiter = csv.Sniffer().sniff(beside, DELIMITERS).delimiter
    header = _Header(row, delimiter, [name.strip() for name in next(_split([line], delimiter))])
    if missing := [time.title() for time in TIMES if time not in header.keys]:
        raise SchedbenchError(f"Row {header.row} has no {' or '.join(missing)} column. {_LAYOUT}")
    for key in filter(None, header.keys):
        if header.keys.count(key) > 1:
            raise SchedbenchError(
                f"Row {header.row} has the column {excerpt(key)} twice. Keep one."
            )
    return header


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _read_rows(header: _Header, lines: Iterable[str]) -> tuple[list[int], list[list[str]]]:
    """The numbers of the rows that hold anything, and their cells."""
    width = len(header.names)
    rows, table = [], []
    for row, raw in enumerate(_split(lines, header.delimiter), start=header.row + 1):
        cells = [cell.strip() for cell in raw]
        if any(cells[width:]):
            raise SchedbenchError(
                f"Row {row} has more cells than the header's {width}. Remove the extra ones; "
                "decimal commas need quotes, or semicolons between the cells."
            )
        if any(cells):
            rows.append(row)
            table.append(cells[:width] + [""] * (width - len(cells)))
        if len(rows) * width > MAX_CELLS:
            raise SchedbenchError(
                f"Row {row} is past the limit of {MAX_CELLS:,} cells. Split the file."
            )
    if not rows:
        raise SchedbenchError(f"There are no jobs below the header in row {header.row}. Add some.")
    return rows, table


def _workload(
    header: _Header, rows: list[int], table: list[list[str]], steps: int | None
) -> Workload:
    columns = list(map(_Column, header.names, zip(*table, strict=True)))
    arrival, duration = (columns[header.keys.index(time)] for time in TIMES)
    resources = [column for column in columns if _is_resource(column)]
    if not resources:
        raise SchedbenchError(f"Row {header.row} has no resource column. {_LAYOUT}")
    # A demand has no thousands, so the demands show whether a time such as 1,000 has them.
    thousands = "." if any("," in cell for _, cells in resources for cell in cells) else ","
    return Workload(
        _numbers(_ungrouped(arrival, thousands), rows),
        _numbers(_ungrouped(duration, thousands), rows),
        np.column_stack([_numbers(column, rows) for column in resources]),
        steps=steps,
        resource_names=tuple(column.name for column in resources),
        _rows=rows,
    )


def _is_resource(column: _Column) -> bool:
    key = column.name.casefold()
    if key in TIMES:
        return False
    if not _LABEL.fullmatch(key) and any(map(_NUMERIC.match, column.cells)):
        return True
    if key or any(column.cells):
        note(f"The column {excerpt(column.name)} is not read as a resource.")
    return False


def _ungrouped(column: _Column, thousands: str) -> _Column:
    separator = re.compile(rf"[{thousands}\s'\u2019]")
    grouped = re.compile(rf"[1-9]\d{{0,2}}({separator.pattern}\d{{3}})+([.,]0*)?")
    cells = [separator.sub("", cell) if grouped.fullmatch(cell) else cell for cell in column.cells]
    return _Column(column.name, cells)


def _numbers(column: _Column, rows: list[int]) -> Floats:
    values = []
    for row, cell in zip(rows, column.cells, strict=True):
        try:
            value = float(cell.removesuffix("%").replace(",", "."))
        except ValueError:
            found = excerpt(cell) if cell else "empty"
            raise SchedbenchError(f"Row {row}: {column.name} is {found}. Give a number.") from None
        values.append(value / 100 if cell.endswith("%") else value)
    return np.array(values)
