"""The answer of `explain`. Each engine supplies the causes, and a picture of its schedule."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from schedbench.core.explanation import Explained
from schedbench.reporting.answer import Answer
from schedbench.reporting.document import Block, Document, Heading, Picture, Table
from schedbench.reporting.figures import Axes, Figure, legend_above
from schedbench.reporting.wording import counted, duration

SHOWN_OVERTAKERS, LISTED_OVERTAKERS, DRAWN_JOBS = 5, 100, 10


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Explanation(Answer):
    """The answer of `explain`. Its `to_frame()` has a row for each job and cause."""

    jobs: list[Explained]


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What is explained, and how its engine words and draws that."""

    title: str
    baseline: str  # empty if it is the method itself
    causes: Mapping[str, str]  # what each means
    caveats: Sequence[str]
    user_name: Callable[[int], str]
    draw: Callable[[Explained, Axes], None]
    opening: Sequence[Block] = ()  # what comes before the jobs
    data: Mapping[str, Any] = field(default_factory=dict)  # the same, for JSON


def explanation_document(jobs: Sequence[Explained], subject: Subject) -> Document:
    blocks = [block for each in jobs for block in _blocks(each, subject)]
    seen = [cause for cause in subject.causes if any(cause in each.why for each in jobs)]
    meanings = [f"{cause[0].upper()}{cause[1:]}: {subject.causes[cause]}." for cause in seen]
    drawing = partial(_draw, jobs[:DRAWN_JOBS], subject)
    return Document(
        title=subject.title,
        blocks=[
            *subject.opening,
            *blocks,
            " ".join(meanings),
            Picture("schedule", "The schedule around each wait", drawing),
        ],
        caveats=subject.caveats,
        figure=drawing,
        data={
            "baseline": subject.baseline,
            "jobs": [_data(each, subject) for each in jobs],
            **subject.data,
        },
        records=lambda: [
            {"job": each.job, "wait": each.wait, "baseline_wait": each.baseline_wait}
            | {"cause": cause, "seconds": seconds}
            for each in jobs
            for cause, seconds in (each.why or {"": 0}).items()
        ],
    )


def _blocks(job: Explained, subject: Subject) -> Iterator[Block]:
    yield Heading(
        f"Job {job.job} waited {duration(job.wait)}{'' if job.started else ' without starting'}"
    )
    overtaken = counted(len(job.overtaken_by), "later job") if job.overtaken_by else "No later job"
    ran = (
        f"and ran for {duration(job.run)}"
        if job.started
        else "and was cancelled, or was still pending at the export"
    )
    gpus = f" and {counted(job.gpus, 'GPU')}" if job.gpus else ""
    sentences = [
        f"It is a job of {subject.user_name(job.user)}. It asked for "
        f"{counted(job.width, 'processor')}{gpus} for {duration(job.estimate)}, {ran}.",
        f"{overtaken} started before it." if job.started or job.overtaken_by else "",
        f"Under {subject.baseline} it waits {duration(job.baseline_wait)}."
        if subject.baseline and job.started
        else "",
        ""
        if job.recorded_wait is None
        else f"Slurm recorded a wait of {duration(job.recorded_wait)}.",
        job.reason and f"The last reason that Slurm gave was {job.reason}.",
        job.note,
    ]
    yield " ".join(filter(None, sentences))
    causes = sorted(job.why.items(), key=lambda item: -item[1])
    if rows := [(cause, duration(s), f"{s / job.wait:.0%}") for cause, s in causes]:
        yield Table(("it waited for", "time", "share"), rows)
    if overtakers := [
        (str(each.job), subject.user_name(each.user), f"{each.width:,}", f"{each.held / 3600:,.1f}")
        for each in job.overtaken_by[:SHOWN_OVERTAKERS]
    ]:
        caption = "The later jobs that used most of the machine while it waited:"
        yield Table(("job", "user", "width", "processor-hours"), overtakers, 2, caption)


def _data(job: Explained, subject: Subject) -> dict[str, Any]:
    listed = job.overtaken_by[:LISTED_OVERTAKERS]
    return vars(job) | {
        "user": subject.user_name(job.user),
        "overtakers": len(job.overtaken_by),
        "overtaken_by": [e._asdict() | {"user": subject.user_name(e.user)} for e in listed],
    }


def _draw(jobs: Sequence[Explained], subject: Subject, figure: Figure) -> None:
    figure.set_figheight(0.5 + 3 * len(jobs))
    for job, (axes,) in zip(jobs, figure.subplots(len(jobs), squeeze=False), strict=True):
        subject.draw(job, axes)
        there = subject.baseline and f", against {duration(job.baseline_wait)} under the baseline"
        axes.set_title(f"Job {job.job} waited {duration(job.wait)}{there}")
    legend_above(figure)
