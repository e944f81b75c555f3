"""The part of a comparison's report that shows where a method gains and loses."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from schedbench.batch.comparison.breakdown import JobGroup
from schedbench.batch.comparison.contest import STANDARD_POLICIES, Contest
from schedbench.reporting.document import Block, Document, Heading, Picture, Table
from schedbench.reporting.figures import COLOURS, Figure, label, legend_above
from schedbench.reporting.names import names_among
from schedbench.reporting.ratios import ROW_HEIGHT, draw_rows
from schedbench.reporting.wording import duration, interval, short_name, verdict

SHOWN_GROUPS, DRAWN = 10, 12
_TITLES = {"width": "width, in processors", "run": "run time", "user": "user", "week": "week"}
_LINES = (
    ("mean wait", "wait_ratio", -0.15, COLOURS[0], "o"),
    ("slowdown", "slowdown_ratio", 0.15, COLOURS[1], "s"),
)
_METHOD = (
    "Each ratio is the method's mean in that group divided by the baseline's, with its 95% "
    "interval. A verdict needs one of the two to be clear. The intervals compare the same weeks. "
    "For one week they compare replicates, and so say only that the difference in that very week "
    f"is no chance. Of the users and weeks, the {SHOWN_GROUPS} whose total wait moves most are "
    "shown. Among so many, some will differ by luck. A class of run times starts where the one "
    "above it ends."
)


class _Part(NamedTuple):
    """One method on one trace at one load, by one kind of group."""

    kind: str
    policy: str
    trace: str
    load: float
    groups: list[JobGroup]

    @property
    def shown(self) -> list[JobGroup]:
        moved = sorted(self.groups, key=lambda each: -abs(each.wait - each.base_wait) * each.jobs)
        return [each for each in self.groups if each in moved[:SHOWN_GROUPS]]

    @property
    def subject(self) -> str:
        at = "" if self.load == 1 else f" at {self.load:.0%} load"
        return f"{self.policy} on {short_name(self.trace)}{at}"


def with_breakdown(report: Document, contest: Contest, form: str) -> Document:
    """The report with the groups added, if there are any. `form` says how users are named."""
    if not (parts := [*_parts(contest, form)]):
        return report
    own = [part for part in parts if part.policy not in STANDARD_POLICIES] or parts
    drawing = partial(_draw, own[:DRAWN], contest.baseline)
    blocks: list[Block] = [Heading("Where each method gains and loses"), _METHOD]
    blocks += [_table(part, contest.baseline) for part in own]
    blocks.append(Picture("groups", "Each group's ratio to the baseline", drawing))
    records = [_record(part, each) for part in parts for each in part.groups]
    return replace(
        report,
        blocks=[*report.blocks, *blocks],
        figure=drawing,
        data=report.data | {"groups": records},
        records=lambda: [{"by": "all", "group": "all"} | r for r in report.records()] + records,
    )


def _parts(contest: Contest, form: str) -> Iterator[_Part]:
    for load, played in contest.rounds.items():
        for trace, ranking in played.by_trace.items():
            names = replace(names_among(contest.traces[trace].user_names, {}), form=form)
            for each in ranking:
                for kind, groups in each.groups.items():
                    named = [group._replace(name=names.of(kind, group.name)) for group in groups]
                    yield _Part(kind, each.label, trace, load, named)


def _verdict(group: JobGroup) -> str:
    ratios = group.wait_ratio, group.slowdown_ratio
    clear = {verdict(each) for each in ratios if each.side()}
    return "mixed" if len(clear) > 1 else next(iter(clear), verdict(group.wait_ratio))


def _table(part: _Part, baseline: str) -> Table:
    rows = [
        [
            *(each.name, f"{each.jobs:,}", duration(each.base_wait), duration(each.wait)),
            *(interval(each.wait_ratio), interval(each.slowdown_ratio)),
            _verdict(each),
        ]
        for each in part.shown
    ]
    header = [part.kind, "jobs", "baseline's\nmean wait", "mean\nwait", "ratio of\nwaits"]
    header += ["ratio of\nslowdowns", "verdict"]
    return Table(header, rows, 1, f"{part.subject} against {baseline}, by {_TITLES[part.kind]}.")


def _record(part: _Part, group: JobGroup) -> dict[str, Any]:
    ratios = {"wait_ratio": group.wait_ratio, "slowdown_ratio": group.slowdown_ratio}
    return (
        {"by": part.kind, "group": group.name, "trace": part.trace, "policy": part.policy}
        | {"load": part.load, "jobs": group.jobs, "verdict": _verdict(group)}
        | {"baseline_mean_wait": group.base_wait, "mean_wait": group.wait}
        | {
            name + ending: value
            for name, ratio in ratios.items()
            for ending, value in zip(("", "_low", "_high"), ratio, strict=True)
        }
    )


def _draw(parts: list[_Part], baseline: str, figure: Figure) -> None:
    across = min(2, len(parts))
    bands = [parts[n : n + across] for n in range(0, len(parts), across)]
    heights = [1.2 + ROW_HEIGHT * max(len(part.shown) for part in band) for band in bands]
    figure.set_figheight(sum(heights))
    grid = figure.add_gridspec(len(bands), across, height_ratios=heights)
    for place, part in enumerate(parts):
        axes = figure.add_subplot(grid[divmod(place, across)])
        for measure, ratio, shift, colour, marker in _LINES:
            rows = [(each.name, getattr(each, ratio)) for each in part.shown]
            styles = [{"color": colour, "marker": marker, "label": measure}] * len(rows)
            title = f"÷ that of {label(baseline, 1.5)}, with its 95% interval"
            draw_rows(axes, rows, title, styles=styles, shift=shift)
        axes.set_title(f"{label(part.subject, 2.6)}\nby {_TITLES[part.kind]}")
    legend_above(figure)
