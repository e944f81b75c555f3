"""Cut sacct's output into rows.

sacct quotes nothing, so a job's name may hold the delimiter or the line break that also ends a
field. The header says how many fields a row has, and which of them are text that users wrote.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

from schedbench.traces.accounting import Accounts, Row
from schedbench.traces.clock import Clock
from schedbench.traces.formats.sacct.columns import JOB_ID
from schedbench.traces.formats.sacct.layout import ID_COLUMNS, Layout
from schedbench.traces.text import MAX_LINE_LENGTH
from schedbench.traces.values import Column

FREE_TEXT_COLUMNS = (
    "jobname", "comment", "admincomment", "systemcomment", "constraints", "extra",
    "submitline", "workdir", "wckey", "stdin", "stdout", "stderr",
)  # fmt: skip
# Slurm itself puts these signs into these columns.
_LISTS = {
    ",": re.compile(r".*tres.*|.*gres|nodelist|partition|flags|licenses|jobid"),
    " ": re.compile(r"state|nodelist"),
}
# What columns usually look like. That settles a row which could be read in several ways.
_USUAL = {
    **dict.fromkeys(("user", "account", "group", "partition", "cluster", "qos"), r"[\w.@+-]*"),
    **dict.fromkeys(("uid", "gid"), r"\d*"),
    **dict.fromkeys(("alloctres", "reqtres"), r"(?!.*\b(cpu|node)=.*\b\1=)(|billing=.*|cpu=.*)"),
    "jobid": r"[^,]*|.*\]",
    "flags": r"(Sched|Start|Clear|None|$).*",
    "state": r"\w*\+?( by \d+)?",
    "suspended": r"[\d:-]+",
    "workdir": r"(/.*)?",
}
_MOST_SPARE = 100  # delimiters in a column that is read

Reading = tuple[str, ...]  # the texts of the columns so far, blank where they are not read


class Table:
    def __init__(self, layout: Layout, columns: dict[str, Column], accounts: Accounts) -> None:
        self.columns, self._layout, self._accounts = columns, layout, accounts
        titles, lists = layout.titles, _LISTS.get(layout.delimiter)
        trial = Clock(None)  # The log's own clock must not learn from readings that are wrong.
        self._parsers = {
            column.position: trial if column.parse is accounts.clock else column.parse
            for column in reversed(columns.values())
        }
        free = [i for i, title in enumerate(titles) if title in FREE_TEXT_COLUMNS]
        self._free = [i for i in free if i not in self._parsers]
        self._lists = [i for i, title in enumerate(titles) if lists and lists.fullmatch(title)]
        self._lists += [i for i in free if i in self._parsers]  # Constraints such as a|b
        self._id = min(i for i, title in enumerate(titles) if title in ID_COLUMNS)
        accounts.counts["changed_line_joined"] = 0

    def rows(self, lines: Iterable[tuple[int, str]]) -> Iterator[Row]:
        width = len(self._layout.titles)
        for line, fields, joined in self._joined(lines):
            whole = len(fields) == width and not joined
            yield line, fields if whole else self._fit(line, fields, joined)

    def _joined(self, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, list[str], bool]]:
        """A row's first line, its text cut at every delimiter, and whether it had more lines."""
        start, size, joined = 0, 0, False
        row: list[str] = []
        delimiter, repeated = self._layout.delimiter, self._layout.repeated
        for number, line in lines:
            if line.strip() in repeated or (delimiter in ",;|" and not line.strip(",;| ")):
                continue
            fields = (
                line.strip().split("|")
                if delimiter == "|" and line[0] != '"'
                else self._split(line)
            )
            if self._free and self._continues(row, fields):
                if (size := size + len(line)) > MAX_LINE_LENGTH:
                    raise self._accounts.error(
                        start,
                        f"this row runs on past the limit of {MAX_LINE_LENGTH:,} characters. "
                        "Remove the lines after it that are not sacct output.",
                    )
                row[-1:] = [f"{row[-1]}\n{fields[0]}", *fields[1:]]
                joined = True
                self._accounts.counts["changed_line_joined"] += 1
                continue
            if row:
                yield start, row, joined
            start, size, row, joined = number, len(line), fields, False
        if row:
            yield start, row, joined

    def _split(self, line: str) -> list[str]:
        delimiter, spans = self._layout.delimiter, self._layout.spans
        if spans and delimiter not in line:
            text = line.rstrip().encode()  # sacct pads by bytes.
            gaps = [text[end:begin] for (_, end), (begin, _) in pairwise(spans)]
            if b"".join(gaps).strip() or len(text) > spans[-1][1]:
                return line.split()
            reached = max(len(text), len(line))  # An empty last column is still padded.
            return [text[begin:end].decode() for begin, end in spans if begin < reached]
        if '"' in line and len(delimiter) == 1:  # A spreadsheet has saved it again.
            with suppress(csv.Error):
                fields = next(csv.reader([line], delimiter=delimiter, strict=True))
                if len(fields) == len(self._layout.titles):
                    return fields
        return line.split(delimiter)

    def _continues(self, row: list[str], fields: list[str]) -> bool:
        """Whether a line carries on the text at which the row before it stopped."""
        if len(row) <= self._free[0]:
            return False
        width = len(self._layout.titles)
        row_is_short, line_is_short = len(row) < width, len(fields) < width
        if not (row_is_short or line_is_short):
            return False
        if self._free[0] < self._id:
            return row_is_short
        has_id = len(fields) > max(self._id, 1) and JOB_ID.fullmatch(fields[self._id].strip())
        return not has_id or (row_is_short and line_is_short)

    def _fit(self, line: int, fields: list[str], joined: bool) -> Reading:
        """Fit an odd row to the header, if all the ways that make sense mean the same job."""
        titles, delimiter = self._layout.titles, self._layout.delimiter
        for usual in (True, False):
            readings = self._readings(fields, usual)
            if titles[-1] and not fields[-1]:  # a trailing delimiter that the header lacks
                readings |= self._readings(fields[:-1], usual)
            if len(readings) == 1:
                return readings.pop()
            if readings:
                raise self._accounts.error(
                    line,
                    f"it is unclear which column holds a {delimiter!r}. Run sacct with a "
                    "--delimiter that no name holds, such as '^|^'.",
                )
        if (spare := len(fields) - len(titles)) > 0 and self._free and not joined:
            at = self._free[0]  # Say which value is wrong in the likeliest reading.
            self._accounts.check(self.columns, line, fields[:at] + fields[at + spare :])
        problem = (
            "this row, or the line after it, is broken"
            if joined
            else f"expected {len(titles)} fields but found {len(fields)}"
        )
        raise self._accounts.error(line, f"{problem}. Repair it, or export the log again.")

    def _readings(self, fields: list[str], usual: bool) -> set[Reading]:
        """Up to two ways to share out the spare delimiters, going column by column."""
        titles = self._layout.titles
        spare = len(fields) - len(titles)
        ways: dict[int, set[Reading]] = {0: {()}} if spare >= 0 else {}  # by the spare ones used
        for column, title in enumerate(titles):
            before, ways = ways, {}
            shape = _USUAL.get(title) if usual else None
            if column in self._free:
                so_far: set[Reading] = set()
                for used in range(min(before, default=spare + 1), spare + 1):
                    if used in before and _looks(fields[column + used], shape):
                        so_far = {*[*so_far | {(*each, "") for each in before[used]}][:2]}
                    if so_far:
                        ways[used] = so_far
                continue
            for used, readings in before.items():
                most = min(spare, used + _MOST_SPARE) if column in self._lists else used
                for now in range(used, most + 1):
                    text = self._layout.delimiter.join(fields[column + used : column + now + 1])
                    if "\n" not in text and _looks(text, shape) and self._parses(column, text):
                        text = text.strip() if column in self._parsers else ""
                        more = {(*each, text) for each in readings}
                        ways[now] = {*[*ways.get(now, set()) | more][:2]}
        return ways.get(spare, set())

    def _parses(self, column: int, text: str) -> bool:
        try:
            self._parsers.get(column, len)(text.strip())
        except ValueError:
            return False
        return True


def _looks(text: str, shape: str | None) -> bool:
    return shape is None or bool(re.fullmatch(shape, text.strip(), re.DOTALL))
