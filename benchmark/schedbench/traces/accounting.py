"""From an accounting system's records, as rows of text, to a log.

A format says which of its columns holds which field. Besides a log's own fields there are `task`,
`eligible`, `start`, `end`, `suspended`, `cluster`, and `component` for heterogeneous jobs.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count, islice

import numpy as np

from schedbench.arrays import Bools, Ints
from schedbench.errors import SchedbenchError
from schedbench.traces import repeats
from schedbench.traces.cleaning import describe_cleaning
from schedbench.traces.clock import Clock
from schedbench.traces.log import UNKNOWN, Log, apply_drops, chosen_labels, renumber
from schedbench.traces.source import Collector, Source
from schedbench.traces.text import excerpt
from schedbench.traces.values import Column, is_minus_one, whole_numbers

ROWS_AT_ONCE = 2048
NAMED = ("user", "group", "executable", "partition", "cluster")
STEP, PENDING_TASKS = -2, -3  # in place of a task's number
PENDING, RUNNING = -2, -3  # in place of an SWF status

_WHOLE = re.compile(r"([0-9]{1,15})(?:\.0*)?")

Row = tuple[int, Sequence[str]]  # its place in the file, and its fields


class Accounts:
    """Turns accounting records into a log. `unit` is what a row's place counts, such as lines."""

    def __init__(
        self, source: Source, count_jobs: Callable[[str], int] | None, unit: str = "line"
    ) -> None:
        self.clock = Clock(source.reading.timezone)
        self.codes: defaultdict[str, int] = defaultdict(count().__next__, {"": UNKNOWN})
        self.counts: Counter[str] = Counter()
        self.notes: list[str] = []
        self._source, self._unit, self._highest_id = source, unit, 0
        self._jobs = Collector(source.path, count_jobs)

    def error(self, place: int, problem: str) -> SchedbenchError:
        return SchedbenchError(f"{self._source.path}, {self._unit} {place}: {problem}")

    def untorn(self, line: str, start: re.Pattern[str]) -> str:
        """The last record on a line. After a crash, the next record follows a torn one there."""
        starts = [found.start() for found in start.finditer(line)] or [0]
        if torn := len(starts) - (not line[: starts[0]].strip()):
            self.counts["dropped_torn"] += torn
        return line[starts[-1] :]

    def label(self, text: str) -> int:
        """The code of a name, in a format where -1 stands for none."""
        return UNKNOWN if is_minus_one(text) else self.codes[text]

    def read(self, columns: Mapping[str, Column], rows: Iterable[Row]) -> None:
        rows = iter(rows)
        while batch := list(islice(rows, ROWS_AT_ONCE)):
            records = Log("", self._arrays(columns, batch))
            keep, dropped = apply_drops(_not_finished_jobs(records))
            self.counts.update(dropped)
            self._highest_id = max(self._highest_id, int(records["job_id"].max()))
            self._jobs.add(self._timed(records.keeping(keep, "")))

    def records(self, columns: Mapping[str, Column], rows: Iterable[Row]) -> dict[str, Ints]:
        """Every record with its `place` in the file, the unfinished ones too."""
        rows = iter(rows)
        while batch := list(islice(rows, ROWS_AT_ONCE)):
            arrays = self._arrays(columns, batch)
            arrays |= {"place": np.array([row[0] for row in batch]), "submitted": arrays["submit"]}
            drops = _not_finished_jobs(records := Log("", arrays))
            arrays["started"] = (~drops["dropped_never_started"]).astype(np.int64)
            arrays["held"] = ((records["eligible"] == UNKNOWN) & ("eligible" in arrays)).astype(
                np.int64
            )
            arrays["recorded_end"] = records["end"]
            over = records["end"] != UNKNOWN if "end" in arrays else records["status"] != RUNNING
            arrays["finished"] = arrays["started"] * over
            if "suspended" in arrays:
                arrays["paused"] = arrays["suspended"]
            self._jobs.add(self._timed(records.keeping(~drops["dropped_step"], "")))
        return self._jobs.columns()

    def log(self, advice: str = "", *, ids_are_jobs: bool = True) -> Log:
        """The log of what was read. With `ids_are_jobs`, records of one id are one job's runs."""
        source, counts = self._source, self.counts
        if not len(self._jobs):
            sentences = f"{source.path} has no jobs that have finished.", advice
            raise SchedbenchError(" ".join(filter(None, (*sentences, describe_cleaning(counts)))))
        texts = {code: text for text, code in self.codes.items() if text}
        log = Log(source.name, self._jobs.columns(), source.path)
        if source.reading.cluster is not None:
            chosen = chosen_labels(log, "cluster", texts, source.reading.cluster)
            log = log.keeping(chosen, "dropped_other_cluster")
        columns = log.columns
        found = {"dropped_repeat": repeats.drop_copies(columns)}
        found["changed_resized"] = repeats.separate_runs(columns) if ids_are_jobs else 0
        found["changed_id"] = repeats.give_ids(columns, self._highest_id) - found["changed_resized"]
        if components := np.count_nonzero(log["component"] > 0):
            self.notes.append(
                f"{components:,} jobs are components of heterogeneous jobs. Slurm starts those "
                "together, but here each waits alone."
            )
        submit, last = columns["submit"], int(columns["end"].max())
        epoch = int(submit.min(where=submit != UNKNOWN, initial=max(submit.max(), 0)))
        if doubt := self.clock.doubt(epoch, last):
            raise SchedbenchError(f"{source.path}: {doubt}")
        submit[submit != UNKNOWN] -= epoch
        names = _number_names(columns, texts)
        for name in ("start", "end", "component", "digest"):
            columns.pop(name, None)
        return Log(
            source.name,
            columns,
            source.path,
            epoch=epoch,
            partition_names=names["partition"],
            user_names=names["user"],
            cluster_names=names["cluster"],
            reason_names={
                code: texts[code] for code in np.unique(log["reason"]).tolist() if code in texts
            },
            counts={**counts, **log.counts} | {rule: n for rule, n in found.items() if n},
            notes=tuple(dict.fromkeys(self.notes)),
        )

    def _arrays(self, columns: Mapping[str, Column], batch: list[Row]) -> dict[str, Ints]:
        texts = list(zip(*(fields for _, fields in batch), strict=True))
        try:
            return {field: each.parse_all(texts[each.position]) for field, each in columns.items()}
        except ValueError:
            for place, fields in batch:
                self.check(columns, place, fields)
            raise

    def check(self, columns: Mapping[str, Column], place: int, fields: Sequence[str]) -> None:
        for title, position, parse, _ in columns.values():
            try:
                parse(fields[position].strip())
            except ValueError as error:
                problem = f"{title} is {excerpt(fields[position])}, but {error}."
                raise self.error(place, problem) from None

    def _timed(self, jobs: Log) -> dict[str, Ints]:
        queued = np.maximum(jobs["submit"], jobs["eligible"])
        run, end, suspended = jobs["run"], jobs["end"], np.maximum(jobs["suspended"], 0)
        start = jobs["start"]
        if "start" not in jobs.columns:
            start = np.where(jobs["wait"] == UNKNOWN, UNKNOWN, queued + jobs["wait"])
        # In the hour that comes twice, the first reading stands unless the record rules it out.
        later = [self.clock.later(times) for times in (queued, start, end)]
        if twice := np.count_nonzero((later[0] > queued) | (later[1] > start) | (later[2] > end)):
            self.counts["changed_repeated_hour"] += int(twice)
        start = np.where((start < queued) | (end - later[1] - suspended == run), later[1], start)
        end = np.where(end < start, later[2], end)
        wait = np.where((queued != UNKNOWN) & (queued <= start), start - queued, UNKNOWN)
        spanned = np.where(np.minimum(start, end) == UNKNOWN, UNKNOWN, end - start - suspended)
        run = np.where(run == UNKNOWN, spanned, run)
        end = np.where(end == UNKNOWN, np.maximum(start, queued) + run + suspended, end)
        kept = {k: v for k, v in jobs.columns.items() if k not in ("eligible", "suspended")}
        return kept | {"submit": queued, "wait": wait, "run": run, "start": start, "end": end}


