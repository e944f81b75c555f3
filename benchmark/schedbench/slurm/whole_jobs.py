"""The figures of whole jobs, over all their runs: turnaround, preemptions and lost work."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from schedbench.reporting.document import Block, Table
from schedbench.reporting.wording import counted, duration, number
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.names import SiteNames, spelt
from schedbench.slurm.replaying import (
    WHOLE,
    Replayed,
    Result,
    groupings_of,
    recorded_columns,
    whole_figures,
)

TITLES = "whole\nwait", "turnaround", "preemptions", "CPU-hours\nlost"
MEANING = "A job's turnaround is the time from its submission to its last end."
_OF_PREEMPTION = (
    " Its whole wait is the sum of its waits for all its runs. The CPU-hours lost are those of "
    "runs that were requeued or cancelled."
)
_SHOWN_GROUPS = 8


def recorded_figures(jobs: SiteJobs) -> dict[str, float]:
    return whole_figures(recorded_columns(jobs).sum(axis=1), int(jobs.counted.sum()))


def has_more_than_waits(jobs: SiteJobs) -> bool:
    """Whether the log has jobs that were preempted, or that waited for others."""
    return bool(jobs["preemptions"].any() or (jobs.flows and len(jobs.flows.gates)))


def cells(figures: dict[str, float]) -> list[str]:
    wait, turnaround, preemptions, lost = (figures[name] for name in WHOLE)
    return [duration(wait), duration(turnaround), f"{preemptions:,.0f}", number(lost)]


def with_whole_figures(
    data: dict[str, Any], result: Result, jobs: SiteJobs, names: SiteNames
) -> dict[str, Any]:
    """JSON in which each group of `by_partition` and its like has these figures too."""
    more = {}
    for kind, grouping in groupings_of(jobs).items():
        own = {names.of(kind, name): each for name, each in result.whole_by(kind, grouping).items()}
        key = f"by_{kind.lower()}"
        more[key] = [each | own[each["group"]] for each in data[key]]
    return data | more


def whole_sentences(result: Result, jobs: SiteJobs) -> Iterator[str]:
    """What a job's first wait leaves out."""
    if times := round(result.mean("preemptions")):
        yield (
            f"Jobs are preempted {counted(times, 'time')}, which wastes "
            f"{number(result.mean('lost_cpu_hours'))} CPU-hours and cancels "
            f"{counted(round(result.mean('cancelled_jobs')), 'job')}. A wait here is that for a "
            "job's first run."
        )
    if jobs.flows and len(jobs.flows.gated):
        yield (
            f"Other jobs, or an array's limit on running tasks, must first let in "
            f"{counted(len(jobs.flows.gated), 'job')}. A wait counts from that moment."
        )


def whole_blocks(replayed: Replayed, names: SiteNames) -> Iterator[Block]:
    """The replay against the record, for a site at which waits do not tell the whole story."""
    jobs, result = replayed.site.jobs, replayed.result
    recorded, replay = recorded_figures(jobs), {name: result.mean(name) for name in WHOLE}
    preempts = recorded["preemptions"] or replay["preemptions"]
    if not (preempts or has_more_than_waits(jobs)):
        return
    pairs, columns = [("all jobs", recorded, replay)], recorded_columns(jobs)
    for kind, grouping in groupings_of(jobs).items():
        if kind != "user" and 1 < len(grouping.names) <= _SHOWN_GROUPS:
            totals = np.array([*map(grouping.totals, columns)]).T
            real = map(whole_figures, totals, np.bincount(grouping.of_job).tolist())
            own = result.whole_by(kind, grouping).items()
            pairs += [
                (spelt(kind, names.of(kind, name)), a, b)
                for a, (name, b) in zip(real, own, strict=True)
            ]
    shown = len(TITLES) if preempts else 2
    rows = [
        [name, *(f"{b} ({a})" for a, b in zip(cells(real), cells(own), strict=True))][: shown + 1]
        for name, real, own in pairs
    ]
    yield Table(
        ["", *TITLES[:shown]],
        rows,
        caption=f"{MEANING}{_OF_PREEMPTION if preempts else ''} Slurm's figures are in brackets.",
    )
