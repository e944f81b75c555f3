"""What a Python call returns, and what its command prints and writes."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from schedbench.arrays import Frame, frame_of
from schedbench.errors import check_choice
from schedbench.reporting.document import Document
from schedbench.reporting.names import BOTH, NAMES, NUMBERS
from schedbench.reporting.writers import as_json, as_text, check_formats, contents_of
from schedbench.storage import check_outputs, write_together


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Answer:
    """Printing an answer shows its report, with users' names beside their numbers."""

    _report: Callable[[str], Document]  # from the way in which users are to be named
    _inputs: Sequence[Path]  # the files that it was made from

    def __repr__(self) -> str:
        return as_text(self._report(BOTH))

    def to_frame(self) -> Frame:
        """The rows that `save` writes as CSV, with users' names."""
        return frame_of(self._report(NAMES).records())

    def to_json(self, *, names: bool = False) -> str:
        """What the command prints with --json. Users get numbers, unless `names` is set."""
        return as_json(self._report(NAMES if names else NUMBERS))

    def save(self, *paths: str | os.PathLike[str], names: bool = False) -> list[Path]:
        """Write the report as .md, .tex, .csv or .json, or its chart as .png, .svg or .pdf.

        Returns the files written, which include the figures of a Markdown page. Users get
        numbers, unless `names` is set. A file that the answer was made from is refused.
        """
        check_formats(files := [Path(path) for path in paths])
        report = self._report(NAMES if names else NUMBERS)
        contents = [each for path in files for each in contents_of(report, path).items()]
        check_outputs(written := [file for file, _ in contents], self._inputs)
        write_together(dict(contents))
        return written


class Prediction(NamedTuple):
    """What a what-if expects of one setting."""

    setting: str  # "base", or the changes to it
    verdict: str
    mean_wait: float | None  # in seconds, or None if the setting cannot be judged
    reason: str  # why it has no verdict, if it has none


class WhatIf(Answer):
    """The answer of `what_if`, on a site or on a log."""

    @cached_property
    def settings(self) -> list[Prediction]:
        """The base, and then each setting that was tried."""
        every = self._report(NAMES).data["settings"]
        return [Prediction(*(each.get(name, "") for name in Prediction._fields)) for each in every]

    def to_frame(self, by: str = "all") -> Frame:
        """A row for each setting, or for each setting and group of jobs.

        `by` may be `user`. On a site it may be `partition` or `qos`, and on a log `width` or
        `length`.
        """
        records = [*self._report(NAMES).records()]
        check_choice("grouping", by, dict.fromkeys(each["by"] for each in records))
        return frame_of(each for each in records if each["by"] == by)
