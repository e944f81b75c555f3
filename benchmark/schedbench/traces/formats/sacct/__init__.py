"""Read Slurm's accounting records as `sacct` prints them: delimited, or in fixed widths."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from schedbench.arrays import Ints
from schedbench.traces.accounting import Accounts, Row
from schedbench.traces.formats import swf
from schedbench.traces.formats.sacct.columns import columns_of
from schedbench.traces.formats.sacct.layout import MESSAGE, Layout, is_row, layout_of
from schedbench.traces.formats.sacct.rows import Table
from schedbench.traces.log import Log
from schedbench.traces.source import Source
from schedbench.traces.values import Column

ADVICE = "Run sacct with --allusers and an earlier --starttime."
_DECIMAL_IDS = (
    "Ids that end in .0 or hold a point, as when a table tool has saved them as decimals, cannot "
    "be told from job steps. Export the log again, or save its ids as text."
)
_STEP_OR_HEADER = re.compile(r"\.(?:batch|extern|interactive|[0-9])|\n(?=[^\n\d]*\n)")


def recognises(source: Source) -> bool:
    """Whether this is sacct's output, even with wrong options, which the error can then name."""
    lines = [line for _, line in source.opening]
    found = layout_of(source) is not None or any(map(MESSAGE.match, lines)) or is_row(lines[0])
    return found and not swf.has_jobs(source)


def read(source: Source) -> Log:
    accounts, layout, table = _table_of(source)
    accounts.read(table.columns, _rows(source, layout, table, accounts))
    log = accounts.log(ADVICE)
    names = *log.user_names.values(), *log.partition_names.values(), *log.cluster_names.values()
    if layout.spans and any(name.endswith("+") for name in names):
        return log.noting(
            "sacct cut some names short, so different ones may count as one. Run it with "
            "--parsable2."
        )
    return log


def read_records(
    source: Source, texts: Sequence[str], free: Mapping[str, Callable[[str], str]]
) -> tuple[Accounts, dict[str, Ints]]:
    """Every job, finished or not. Those of the columns `texts` that it has come as codes.

    So do the `free` columns, which users write, after a function has cut each value down. They are
    empty in a row that is hard to split.
    """
    accounts, layout, table = _table_of(source, texts)

    def coded(cut: Callable[[str], str]) -> Callable[[str], int]:
        return lambda text: accounts.codes[cut(text)]

    for title in (each for each in free if each.lower() in layout.titles):
        table.columns[title] = Column(title, layout.titles.index(title.lower()), coded(free[title]))
    return accounts, accounts.records(table.columns, _rows(source, layout, table, accounts))


def _table_of(source: Source, texts: Sequence[str] = ()) -> tuple[Accounts, Layout, Table]:
    accounts = Accounts(source, _count_jobs)
    if (layout := layout_of(source)) is None:
        for number, line in source.opening:
            if is_row(line):
                problem = "no header with a JobID column comes first. Run sacct without --noheader."
                raise accounts.error(number, problem)
        number, line = next(each for each in source.opening if MESSAGE.match(each[1]))
        raise accounts.error(number, f"sacct printed no jobs, only {_gist(line)!r}.")
    accounts.counts["dropped_above_header"] = sum(n < layout.line for n, _ in source.opening)
    columns = columns_of(layout.titles, accounts, layout.line)
    for title in (each for each in texts if each.lower() in layout.titles):
        columns[title] = Column(
            title, layout.titles.index(title.lower()), accounts.codes.__getitem__
        )
    return accounts, layout, Table(layout, columns, accounts)


def note_error(accounts: Accounts, message: str) -> None:
    if not any(note.startswith("sacct reported") for note in accounts.notes):
        accounts.notes.append(
            f"sacct reported an error, so jobs may be missing: {_gist(message)!r}. Export it again."
        )


def _gist(message: str) -> str:
    """Slurm's plain words, up to anything that it quotes, which may be a password or a name."""
    return re.split(r"(?<!sacct)(?<!error)(?<!fatal):|[^\w\s:.,-]", message)[0].strip()[:200]


def _rows(source: Source, layout: Layout, table: Table, accounts: Accounts) -> Iterator[Row]:
    """1.0 reads as a step of job 1. But a true step has no user, and comes after its job."""
    ids, users = table.columns["job_id"], table.columns.get("user")
    last_job, doubt = "", None
    for place, fields in table.rows(_lines(source, layout.first_row, accounts)):
        job, point, step = fields[ids.position].strip().partition(".")
        if not point:
            last_job = job
        elif job != last_job and step.isdecimal():
            error = accounts.error(place, f"{ids.title} is {job}.{step}. {_DECIMAL_IDS}")
            doubt = doubt or error
            if users and users.title == "User" and fields[users.position].strip():
                raise error
        yield place, fields
    if doubt and not last_job:
        raise doubt


def _lines(source: Source, first: int, accounts: Accounts) -> Iterator[tuple[int, str]]:
    for number, line in source.lines():
        if "sacct: " not in line or not (message := MESSAGE.match(line)):
            if number >= first:
                yield number, line
            continue
        if number >= first:
            accounts.counts["dropped_message"] += 1
        if message[1] in ("error", "fatal"):
            note_error(accounts, line.strip())


def _count_jobs(text: str) -> int:
    return text.count("\n") - len(_STEP_OR_HEADER.findall(f"\n{text}"))
