"""The period that an export covers, and the state of the site as that period began.

sacct gives every job that was eligible or running in a period, so an export begins in mid-life:
with jobs that run, jobs that wait, and usage that users have already built up.
"""

import math
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from schedbench.arrays import Floats
from schedbench.core.grammar import whole
from schedbench.errors import SchedbenchError
from schedbench.kernels.layout import NEVER, NONE
from schedbench.slurm.accounts import has_limit_on_minutes, usage_factor
from schedbench.slurm.conf import value_in
from schedbench.slurm.config import Association, Config
from schedbench.slurm.jobs import SiteJobs, distinct
from schedbench.slurm.rules import rules_of, values_of
from schedbench.slurm.runs import earlier_runs
from schedbench.slurm.tables import rows_in
from schedbench.traces.clock import ZONE_FIX, Clock
from schedbench.traces.log import UNKNOWN

# Undoing decay multiplies any error in the sums, so over a longer window sshare is of no use.
MOST_HALF_LIVES = 3
LACKS_USAGE = "So fair share begins with only the usage of the jobs that were running."
_KEPT = 0.8
_SHARES = ("sshare.txt", "sshare-end.txt")


def files_of_window(folder: Path) -> list[Path]:
    return [path for name in ("window.txt", *_SHARES) if (path := folder / name).exists()]


def in_window(jobs: SiteJobs, config: Config, timezone: str | None) -> SiteJobs:
    """The jobs without those that had ended before the window, which leave only their usage."""
    folder, first, last = jobs.path.parent, int(jobs["submit"][0]), int(jobs["end"].max())
    path, clock, warning = folder / "window.txt", Clock(timezone), ""
    start, end = window_in(path, clock) if path.exists() else (0, 0)
    is_given = end > start and bool(
        np.any(jobs.ran & (jobs["submit"] >= start) & (jobs["submit"] <= end))
    )
    if is_given and clock.assumed_utc != jobs.zoneless:
        jobs.notes.append(f"Only one of window.txt and jobs.txt names its time zone. {ZONE_FIX}")
    if end and not is_given:
        warning = (
            f"No job that ran became eligible in the period of window.txt, from {moment(start)} "
            f"to {moment(end)}. So that file is ignored, and the figures are those of the whole "
            "log."
        )
    if not is_given:
        start, end = _inferred_start(jobs, config) or first, last
    in_mid_life = start > first
    pinned = jobs.ran & (jobs["start"] < start) & in_mid_life
    inside = jobs.ran & ~pinned & (jobs["submit"] >= start) & (jobs["submit"] <= end)
    inside &= earlier_runs(jobs) == NONE
    parts = {"pinned": pinned.astype(np.int64), "counted": inside.astype(np.int64)}
    earlier = (jobs["end"] <= start) & (jobs["submit"] < start)
    if not (is_given or warning):
        jobs.notes.append(
            f"There is no window.txt, so the window's start is inferred as {moment(start)}. "
            "Jobs that started before then had waits that nothing in the log explains."
            if in_mid_life
            else "With no window.txt, the log is taken to begin on an empty machine."
        )
    usage = usage_at(jobs, config, (start, end), shares_in(folder), bool(earlier.any()))
    jobs = replace(
        jobs, columns=jobs.columns | parts, window=(start, end), usage=usage, warning=warning
    )
    return jobs.keeping(~earlier) if earlier.any() else jobs


def moment(time: int) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S} UTC"


def window_in(path: Path, clock: Clock) -> tuple[int, int]:
    row, *others = rows_in(path, ("Start", "End"), "")
    if others:
        raise others[0]["start"].fault("this is a second window. Keep one row.")
    start, end = (row[key].parsed(clock) for key in ("start", "end"))
    if start == UNKNOWN or end < start:
        raise row["start"].fault("Start and End must be times, and End the later one.")
    return start, end


