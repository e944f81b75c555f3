"""The syntax of Slurm's configuration: KEY=VALUE lines, Includes, times and lists of hosts."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from schedbench.errors import SchedbenchError
from schedbench.plugins.fingerprint import fingerprint
from schedbench.slurm.vocabulary import HIDDEN, concealed, is_known
from schedbench.traces.text import excerpt, line_error, read_blocks

T = TypeVar("T")
MAX_LINES = 200_000
MAX_FILES = 1000
MAX_NODES = 200_000

_PAIR = re.compile(r'\b(\w+)\s*=\s*("[^"]*"|\S*)')
_INCLUDE = re.compile(r"include\s+(.+)", re.IGNORECASE)
_MUST_BE_CLEAR = re.compile(r"priority|scheduler(type|parameters)", re.IGNORECASE)
_OF_A_PART = re.compile(
    r"(partitionname|nodename|nodeset|downnodes|frontendname)\s*=", re.IGNORECASE
)
_COMMENT = re.compile(r"(?<!\\)#.*")
_HOST = re.compile(r"(?:[\w.-]|\[[0-9]{1,9}(?:-[0-9]{1,9})?(?:,[0-9]{1,9}(?:-[0-9]{1,9})?)*\])+")


class Entry(NamedTuple):
    path: Path | str  # or the flag that gave it, with line 0
    line: int
    key: str  # as it was spelt
    value: str
    part: str = ""  # the first key, in lower case, on the line of a partition or of some nodes
    digest: str = ""  # of what is hidden of the value, so that a change to it shows

    def __str__(self) -> str:
        return f"{self.key}={self.value}"

    def fault(self, problem: str) -> SchedbenchError:
        if self.line:
            return line_error(self.path, self.line, problem)
        return SchedbenchError(f"In {self.path}, {problem}")

    def error(self, fix: object) -> SchedbenchError:
        """A value is quoted only if it was typed, since a line that is broken may hold anything."""
        typed = "" if self.line else f", not {excerpt(self.value)}"
        return self.fault(f"{self.key} {fix}{typed}.")

    def parsed(self, parse: Callable[[str], T]) -> T:
        """The value as `parse` reads it, which raises ValueError with the fix."""
        try:
            return parse(self.value)
        except ValueError as error:
            raise self.error(error) from None


Row = dict[str, Entry]  # by key, in lower case


def value_in(row: Row, key: str, parse: Callable[[str], T], default: Any) -> T:
    return row[key].parsed(parse) if key in row and row[key].value else default


def words_in(row: Row, key: str) -> set[str]:
    """A list with commas between, in lower case."""
    return {word.strip() for word in value_in(row, key, str.lower, "").split(",")} - {"", "(null)"}


def hosts(text: str) -> list[str]:
    """The names in a list such as n[01-04,9],gpu1."""
    names: list[str] = []
    for item in re.findall(r"(?:\[[^\]]*\]|[^,])+", text):
        if not _HOST.fullmatch(item := item.strip()):
            raise ValueError("must be a list of nodes such as n[1-4,9],gpu1")
        pieces = re.split(r"[\[\]]", item)
        spans = [[span.split("-") for span in piece.split(",")] for piece in pieces[1::2]]
        sizes = [[int(span[-1]) - int(span[0]) + 1 for span in each] for each in spans]
        if min(map(min, sizes), default=1) < 1 or len(names) + prod(map(sum, sizes)) > MAX_NODES:
            raise ValueError(f"must have rising ranges, and at most {MAX_NODES:,} nodes")
        choices = [[piece] for piece in pieces]
        choices[1::2] = [
            [
                str(n).zfill(len(span[0]))
                for span in each
                for n in range(int(span[0]), int(span[-1]) + 1)
            ]
            for each in spans
        ]
        names += map("".join, product(*choices))
    return names


def split_host(name: str) -> tuple[str, str]:
    """A node's name as its stem and the digits at its end."""
    stem = name.rstrip("0123456789")
    return stem, name[len(stem) :]


def host_list(names: Iterable[str]) -> str:
    """The reverse of `hosts`."""
    items = []
    for (stem, numbered), group in groupby(map(split_host, names), lambda n: (n[0], bool(n[1]))):
        spans: list[list[str]] = []
        for _, digits in group:
            if (
                numbered
                and spans
                and digits == str(int(spans[-1][-1]) + 1).zfill(len(spans[-1][0]))
            ):
                spans[-1][1:] = [digits]
            else:
                spans.append([digits])
        inside = ",".join(map("-".join, spans))
        items.append(
            stem + inside if inside.isdecimal() else f"{stem}[{inside}]" if numbered else stem
        )
    return ",".join(items)


