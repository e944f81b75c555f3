"""A site as it stands at one moment. Nothing that happened later is left in it."""

import re
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from schedbench.errors import SchedbenchError
from schedbench.slurm.config import Config
from schedbench.slurm.folder import read_folder
from schedbench.slurm.hardware import Hardware
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.recorded import as_recorded
from schedbench.slurm.shapes import shapes_of
from schedbench.slurm.window import shares_in, usage_at, window_in
from schedbench.traces.clock import Clock
from schedbench.traces.log import UNKNOWN

MOST_WAITING = 100_000
_TASKS = re.compile(r"(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?(?=[,%\]])")


@dataclass(frozen=True, eq=False)
class Present:
    """The jobs that are `pinned` run now, and those that are `counted` wait. The rest are over."""

    name: str
    config: Config
    jobs: SiteJobs
    since: int  # The log has every job that came after this.

    @property
    def now(self) -> int:
        return self.jobs.window[1]


def present_of(folder: Path, timezone: str | None = None, now: int | None = None) -> Present:
    """The site at the end of its window, or at an earlier moment `now`."""
    config, jobs = read_folder(folder, timezone)
    window = window_of(jobs, timezone)
    return present_at(config, jobs, window, window[1] if now is None else now)


def window_of(jobs: SiteJobs, timezone: str | None) -> tuple[int, int]:
    """That of window.txt, or else the whole log."""
    if (path := jobs.path.with_name("window.txt")).exists():
        return window_in(path, Clock(timezone))
    return int(jobs["submit"][0]), int(jobs["end"].max())


def present_at(config: Config, jobs: SiteJobs, window: tuple[int, int], now: int) -> Present:
    (since, end), folder = window, jobs.path.parent
    if np.any(jobs.finished & (jobs["recorded_end"] == UNKNOWN)):
        raise SchedbenchError(
            f"{jobs.path} has no column End, which a forecast needs to tell what still runs or "
            "waits. Make the folder with `schedbench export-site`."
        )
    if jobs["submit"][0] > now:
        raise SchedbenchError(f"{jobs.path} has no job from before the end of window.txt.")
    jobs = _with_tasks(_until(jobs, now))
    absences = [
        each._replace(end=UNKNOWN) if each.end > now and not each.name else each
        for each in config.absences
        if each.name or each.start <= now
    ]
    hardware = Hardware(config := replace(config, absences=absences))
    jobs.columns.update(shapes_of(jobs, hardware))
    shares, has_history = shares_in(folder) if now == end else None, bool(np.any(jobs["end"] < now))
    jobs = replace(jobs, usage=usage_at(jobs, config, (now, now), shares, has_history))
    return Present(folder.resolve().name, as_recorded(config, jobs, hardware), jobs, since)


def _until(jobs: SiteJobs, now: int) -> SiteJobs:
    """The jobs as sacct would have shown them then."""
    jobs = jobs.keeping(jobs["submit"] <= now)
    later = jobs.ran & (jobs["start"] > now)
    going = (jobs["recorded_end"] == UNKNOWN) | (jobs["end"] > now)
    running = going & jobs.ran & ~later
    run = np.where(running, now - jobs["start"], jobs["run"] * ~later)
    columns = {"started": jobs["started"] * ~later, "run": run, "finished": ~going * 1}
    columns |= {"pinned": running * 1, "counted": (going & ~running) * 1}
    columns |= {name: np.where(going, now, jobs[name]) for name in ("end", "cancel")}
    columns |= {name: np.where(going, UNKNOWN, jobs[name]) for name in ("recorded_end", "State")}
    given = ["start", "wait", "reason", "NodeList", "AllocTRES"]
    asked = {"allocated": "requested", "NNodes": "ReqNodes"}  # If there, these stand in for them.
    given += [name for name, other in asked.items() if other in jobs.columns]
    columns |= {name: np.where(later, UNKNOWN, jobs[name]) for name in given}
    return replace(jobs, columns=jobs.columns | columns, window=(now, now))


def _tasks_in(job: str) -> list[range]:
    """The tasks in an id such as 7_[3-90%4]."""
    listed = _TASKS.findall(job.partition("[")[2].partition("%")[0] + "]")
    return [range(int(a), int(b or a) + 1, int(step or 1)) for a, b, step in listed]


def _with_tasks(jobs: SiteJobs) -> SiteJobs:
    """sacct has one row, such as 7_[3-90%4], for an array's waiting tasks. Each gets its own."""
    rows = np.flatnonzero(jobs.counted & jobs.having("JobID", r"_\[")).tolist()
    texts, counts, found = jobs.texts[:-1], np.ones(len(jobs), np.int64), {}
    for row in rows:
        found[row] = _tasks_in(jobs.texts[jobs["JobID"][row]])
        counts[row] = sum(map(len, found[row]))
    if (waiting := int(counts[jobs.counted].sum())) > MOST_WAITING:
        raise SchedbenchError(
            f"{waiting:,} jobs wait, and a forecast takes up to {MOST_WAITING:,}."
        )
    jobs, firsts = jobs.keeping(np.repeat(np.arange(len(jobs)), counts)), np.cumsum(counts) - counts
    jobs.columns["SubmitLine"] = jobs["SubmitLine"].copy()
    for row in (each for each in rows if counts[each]):
        own, tasks = slice(firsts[row], firsts[row] + counts[row]), [*chain(*found[row])]
        array = jobs["array"][own][0]
        if throttle := re.search(r"%\d{1,9}", texts[jobs["JobID"][own][0]]):
            line = jobs.texts[jobs["SubmitLine"][own][0]]
            jobs["SubmitLine"][jobs["array"] == array] = len(texts)
            texts.append(f"--array={throttle[0]} {line}")
        jobs["array_task"][own], jobs["JobID"][own] = tasks, len(texts) + np.arange(len(tasks))
        texts += [f"{array}_{task}" for task in tasks]
    return replace(jobs, texts=[*texts, ""])
