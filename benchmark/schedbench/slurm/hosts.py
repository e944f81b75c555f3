"""Slurm's lists of hosts, such as n[01-04,9],gpu1."""

import re
from collections.abc import Iterable
from itertools import groupby, product
from math import prod

MAX_NODES = 200_000
_HOST = re.compile(r"(?:[\w.-]|\[[0-9]{1,9}(?:-[0-9]{1,9})?(?:,[0-9]{1,9}(?:-[0-9]{1,9})?)*\])+")


def items_in(text: str) -> list[str]:
    return re.findall(r"(?:\[[^\]]*\]|[^,\s])+", text)


def hosts(text: str) -> list[str]:
    """The names in a list such as n[01-04,9],gpu1."""
    names: list[str] = []
    for item in items_in(text):
        if not _HOST.fullmatch(item):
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


def in_slurms_order(names: list[str]) -> list[str]:
    return sorted(names, key=lambda name: (split_host(name)[0], int(split_host(name)[1] or -1)))
