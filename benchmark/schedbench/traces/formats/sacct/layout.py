"""Find out how an export of sacct's is laid out, from its first lines."""

import re
from typing import NamedTuple

from schedbench.traces.source import Source

ID_COLUMNS = ("jobid", "jobidraw")
MESSAGE = re.compile(r"\s*sacct: (\w*)")

_OTHER_TITLES = {"submit", "start", "elapsed", "elapsedraw", "ncpus", "alloccpus", "jobname"}
_DASHES = re.compile(r"\s*-+( +-+)+")
# What is left of a title in its default width.
_CUT_TITLES = {"timelimitr": "timelimitraw"}
# XDMoD's releases differ in whether there is a QOS, and in what follows ReqMem.
_XDMOD = re.compile(
    r"\d[^|]*\|\d+\|(?P<names>(?:[^|]*\|){7,8}?)(?:\d{4}-[^|]*\|)(?:[^|]*\|){3}[\d:-]+\|\d+:\d+\|"
    r"(?:[^|]*\|){5}(?P<lists>(?:[^|]*\|){0,3}?)(?:[\d-]+:[\d:]+|UNLIMITED|Partition_Limit)\|"
)


class Layout(NamedTuple):
    line: int  # of the header, or of the first row if there is none
    first_row: int
    titles: list[str]  # in lower case
    delimiter: str
    repeated: tuple[str, ...] = ()  # the lines that joined exports have at each seam
    spans: tuple[tuple[int, int], ...] = ()  # of columns with fixed widths


def is_row(line: str) -> bool:
    """A command line may well have one pipe, and a table's header has no numbers."""
    return line.count("|") >= 2 and ";" not in line and bool(re.search(r"(^|\|)\s*\d", line))


def layout_of(source: Source) -> Layout | None:
    for (number, line), below in zip(source.opening, [*source.opening[1:], (0, "")], strict=True):
        if xdmod := _XDMOD.match(line):
            has_qos = xdmod["names"].count("|") == 8
            names = (
                f"jobid jobidraw cluster partition {'qos' if has_qos else ''} "
                "account group gid user uid submit eligible start end elapsed exitcode state "
                f"nnodes ncpus reqcpus reqmem {'tres ' * xdmod['lists'].count('|')} "
                "timelimit nodelist jobname"
            )
            return Layout(number, number, names.split(), "|")
        titles = [_CUT_TITLES.get(title, title) for title in line.lower().split()]
        if _has_id(titles) and _DASHES.fullmatch(below[1]):
            spans = tuple(dashes.span() for dashes in re.finditer("-+", below[1]))
            if len(spans) == len(titles):
                seam = line.strip(), below[1].strip()
                return Layout(number, below[0] + 1, titles, "\t", seam, spans)
        for delimiter in ("|", *_gaps(line)) if line.lstrip()[0] != ";" else ():
            titles = [title.strip(' "\t') for title in line.strip(" ").lower().split(delimiter)]
            if _has_id(titles) and (delimiter == "|" or _is_slurms(titles)):
                return Layout(number, number + 1, titles, delimiter, (line.strip(),))
        if is_row(line):
            break
    return None


def _gaps(line: str) -> set[str]:
    """What stands between the words, if it is always the same."""
    gaps = {gap.strip(' "') or " " for gap in re.findall(r"(?<=\w)\W+(?=\w)", line)}
    return gaps if len(gaps) == 1 else set()


def _has_id(titles: list[str]) -> bool:
    return len(titles) > 1 and not set(ID_COLUMNS).isdisjoint(titles)


def _is_slurms(titles: list[str]) -> bool:
    """Whether these are sacct's titles, and not those of another table with a JobID."""
    return not _OTHER_TITLES.isdisjoint(titles) and "width" not in titles and titles[0] != "#"
