"""Reading a table of text, as people and spreadsheets save it."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, product
from pathlib import Path
from typing import Any, NamedTuple

from schedbench.traces.text import line_error, read_blocks

DELIMITERS = ",;\t|"
OPENING_LINES = 20  # A header may stand under a title, a command or a login banner.
Lines = Iterable[tuple[int, str]]  # each with its number


class TextTable(NamedTuple):
    line: int  # of the header; 0 if the text is empty
    titles: list[str]
    delimiter: str
    rows: Iterator[tuple[int, list[str]]]  # numbered, without blank rows and repeats of the header

    def misfit(self, cells: list[str]) -> str:
        """What is wrong, if a row has too few cells or too many."""
        fits = len(cells) >= len(self.titles) and not any(cells[len(self.titles) :])
        return "" if fits else f"expected {len(self.titles)} fields but found {len(cells)}."


def read_table(
    path: Path, expected: Collection[str], lines: Lines | None = None, *, plain: str = ""
) -> TextTable:
    """The header is the opening line with most of the `expected` titles, given in lower case.

    `lines` is the text, if it is being read already. Between `plain` delimiters nothing is quoted.
    """
    if lines is None:
        lines = (line for block in read_blocks(path) for line in block.numbered())
    filled = ((number, text) for number, text in lines if text.strip(f"{DELIMITERS} "))
    opening = [*islice(filled, OPENING_LINES)]

    def likeness(choice: tuple[tuple[int, str], str]) -> tuple[int, int]:
        titles = titles_in(choice[0][1], choice[1])
        return sum(title in expected for title in titles), len(titles)

    (first, _), delimiter = max(product(opening or [(0, "")], DELIMITERS), key=likeness)
    quoting = csv.QUOTE_NONE if delimiter in plain else csv.QUOTE_MINIMAL
    rows = _rows(path, chain((x for x in opening if x[0] >= first), filled), delimiter, quoting)
    titles = next(rows, (0, list[str]()))[1]
    return TextTable(first, titles, delimiter, (row for row in rows if row[1] != titles))


def titles_in(line: str, delimiter: str) -> list[str]:
    """The cells that could be titles, in lower case."""
    cells = (cell.strip(' "') for cell in line.lower().split(delimiter))
    return [cell for cell in cells if re.match(r"\W*[^\W\d]", cell)]


def _rows(
    path: Path, lines: Lines, delimiter: str, quoting: Any
) -> Iterator[tuple[int, list[str]]]:
    number = 0

    def texts() -> Iterator[str]:
        nonlocal number
        for number, line in lines:  # noqa: B007
            yield f"{line}\n"

    how = {"delimiter": delimiter, "quoting": quoting, "skipinitialspace": True, "strict": True}
    try:
        yield from ((number, cells) for cells in csv.reader(texts(), **how) if any(cells))
    except csv.Error as error:
        raise line_error(path, number, f"{error}. Repair its quotes.") from None
