"""A log's file while it is read: what a format is given, and the limit on its jobs."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.arrays import Ints, Records
from schedbench.errors import SchedbenchError
from schedbench.traces.log import check_job_count, nears_job_limit
from schedbench.traces.tables import OPENING_LINES
from schedbench.traces.text import Block, read_blocks, read_chunks

COLUMNS_EXAMPLE = "--columns submit=TITLE,run=TITLE,width=TITLE,estimate=TITLE:min,user=TITLE"
_SUFFIXES = {".gz", ".bz2", ".xz", ".swf", ".txt"}


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What the user says about a file."""

    columns: Mapping[str, str] = field(default_factory=dict)
    timezone: str | None = None
    cluster: str | None = None
    procs: int | None = None


def parse_columns(columns: str | Mapping[str, str] | None) -> dict[str, str]:
    if not isinstance(columns, str):
        return {name: str(title) for name, title in (columns or {}).items()}
    pairs = [pair.partition("=") for pair in re.split(r",(?=[^,=]*=)", columns)]
    found = {name.strip().lower(): title.strip() for name, equals, title in pairs if equals}
    if len(found) < len(pairs):
        raise SchedbenchError(f"Cannot read {columns!r}. Give each name once: {COLUMNS_EXAMPLE}")
    return found


@dataclass(frozen=True)
class Source:
    path: Path
    reading: Reading
    sample: str  # the text's first megabyte or so
    chunks: Iterator[str]  # all the text, which can be read once

    @property
    def name(self) -> str:
        path = self.path
        while path.suffix.lower() in _SUFFIXES:
            path = path.with_suffix("")
        return path.name

    @cached_property
    def opening(self) -> list[tuple[int, str]]:
        """The first lines that are not blank, with their numbers."""
        lines = enumerate(self.sample.split("\n"), 1)
        return list(
            islice(((n, line.rstrip()) for n, line in lines if line.strip()), OPENING_LINES)
        )

    @cached_property
    def signature(self) -> bytes:
        """The first four bytes, which tell a file that is no text. A pipe cannot spare them."""
        if not self.path.is_file():
            return b""
        with self.path.open("rb") as file:
            return file.read(4)

    def blocks(self) -> Iterator[Block]:
        return read_blocks(self.path, self.chunks)

    def lines(self, first: int = 1) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, with their numbers."""
        for block in self.blocks():
            yield from ((n, line) for n, line in block.numbered() if n >= first and line.strip())

    def json(self, *places: str) -> Iterator[tuple[str, Any]]:
        """What stands at these places, such as `jobs.item`, without holding the whole file."""
        import ijson

        found = {place: ijson.sendable_list() for place in places}
        parsers = [
            ijson.items_coro(found[p], p, use_float=True, multiple_values=True) for p in found
        ]
        try:
            for chunk in self.chunks:
                for parser, (place, items) in zip(parsers, found.items(), strict=True):
                    if chunk:  # Nothing would end the parser.
                        parser.send(chunk.encode())
                    yield from ((place, item) for item in items)
                    items.clear()
            for parser in parsers:
                parser.close()
        except ijson.JSONError as error:
            problem = re.split(r"\n|\\n", str(error))[0]
            raise SchedbenchError(
                f"{self.path} is not whole JSON ({problem}). Export or copy it again."
            ) from None


class Collector:
    """Gathers a file's columns part by part, each in the smallest integers that hold it.

    `count` says, without parsing it, how many jobs some of the file's text has at the least.
    """

    def __init__(self, path: Path, count: Callable[[str], int] | None) -> None:
        self._path, self._jobs = path, 0
        self._count = count if path.is_file() else None  # A pipe cannot be read twice.
        self._parts: defaultdict[str, list[Records]] = defaultdict(list)

    def __len__(self) -> int:
        return self._jobs

    def add(self, columns: dict[str, Ints]) -> None:
        self._jobs += len(columns["submit"])
        check_job_count(self._path, self._jobs)
        if self._count and nears_job_limit(self._jobs):
            jobs, count, self._count = 0, self._count, None
            for chunk in read_chunks(self._path):
                check_job_count(self._path, jobs := jobs + count(chunk))
        for name, column in columns.items():
            smallest = np.min_scalar_type(-1 - np.abs(column).max(initial=0))
            self._parts[name].append(column.astype(smallest))

    def columns(self) -> dict[str, Ints]:
        """Join the parts, freeing each column's as it goes."""
        names = list(self._parts)
        return {name: np.concatenate(self._parts.pop(name), dtype=np.int64) for name in names}
