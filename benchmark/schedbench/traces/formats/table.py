"""Read any CSV or Parquet table of jobs, given which of its columns is which."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from schedbench.errors import SchedbenchError, check_choice
from schedbench.traces import values
from schedbench.traces.accounting import NAMED, ROWS_AT_ONCE, Accounts, Row, id_columns
from schedbench.traces.clock import SERIAL_FIX, SERIALS
from schedbench.traces.formats import swf
from schedbench.traces.log import MAX_NUMBER, Log, check_job_count
from schedbench.traces.slips import limits_look_short, misspelt
from schedbench.traces.source import COLUMNS_EXAMPLE, Source
from schedbench.traces.tables import DELIMITERS, read_table, titles_in
from schedbench.traces.text import excerpt
from schedbench.traces.values import Column

UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86_400}
_TIMES = ("submit", "start", "end")
_LENGTHS = {"run": "run", "estimate": "requested_time", "wait": "wait", "recorded_wait": "wait"}
NAMES = ("job_id", *_TIMES, *_LENGTHS, "width", "memory", *NAMED)
_NUMBERS = (*_TIMES, *_LENGTHS, "width", "memory")
_TOTAL = re.compile(r"((Grand|GRAND) )?(Totals?|TOTALS?|Subtotal|Sum|SUM):?\s*")
_FIRST_DATE = 10**8  # Numbers of seconds below this count from the log's start, not from 1970.

Map = dict[str, tuple[str, str]]  # for each of the NAMES, a title and a unit


def recognises(source: Source) -> bool:
    if source.reading.columns or _is_parquet(source):
        return True
    lines = [line.strip() for _, line in source.opening if line.lstrip()[0] not in ";#"]
    counts = (len(titles_in(line, each)) for line in lines[:3] for each in DELIMITERS)
    return max(counts, default=0) > 2 and not swf.has_jobs(source)


def read(source: Source) -> Log:
    parquet = _is_parquet(source)
    accounts = Accounts(source, None if parquet else _count_jobs, "row" if parquet else "line")
    wanted, rows = _parquet(source) if parquet else _csv(source, accounts)
    columns: dict[str, Column] = {}
    clocked: set[str] = set()  # the titles of lengths such as 02:30:00, whose unit is plain
    for position, (name, (title, unit)) in enumerate(wanted.items()):
        columns |= _columns(accounts, name, title, position, unit, clocked)
    # Each row ends with a digest of all its cells, since unread ones may tell two jobs apart.
    columns["digest"] = Column("", -1, int, values.whole_numbers)
    if "job_id" not in wanted:
        rows = ((place, [*row[:-1], str(number)]) for number, (place, row) in enumerate(rows, 1))
        columns = {"job_id": columns.pop("digest"), **columns}
    accounts.read(columns, rows)
    log = accounts.log(ids_are_jobs=False)
    first = log.epoch or 0
    in_days = SERIALS[0] <= first <= first + log["submit"].max() <= SERIALS[1]
    if in_days and not wanted["submit"][1] and log["submit"].max() < log["run"].max():
        raise SchedbenchError(
            f"{source.path}: {wanted['submit'][0]} looks like a spreadsheet's date serials. "
            f"{SERIAL_FIX}. If it is in seconds, say so: --columns submit={wanted['submit'][0]}:s"
        )
    title, unit = wanted.get("estimate", ("", ""))
    if not (unit or title in clocked) and limits_look_short(log):
        raise SchedbenchError(
            f"{source.path}: many jobs ran far longer than their {title}, which may be in minutes. "
            f"Give its unit: --columns estimate={title}:min, or estimate={title}:s for seconds."
        )
    return log if first >= _FIRST_DATE and wanted["submit"][1] != "d" else replace(log, epoch=None)


def _columns(
    accounts: Accounts, name: str, title: str, at: int, unit: str, clocked: set[str]
) -> dict[str, Column]:
    clock, scale = accounts.clock, UNITS[unit or "s"]

    def time(text: str) -> int:
        if unit and ":" not in text:
            return values.seconds(text, scale)
        return 0 if re.fullmatch(r"0(\.0*)?", text) else clock(text)

    def length(text: str) -> int:
        if ":" in text:
            clocked.add(title)
        return values.length(text, scale)

    if name == "job_id":
        return id_columns(accounts, title, at)
    if name in _TIMES:
        return {name: Column(title, at, time, None if unit else clock.in_bulk)}
    if name in _LENGTHS:
        in_bulk = values.whole_numbers if scale == 1 else None
        parse = values.time_limit(length) if name == "estimate" else length
        return {_LENGTHS[name]: Column(title, at, parse, in_bulk)}
    if name == "width":
        return {"allocated": Column(title, at, values.count)}
    if name == "memory":
        return {name: Column(title, at, partial(values.count, limit=MAX_NUMBER, whole=False))}
    return {name: Column(title, at, accounts.label)}


def _map(source: Source, titles: Sequence[str]) -> Map:
    """A column that is titled with one of the NAMES needs no entry. `NAME=` leaves it out."""
    given, folded = source.reading.columns, [title.strip().lower() for title in titles]
    has = f"Its columns are: {', '.join(map(excerpt, titles[:100]))}."
    wanted = {}
    for name, text in ({name: name for name in NAMES if name in folded} | dict(given)).items():
        check_choice("name in --columns", name, NAMES)
        title, colon, unit = text.rpartition(":")
        if text.lower() in folded or not colon:
            title, unit = text, ""
        elif name in (*_TIMES, *_LENGTHS):
            check_choice(f"unit for {name}", unit, UNITS)
        else:
            raise SchedbenchError(f"{name} is no time, so it takes no unit such as {unit!r}.")
        if text and (found := folded.count(title.lower())) != 1:
            raise SchedbenchError(f"{source.path} has {found} columns titled {title!r}. {has}")
        if text:
            wanted[name] = titles[folded.index(title.lower())], unit
    starts = wanted.keys() & {"start", "wait", "recorded_wait"}
    needed = ("submit", "width") if starts and "end" in wanted else ("submit", "width", "run")
    if missing := [name for name in needed if name not in wanted]:
        raise SchedbenchError(
            f"{source.path} is a table. Say which column is {' and which is '.join(missing)}, "
            f"as in {COLUMNS_EXAMPLE}. {has}"
        )
    if not (given or "estimate" in wanted) and (like := misspelt(titles, ["estimate"])):
        raise SchedbenchError(
            f"{source.path} has no column 'estimate', but has {like[0]!r}. If that holds the time "
            f"limits, give --columns estimate={like[0]}, or else --columns estimate= for none."
        )
    return wanted


def _csv(source: Source, accounts: Accounts) -> tuple[Map, Iterator[Row]]:
    named = {text.partition(":")[0].lower() for text in source.reading.columns.values()}
    table = read_table(source.path, named.union(NAMES), source.lines())
    accounts.counts["dropped_above_header"] = sum(n < table.line for n, _ in source.opening)
    wanted = _map(source, table.titles)
    positions = [table.titles.index(title) for title, _ in wanted.values()]

    def rows() -> Iterator[Row]:
        for place, cells in table.rows:
            if problem := table.misfit(cells):
                raise accounts.error(place, f"{problem} Repair the line.")
            if _TOTAL.fullmatch(cells[0]):
                raise accounts.error(place, "this is a row of totals, not a job. Remove it.")
            digest = zlib.crc32("\0".join(cells).encode())
            yield place, [*(cells[at] for at in positions), str(digest)]

    numbers = {
        at: title for at, (name, (title, _)) in enumerate(wanted.items()) if name in _NUMBERS
    }
    return wanted, _with_clear_points(rows(), numbers, table.delimiter, accounts)


def _with_clear_points(
    rows: Iterator[Row], titles: dict[int, str], delimiter: str, accounts: Accounts
) -> Iterator[Row]:
    """3.600 may be 3600, unless some other number shows that the table's points are decimal.

    Commas between cells speak for decimals too, except where one column has both 900 and 3.600.
    """
    doubts: dict[int, tuple[int, str]] = {}
    short: set[int] = set()
    for place, cells in rows:
        yield place, cells
        for at in titles:
            if "." not in (cell := cells[at]):
                if len(cell) <= 3 and cell.isdecimal() and cell != "0":
                    short.add(at)
            elif values.GROUPED.fullmatch(cell):
                if delimiter != "," or cell.endswith("0"):
                    doubts.setdefault(at, (place, cell))
            elif ":" not in cell:
                yield from rows
                return
    for at, (place, cell) in doubts.items():
        if delimiter != "," or at in short:
            raise accounts.error(place, f"{titles[at]} is {cell!r}, but {values.GROUPED_FIX}.")


def _count_jobs(text: str) -> int:
    return len(re.findall(r"\n[^\n,;|\t]*[,;|\t]", text))


def _is_parquet(source: Source) -> bool:
    return source.signature == b"PAR1"


def _parquet(source: Source) -> tuple[Map, Iterator[Row]]:
    import pandas as pd
    import pyarrow
    import pyarrow.parquet

    def damaged(error: Exception) -> SchedbenchError:
        return SchedbenchError(
            f"{source.path} is not a whole Parquet file ({error}). Copy it again."
        )

    try:
        file = pyarrow.parquet.ParquetFile(source.path)
    except (pyarrow.ArrowException, OSError) as error:
        raise damaged(error) from None
    check_job_count(source.path, file.metadata.num_rows)
    flat = [each.name for each in file.schema_arrow if not pyarrow.types.is_nested(each.type)]
    wanted = _map(source, flat)
    titles = [title for title, _ in wanted.values()]

    def rows() -> Iterator[Row]:
        number = 1
        try:
            for batch in file.iter_batches(
                ROWS_AT_ONCE, columns=flat if "job_id" in wanted else titles
            ):
                frame = batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
                digests = pd.util.hash_pandas_object(frame, index=False) % 2**33
                cells = [batch[title].to_pylist() for title in titles] + [digests.tolist()]
                texts = [["" if cell is None else str(cell) for cell in each] for each in cells]
                yield from enumerate(zip(*texts, strict=True), number)
                number += len(batch)
        except (pyarrow.ArrowException, OSError) as error:
            raise damaged(error) from None

    return wanted, rows()
