"""Tell a log's format from its text, and read it.

Each module here is a format, with `recognises(opening)` and `read(source)`. SWF is what is left.
"""

import pkgutil
from collections.abc import Iterator
from contextlib import closing
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from schedbench.errors import SchedbenchError
from schedbench.traces.log import Log
from schedbench.traces.text import Block, line_error, read_blocks

OPENING_LINES = 20  # A header may stand under a command or a login banner.
_SUFFIXES = {".gz", ".bz2", ".xz", ".swf", ".txt"}

Opening = list[tuple[int, str]]  # the first lines that are not blank, with their numbers


class Source(NamedTuple):
    path: Path
    name: str
    opening: Opening
    blocks: Iterator[Block]  # all the text, from its first line


def read_log(path: Path, *, max_blocks: int | None = None) -> Log:
    """Read all of a log, or only its first blocks."""
    with closing(read_blocks(path)) as blocks:
        if (first := next(blocks, None)) is None:
            raise SchedbenchError(f"{path} is empty, so it has no jobs. Export or copy it again.")
        filled = ((number, line.strip()) for number, line in first.numbered() if line.strip())
        opening = list(islice(filled, OPENING_LINES))
        if opening and (problem := _not_a_log(opening[0][1])):
            raise line_error(path, opening[0][0], problem)
        names = sorted((each.name for each in pkgutil.iter_modules(__path__)), key="swf".__eq__)
        formats = (import_module(f"{__name__}.{name}") for name in names)
        source = Source(path, _name(path), opening, islice(chain([first], blocks), max_blocks))
        return next(each for each in formats if each.recognises(opening)).read(source)


def _not_a_log(line: str) -> str | None:
    if line.startswith(";"):
        return None
    if line.startswith("<"):
        return "this is an HTML page, not a log. Open the link in a browser and save the log."
    if line.startswith("PK\x03\x04") or "\0" in line:
        return "this is not text. Unpack it first: only gzip, bzip2 and xz are read directly."
    return None


def _name(path: Path) -> str:
    while path.suffix.lower() in _SUFFIXES:
        path = path.with_suffix("")
    return path.name