def scheduler_parameters(entry: Entry | None) -> Row:
    if entry is None or entry.value in ("", "(null)"):
        return {}
    parts = [part.partition("=") for part in entry.value.split(",") if part]
    if any(key.isdecimal() for key, _, _ in parts):
        raise entry.error("must hold options, with no comma between thousands")
    return {
        key.lower(): entry._replace(
            key=key, value=value, digest=entry.digest if HIDDEN in key + value else ""
        )
        for key, _, value in parts
    }


class Conf(NamedTuple):
    entries: list[Entry]
    files: list[Path]  # itself, and those that it includes
    notes: list[str]  # where Slurm does not do what a line seems to say


def read_conf(path: Path, *, strict: bool = False) -> Conf:
    """Read a slurm.conf. Unless `strict`, skip unreadable lines, as scontrol prints some."""
    conf = Conf([], [], [])
    _read(path, conf, strict)
    return conf


def _read(path: Path, conf: Conf, strict: bool) -> None:
    conf.files.append(path)
    for number, line in _logical_lines(path):
        if include := _INCLUDE.fullmatch(line):
            if "*" in include[1]:
                conf.notes.append(
                    f"Slurm skips the Include on line {number} of {path.name}, since it does not "
                    "expand a *."
                )
                continue
            names = (e.value for e in reversed(conf.entries) if e.key.lower() == "clustername")
            included = _included(path, number, include[1].strip('"'), next(names, None))
            if included in conf.files or len(conf.files) >= MAX_FILES:
                raise line_error(path, number, f"{included} is included again. Remove this line.")
            _read(included, conf, strict)
            continue
        is_scheduling = _MUST_BE_CLEAR.match(line)
        part = found[1].lower() if (found := _OF_A_PART.match(line)) else ""
        if ((strict or is_scheduling) and _PAIR.sub("", line).strip()) or (
            is_scheduling and ", " in line.partition('"')[0]
        ):
            problem = (
                f"cannot read {_where(line, part)}. Write KEY=VALUE, with no space in the value."
            )
            raise line_error(path, number, problem)
        for key, value in _PAIR.findall(line):
            shown, hidden = concealed(part, key, value.strip('"'))
            digest = fingerprint(hidden) if hidden else ""
            conf.entries.append(Entry(path, number, key, shown, part, digest))


def _where(line: str, part: str) -> str:
    """The key at which a line goes wrong. Any other word may be a piece of a password."""
    keys, at = [], 0
    while pair := _PAIR.match(line, at):
        keys.append(pair[1])
        at = len(line) - len(line[pair.end() :].lstrip())
    if keys:
        return f"the value of {keys[-1 if part else 0]}"
    word = re.split(r"\W", line)[0]
    return f"the value of {word}" if is_known("", word) else "this line"


def _included(path: Path, line: int, name: str, cluster: str | None) -> Path:
    if "%c" in name and not cluster:
        raise line_error(path, line, "%c stands for the ClusterName, which must come before it.")
    # Slurm keeps the cluster's name in lower case.
    choices = [path.parent / name.replace("%c", case(cluster or "")) for case in (str.lower, str)]
    if (found := next(filter(Path.is_file, choices), None)) is None:
        which = f" {choices[-1]}" if re.fullmatch(r"[\w./%-]+", name) else ""  # and not some URL
        raise line_error(
            path,
            line,
            f"the Include{which} is missing, and may hold the weights. Copy it here and "
            "correct its path, or give the output of `scontrol show config`.",
        )
    return found


def _logical_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Lines without their comments. One that ends in a backslash goes on in the next."""
    if not path.is_file():
        raise SchedbenchError(f"There is no file {path}. Give the path of a slurm.conf.")
    parts: list[str] = []
    number = 0
    for block in read_blocks(path):
        for number, line in block.numbered():
            if number > MAX_LINES:
                raise line_error(path, number, "too long for a slurm.conf. Check the file's name.")
            line = _COMMENT.sub("", line).rstrip()
            parts.append(line.removesuffix("\\"))
            if not line.endswith("\\"):
                yield number + 1 - len(parts), "".join(parts).strip()
                parts = []
    yield number + 1 - len(parts), "".join(parts).strip()
