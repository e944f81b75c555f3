"""A document as markdown, terminal text, LaTeX, CSV or JSON, and as files by their names."""

import csv
import io
import json
import re
import shutil
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import quote

import rich.box
import rich.console
import rich.table

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.reporting.document import (
    MARK,
    Alert,
    Code,
    Document,
    Heading,
    Items,
    Picture,
    Table,
)
from schedbench.reporting.figures import FORMATS, printable, render, with_notes

FORMAT_VERSION = 1
TEXT_WIDTH = 100

# An underscore inside a word is already plain. The last two patterns would become links.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.")
_RULED_HEADER = rich.box.Box("    \n    \n -- \n" + "    \n" * 5, ascii=True)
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


def as_markdown(document: Document, figure_files: Mapping[str, str] | None = None) -> str:
    """Pictures are linked by name from `figure_files`, and left out if they are not there."""
    parts = []
    for block in document:
        match block:
            case Heading(text, level):
                parts.append(f"{'#' * level} {markdown(text)}")
            case Table():
                parts += [markdown(block.caption), _markdown_table(block)]
            case Picture(name, caption) if figure_files and name in figure_files:
                parts.append(f"![{markdown(caption)}]({quote(figure_files[name])})")
            case Items(texts):
                parts.append("\n".join(f"- {markdown(text)}" for text in texts))
            case Alert(text):
                parts.append(f"> {markdown(text)}")
            case Code(lines):
                parts.append(_indented(lines))
            case str():
                parts.append(markdown(block))
    return "\n\n".join(filter(None, parts)) + "\n"


def _indented(lines: Sequence[str]) -> str:
    return "\n".join(f"    {_plain(line)}" for line in lines)


def markdown(text: str) -> str:
    parts = " ".join(printable(text).split()).split(MARK)
    parts[::2] = [_MARKDOWN.sub(r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts)


def _markdown_table(table: Table) -> str:
    header, *rows = ([*map(markdown, row)] for row in (table.header, *table.rows))
    rule = [":--" if index < table.text_columns else "--:" for index in range(len(header))]
    text = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    # An interval is hard to read when a narrow column breaks it.
    return re.sub(r"\(\S+ to \S+\)(?=\** \|)", lambda found: found[0].replace(" ", "\xa0"), text)


def as_text(document: Document) -> str:
    width = min(TEXT_WIDTH, shutil.get_terminal_size((TEXT_WIDTH, 0)).columns)

    def paragraph(text: str) -> str:
        return textwrap.fill(_plain(text), width, break_on_hyphens=False, break_long_words=False)

    parts = []
    for block in replace(document, appendix=(), origin=""):
        match block:
            case Heading(text):
                parts.append(f"{_plain(text)}\n{'=' * min(width, len(_plain(text)))}")
            case Table():
                parts += [paragraph(block.caption), text_table(block, _RULED_HEADER)]
            case Items(texts):
                parts.append("\n".join(paragraph(f"- {text}") for text in texts))
            case Code(lines):
                parts.append(_indented(lines))
            case Alert(text) | (str() as text):
                parts.append(paragraph(text))
    return "\n\n".join(filter(None, parts)) + "\n"


def text_table(table: Table, box: rich.box.Box | None = None) -> str:
    """A table as plain text, which is never wrapped or cut, however narrow the terminal."""
    gap = 1 if box else 2  # A box adds a space of its own.
    grid = rich.table.Table(box=box, show_edge=False, padding=(0, gap, 0, 0), pad_edge=False)
    for index, title in enumerate(table.header):
        lines = "\n".join(map(_plain, title.split("\n")))
        grid.add_column(lines, justify="left" if index < table.text_columns else "right")
    for row in table.rows:
        grid.add_row(*map(_plain, row))
    text = io.StringIO()
    rich.console.Console(
        file=text, width=10**6, markup=False, emoji=False, color_system=None
    ).print(grid)
    return "\n".join(map(str.rstrip, text.getvalue().splitlines()))


def as_latex(document: Document) -> str:
    """A document's main table, or else every table, as LaTeX that needs no package."""
    every = [block for block in document if isinstance(block, Table)]
    first, *others = [document.table] if document.table else every
    notes = [*filter(None, (*document.caveats, document.origin))]
    return "\n".join([_latex_table(first, notes), *map(_latex_table, others)])


def _latex_table(table: Table, notes: Sequence[str] = ()) -> str:
    def latex(text: str) -> str:
        return "".join(_LATEX.get(sign, sign) for sign in _plain(text))

    def lines(rows: Sequence[Sequence[str]]) -> list[str]:
        return [" & ".join(map(latex, row)) + r" \\" for row in rows]

    upwards = zip_longest(*(cell.split("\n")[::-1] for cell in table.header), fillvalue="")
    columns = ("l" * table.text_columns).ljust(len(table.header), "r")
    return "\n".join(
        [
            r"\begin{table*}",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{latex(table.caption)}}}\smallskip",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\hline", *lines([*upwards][::-1]), r"\hline", *lines(table.rows), r"\hline"),
            r"\end{tabular}",
            *(rf"\par\smallskip\raggedright {latex(text)}" for text in notes),
            "\\end{table*}\n",
        ]
    )


def as_csv(records: Sequence[Mapping[str, Any]]) -> str:
    def inert(value: Any) -> Any:
        """A spreadsheet runs a cell that starts like a formula, unless an apostrophe is first."""
        return re.sub(r"^(?=\s*[=+\-@])", "'", _plain(value)) if isinstance(value, str) else value

    columns = {name: None for record in records for name in record}
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list(columns), lineterminator="\n")
    writer.writeheader()
    writer.writerows({k: inert(v) for k, v in record.items()} for record in records)
    return buffer.getvalue()


def as_json(document: Document) -> str:
    data = {"format_version": FORMAT_VERSION} | document.data | {"caveats": document.caveats}
    return json.dumps(data, allow_nan=False) + "\n"


def _plain(text: str) -> str:
    return printable("".join(text.split(MARK)[::2]))


_WRITERS: dict[str, Callable[[Document], str]] = {
    ".csv": lambda document: as_csv([*document.records()]),
    ".json": as_json,
    ".tex": as_latex,
}
SUFFIXES = (".md", *_WRITERS, *FORMATS)


def check_formats(paths: Sequence[Path]) -> None:
    """Refuse, before any work is done, a file that could not be written after it."""
    for path in paths:
        if path.suffix.lower() not in SUFFIXES:
            raise SchedbenchError(f"Cannot write {path}: end its name in {', '.join(SUFFIXES)}.")
        if path.suffix.lower() in FORMATS:
            import_module("matplotlib")


def contents_of(document: Document, path: Path) -> dict[Path, bytes]:
    """A picture's file gets the document's main figure. Markdown gets all of them beside it."""
    suffix, pictures = path.suffix.lower(), document.pictures
    if suffix in FORMATS:
        if not document.figure:
            raise SchedbenchError(f"Cannot write {path}: this answer has no chart. Try .md.")
        return {path: render(with_notes(document.figure, document.caveats), suffix)}
    if suffix in _WRITERS:
        return {path: _WRITERS[suffix](document).encode()}
    if not find_spec("matplotlib"):
        note(f"{path} gets no figures: they need matplotlib, which comes with the 'plot' extra.")
        pictures = []
    names = {each.name: f"{path.stem}-{each.name}.svg" for each in pictures}
    return {path: as_markdown(document, names).encode()} | {
        path.with_name(names[each.name]): render(with_notes(each.draw, document.caveats))
        for each in pictures
    }
