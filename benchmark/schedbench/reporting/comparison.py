"""The answer of `schedbench compare`, and ratios to a baseline as cells, data and a chart."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from schedbench.analysis.comparison import Comparison, Standing
from schedbench.analysis.outcome import concentration
from schedbench.analysis.statistics import MIN_BLOCKS, Interval
from schedbench.batch.spec import ORACLE, Scheduler
from schedbench.reporting.document import Block, Document, Heading, Picture, Table
from schedbench.reporting.figures import COLOURS, GREY, TICKS_NEAR_ONE, label, log_scale
from schedbench.reporting.wording import hours, interval, number, verdict
from schedbench.traces.caveats import caveat_figures, caveats, unranked

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

METHOD = (
    "Slowdown is mean bounded slowdown, and lower is better. Intervals are 95%, and compare the "
    f"same weeks, or up to ten runs of jobs in a short log; under {MIN_BLOCKS} of those are too "
    "little data."
)
ROW_HEIGHT = 0.3  # inches
_COLOUR_OF_SIDE = {-1: COLOURS[0], 0: GREY, 1: COLOURS[1]}
_HEADER = [
    "", "policy", "slowdown", "ratio\n(95% interval)", "verdict",
    "p99\nwait (h)", "max\nwait (h)", "util.", "fairness", "put\noff",
]  # fmt: skip


def comparison_document(comparison: Comparison) -> Document:
    traces, combined, baseline = comparison.traces, comparison.combined, comparison.baseline
    several = len(traces) > 1
    subject = f"{len(combined)} traces" if len(combined) > 1 else combined[0]
    jobs = sum(len(traces[name]) for name in combined)
    how = ", and geometric means over the traces" if len(combined) > 1 else ""
    draw = partial(_draw, comparison)
    appendix: list[Block] = [Heading("Each trace")]
    for name, ranking in comparison.by_trace.items():
        appendix.append(
            _table(f"Policies on {name}, {len(traces[name]):,} jobs.", ranking, baseline)
        )
    overall = _records(comparison.ranking, baseline)
    by_trace = {name: _records(each, baseline) for name, each in comparison.by_trace.items()}
    figures = {name: caveat_figures(trace) for name, trace in traces.items()}
    sections = [("(all)", overall)] * several + list(by_trace.items())
    rules = _rules(comparison)
    caption = f"Policies on {subject}, ranked, with ratios to {baseline}: {jobs:,} jobs{how}."
    replicates = (
        f"Each figure is a mean over {comparison.replicates} shaken replicates."
        if comparison.replicates
        else "Each policy ran once. Schedules are chaotic, so add --replicates 8 before a claim."
    )
    return Document(
        title="Policies compared",
        blocks=[
            _table(f"{caption} {_describe(rules)}", comparison.ranking, baseline),
            Picture("ranking", "Each policy's slowdown and its longest waits", draw),
            f"{METHOD} {replicates} Fairness is Jain's index over the users' slowdowns: 1 when "
            "all are equal. Put off is the share of the work that starts after the last arrival. "
            "Read it and the waits too, since a low mean is often bought by starving wide jobs.",
        ],
        appendix=appendix if several else [],
        caveats=[_caveats(comparison, name) for name in traces]
        + [ORACLE] * comparison.rules.is_oracle,
        figure=draw,
        data={
            "baseline": baseline,
            "rules": rules,
            "replicates": comparison.replicates,
            "combined": combined,
            "ranking": overall,
            "traces": by_trace,
            "cleaning": {name: figures[name] | trace.cleaning for name, trace in traces.items()},
        },
        records=[
            {"trace": name} | record | figures.get(name, {})
            for name, records in sections
            for record in records
        ],
    )


def _caveats(comparison: Comparison, name: str) -> str:
    trace = comparison.traces[name]
    sentences = [caveats(trace, name)]
    if reason := unranked(trace.name):
        fate = "should not rank policies" if name in comparison.combined else "is not combined"
        sentences.append(f"This log {fate}: {reason}.")
    outcomes = {each.policy: each.metrics for each in comparison.by_trace[name]}
    return " ".join(sentences + concentration(outcomes))


def _rules(comparison: Comparison) -> dict[str, Any]:
    shared = {name: value for name, value in vars(comparison.rules).items() if name != "policy"}
    return {"protocol": next(iter(comparison.traces.values())).protocol} | shared


def _describe(rules: dict[str, Any]) -> str:
    usual = vars(Scheduler().under(rules["protocol"])) | {"backfill": None, "estimates": None}
    named = [f"{k.replace('_', ' ')} {v}" for k, v in rules.items() if v != usual.get(k)]
    return f"Rules: {', '.join(named)}."


def _table(caption: str, ranking: list[Standing], baseline: str) -> Table:
    rows = [
        [
            *(str(rank), each.policy, number(each.metrics["mean_bsld"])),
            *ratio_cells(each.ratio, each.policy == baseline),
            *(hours(each.metrics[name]) for name in ("p99_wait", "max_wait")),
            *(f"{each.metrics[name]:.3f}" for name in ("utilization", "jain_index")),
            f"{each.metrics['put_off_share']:.1%}",
        ]
        for rank, each in enumerate(ranking, 1)
    ]
    return Table(_HEADER, rows, 2, caption)


def _records(ranking: list[Standing], baseline: str) -> list[dict[str, Any]]:
    return [
        {"rank": rank, "policy": each.policy}
        | ratio_fields(each.ratio, each.policy == baseline)
        | each.metrics
        for rank, each in enumerate(ranking, 1)
    ]


def _draw(comparison: Comparison, figure: "Figure") -> None:
    ranking = comparison.ranking
    figure.set_figheight(1.3 + ROW_HEIGHT * len(ranking))
    ratios, waits = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    for name, legend, colour in (
        ("max_wait", "longest", "#C8C8C8"),
        ("p99_wait", "p99", "#444444"),
    ):
        lengths = [each.metrics[name] / 3600 for each in ranking]
        waits.barh(range(len(ranking)), lengths, 0.6, label=legend, color=colour)
    waits.set(xlabel="Wait (hours)", xlim=(0, None))
    waits.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, reverse=True, borderpad=0)
    names = [each.policy for each in ranking]
    draw_ratios(ratios, names, [each.ratio for each in ranking], comparison.baseline)


def ratio_cells(ratio: Interval, is_baseline: bool) -> list[str]:
    if is_baseline:
        return ["1", "baseline"]
    return [interval(ratio, digits=3), verdict(ratio)]


def ratio_fields(ratio: Interval, is_baseline: bool) -> dict[str, Any]:
    fields = dict(zip(("ratio", "ratio_low", "ratio_high"), ratio, strict=True))
    return fields | {"verdict": ratio_cells(ratio, is_baseline)[1]}


def draw_ratios(axes: "Axes", names: Sequence[str], ratios: Sequence[Interval], to: str) -> None:
    """One row for each name, from the top. Grey stands for no clear difference."""
    for row, ratio in enumerate(ratios):
        colour = _COLOUR_OF_SIDE[ratio.side()]
        axes.plot(ratio.value, row, "o", color=colour)
        if ratio.low is not None and ratio.high is not None:
            axes.plot([ratio.low, ratio.high], [row, row], color=colour)
    axes.axvline(1, color=GREY, linestyle="--", linewidth=1)
    axes.set_yticks(range(len(names)), [label(name, lines=2) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.set_xlabel(f"Mean bounded slowdown / {label(to, 1.5)}\n(95% interval; grey if not clear)")
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    low, high = min(low, 0.78), max(high, 1.28)
    axes.set_xlim(low, high)
    log_scale(axes.xaxis)
    if high / low <= 5:
        axes.set_xticks([tick for tick in TICKS_NEAR_ONE if low <= tick <= high])
