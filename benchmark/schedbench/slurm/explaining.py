"""Why jobs of a site waited, or one user's did."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.arrays import Ints
from schedbench.core.explanation import Asked
from schedbench.errors import SchedbenchError
from schedbench.reporting.document import Block, Table, bold
from schedbench.reporting.explanation import Explanation, Subject, explanation_document
from schedbench.reporting.wording import counted, duration
from schedbench.slurm.folder import SiteFolder
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.model import SiteModel
from schedbench.slurm.names import SiteNames, names_at
from schedbench.slurm.replay_report import MEANINGS, caveats_of
from schedbench.slurm.replaying import Replayed, Variant, phases_for, replay_site
from schedbench.slurm.run import Method
from schedbench.slurm.watching import BEFORE, Watch
from schedbench.slurm.window import moment
from schedbench.traces.text import excerpt

_MEANINGS = MEANINGS | {
    BEFORE: "it was queued before the window, and the export does not show why it waited then"
}


def explanation_at(
    site: SiteFolder,
    method: Method,
    rival: Method,
    files: list[Path],
    asked: Asked,
    phases: int | None,
) -> Explanation:
    """A job's wait and its causes are means over the phases, as in a replay."""
    jobs, people = site.jobs, names_at(site.jobs, [site.config])
    rows, count = [_row_of(job, jobs) for job in asked.ids], phases_for(jobs, phases, least=1)
    own = _jobs_of(asked, jobs, people)
    replayed = replay_site(site, Variant("", site.config, method=method), count)
    waits = np.where(jobs.ran, -1.0, jobs["cancel"] - jobs["submit"]) * bool(asked.user)
    waits[jobs.counted] = replayed.waits
    rows += own[np.argsort(-waits[own], kind="stable")[: asked.worst]].tolist()
    watch = Watch(SiteModel(site.config, jobs), [*dict.fromkeys(rows)], count)
    others = np.setdiff1d(own[jobs.counted[own]], watch.rows) if asked.user else own[:0]
    seconds, under_rival = watch.tallies(method, others), watch.tallies(rival, others)
    found = [
        watch.explained(place, method, seconds[:, place], under_rival[:, place])
        for place in range(len(watch.rows))
    ]
    is_users = [*(jobs.counted[row] and row in own for row in watch.rows), True]
    of_user = watch.named(seconds.mean(axis=0)[is_users].sum(axis=0))

    standing = watch.fair_share(method, int(own[-1])) if asked.user else None

    def label(each: Method) -> str:
        return each.label if each else "Slurm's priority"

    def report(form: str) -> Any:
        names = replace(people, form=form)
        opening, data = (
            _about_user(replayed, own, of_user, standing, names) if asked.user else ([], {})
        )
        mean = (
            f"Each wait is a mean over {count} replays. The later jobs are those of the most "
            "typical one."
        )
        subject = Subject(
            title=f"Why jobs waited under {label(method)}, on {site.name}",
            baseline="" if rival == method else label(rival),
            causes=_MEANINGS,
            caveats=[*caveats_of(replayed), *([mean] if count > 1 else [])],
            user_name=lambda code: names.of("user", jobs.texts[code]) or "an unknown user",
            draw=partial(watch.draw, method),
            opening=opening,
            data=data,
        )
        shown = [
            replace(each, why={names.within(k): n for k, n in each.why.items()}) for each in found
        ]
        return explanation_document(shown, subject)

    return Explanation(jobs=found, _report=cache(report), _inputs=site.files + files)


def _row_of(job: str, jobs: SiteJobs) -> int:
    """Of a requeued job's runs, or an array's tasks, the one that waited longest under Slurm."""
    found = jobs.with_id(job)
    if not found.any() and job.isdecimal() and len(job) < 16:
        found = jobs["job_id"] == int(job)
    if len(rows := np.flatnonzero(found & ~jobs.pinned)):
        return int(rows[np.argmax(jobs["wait"][rows])])
    start = moment(jobs.window[0])
    if found.any():
        raise SchedbenchError(
            f"Job {job} started before the window, which begins at {start}. Export an earlier "
            "period."
        )
    raise SchedbenchError(
        f"{jobs.path} has no job {excerpt(job)} that was in the queue after {start}. A job that is "
        "held, or that waits for another, is not in the queue."
    )


def _jobs_of(asked: Asked, jobs: SiteJobs, people: SiteNames) -> Ints:
    """The rows to take the longest waits from. Those of one user include any that never started."""
    if not asked.user:
        return np.flatnonzero(jobs.counted)
    numbers, queued = people.user_numbers, jobs.counted | ~jobs.ran
    of_job = jobs.numbers("user", lambda name: numbers.get(name, -1))
    return np.flatnonzero(queued & (of_job == asked.user_among(numbers, of_job[queued])))


def _about_user(
    replayed: Replayed, rows: Ints, why: dict[str, int], fair_share: float | None, names: SiteNames
) -> tuple[list[Block], dict[str, Any]]:
    jobs = replayed.site.jobs
    name, own = (
        names.of("user", jobs.texts[jobs["user"][rows[0]]]),
        np.isin(np.flatnonzero(jobs.counted), rows),
    )
    why, total = {names.within(cause): seconds for cause, seconds in why.items()}, sum(why.values())
    recorded = jobs["wait"][jobs.counted][own]
    mean, real = (
        float(each.mean()) if len(each) else 0.0
        for each in (replayed.waits[own], recorded[recorded >= 0])
    )
    waiting = f" Another {len(rows) - own.sum():,} never started." if len(rows) > own.sum() else ""
    main = (
        f"The jobs of {name} wait mostly for {next(iter(why))}."
        if why
        else f"No job of {name} waits in the replay."
    )
    if replayed.replay and jobs.texts[jobs["user"][rows[0]]] in replayed.replay.far_off["user"]:
        waiting += " The replay is far off for this user, so these causes may not be Slurm's."
    if fair_share is not None:
        waiting += (
            f" At the end, this user's fair-share factor is {fair_share:.2f}, where the best is 1."
        )
    blocks: list[Block] = [
        f"{bold(main)} The mean wait of {counted(int(own.sum()), 'job')} is {duration(mean)}, "
        f"where Slurm recorded {duration(real)}. That of all users is "
        f"{duration(replayed.waits.mean())}.{waiting}",
        Table(
            ("they wait for", "time in all", "share"),
            [(c, duration(s), f"{s / total:.0%}") for c, s in why.items()],
        )
        if why
        else "",
    ]
    data = {
        "user": name,
        "jobs": int(own.sum()),
        "mean_wait": mean,
        "recorded_mean_wait": real,
        "wait": total,
        "why": why,
    }
    return blocks, {"user": data}
