"""One model for everything that is read: reports, reviews and the answers of commands.

Every string here is plain text, which each format escapes, so a name from a log is never markup.
`bold`, `code` and `link` mark parts of a string in a way that no outside text can imitate.
"""

import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote

from schedbench.reporting.figures import Drawing

MARK = secrets.token_hex(8)  # Markdown of our own stands between two of these.


class Heading(NamedTuple):
    text: str
    level: int = 2


class Table(NamedTuple):
    header: Sequence[str]  # A line break in a cell is kept where the format has room for it.
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # The others are aligned right.
    caption: str = ""


class Picture(NamedTuple):
    name: str  # of its file
    caption: str
    draw: Drawing


class Items(NamedTuple):
    texts: Sequence[str]


class Alert(NamedTuple):
    text: str


class Code(NamedTuple):
    lines: Sequence[str]  # to be copied, so never wrapped


Block = str | Heading | Table | Picture | Items | Alert | Code  # A string is a paragraph, if any.


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]
    appendix: Sequence[Block] = ()  # too long for a terminal
    caveats: Sequence[str] = ()  # what every format and figure must also say
    origin: str = ""  # the version and the inputs, for Markdown and LaTeX
    figure: Drawing | None = None  # the one picture to show if there is room for only one
    table: Table | None = None  # the one table for a paper, if not all of them
    data: dict[str, Any] = field(default_factory=dict)  # for JSON
    records: Callable[[], Iterable[dict[str, Any]]] = tuple  # for CSV, and made only if asked for

    def __iter__(self) -> Iterator[Block]:
        heading = Heading(self.title, 1) if self.title else ""
        return filter(None, (heading, *self.caveats, *self.blocks, *self.appendix, self.origin))

    @property
    def pictures(self) -> list[Picture]:
        return [block for block in self if isinstance(block, Picture)]


def bold(text: str) -> str:
    return _between("**", text, "**")


def code(text: str) -> str:
    return _between("`", text, "`")


def link(text: str, target: str) -> str:
    return _between("[", text, f"]({quote(target, safe='/:')})")


def _between(before: str, text: str, after: str) -> str:
    return f"{MARK}{before}{MARK}{text}{MARK}{after}{MARK}"
