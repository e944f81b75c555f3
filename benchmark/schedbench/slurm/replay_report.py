"""The answers of `schedbench replay`, and of `what-if` on a site."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from schedbench.plugins.files import name_of
from schedbench.reporting.document import Block, Document, Heading, Items, Table
from schedbench.reporting.trust import FAR_OFF, is_far_off, trust_blocks, trust_data
from schedbench.reporting.wording import counted, duration
from schedbench.slurm.assumptions import assumptions
from schedbench.slurm.left_out import left_out
from schedbench.slurm.names import SiteNames
from schedbench.slurm.replaying import METRICS, Replayed, Result
from schedbench.slurm.run import SLURMS_OWN
from schedbench.slurm.what_if import MIDDLE, spread_of

SHOWN_CAUSES = 12
CAUSES = {
    "TIMERS": "the schedulers' timers",
    "PRIORITY": "priority",
    "CPUS": "CPUs",
    "WHOLE_NODES": "whole nodes",
    "MEMORY": "memory",
    "GPUS": "GPUs",
    "MAINTENANCE": "maintenance",
}
_MEANINGS = {
    CAUSES["TIMERS"]: "A job waits for the timers if Slurm has not looked at it since it came.",
    "priority": "A job waits for priority if it would fit, but others are ahead of it or backfill "
    "has yet to come round.",
    "whole nodes": "A job waits for whole nodes if enough CPUs are free, but not where it "
    "needs them.",
}


def replay_document(replayed: Replayed, names: SiteNames) -> Document:
    site, result, replay = replayed.site, replayed.result, names.in_replay(replayed.replay)
    jobs, not_modelled = site.jobs, [*map(names.within, left_out(site.config, site.jobs))]
    ran, notes = (
        int(jobs.ran.sum()),
        [*map(names.within, assumptions(site.config, jobs) + result.notes)],
    )
    low, high = spread_of(result)
    waiting = (
        f" Another {len(jobs) - ran:,} never started, and only stand in the queue."
        if len(jobs) > ran
        else ""
    )
    policy = result.variant.policy
    own = (
        ""
        if policy == SLURMS_OWN
        else f" {policy if isinstance(policy, str) else name_of(policy)} orders the queue."
    )
    moved = " and of runs with slightly moved arrivals" if result.shaken else ""
    phases = (
        f"Each figure is a mean over {len(result.phases)} replays, each with Slurm's timers at "
        f"another offset. In the middle {MIDDLE[1] - MIDDLE[0]}% of those{moved}, the mean wait is "
        f"from {duration(low)} to {duration(high)}."
    )
    blocks: list[Block] = [
        f"{counted(ran, 'job')} on {counted(len(site.config.nodes), 'node')} in "
        f"{counted(len(site.config.partitions), 'partition')}.{waiting}{own} "
        + (phases if len(result.phases) > 1 else "This is one run; --phases gives its spread."),
        Heading("How far to trust this"),
        *trust_blocks(replay),
        *(("What is assumed:", Items(notes)) if notes else ()),
        *(("Not modelled, the most important first:", Items(not_modelled)) if not_modelled else ()),
        Heading("Why jobs wait"),
        *_causes(result, names),
    ]
    document = Document(
        f"Replay: {site.name}", blocks, caveats=[FAR_OFF] if is_far_off(replay) else []
    )
    trust = trust_data(replay) if replay else {"correlation": None, "far_off": False}
    data = {
        "site": site.name,
        **trust,
        **figures_of(result, names),
        **names.key,
        "jobs": ran,
        "never_started": len(jobs) - ran,
    }
    data["recorded_mean_wait"] = float(replay.recorded.mean()) if replay else None
    return replace(
        document,
        figure=next((picture.draw for picture in document.pictures), None),
        data=data | {"phases": len(result.phases), "assumed": notes, "not_modelled": not_modelled},
        records=partial(_job_records, replayed, names),
    )


def _shares(result: Result, names: SiteNames) -> dict[str, float]:
    return {names.within(CAUSES.get(name, name)): share for name, share in result.causes.items()}


def _causes(result: Result, names: SiteNames) -> Iterator[Block]:
    rows = [
        (name, f"{share:.0%}") for name, share in _shares(result, names).items() if share >= 0.005
    ]
    yield (
        Table(("in the replay, jobs wait for", "share"), rows[:SHOWN_CAUSES])
        if rows
        else "No job waits."
    )
    yield " ".join(_MEANINGS[name] for name, _ in rows[:SHOWN_CAUSES] if name in _MEANINGS)


def figures_of(result: Result, names: SiteNames) -> dict[str, Any]:
    low, high = spread_of(result)
    spread = {"mean_wait_low": low, "mean_wait_high": high, "why": _shares(result, names)}
    return {name: result.mean(name) for name in METRICS} | spread


def _job_records(replayed: Replayed, names: SiteNames) -> Iterator[dict[str, Any]]:
    jobs, first = replayed.site.jobs, replayed.result.phases[0]
    named = "JobID" if "JobID" in jobs.columns else None
    ids = jobs.names(named) if named else jobs["job_id"].tolist()
    rows = jobs.counted.nonzero()[0].tolist()
    users, partitions, recorded = jobs.names("user"), jobs.names("partition"), jobs["wait"].tolist()
    columns = replayed.waits.tolist(), replayed.nodes(), replayed.why(), first["wait"].tolist()
    causes = {cause: names.within(CAUSES.get(cause, cause)) for cause in {*columns[2]}}
    for row, wait, nodes, why, once in zip(rows, *columns, strict=True):
        yield {
            "job": ids[row],
            "wait": round(wait),
            "recorded_wait": recorded[row] if recorded[row] >= 0 else None,
            "nodes": nodes,
            "why": causes[why],
            "first_phase_wait": once,
            "user": names.of("user", users[row]),
            "partition": names.of("partition", partitions[row].partition(",")[0]),
        }
