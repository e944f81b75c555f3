"""The syntax of Slurm's configuration: KEY=VALUE lines, Includes, numbers and times."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from schedbench.core.grammar import UNLIMITED, yes_or_no
from schedbench.errors import SchedbenchError
from schedbench.plugins.fingerprint import fingerprint
from schedbench.slurm.vocabulary import HIDDEN, concealed, is_known
from schedbench.traces.text import excerpt, line_error, read_blocks

T = TypeVar("T")
MAX_LINES = 200_000
MAX_FILES = 1000

_PAIR = re.compile(r'\b(\w+)\s*[-+*/]?=\s*("[^"]*"(?!\S)|\S*)')
_INCLUDE = re.compile(r"include\s+(.+)", re.IGNORECASE)
_MUST_BE_CLEAR = re.compile(r"priority|scheduler(type|parameters)", re.IGNORECASE)
_OF_A_PART = re.compile(
    r"(partitionname|nodename|nodeset|downnodes|frontendname)\s*=", re.IGNORECASE
)
_BEFORE_A_COMMENT = re.compile(r"(?:\\.?|[^#\\])*")
_ESCAPE = re.compile(r"\\(.?)")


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


def number(most: int = UNLIMITED) -> Callable[[str], int]:
    """A whole number as slurm.conf takes it, which is as C does, with K for 1,024."""

    def parse(text: str) -> int:
        if text.lower() in ("unlimited", "infinite"):
            return most
        if found := re.fullmatch(
            r"\+?(?:0x([0-9a-f]{1,16})|(0[0-7]+)|([0-9]{1,19}))(k?)", text.lower()
        ):
            value = next(
                int(t, base) for t, base in zip(found.groups(), (16, 8, 10), strict=False) if t
            )
            if (value := value * (1024 if found[4] else 1)) <= most:
                return value
        raise ValueError(f"must be a whole number from 0 to {most}")

    return parse


def switch(text: str) -> bool:
    return bool(yes_or_no({"up": "yes", "down": "no"}.get(text.lower(), text)))


def scheduler_parameters(entry: Entry | None) -> Row:
    """The options in SchedulerParameters. Of two with one name, Slurm takes the first."""
    options: Row = {}
    if entry is None:
        return options
    for part in filter(None, entry.value.replace("(null)", "").split(",")):
        key, _, value = part.strip().partition("=")
        digest = entry.digest if HIDDEN in part else ""
        options.setdefault(key.lower(), entry._replace(key=key, value=value, digest=digest))
    return options


class Conf(NamedTuple):
    entries: list[Entry]
    files: list[Path]  # itself, and those that it includes
    notes: list[str]  # where Slurm does not do what a line seems to say


def read_conf(path: Path, *, strict: bool = False) -> Conf:
    """Read a slurm.conf. Unless `strict`, skip unreadable lines, as scontrol prints some."""
    conf = Conf([], [], [])
    _read([path], conf, strict)
    return conf


def _read(paths: list[Path], conf: Conf, strict: bool) -> None:
    """Read the last of `paths`, each of which includes the next."""
    conf.files.append(path := paths[-1])
    for place, line in _logical_lines(path):
        if include := _INCLUDE.fullmatch(line):
            if include[1] == os.devnull:
                continue
            if "*" in include[1]:
                conf.notes.append(
                    f"Slurm skips the Include on line {place} of {path.name}, since it does not "
                    "expand a *."
                )
                continue
            names = (e.value for e in reversed(conf.entries) if e.key.lower() == "clustername")
            included = _included(paths, place, include[1].strip('"'), next(names, None))
            if included in paths or len(conf.files) >= MAX_FILES:
                raise line_error(path, place, f"{included} is included again. Remove this line.")
            _read([*paths, included], conf, strict)
            continue
        is_scheduling = _MUST_BE_CLEAR.match(line)
        part = found[1].lower() if (found := _OF_A_PART.match(line)) else ""
        if ((strict or is_scheduling) and _PAIR.sub("", line).strip()) or (
            is_scheduling and ", " in line.partition('"')[0]
        ):
            problem = (
                f"cannot read {_where(line, part)}. Write KEY=VALUE, with no space in the value."
            )
            raise line_error(path, place, problem)
        for key, value in _PAIR.findall(line):
            shown, hidden = concealed(part, key, value.strip('"'))
            digest = fingerprint(hidden) if hidden else ""
            conf.entries.append(Entry(path, place, key, shown, part, digest))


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


def _included(paths: list[Path], line: int, name: str, cluster: str | None) -> Path:
    path, folder = paths[-1], paths[0].parent
    if "%c" in name and not cluster:
        raise line_error(path, line, "%c stands for the ClusterName, which must come before it.")
    # Slurm keeps the cluster's name in lower case, and starts from slurm.conf's folder. In a folder
    # that was copied by hand, only the end of the path may be left.
    names = [Path(name.replace("%c", case(cluster or ""))) for case in (str.lower, str)]
    choices = [*(folder / n for n in names), *(path.parent / n for n in names)]
    choices += [folder.joinpath(*n.parts[cut:]) for n in names for cut in range(1, len(n.parts))]
    if (found := next(filter(Path.is_file, choices), None)) is None:
        which = f" {choices[1]}" if re.fullmatch(r"[\w./%-]+", name) else ""  # and not some URL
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
    place = 0
    for block in read_blocks(path):
        for place, line in block.numbered():
            if place > MAX_LINES:
                raise line_error(path, place, "too long for a slurm.conf. Check the file's name.")
            line = _BEFORE_A_COMMENT.findall(line)[0].rstrip()
            parts.append(_ESCAPE.sub(r"\1", line))
            if (len(line) - len(line.rstrip("\\"))) % 2 == 0:
                yield place + 1 - len(parts), "".join(parts).strip()
                parts = []
    yield place + 1 - len(parts), "".join(parts).strip()
