"""The report of a what-if on a site."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from schedbench.core.effects import NOTICED_SHARE, VOID
from schedbench.core.statistics import Interval
from schedbench.reporting.document import Block, Code, Document, Heading, Items, Picture, Table
from schedbench.reporting.effects import MAX_ROWS, effect_blocks, effects_data, setting_records
from schedbench.reporting.figures import GREY, Figure
from schedbench.reporting.ratios import ROW_HEIGHT, draw_rows, side_colour
from schedbench.reporting.trust import FAR_OFF, is_far_off, marked
from schedbench.reporting.wording import NOTHING, counted, duration, number
from schedbench.slurm.advice import lines_for, remarks_on
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.names import SiteNames
from schedbench.slurm.recommendation import (
    featured,
    gains,
    losers_of,
    reason_of,
    recommendation,
    verdict_of,
)
from schedbench.slurm.replay_report import (
    Remarks,
    cause_blocks,
    figures_of,
    replay_document,
    trust_of,
)
from schedbench.slurm.replaying import WHOLE, Result, groupings_of
from schedbench.slurm.what_if import LEAST_SECONDS, MIDDLE, Change, SiteWhatIf, spread, spread_of
from schedbench.slurm.whole_jobs import MEANING, cells, with_whole_figures

_EDIT = "Put each line in slurm.conf, in place of any line for the same setting."
_RESTART = "Then restart Slurm's daemons. A new node with GPUs needs its line in gres.conf too."
_HEADER = (
    "setting",
    "mean wait\n(spread)",
    "p95\nwait",
    "longest\nwait",
    "turnaround",
    "preemptions",
    "slowdown",
    "utilization",
)
_CAPTION = (
    "The 95th percentile (p95) and the longest wait are taken in each replay, and then averaged. "
    f"{MEANING}"
)


def site_what_if_document(
    answer: SiteWhatIf, remarks: Remarks, fixed: Sequence[str], names: SiteNames
) -> Document:
    """The report of a what-if on a site. `fixed` are the changes that make the base."""
    answer = replace(answer, changes=[_renamed(change, names) for change in answer.changes])
    trust = trust_of(answer.exported, remarks, names)
    exported, replay = replay_document(answer.exported, trust, names), answer.exported.replay
    before, changes, judged = answer.base, answer.changes, not is_far_off(replay)
    said = [names.within(f"The base is the site with {' '.join(fixed)}.")] if fixed else []
    modelled = [each for each in changes if not each.reasons]
    best = sorted(modelled, key=lambda each: each.overall.change.value)[:MAX_ROWS]
    shown = [each for each in modelled if any(each is other for other in best)]
    effects = {each.result.variant.name: each.effects for each in modelled}
    void = [each for each in changes if each.reasons][: MAX_ROWS - len(shown)]
    figure, advised = (
        marked(partial(_draw_waits, before, shown + void, judged), replay),
        next(iter(gains(before, changes, judged)), None),
    )
    main = featured(before, changes, judged)
    others = [each for each in modelled if each is not main]
    reasons = [
        f"{each.result.variant.name} {VOID if each.reasons else 'gets no verdict'}. "
        f"{reason_of(each, judged)}"
        for each in changes
        if each.reasons or (judged and each.doubted)
    ]
    blocks: list[Block] = [
        *recommendation(before, changes, judged, answer.exported.site.jobs.period),
        Heading("How far to trust this"),
        *trust.summary,
        "The same jobs are replayed each time. Users may react to a change, and that is not "
        "modelled.",
        *((Heading("The change"), *_instructions(before, main.result, names)) if main else ()),
        Heading("What was tried"),
        _overview(before, changes, judged),
        Items(reasons) if reasons else "",
    ]
    if modelled:
        rows = [_row(each) for each in (before, *(change.result for change in modelled))]
        blocks += [
            Picture("settings", "Mean wait by setting", figure),
            Heading("Details: the waits, and who gains and loses"),
            f"A spread is the middle {MIDDLE[1] - MIDDLE[0]}% of the runs. A change is clear only "
            f"if the two spreads are apart, it is over {NOTICED_SHARE:.0%} and {LEAST_SECONDS} s, "
            "and the replay is close for those jobs.",
            Table(_HEADER, rows, 1, _CAPTION),
            *effect_blocks(effects, {each.result.variant.name for each in shown}, replay),
            Heading("Details: how to make each change") if others else "",
            *(block for each in others for block in _instructions(before, each.result, names)),
        ]
    blocks += [
        Heading("Details: the replay against the record"),
        *trust.details,
        *cause_blocks(answer.exported.result, names),
    ]
    jobs = answer.exported.site.jobs
    groups = {
        f"by_{kind.lower()}": [
            {"group": names.of(kind, name), "jobs": count, "mean_wait": total / count}
            for name, count, total in zip(
                own.names,
                np.bincount(own.of_job).tolist(),
                before.each(kind).mean(axis=0).tolist(),
                strict=True,
            )
        ]
        for kind, own in groupings_of(jobs).items()
    }
    settings = [
        {"setting": "base", "verdict": "baseline"}
        | figures_of(before, names)
        | with_whole_figures(groups, before, jobs, names)
    ]
    settings += [_setting_data(before, each, judged, jobs, names) for each in changes]
    return Document(
        title=f"What if: {answer.exported.site.name}",
        blocks=blocks,
        caveats=[
            *filter(None, (answer.exported.site.jobs.warning, "" if judged else FAR_OFF)),
            *said,
        ],
        figure=figure,
        data={
            "site": answer.exported.site.name,
            "recommended": advised.result.variant.name if advised else None,
            "replay": exported.data,
            "not_modelled": exported.data["not_modelled"],
            "settings": settings,
            **names.key,
        },
        records=lambda: [
            r
            for s in settings
            for r in setting_records(s, {"setting": s["setting"]})
            if s is not settings[0] or r["by"] == "all"
        ],
    )


def _overview(before: Result, changes: list[Change], judged: bool) -> Table:
    def figures(result: Result) -> list[str]:
        return [number(result.mean(name)) for name in ("cpu_hours", "offered_cpu_hours")]

    rows = [["base", "", "", duration(before.mean("mean_wait")), "", *figures(before)]]
    for change in changes:
        kinds = Counter(kind for kind, *_ in losers_of(change) if judged)
        who = ", ".join(
            f"{n} QOS" if kind == "QOS" else counted(n, kind) for kind, n in kinds.items()
        )
        if change.cancelled.change.side(0) > 0:
            who = ", ".join(filter(None, (who, "cancelled jobs")))
        cells = [who, duration(change.overall.wait), _share(change), *figures(change.result)]
        name, said = change.result.variant.name, verdict_of(change, judged)
        rows.append([name, said, *([NOTHING] * len(cells) if change.reasons else cells)])
    header = (
        "setting",
        "verdict",
        "who loses",
        "mean\nwait",
        "change",
        "CPU-hours\nused",
        "CPU-hours\noffered",
    )
    return Table(header, rows, 3)


def _renamed(change: Change, names: SiteNames) -> Change:
    variant = replace(change.result.variant, name=names.within(change.result.variant.name))
    return replace(
        change,
        result=replace(change.result, variant=variant),
        effects=names.in_effects(change.effects),
        turnarounds=names.in_effects(change.turnarounds),
        reasons=[*map(names.within, change.reasons)],
        doubted=[(kind, names.of(kind, name)) for kind, name in change.doubted],
    )


def _share(change: Change) -> str:
    base = change.overall.base_wait
    return f"{change.overall.change.value / base:+.0%}" if base >= 1 else NOTHING


def _row(result: Result) -> list[str]:
    low, high = map(duration, spread_of(result))
    low = low.removesuffix(high[high.index(" ") :])
    return [
        result.variant.name or "base",
        f"{duration(result.mean('mean_wait'))} ({low} to {high})",
        *(duration(result.mean("p95_wait")), duration(result.mean("max_wait"))),
        *cells({name: result.mean(name) for name in WHOLE})[1:3],
        *(number(result.mean("mean_bsld")), f"{result.mean('utilization'):.3f}"),
    ]


def _warnings(before: Result, after: Result, names: SiteNames) -> list[str]:
    notes = [note for note in after.notes if note not in before.notes]
    known = {*before.phases[0]["overridden"]}
    notes += [
        f"{limit.rpartition('=')[0]} binds no job, since a QOS sets the same limit and overrides "
        "it."
        for limit in after.phases[0]["overridden"]
        if limit not in known
    ][:1]
    old, new = before.variant, after.variant
    if new.method and new.method is not old.method:
        notes += new.method.advice(new.config)
    return [*map(names.within, [*notes, *remarks_on(old.config, new.config)])]


def _instructions(before: Result, after: Result, names: SiteNames) -> Iterator[Block]:
    old, new = before.variant, after.variant
    lines, notes = lines_for(old.config, new.config), _warnings(before, after, names)
    commands = sum(line.startswith("sacctmgr") for line in lines)
    of_qos = any(line.split()[:3:2] == ["sacctmgr", "qos"] for line in lines)
    steps = (
        (_EDIT, len(lines) > commands),
        (_RESTART, old.config.nodes.keys() != new.config.nodes.keys()),
        (f"Run the commands as {'an administrator' if of_qos else 'an operator'}.", commands),
    )
    texts = [*(step for step, needed in steps if needed), *notes]
    yield " ".join([f"For {new.name}:", *(texts or ["Nothing differs in Slurm's settings."])])
    yield Code(names.in_lines(lines)) if lines else ""


def _setting_data(
    before: Result, change: Change, judged: bool, jobs: SiteJobs, names: SiteNames
) -> dict[str, Any]:
    after, base = change.result, change.overall.base_wait
    lines = lines_for(before.variant.config, after.variant.config)
    figures = figures_of(after, names) | {"ratio": change.overall.wait / base if base else None}
    return {
        "setting": after.variant.name,
        "verdict": verdict_of(change, judged),
        **(dict.fromkeys(figures) | {"why": {}} if change.reasons else figures),
        **with_whole_figures(
            effects_data(change.effects, bool(change.reasons), judged), after, jobs, names
        ),
        "lines": [] if change.reasons else names.in_lines(lines),
        "notes": change.reasons or _warnings(before, after, names),
        "reason": reason_of(change, judged),
    }


def _draw_waits(before: Result, changes: list[Change], judged: bool, figure: Figure) -> None:
    def minutes(result: Result) -> Interval:
        low, mean, high = (spread(result) / 60).tolist()
        return Interval(mean, low, high)

    figure.set_figheight(1.3 + ROW_HEIGHT * len(changes))
    rows = [(e.result.variant.name, None if e.reasons else minutes(e.result)) for e in changes]
    styles = [
        {"color": side_colour((judged and not each.doubted) * each.overall.change.side(0))}
        for each in changes
    ]
    title = "Mean wait in minutes, with its spread. The grey band is the spread of the base."
    axes, base = figure.subplots(), minutes(before)
    axes.axvspan(base.low or 0, base.high or 0, color=GREY, alpha=0.2, linewidth=0)
    draw_rows(axes, rows, title, styles=styles, reference=base.value, scale="linear")
    axes.set_xlim(left=0)