def id_columns(accounts: Accounts, title: str, position: int) -> dict[str, Column]:
    """The columns for ids that may be any text. Ids that are no number get numbers."""

    def number(text: str) -> int:
        found = _WHOLE.fullmatch(text)
        return int(found[1]) if found else 0 if text else UNKNOWN

    def task(text: str) -> int:
        return UNKNOWN if _WHOLE.fullmatch(text) else accounts.label(text)

    return {
        "job_id": Column(title, position, number, whole_numbers),
        "task": Column(title, position, task),
    }


def _not_finished_jobs(rows: Log) -> dict[str, Bools]:
    no_start, no_end = ((rows[k] == UNKNOWN) & (k in rows.columns) for k in ("start", "end"))
    no_start |= (rows["start"] == 0) & (rows["submit"] > 0)
    waiting = (rows["task"] == PENDING_TASKS) | (rows["status"] == PENDING)
    return {
        "dropped_step": rows["task"] == STEP,
        "dropped_never_started": no_start | waiting,
        "dropped_still_running": no_end | (rows["status"] == RUNNING),
    }


def _number_names(columns: dict[str, Ints], texts: dict[int, str]) -> dict[str, dict[int, str]]:
    """Number names by their first job, so that the order of the rows does not matter."""
    arrival_order = np.lexsort((columns["job_id"], columns["submit"]))
    names: dict[str, dict[int, str]] = defaultdict(dict)
    for field in columns.keys() & NAMED:
        columns[field], in_turn = renumber(columns[field], arrival_order)
        names[field] = {number: texts[code] for number, code in enumerate(in_turn, 1)}
    return names
