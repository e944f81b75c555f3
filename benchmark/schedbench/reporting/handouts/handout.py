"""A command's result, which can be printed or written as markdown, LaTeX, CSV or JSON.

Every string here is plain text. Each format escapes it, so a name from a log is never markup.
"""

import csv
import io
import json
import re
import shutil
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple
from urllib.parse import quote

from rich.cells import cell_len

from schedbench.reporting import markdown
from schedbench.reporting.figures import Drawing, printable

FORMAT_VERSION = 1
TEXT_WIDTH = 100

_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: "{" + sign + "}" for sign in "[]*`'"},  # These would join what stands next to them.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "-": "-{}",
    '"': r"\texttt{\char34}",
}


class Heading(NamedTuple):
    text: str


class Table(NamedTuple):
    caption: str
    header: list[str]  # A line break in a cell is kept where the format has room for it.
    rows: list[list[str]]
    text_columns: int = 1


class Picture(NamedTuple):
    name: str
    caption: str
    draw: Drawing


Block = str | Heading | Table | Picture


@dataclass(frozen=True, kw_only=True)
class Handout:
    title: str
    blocks: list[Block]
    appendix: list[Block] = field(default_factory=list)  # too long for a terminal
    caveats: Sequence[str] = ()  # what every format and figure must also say
    figure: Drawing  # the one picture to show if there is room for only one
    data: dict[str, Any]  # for JSON
    records: list[dict[str, Any]]  # for CSV

    @property
    def pictures(self) -> list[Picture]:
        return [each for each in self.blocks + self.appendix if isinstance(each, Picture)]


def as_text(handout: Handout) -> str:
    width = min(TEXT_WIDTH, shutil.get_terminal_size((TEXT_WIDTH, 0)).columns)

    def paragraph(text: str) -> str:
        return textwrap.fill(printable(text), width, break_on_hyphens=False, break_long_words=False)

    parts = []
    for block in (Heading(handout.title), *handout.caveats, *handout.blocks):
        if isinstance(block, Heading):
            parts.append(f"{printable(block.text)}\n{'=' * min(width, cell_len(block.text))}")
        elif isinstance(block, Table):
            parts += [paragraph(block.caption), "\n".join(_aligned(block))]
        elif isinstance(block, str):
            parts.append(paragraph(block))
    return "\n\n".join(parts) + "\n"


def as_markdown(handout: Handout, figure_files: Mapping[str, str]) -> str:
    """Pictures are linked by name from `figure_files`, and left out if they are not there."""
    parts = [f"# {_markdown(handout.title)}"]
    for block in (*handout.caveats, *handout.blocks, *handout.appendix):
        if isinstance(block, Heading):
            parts.append(f"## {_markdown(block.text)}")
        elif isinstance(block, Table):
            header, *rows = ([*map(_markdown, row)] for row in (block.header, *block.rows))
            parts += [_markdown(block.caption), markdown.table(header, rows, block.text_columns)]
        elif isinstance(block, str):
            parts.append(_markdown(block))
        elif block.name in figure_files:
            parts.append(f"![{_markdown(block.caption)}]({quote(figure_files[block.name])})")
    return markdown.document(*parts)


def as_latex(handout: Handout) -> str:
    """Every table, ready for \\input. It needs no package."""
    tables = [each for each in handout.blocks + handout.appendix if isinstance(each, Table)]
    return "\n".join(
        _latex_table(each, () if n else handout.caveats) for n, each in enumerate(tables)
    )


def as_csv(handout: Handout) -> str:
    columns = {name: None for record in handout.records for name in record}
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list(columns), lineterminator="\n")
    writer.writeheader()
    writer.writerows({k: _inert(v) for k, v in record.items()} for record in handout.records)
    return buffer.getvalue()


def as_json(handout: Handout) -> str:
    data = {"format_version": FORMAT_VERSION} | handout.data | {"caveats": handout.caveats}
    return json.dumps(data, allow_nan=False) + "\n"


def _header_rows(table: Table) -> list[list[str]]:
    """The header's lines, with short cells at the bottom."""
    upwards = zip_longest(*(cell.split("\n")[::-1] for cell in table.header), fillvalue="")
    return [list(row) for row in upwards][::-1]


def _aligned(table: Table) -> Iterator[str]:
    header, rows = _header_rows(table), [[*map(printable, row)] for row in table.rows]
    widths = [max(map(cell_len, column)) for column in zip(*header, *rows, strict=True)]
    for row in (*header, ["-" * width for width in widths], *rows):
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        yield "  ".join(
            cell + gap if index < table.text_columns else gap + cell
            for index, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ).rstrip()


def _markdown(text: str) -> str:
    return markdown.escape(printable(text))


def _latex(text: str) -> str:
    return "".join(_LATEX.get(sign, sign) for sign in printable(text))


def _latex_table(table: Table, notes: Sequence[str]) -> str:
    def lines(rows: list[list[str]]) -> list[str]:
        return [" & ".join(map(_latex, row)) + r" \\" for row in rows]

    columns = ("l" * table.text_columns).ljust(len(table.header), "r")
    return "\n".join(
        [
            r"\begin{table*}",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{_latex(table.caption)}}}\smallskip",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\hline", *lines(_header_rows(table)), r"\hline", *lines(table.rows), r"\hline"),
            r"\end{tabular}",
            *(rf"\par\smallskip\raggedright {_latex(note)}" for note in notes),
            "\\end{table*}\n",
        ]
    )


def _inert(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    return re.sub(r"^(?=\s*[=+\-@])", "'", printable(value))
