"""The report of a what-if on a site."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from schedbench.core.effects import NOTICED_SHARE, VOID
from schedbench.core.statistics import Interval
from schedbench.reporting.document import Block, Code, Document, Heading, Picture, Table
from schedbench.reporting.effects import MAX_ROWS, effect_blocks, effects_data, setting_records
from schedbench.reporting.figures import GREY, Figure
from schedbench.reporting.ratios import ROW_HEIGHT, draw_rows, side_colour
from schedbench.reporting.trust import NO_VERDICT, is_far_off, marked, void_blocks
from schedbench.reporting.wording import NOTHING, duration, number, verdict
from schedbench.slurm.advice import lines_for
from schedbench.slurm.names import SiteNames
from schedbench.slurm.replay_report import figures_of, replay_document
from schedbench.slurm.replaying import Result
from schedbench.slurm.what_if import LEAST_SECONDS, MIDDLE, Change, SiteWhatIf, spread, spread_of

_CAPTION = (
    "Each setting against the base, on the same jobs. Here p95 and the longest wait are taken in "
    "each replay and then averaged, so they differ from those of the jobs' mean waits above."
)


def site_what_if_document(answer: SiteWhatIf, fixed: Sequence[str], names: SiteNames) -> Document:
    """The report of a what-if on a site. `fixed` are the changes that make the base."""
    answer = replace(answer, changes=[_renamed(change, names) for change in answer.changes])
    base, replay = replay_document(answer.base, names), answer.base.replay
    said = [names.within(f"The base is the site with {' '.join(fixed)}.")] if fixed else []
    before, judged = answer.base.result, not is_far_off(replay)
    modelled = [each for each in answer.changes if not each.reasons]
    best = sorted(modelled, key=lambda each: each.overall.change.value)[:MAX_ROWS]
    shown = [each for each in modelled if any(each is other for other in best)]
    effects = {each.result.variant.name: each.effects for each in modelled}
    void = [each for each in answer.changes if each.reasons][: MAX_ROWS - len(shown)]
    figure = marked(partial(_draw_waits, before, shown + void, judged), replay)
    header = (
        "setting",
        "verdict",
        "mean wait\n(spread)",
        "change",
        "p95\nwait",
        "longest\nwait",
        "slowdown",
        "util.",
    )
    rows = [_row(before, "", "")]
    for change in answer.changes:
        row = _row(change.result, _verdict(change, judged), _share(change))
        rows.append(row[:2] + [NOTHING] * len(row[2:]) if change.reasons else row)
    blocks: list[Block] = [
        *base.blocks,
        Heading("What changes"),
        Table(header, rows, 2, _CAPTION),
        *void_blocks({each.result.variant.name: each.reasons for each in answer.changes}),
    ]
    if modelled:
        blocks += [
            Picture("settings", "Mean wait by setting", figure),
            *effect_blocks(effects, {each.result.variant.name for each in shown}, replay),
            f"A spread is the middle {MIDDLE[1] - MIDDLE[0]}% of the runs. A change is clear only "
            f"if the two spreads are apart, and it is over {NOTICED_SHARE:.0%} and {LEAST_SECONDS} "
            "s. The same jobs are replayed each time: users may react to a change, and that is not "
            "modelled.",
            Heading("How to make the change"),
            *(
                block
                for change in modelled
                for block in _instructions(before, change.result, names)
            ),
        ]
    settings = [{"setting": "base", "verdict": "baseline"} | figures_of(before, names)]
    settings += [_setting_data(before, each, judged, names) for each in answer.changes]
    return replace(
        base,
        title=f"What if: {answer.base.site.name}",
        blocks=blocks,
        caveats=[*base.caveats, *said],
        figure=figure,
        data={
            "site": answer.base.site.name,
            "replay": base.data,
            "not_modelled": base.data["not_modelled"],
            "settings": settings,
            **names.key,
        },
        records=lambda: [
            r for s in settings for r in setting_records(s, {"setting": s["setting"]})
        ],
    )


def _renamed(change: Change, names: SiteNames) -> Change:
    variant = replace(change.result.variant, name=names.within(change.result.variant.name))
    return replace(
        change,
        result=replace(change.result, variant=variant),
        effects=names.in_effects(change.effects),
        reasons=[*map(names.within, change.reasons)],
    )


def _verdict(change: Change, judged: bool) -> str:
    if change.reasons:
        return VOID
    return verdict(change.overall.change, 0) if judged else NO_VERDICT


def _share(change: Change) -> str:
    base = change.overall.base_wait
    return f"{change.overall.change.value / base:+.0%}" if base >= 1 else NOTHING


def _row(result: Result, judgement: str, change: str) -> list[str]:
    low, high = map(duration, spread_of(result))
    low = low.removesuffix(high[high.index(" ") :])
    return [
        *(result.variant.name or "base", judgement),
        f"{duration(result.mean('mean_wait'))} ({low} to {high})",
        *(change, duration(result.mean("p95_wait")), duration(result.mean("max_wait"))),
        *(number(result.mean("mean_bsld")), f"{result.mean('utilization'):.3f}"),
    ]


def _warnings(before: Result, after: Result, names: SiteNames) -> list[str]:
    notes = [names.within(note) for note in after.notes if note not in before.notes]
    times = ([each[1:] for each in side.variant.config.absences] for side in (before, after))
    return notes + (
        ["Its reservations or events differ too."] if next(times) != next(times) else []
    )


def _instructions(before: Result, after: Result, names: SiteNames) -> Iterator[Block]:
    variant, lines = after.variant, lines_for(before.variant.config, after.variant.config)
    own = (
        []
        if variant.policy == before.variant.policy
        else ["Slurm needs a priority plugin, or a script that sets SiteFactor, for such a policy."]
    )
    nothing = [] if lines or own else ["There is nothing to change in Slurm."]
    yield " ".join([f"{variant.name}:", *own, *nothing, *_warnings(before, after, names)])
    yield Code(names.in_lines(lines)) if lines else ""


def _setting_data(before: Result, change: Change, judged: bool, names: SiteNames) -> dict[str, Any]:
    after, base = change.result, change.overall.base_wait
    lines = lines_for(before.variant.config, after.variant.config)
    figures = figures_of(after, names) | {"ratio": change.overall.wait / base if base else None}
    return {
        "setting": after.variant.name,
        "verdict": _verdict(change, judged),
        **(dict.fromkeys(figures) | {"why": {}} if change.reasons else figures),
        **effects_data(change.effects, bool(change.reasons), judged),
        "lines": [] if change.reasons else names.in_lines(lines),
        "notes": change.reasons or _warnings(before, after, names),
        "reason": " ".join(change.reasons),
    }


def _draw_waits(before: Result, changes: list[Change], judged: bool, figure: Figure) -> None:
    def minutes(result: Result) -> Interval:
        low, mean, high = (spread(result) / 60).tolist()
        return Interval(mean, low, high)

    figure.set_figheight(1.3 + ROW_HEIGHT * len(changes))
    rows = [(e.result.variant.name, None if e.reasons else minutes(e.result)) for e in changes]
    styles = [{"color": side_colour(judged * each.overall.change.side(0))} for each in changes]
    title = "Mean wait in minutes, with its spread. The grey band is the spread of the base."
    axes, base = figure.subplots(), minutes(before)
    axes.axvspan(base.low or 0, base.high or 0, color=GREY, alpha=0.2, linewidth=0)
    draw_rows(axes, rows, title, styles=styles, reference=base.value, scale="linear")
    axes.set_xlim(left=0)
