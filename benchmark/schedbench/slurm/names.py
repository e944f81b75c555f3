"""Numbers in place of people's names at a Slurm site."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from schedbench.reporting.names import NUMBERS, Names, names_among
from schedbench.slurm.conf import value_in
from schedbench.slurm.config import Config
from schedbench.slurm.jobs import SiteJobs


class SiteNames(Names):
    """Numbered names that are also found inside sentences, settings and Slurm's commands."""

    @property
    def user_numbers(self) -> dict[str, int]:
        """Those by which a user may be asked for. No answer numbers root, so it is 0."""
        return {**self.numbers["user"], "root": 0}

    def within(self, text: str) -> str:
        """Our sentences and the names of settings put its kind before a name, unless it is a
        value."""

        def numbered(found: re.Match[str]) -> str:
            own = self._by_lower_name[found[3].lower()]
            number = next((n for kind, n in own if kind.lower() == found[1].lower()), found[3])
            return f"{found[1]}{found[2]}{number}"

        pattern = r"\b(user|account|qos|partition)([ .])({})(?![\w-])"
        return self._in_values(self._replaced(pattern, numbered, text))

    def _in_values(self, text: str) -> str:
        def numbered(found: re.Match[str]) -> str:
            return "{}<{} {}>".format(found[1], *self._by_lower_name[found[2].lower()][0])

        before = r"(\bname=|[=,\"](?!\d+\b)|(?:modify|add) qos '?)"  # Other numbers are amounts.
        return self._replaced(before + r"({})(?![\w/:=-])", numbered, text)

    def in_lines(self, lines: list[str]) -> list[str]:
        """A line that Slurm would take for someone else's, or refuse, becomes a comment."""
        shown = [*map(self._in_values, lines)]
        how = ["# For the names in <>, see the terminal's answer, or add --names."]
        comments = [
            new if new == old else f"# {new}" for old, new in zip(lines, shown, strict=True)
        ]
        return (how if shown != lines else []) + comments

    def _replaced(self, pattern: str, by: Callable[[re.Match[str]], str], text: str) -> str:
        if self.form != NUMBERS or not self._any_name:
            return text
        return re.sub(pattern.format(self._any_name), by, text, flags=re.IGNORECASE)

    @cached_property
    def _by_lower_name(self) -> dict[str, list[tuple[str, int]]]:
        found: dict[str, list[tuple[str, int]]] = {}
        for kind, own in self.numbers.items():
            for name, number in own.items():
                found.setdefault(name.lower(), []).append((kind, number))
        return found

    @cached_property
    def _any_name(self) -> str:
        return "|".join(map(re.escape, sorted(self._by_lower_name, key=len, reverse=True)))


def names_at(jobs: SiteJobs, configs: Sequence[Config]) -> SiteNames:
    """Users are numbered by their first job that ran, as in a converted log."""
    order = np.argsort(~jobs.ran, kind="stable")

    def in_jobs(column: str) -> list[str]:
        return [jobs.texts[code] for code in dict.fromkeys(jobs[column][order].tolist())]

    def listed(*keys: str) -> list[str]:
        rows = [row for each in configs for row in each.partitions.values()]
        return [n for row in rows for key in keys for n in value_in(row, key, str, "").split(",")]

    associations = [key for each in configs for key in each.associations]
    users = dict.fromkeys(filter(None, [*in_jobs("user"), *(key[1] for key in associations)]))
    accounts = [*in_jobs("group"), *(key[0] for key in associations)]
    qos = [name for each in configs for name in each.qos or ()]
    others = {
        "account": map(str.lower, accounts + listed("allowaccounts", "denyaccounts")),
        "QOS": map(str.lower, qos + listed("qos", "allowqos", "denyqos")),
        "partition": [name for each in configs for name in each.partitions],
        "group": listed("allowgroups"),
    }
    return SiteNames(names_among(dict(enumerate(users, 1)), others).numbers)


def spelt(kind: str, group: str) -> str:
    """A numbered name has its kind in it already."""
    return group if f"{kind} " in group else f"{kind} {group}"
