"""Reading predictions, or another simulator's start times, from a file."""

import csv
import re
from pathlib import Path

import numpy as np

from schedbench.batch.by_job import ByJob
from schedbench.errors import SchedbenchError
from schedbench.traces.formats import read_log
from schedbench.traces.formats.table import header_among
from schedbench.traces.source import OPENING_LINES
from schedbench.traces.text import excerpt, line_error, read_blocks

# The titles that each kind of column goes by, best first.
_TITLES = {
    "estimates": ("prediction", "predicted", "estimate"),
    "starts": ("start", "starting_time", "start_time"),
}
_IDS = ("job_id", "id")
_GROUPED = re.compile(r"\s*[1-9]\d{0,2}\.\d{3}\s*")


def read_by_job(path: Path, option: str) -> ByJob:
    """From a CSV with a job_id, or for starts also from SWF."""
    if not path.is_file():
        raise SchedbenchError(f"There is no file {path}, which was given as {option}.")
    if option == "starts" and ".swf" in path.name.lower():
        log = read_log(path)
        ran = (log["wait"] >= 0) & (log["run"] != 0)
        if not ran.any():
            raise SchedbenchError(f"{path} has no waits, and so no start times.")
        starts = (log["submit"] + log["wait"])[ran]
        return ByJob(path.name, starts.astype(float), log["job_id"][ran])
    return _read_table(path, option)


def _read_table(path: Path, option: str) -> ByJob:
    lines = [(n, text) for block in read_blocks(path) for n, text in block.numbered()]
    lines = [(n, text) for n, text in lines if text.strip(",;|\t ")]
    first, delimiter = header_among(lines[:OPENING_LINES], {*_IDS, *_TITLES[option]})
    lines = [(n, text) for n, text in lines if n >= first]
    header, *rows = [*csv.reader((text for _, text in lines), delimiter=delimiter)] or [[]]
    titles = [title.strip().lower().replace(" ", "_") for title in header]
    found = [
        next((titles.index(title) for title in choices if title in titles), None)
        for choices in (_IDS, _TITLES[option])
    ]
    if found[0] is None or found[1] is None or not rows:
        raise SchedbenchError(
            f"{path} needs a column job_id and one called {' or '.join(_TITLES[option])}, with a "
            "row for each job."
        )
    numbers = np.empty((len(rows), 2))
    for index, row in enumerate(rows):
        try:
            if len(row) != len(header):
                raise ValueError
            numbers[index] = float(row[found[0]]), float(row[found[1]])
            # Where cells end in semicolons, 86.400 may well be 86400.
            grouped = delimiter == ";" and any(
                _GROUPED.fullmatch(row[at]) for at in (found[0], found[1])
            )
            if grouped or not numbers[index, 0].is_integer():
                raise ValueError
        except ValueError:
            line, text = lines[index + 1]
            problem = f"{excerpt(text)} is not a row with a job's id and a plain number of seconds."
            raise line_error(path, line, problem) from None
    return ByJob(path.name, numbers[:, 1], numbers[:, 0].astype(np.int64))
