"""Cut `sacct --parsable2` output into rows.

sacct quotes nothing, so a job's name may hold the `|` or the line break that also ends a field.
The header says how many fields a row has, and which of them are text that users wrote.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from schedbench.traces.formats.sacct.values import JOB_ID
from schedbench.traces.text import MAX_LINE_LENGTH, Block, line_error

# A row's first line, its text cut at every `|`, and whether more lines were joined to it.
Row: TypeAlias = tuple[int, list[str], bool]

ID_COLUMNS = ("jobid", "jobidraw")
FREE_TEXT_COLUMNS = (
    "jobname", "comment", "admincomment", "systemcomment", "constraints", "extra",
    "submitline", "workdir", "wckey", "stdin", "stdout", "stderr",
)  # fmt: skip


def is_header(line: str) -> bool:
    names = _column_names(line)
    return len(names) > 1 and not line.startswith(";") and any(n in names for n in ID_COLUMNS)


def _column_names(header: str) -> list[str]:
    return [name.strip() for name in header.lower().split("|")]


class Table:
    def __init__(self, path: Path, header: str) -> None:
        self.path = path
        self.names = _column_names(header)
        self.joined_lines = 0
        self._header = header.split("|")
        self._free = [i for i, name in enumerate(self.names) if name in FREE_TEXT_COLUMNS]
        self._id = min(i for i, name in enumerate(self.names) if name in ID_COLUMNS)

    def rows(self, blocks: Iterable[Block]) -> Iterator[Row]:
        start, size = 0, 0
        row: list[str] = []
        joined, has_free_text = False, bool(self._free)
        for block in blocks:
            for number, line in block.numbered():
                fields = (line := line.strip()).split("|")
                if not line or fields == self._header:  # Joined exports repeat the header.
                    continue
                if has_free_text and self._continues(row, fields):
                    if (size := size + len(line)) > MAX_LINE_LENGTH:
                        raise line_error(
                            self.path,
                            start,
                            f"this row runs on past the limit of {MAX_LINE_LENGTH:,} characters. "
                            "Remove the lines after it that are not sacct output.",
                        )
                    row[-1:] = [f"{row[-1]}\n{fields[0]}", *fields[1:]]
                    joined = True
                    self.joined_lines += 1
                    continue
                if row:
                    yield start, row, joined
                start, size, row, joined = number, len(line), fields, False
        if row:
            yield start, row, joined

    def readings(self, row: list[str]) -> Iterator[list[str]]:
        """Every way to fit a row to the header by giving its spare pipes to one text column."""
        spare = len(row) - len(self.names)
        if spare < 0:
            return
        candidates = [
            [*row[:i], "|".join(row[i : i + spare + 1]), *row[i + spare + 1 :]] for i in self._free
        ]
        if spare == 1 and self.names[-1] and not row[-1]:  # a trailing pipe that the header lacks
            candidates.append(row[:-1])
        for fields in candidates:
            if all(i in self._free for i, field in enumerate(fields) if "\n" in field):
                yield fields

    def _continues(self, row: list[str], fields: list[str]) -> bool:
        """Whether a line carries on the text at which the row before it stopped."""
        if len(row) <= self._free[0]:
            return False
        row_is_short, line_is_short = len(row) < len(self.names), len(fields) < len(self.names)
        if not (row_is_short or line_is_short):
            return False
        if self._free[0] < self._id:
            return row_is_short
        has_id = len(fields) > max(self._id, 1) and JOB_ID.fullmatch(fields[self._id].strip())
        return not has_id or (row_is_short and line_is_short)
