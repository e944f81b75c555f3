"""The answer of `schedbench forecast`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from schedbench.core.explanation import Asked
from schedbench.core.statistics import Interval
from schedbench.errors import SchedbenchError
from schedbench.reporting.answer import Answer
from schedbench.reporting.document import Block, Document, Items, Table, bold
from schedbench.reporting.figures import Figure
from schedbench.reporting.ratios import ROW_HEIGHT, draw_rows
from schedbench.reporting.wording import NOTHING, counted, duration, span
from schedbench.slurm.export import export_site
from schedbench.slurm.folder import SiteFolder, files_of
from schedbench.slurm.forecasting import HORIZON, RANGE, futures_of
from schedbench.slurm.left_out import left_out
from schedbench.slurm.names import SiteNames, names_at
from schedbench.slurm.present import Present, present_of
from schedbench.slurm.replay_report import CAUSES, MEANINGS
from schedbench.traces.log import DAY
from schedbench.traces.text import excerpt

_EXPORTED, _SHOWN = timedelta(7), 30
_UNSEEN = (
    "sacct does not yet show a job that came seconds ago, is held, or waits for another job or for "
    "a begin time."
)


class Start(NamedTuple):
    """When a waiting job will start. The times are Unix times, or None if it is not expected to."""

    job: str
    user: str
    start: int | None  # the median
    low: int | None  # Four starts in five fall between `low` and `high`.
    high: int | None
    why: str  # what it will mostly wait for


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Forecast(Answer):
    """The answer of `forecast`. Its `to_frame()` has a row for each waiting job."""

    now: int
    jobs: list[Start]  # the soonest first


def forecast(
    site: SiteFolder | str | os.PathLike[str] | None = None,
    *,
    job: int | str | Sequence[int | str] = (),
    user: int | str | None = None,
    timezone: str | None = None,
) -> Forecast:
    """Say when the jobs that wait at the end of a site's window will start.

    With no `site`, this cluster's last week is exported to a temporary folder. `job` and `user`
    choose the jobs to answer for. `timezone` is for times that name no zone, and for the answer.
    """
    if site is None:
        with TemporaryDirectory() as temporary:
            folder, now = Path(temporary, "this cluster"), datetime.now()
            export_site(folder, now - _EXPORTED, now, for_a_forecast=True)
            return forecast(folder, job=job, user=user, timezone=timezone)
    if str(site).isdecimal() and not Path(str(site)).exists():
        raise SchedbenchError(f"There is no folder {site}. For a job, give --job {site}.")
    if isinstance(site, SiteFolder):
        timezone, site = timezone or site.timezone, site.jobs.path.parent
    present = present_of(Path(site), timezone)
    people = names_at(present.jobs, [present.config])
    name = None if user is None else _user(people, str(user))
    rows = _asked(present, [*map(str, [job] if isinstance(job, int | str) else job)], name)
    every = starts_at(present) if rows else {}
    starts = sorted((every[row] for row in rows), key=lambda each: each.start or np.inf)
    describe = partial(_document, present, starts, name, ZoneInfo(timezone) if timezone else None)
    report = cache(lambda form: describe(replace(people, form=form)))
    return Forecast(
        now=present.now, jobs=starts, _report=report, _inputs=files_of(present.config, present.jobs)
    )


def starts_at(present: Present) -> dict[int, Start]:
    """By row, for every waiting job."""
    futures, ids, users = futures_of(present), *map(present.jobs.names, ("JobID", "user"))
    found = {
        row: Start(ids[row], users[row], None, None, None, why)
        for row, why in futures.stuck.items()
    }
    times = futures.quantiles(0.5, *RANGE).T.tolist()
    for row, own, why in zip(futures.rows.tolist(), times, futures.why, strict=True):
        start, low, high = own if own[0] < present.now + HORIZON else (None,) * 3
        found[row] = Start(ids[row], users[row], start, low, high, CAUSES.get(why, why))
    return found


def _user(people: SiteNames, text: str) -> str:
    """A user's name, from that or from a number."""
    numbers = people.user_numbers
    number = Asked.of([], None, text).user_among(numbers, np.array([*numbers.values()]))
    return next(name for name, own in numbers.items() if own == number)


