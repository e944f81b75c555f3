"""Tell a log's format from its text, and read it."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from schedbench.errors import SchedbenchError
from schedbench.traces.log import Log
from schedbench.traces.sacct import read_sacct
from schedbench.traces.sacct_rows import is_header
from schedbench.traces.swf import read_swf
from schedbench.traces.text import Block, line_error, read_blocks

MAX_PREAMBLE = 20  # lines above a sacct header, such as the command or a login banner
MIN_ROW_PIPES = 2  # A command line may well have one.
_SUFFIXES = {".gz", ".bz2", ".xz", ".swf", ".txt"}


def read_log(path: Path, *, max_blocks: int | None = None) -> Log:
    """Read SWF or sacct output: all of it, or only its first blocks."""
    with closing(read_blocks(path)) as blocks:
        return _read(path, islice(blocks, max_blocks))


def _read(path: Path, blocks: Iterator[Block]) -> Log:
    first = next(blocks, None)
    if first is None:
        raise SchedbenchError(f"{path} is empty, so it has no jobs. Export or copy the log again.")
    filled = ((number, line.strip()) for number, line in first.numbered() if line.strip())
    opening = list(islice(filled, MAX_PREAMBLE))
    if opening and (problem := _not_a_log(opening[0][1])):
        raise line_error(path, opening[0][0], problem)
    for above, (number, line) in enumerate(opening):
        if is_header(line):
            rows = Block(number + 1, first.lines[number + 1 - first.first_line :])
            log = read_sacct(path, _name(path), (number, line), chain([rows], blocks))
            return replace(log, counts={"dropped_above_header": above, **log.counts})
        if line.count("|") >= MIN_ROW_PIPES and ";" not in line:
            problem = "no header with a JobID column comes first. Run sacct without --noheader."
            raise line_error(path, number, problem)
    if opening and "jobid" in opening[0][1].partition(";")[0].lower():
        problem = "the columns are not separated by '|'. Run sacct with --parsable2."
        raise line_error(path, opening[0][0], problem)
    return read_swf(path, _name(path), chain([first], blocks))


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
