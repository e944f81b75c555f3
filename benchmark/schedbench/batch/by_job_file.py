"""Reading predictions, or another simulator's start times, from a file."""

from pathlib import Path

import numpy as np

from schedbench.batch.by_job import ByJob
from schedbench.errors import SchedbenchError
from schedbench.traces.formats import read_log
from schedbench.traces.tables import read_table
from schedbench.traces.text import excerpt, line_error
from schedbench.traces.values import GROUPED

# The titles that each kind of column goes by, best first.
_TITLES = {
    "estimates": ("prediction", "predicted", "estimate"),
    "starts": ("start", "starting_time", "start_time"),
}
_IDS = ("job_id", "id")


def read_by_job(path: Path, option: str) -> ByJob:
    """Read a CSV that has a column job_id. Start times may also come from an SWF file."""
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
    table = read_table(path, {*_IDS, *_TITLES[option]})
    titles = [title.strip().lower().replace(" ", "_") for title in table.titles]
    present = ([title for title in each if title in titles] for each in (_IDS, _TITLES[option]))
    columns = [titles.index(each[0]) for each in present if each]
    numbers = []
    for line, cells in table.rows if len(columns) == 2 else ():
        try:
            job, seconds = (cells[at] for at in columns if not table.misfit(cells))
            # Where cells end in semicolons, 86.400 may well be 86400.
            grouped = table.delimiter == ";" and any(map(GROUPED.fullmatch, (job, seconds)))
            if grouped or not float(job).is_integer():
                raise ValueError
            numbers.append((float(job), float(seconds)))
        except ValueError:
            row = excerpt(table.delimiter.join(cells))
            problem = f"{row} is not a row with a job's id and a plain number of seconds."
            raise line_error(path, line, problem) from None
    if not numbers:
        raise SchedbenchError(
            f"{path} needs a column job_id and one called {' or '.join(_TITLES[option])}, with a "
            "row for each job."
        )
    ids, values = np.array(numbers).T
    return ByJob(path.name, values, ids.astype(np.int64))
