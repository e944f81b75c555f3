"""Read a workload from a CSV file, as people and spreadsheets save it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Floats
from schedbench.console import note
from schedbench.dispatch.workload import Workload
from schedbench.errors import SchedbenchError
from schedbench.traces.tables import TextTable, read_table
from schedbench.traces.text import excerpt

MAX_CELLS = 20_000_000
TIMES = ("arrival", "duration")

_LABEL = re.compile(r"(job)?[ _-]?(id|name|number|no\.?|index|#)?|unnamed: \d+")
_NUMERIC = re.compile(r"[-+]?[.,]?\d")
_LAYOUT = "The header needs Arrival, Duration and a column for each resource."


class _Column(NamedTuple):
    name: str
    cells: Sequence[str]


def read_workload(path: str | os.PathLike[str], *, steps: int | None = None) -> Workload:
    """Jobs from the columns Arrival and Duration, in steps, and one column for each resource."""
    table = read_table(Path(path), TIMES)
    keys = [title.strip().casefold() for title in table.titles]
    try:
        if not keys:
            raise SchedbenchError(f"The file is empty. {_LAYOUT}")
        if missing := " or ".join(time.title() for time in TIMES if time not in keys):
            raise SchedbenchError(f"Row {table.line} has no {missing} column. {_LAYOUT}")
        if twice := next((key for key in keys if key and keys.count(key) > 1), None):
            raise SchedbenchError(f"Row {table.line} has the column {excerpt(twice)} twice.")
        rows, cells = _read_rows(table)
        columns = [*map(_Column, map(str.strip, table.titles), zip(*cells, strict=True))]
        arrival, duration = (columns[keys.index(time)] for time in TIMES)
        if not (resources := [*filter(_is_resource, columns)]):
            raise SchedbenchError(f"Row {table.line} has no resource column. {_LAYOUT}")
        # A demand has no thousands, so the demands show whether a time such as 1,000 has them.
        thousands = "." if any("," in cell for _, each in resources for cell in each) else ","
        return Workload(
            _numbers(_ungrouped(arrival, thousands), rows),
            _numbers(_ungrouped(duration, thousands), rows),
            np.column_stack([_numbers(column, rows) for column in resources]),
            steps=steps,
            resource_names=tuple(column.name for column in resources),
            _rows=rows,
        )
    except SchedbenchError as error:
        raise SchedbenchError(f"{path}: {str(error).removeprefix(f'{path}, ')}") from None


def _read_rows(source: TextTable) -> tuple[list[int], list[list[str]]]:
    """The numbers of the rows that hold anything, and their cells."""
    width = len(source.titles)
    rows, table = [], []
    for row, raw in source.rows:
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
        raise SchedbenchError(f"There are no jobs below the header in row {source.line}. Add some.")
    return rows, table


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
