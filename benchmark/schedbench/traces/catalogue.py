"""The public logs that can be loaded by name, and the other files that papers need."""

import csv
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from schedbench.traces.source import Reading, parse_columns

ARCHIVE = "https://www.cs.huji.ac.il/labs/parallel/workload/"


@dataclass(frozen=True)
class Entry:
    """One log. The checksum, the counts and the credit are empty where nobody has pinned them."""

    name: str
    default: bool  # part of the default study
    urls: tuple[str, ...]  # the publisher's first, then a mirror, which needs a checksum
    text_sha256: str = ""  # of the decompressed text, because copies are recompressed
    records: int | None = None
    jobs_kept: int | None = None  # under the `standard` protocol
    procs: int | None = None
    credit: str = ""
    unranked: str = ""  # why it stays out of figures that combine several logs
    size_inferred: bool = False  # from the most that its recorded jobs held at once
    reading: Reading = field(default_factory=Reading)
    saved_as: str = ""  # where several URLs end alike

    @property
    def size_note(self) -> str:
        return self.size_inferred * (
            f"The machine's size is inferred: {self.procs or 0:,} nodes is the most that the "
            "recorded jobs held at once."
        )

    @property
    def file_name(self) -> str:
        """What a browser saves it as, which does not always match the log's name."""
        return self.saved_as or self.urls[0].rpartition("/")[2]


@cache
def catalogue() -> dict[str, Entry]:
    return {row["name"]: _entry(row) for row in _rows("catalogue.csv")}


@cache
def inputs() -> dict[str, Entry]:
    """Job lists and trained models. They are fetched and verified as logs are."""
    return {
        row["name"]: Entry(default=False, urls=(row.pop("url"),), **row)
        for row in _rows("inputs.csv")
    }


def _rows(name: str) -> list[dict[str, Any]]:
    return list(csv.DictReader(Path(__file__).with_name(name).read_text("utf-8").splitlines()))


def _entry(row: dict[str, str]) -> Entry:
    records, jobs_kept, procs = (
        int(row[count]) if row[count] else None for count in ("records", "jobs_kept", "procs")
    )
    return Entry(
        name=row["name"],
        default=row["default"] == "yes",
        urls=tuple(filter(None, (row["url"], row["mirror_url"]))),
        text_sha256=row["text_sha256"],
        records=records,
        jobs_kept=jobs_kept,
        procs=procs,
        credit=row["credit"],
        unranked=row["unranked"],
        size_inferred=row["size_inferred"] == "yes",
        reading=Reading(
            columns=parse_columns(row["columns"] or None), timezone=row["timezone"] or None
        ),
    )
