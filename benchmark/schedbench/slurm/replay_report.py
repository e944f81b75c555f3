"""The answers of `schedbench replay`, and of `what-if` on a site."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from schedbench.core.replay import Replay
from schedbench.reporting.document import Block, Document, Heading, Items, Table, bold
from schedbench.reporting.trust import FAR_OFF, is_far_off, trust_blocks, trust_data
from schedbench.reporting.wording import counted, duration
from schedbench.slurm.assumptions import assumptions
from schedbench.slurm.folder import SiteFolder
from schedbench.slurm.leads import leads
from schedbench.slurm.left_out import left_out
from schedbench.slurm.names import SiteNames, spelt
from schedbench.slurm.replaying import HOURS, METRICS, WHOLE, Replayed, Result
from schedbench.slurm.what_if import MIDDLE, spread_of
from schedbench.slurm.whole_jobs import (
    recorded_figures,
    whole_blocks,
    whole_sentences,
    with_whole_figures,
)
from schedbench.slurm.window import moment

Remarks = dict[str, list[str]]  # what is assumed, what is not modelled, and the leads
SHOWN_CAUSES, SHOWN_GROUPS = 12, 3
CAUSES = {
    "TIMERS": "the schedulers' timers",
    "PRIORITY": "priority",
    "CPUS": "CPUs",
    "WHOLE_NODES": "whole nodes",
    "MEMORY": "memory",
    "GPUS": "GPUs",
    "MAINTENANCE": "maintenance",
}
_FAR_OFF = FAR_OFF.partition(",")[0] + "."  # Only a what-if has verdicts to withhold.
_SPOKEN = {"maintenance": "nodes that are reserved or down"}
MEANINGS = {
    CAUSES["TIMERS"]: "Slurm has not looked at the job since it came",
    "priority": "the job would fit, but others are ahead of it or backfill has yet to come round",
    "whole nodes": "enough CPUs are free, but not where the job needs them",
    "maintenance": "the job would fit, but for nodes that are reserved or down",
}


class Trust(NamedTuple):
    """How far a replay can be trusted, in brief and in full."""

    summary: list[Block]
    details: list[Block]
    lists: Remarks  # for JSON


def replay_document(replayed: Replayed, trust: Trust, names: SiteNames) -> Document:
    site, result, replay = replayed.site, replayed.result, names.in_replay(replayed.replay)
    jobs, method = site.jobs, result.variant.method
    ran, shares = int(jobs.counted.sum()), [*_shares(result, names).items()]
    main = " and ".join(
        f"{_SPOKEN.get(cause, cause)} ({share:.0%})"
        for cause, share in shares[:2]
        if share >= 0.1 or cause == shares[0][0]
    )
    blocks: list[Block] = [
        (f"This replay runs the method {bold(method.label)}. " if method else "")
        + (
            f"In the replay, jobs wait mostly for {bold(main)}."
            if main
            else "In the replay, no job waits."
        ),
        *whole_sentences(result, jobs),
        *trust.summary,
        Heading("Why jobs wait"),
        *cause_blocks(result, names),
        Heading("What was replayed" if method else "The replay against the record"),
        *trust.details,
    ]
    document = Document(f"Replay: {site.name}", blocks, caveats=caveats_of(replayed))
    data = {
        "site": site.name,
        "method": method.label if method else None,
        **{f"recorded_{name}": value for name, value in recorded_figures(jobs).items()},
        **(
            with_whole_figures(trust_data(replay), result, jobs, names)
            if replay
            else {"correlation": None, "far_off": False}
        ),
        **figures_of(result, names),
        **({"far_off": False} if method else {}),
        **names.key,
        "jobs": ran,
        "never_started": int(np.sum(~jobs.ran)),
        "window": dict(zip(("start", "end"), jobs.window, strict=True)),
        "recorded_mean_wait": float(replay.recorded.mean()) if replay else None,
        "phases": len(result.phases),
    }
    return replace(
        document,
        figure=next((picture.draw for picture in document.pictures), None),
        data=data | trust.lists,
        records=partial(_job_records, replayed, names),
    )


def caveats_of(replayed: Replayed) -> list[str]:
    """Under another policy, the waits are not meant to be the recorded ones."""
    far_off = not replayed.result.variant.method and is_far_off(replayed.replay)
    return [*filter(None, (replayed.site.jobs.warning, _FAR_OFF if far_off else ""))]


def remarks_of(replayed: Replayed) -> Remarks:
    """These take a while on a long log, and are the same however users are named."""
    site, result = replayed.site, replayed.result
    return {
        "assumed": assumptions(site.config, site.jobs) + result.notes,
        "not_modelled": left_out(site.config, site.jobs),
        "leads": [] if result.variant.method else leads(replayed),
    }


def trust_of(replayed: Replayed, remarks: Remarks, names: SiteNames) -> Trust:
    site, result, replay = replayed.site, replayed.result, names.in_replay(replayed.replay)
    lists = {key: [*map(names.within, own)] for key, own in remarks.items()}

    def listed(title: str, key: str) -> list[Block]:
        return [title, Items(lists[key])] if lists[key] else []

    lacking = lists["not_modelled"]
    more = f", and {len(lacking) - 1:,} more that the details list" if len(lacking) > 1 else ""
    summary = [
        (_gain(result, replay) if result.variant.method else _closeness(replay))
        + (f" Not modelled: {lacking[0].rstrip('.')}{more}." if lacking else ""),
        *listed("Leads to where it goes wrong, the likeliest first:", "leads"),
    ]
    details = [
        _extent(site, result),
        *(() if result.variant.method else (*trust_blocks(replay), *whole_blocks(replayed, names))),
        *listed("What is assumed:", "assumed"),
        *listed("Not modelled, the most important first:", "not_modelled"),
    ]
    return Trust(summary, details, lists)


def _gain(result: Result, replay: Replay | None) -> str:
    """Under a method, a gap from the record is its effect, and no error."""
    mean, longest = (duration(result.mean(name)) for name in ("mean_wait", "max_wait"))
    recorded = (
        f" Without it, Slurm recorded {duration(replay.recorded.mean())} and "
        f"{duration(replay.recorded.max())}."
        if replay
        else ""
    )
    return (
        f"The mean wait is {mean}, and the longest is {longest}.{recorded} A what-if says whether "
        "the change is clear, and who loses by it."
    )


def _closeness(replay: Replay | None) -> str:
    if replay is None:
        return "The log records no waits, so the replay cannot be checked against what happened."

    def waits(own: Replay) -> str:
        return (
            f"{duration(own.simulated.mean())}, where Slurm recorded "
            f"{duration(own.recorded.mean())}"
        )

    off = [
        (spelt(k, name), own)
        for k in ("partition", "QOS")
        for name, own in replay.far_off[k].items()
    ]
    if replay.is_far_off:
        jobwise = (
            f"a job's wait is off by {duration(replay.mean_error)} on average, which is no closer "
            "than a guess that no job waits"
        )
        return (
            "The replay is far off: "
            f"{f'its mean wait is {waits(replay)}' if replay.misses_the_mean else jobwise}."
        )
    sentences = [
        "Over all the jobs, the replay is close to what happened: its mean wait is "
        f"{waits(replay)}."
    ]
    sentences += [
        f"It is {bold(f'far off for {name}')}: {waits(own)}." for name, own in off[:SHOWN_GROUPS]
    ]
    if off[SHOWN_GROUPS:]:
        sentences.append(f"The details mark {len(off) - SHOWN_GROUPS:,} more.")
    if (users := len(replay.far_off["user"])) and (
        every := len(replay.groupings["user"].names)
    ) > 1:
        sentences.append(f"It is far off for {users:,} of the {every:,} users.")
    return " ".join(sentences)


def _extent(site: SiteFolder, result: Result) -> str:
    jobs, (low, high) = site.jobs, spread_of(result)
    others = {
        "that were running as the window began": jobs.pinned,
        "that became eligible outside it": jobs.ran & ~jobs.pinned & ~jobs.counted,
        "that never started": ~jobs.ran,
    }
    uncounted = ", ".join(f"{rows.sum():,} {what}" for what, rows in others.items() if rows.any())
    moved = " and of runs with slightly moved arrivals" if result.shaken else ""
    phases = (
        f"Each figure is a mean over {len(result.phases)} replays, each with Slurm's timers at "
        f"another offset. In the middle {MIDDLE[1] - MIDDLE[0]}% of those{moved}, the mean wait is "
        f"from {duration(low)} to {duration(high)}."
    )
    return (
        f"The figures are those of {counted(int(jobs.counted.sum()), 'job')} on "
        f"{counted(len(site.config.nodes), 'node')} in "
        f"{counted(len(site.config.partitions), 'partition')}, from {moment(jobs.window[0])} to "
        f"{moment(jobs.last)}. "
        + (f"Also replayed, but not counted: {uncounted}. " if uncounted else "")
        + (phases if len(result.phases) > 1 else "This is one run; --phases gives its spread.")
    )


def _shares(result: Result, names: SiteNames) -> dict[str, float]:
    return {names.within(CAUSES.get(name, name)): share for name, share in result.causes.items()}


def cause_blocks(result: Result, names: SiteNames) -> Iterator[Block]:
    rows = [
        (name, f"{share:.0%}") for name, share in _shares(result, names).items() if share >= 0.005
    ]
    yield (
        Table(("in the replay, jobs wait for", "share"), rows[:SHOWN_CAUSES])
        if rows
        else "No job waits."
    )
    yield " ".join(
        f"{n[0].upper()}{n[1:]}: {MEANINGS[n]}." for n, _ in rows[:SHOWN_CAUSES] if n in MEANINGS
    )


def figures_of(result: Result, names: SiteNames) -> dict[str, Any]:
    low, high = spread_of(result)
    spread = {"mean_wait_low": low, "mean_wait_high": high, "why": _shares(result, names)}
    return {
        name: result.mean(name) for name in (*METRICS, *WHOLE, "cancelled_jobs", *HOURS)
    } | spread


def _job_records(replayed: Replayed, names: SiteNames) -> Iterator[dict[str, Any]]:
    jobs, first = replayed.site.jobs, replayed.result.phases[0]
    named = "JobID" if "JobID" in jobs.columns else None
    ids = jobs.names(named) if named else jobs["job_id"].tolist()
    rows = jobs.counted.nonzero()[0].tolist()
    users, partitions, recorded = jobs.names("user"), jobs.names("partition"), jobs["wait"].tolist()
    columns = replayed.waits.tolist(), replayed.nodes(), replayed.why(), first["wait"].tolist()
    causes = {cause: names.within(CAUSES.get(cause, cause)) for cause in {*columns[2]}}
    whole, qos = replayed.result.each("whole").mean(axis=0).T.tolist(), jobs.names("QOS")
    submits, turnarounds = jobs["submitted"].tolist(), jobs["turnaround"].tolist()
    for row, (waited, turnaround, preemptions, start), wait, nodes, why, once in zip(
        rows, whole, *columns, strict=True
    ):
        ended = turnarounds[row] >= 0
        yield {
            "job": ids[row],
            "wait": round(wait),
            "recorded_wait": recorded[row] if recorded[row] >= 0 else None,
            "nodes": nodes,
            "why": causes[why],
            "first_phase_wait": once,
            "user": names.of("user", users[row]),
            "partition": names.of("partition", partitions[row].partition(",")[0]),
            "qos": names.of("QOS", qos[row]),
            "submit": submits[row],
            "start": round(start),
            "end": submits[row] + round(turnaround) if ended else None,
            "turnaround": round(turnaround) if ended else None,
            "recorded_turnaround": turnarounds[row] if ended else None,
            "whole_wait": round(waited),
            "preemptions": round(preemptions, 2),
        }