def _inferred_start(jobs: SiteJobs, config: Config) -> int | None:
    """Nothing in a log makes room before its first end. So a job that began by then, after a long
    wait, was let in by one that the export left out, because it ended before the window."""
    rules = rules_of(config, 0)
    timers = 60 + 2 * max(
        each for each in (rules.bf_interval, rules.sched_interval) if each != NEVER
    )
    early = jobs.keeping(jobs.ran & (jobs["start"] < jobs["end"].min()))
    starts, unexplained = early["start"], early["wait"] > timers
    for each in config.absences:
        for edge in (each.end, *([each.start] if each.name else [])):
            unexplained &= (starts < edge) | (starts > edge + timers)
    proof = unexplained.copy()
    if has_limit_on_minutes(
        config
    ):  # Such a limit lets an account's further jobs in as time passes.
        order = np.argsort(starts, kind="stable")
        proof &= np.isin(
            np.arange(len(early)), order[np.unique(early["group"][order], return_index=True)[1]]
        )
    if not proof.any():
        return None
    # The later of the two bounds misses no job, unless it would leave too few in the figures.
    bounds = int(starts[unexplained].max()) + 1, int(jobs["end"].min()) - 1
    most, fewest = (np.sum(jobs.ran & (jobs["submit"] >= each)) for each in bounds)
    return None if not most else max(bounds) if fewest >= _KEPT * most else bounds[0]


def usage_at(
    jobs: SiteJobs, config: Config, window: tuple[int, int], path: Path | None, has_history: bool
) -> dict[Association, float]:
    """Each association's usage at the window's start: that of the jobs until then, and whatever
    more sshare, saved at `path`, shows at the window's end than all the jobs account for."""
    (start, end), values = window, values_of(config.settings, config.parameters)
    half_life = values["PriorityDecayHalfLife"] or math.inf
    if start <= jobs["submit"][0] and not path:
        return {}
    firsts, owner = distinct(jobs["group"], jobs["user"], jobs["partition"])
    names = (jobs.keeping(firsts).names(column) for column in ("group", "user", "partition"))
    keys = [(a.lower(), user, p) for a, user, p in zip(*names, strict=True)]
    factors, qos = jobs.each_text(
        "QOS", lambda name: (config.qos or {}).get(name.lower() or "normal", {})
    )
    rates = jobs.ran * jobs["billing"] * np.array([*map(usage_factor, factors)])[qos]
    before, after = (
        np.bincount(owner, rates * _decayed_seconds(jobs, time, half_life)).tolist()
        for time in window
    )
    usage = dict(zip(keys, before, strict=True))
    if path and (half_lives := (end - start) / half_life) <= MOST_HALF_LIVES:
        missing = _raw_usage(path)
        for (account, user, _), amount in zip(keys, after, strict=True):
            if (account, user) in missing:
                missing[account, user] -= amount
        busiest = {key[:2]: key for key in sorted(usage, key=usage.__getitem__)}
        for pair, amount in missing.items():
            key = busiest.get(pair, (*pair, ""))
            usage[key] = usage.get(key, 0) + amount * 2**half_lives
    elif values["PriorityWeightFairshare"] and start > jobs["submit"][0] and not has_history:
        lack = (
            f"The window is over {MOST_HALF_LIVES} half-lives long"
            if path
            else "There is no sshare.txt"
        )
        jobs.notes.append(f"{lack}, and jobs.txt has no earlier jobs. {LACKS_USAGE}")
    return {key: amount for key, amount in usage.items() if amount > 0}


def shares_in(folder: Path) -> Path | None:
    return next((path for path in files_of_window(folder) if path.name in _SHARES), None)


def _decayed_seconds(jobs: SiteJobs, time: int, half_life: float) -> Floats:
    """The seconds that each job had run by `time`, each weighed by its decay since."""
    first, last = (
        np.minimum(each - time, 0) for each in (jobs["start"], jobs["start"] + jobs["run"])
    )
    if half_life == math.inf:
        return (last - first).astype(float)
    return half_life / math.log(2) * (np.exp2(last / half_life) - np.exp2(first / half_life))


def _raw_usage(path: Path) -> dict[tuple[str, str], float]:
    """By account and user. A user has a row for each partition that has an association."""
    usage = Counter[tuple[str, str]]()
    for row in rows_in(path, ("Account", "User", "RawUsage"), ""):
        if user := row["user"].value:
            usage[row["account"].value.lower(), user] += value_in(row, "rawusage", _amount, 0)
    if not usage:
        raise SchedbenchError(f"{path} has no row of a user. Make it with `sshare -aPl`.")
    return dict(usage)


def _amount(text: str) -> int:
    return int(whole(0, 10**18)(text.removesuffix(".0")))