def _asked(present: Present, ids: list[str], user: str | None) -> list[int]:
    jobs, own = present.jobs, np.full(len(present.jobs), not ids)
    theirs = jobs.numbers("user", lambda name: user in (None, name)) > 0
    for each in (part for text in ids for part in text.split(",")):
        is_it = jobs.with_id(each)
        if not is_it.any():
            raise SchedbenchError(f"There is no job {excerpt(each)}. {_UNSEEN}")
        if not np.any(is_it & jobs.counted):
            state = "is running" if np.any(is_it & jobs.pinned) else "has ended"
            raise SchedbenchError(f"Job {each} {state} already.")
        if not np.any(is_it & theirs):
            raise SchedbenchError(f"Job {each} is another user's. Leave out --user.")
        own |= is_it
    return [*np.flatnonzero(own & theirs & jobs.counted).tolist()]


def _document(
    present: Present, starts: list[Start], user: str | None, zone: ZoneInfo | None, names: SiteNames
) -> Document:
    shown = [
        each._replace(user=names.of("user", each.user), why=names.within(each.why))
        for each in starts
    ]
    records = [each._asdict() for each in shown]
    who = "No job" if user is None else f"No job of {names.of('user', user)}"
    blocks = (
        [*_blocks(present, shown, zone, names)]
        if shown
        else [f"{who} waits at {_clock(present.now, zone)}. {_UNSEEN}"]
    )
    data = {"site": present.name, "now": present.now, "jobs": records, **names.key}
    return Document(
        f"Forecast: {present.name}",
        blocks,
        figure=partial(_draw, present.now, shown[:_SHOWN]),
        data=data,
        records=lambda: records,
    )


def _blocks(
    present: Present, starts: list[Start], zone: ZoneInfo | None, names: SiteNames
) -> Iterator[Block]:
    def ahead(time: int | None) -> str:
        return NOTHING if time is None else duration(time - present.now)

    first, jobs = starts[0], present.jobs
    if first.start is not None:
        when = f"in about {ahead(first.start)}" if first.start > present.now else "at once"
        order = " first," if len(starts) > 1 else ""
        yield f"Job {first.job} should start{order} {bold(when)}, at {_clock(first.start, zone)}."
    rows = [
        (each.job, each.user, each.why, ahead(each.start), span(ahead(each.low), ahead(each.high)))
        for each in starts[:_SHOWN]
    ]
    yield Table(("job", "user", "waits for", "starts in", "80% range"), rows, 3)
    if len(starts) > _SHOWN:
        yield f"These are the first {_SHOWN} of {len(starts):,}. For the rest, add --out jobs.csv."
    if never := sum(each.start is None for each in starts):
        yield (
            f"No time is given for {counted(never, 'job')} that a limit or a lack of nodes keeps "
            f"from starting within {HORIZON // DAY} days."
        )
    yield (
        f"Times count from {_clock(present.now, zone)}. Slurm then had "
        f"{counted(int(jobs.pinned.sum()), 'job')} running and {int(jobs.counted.sum()):,} "
        "waiting. Four jobs in five should start within their range."
    )
    causes = {each.why for each in starts[:_SHOWN]}
    if meanings := [
        f"{bold(name.capitalize())}: {text}." for name, text in MEANINGS.items() if name in causes
    ]:
        yield Items(meanings)
    if lacking := left_out(present.config, jobs):
        yield "These are not modelled, and may move the starts:"
        yield Items([*map(names.within, lacking[:3])])


def _clock(time: int, zone: ZoneInfo | None) -> str:
    return f"{datetime.fromtimestamp(time).astimezone(zone):%Y-%m-%d %H:%M %Z}"


def _draw(now: int, starts: list[Start], figure: Figure) -> None:
    def minutes(each: Start) -> Interval | None:
        times = [(time - now) / 60 for time in (each.start, each.low, each.high) if time]
        return Interval(*times) if times else None

    figure.set_figheight(1.3 + ROW_HEIGHT * len(starts))
    rows, axes = [(f"job {each.job}", minutes(each)) for each in starts], figure.subplots()
    draw_rows(
        axes, rows, "Minutes until the start, with the 80% range", reference=0, scale="linear"
    )
