"""The figures of a comparison."""

from schedbench.batch.comparison.contest import Contest, Ranked
from schedbench.core.statistics import Interval
from schedbench.reporting.figures import (
    COLOURS,
    MARKERS,
    Axes,
    Figure,
    label,
    legend_above,
    log_scale,
)
from schedbench.reporting.ratios import ROW_HEIGHT, draw_ratios, draw_rows
from schedbench.reporting.wording import short_name, spoken

PANELS_ACROSS = 5
_TAILS = "Wait in hours, from the 99th percentile to the longest"


def draw_ranking(contest: Contest, figure: Figure) -> None:
    ranking = next(iter(contest.rounds.values())).ranking
    figure.set_figheight(1.3 + ROW_HEIGHT * len(ranking))
    ratios, waits = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    grey = [{"color": "#444444"}] * len(ranking)
    draw_rows(waits, _tails(ranking), _TAILS.replace(", ", ",\n"), styles=grey, reference=None)
    draw_ratios(ratios, [(e.label, e.ratio) for e in ranking], contest.baseline, contest.metric)


def draw_panels(contest: Contest, figure: Figure) -> None:
    """A column for each log: the ratios above, and the tail of the waits below."""
    names, rounds = list(contest.traces), contest.rounds
    labels = [each.label for each in next(iter(rounds.values())).ranking]
    bands = -(-len(names) // PANELS_ACROSS)
    across = -(-len(names) // bands)
    height = 0.7 + len(labels) * (0.12 + 0.08 * len(rounds))
    figure.set_figheight(0.4 + 2 * bands * height)
    grid = figure.subplots(2 * bands, across, sharey=True, squeeze=False)
    for index, name in enumerate(names):
        band, column = divmod(index, across)
        ratios, waits = grid[2 * band, column], grid[2 * band + 1, column]
        for turn, (load, played) in enumerate(rounds.items()):
            own = sorted(played.by_trace[name], key=lambda each: labels.index(each.label))
            shift = 0.7 * (turn - (len(rounds) - 1) / 2) / len(rounds)
            style = {"color": COLOURS[turn % len(COLOURS)], "marker": MARKERS[turn % len(MARKERS)]}
            styles = [style | {"ms": 3.5, "label": f"{load:.0%} load"}] * len(own)
            draw_rows(ratios, [(e.label, e.ratio) for e in own], styles=styles, shift=shift)
            draw_rows(waits, _tails(own), styles=styles, shift=shift, reference=None)
        ratios.set_title(label(short_name(name), 6.5 / across))
        for axes in (ratios, waits):
            _few_ticks(axes)
        if column == across // 2:
            measure, baseline = spoken(contest.metric).capitalize(), label(contest.baseline, 1.5)
            ratios.set_xlabel(f"{measure} ÷ that of {baseline}, with its 95% interval")
            waits.set_xlabel(_TAILS)
    for place in range(len(names), bands * across):
        for axes in grid[-2:, place % across]:
            axes.set_visible(False)
    grid[0, 0].set_yticks(range(len(labels)), [label(each, 1.5, lines=2) for each in labels])
    if len(rounds) > 1:
        legend_above(figure)


def _tails(ranking: list[Ranked]) -> list[tuple[str, Interval]]:
    waits = [
        [max(e.metrics[name], 60) / 3600 for name in ("p99_wait", "max_wait")] for e in ranking
    ]
    return [(e.label, Interval(b, a, b)) for e, (a, b) in zip(ranking, waits, strict=True)]


def _few_ticks(axes: Axes) -> None:
    """A logarithmic axis that a narrow panel has room for."""
    from matplotlib.ticker import LogLocator

    axes.set_xscale("log")
    low, high = axes.get_xlim()
    wider = max(1, 5 * low / high) ** 0.5  # A fivefold range always holds two ticks.
    low, high = low / wider, high * wider
    axes.set_xlim(low, high)
    log_scale(axes.xaxis)
    steps = (1,) if high / low > 100 else (1, 3) if high / low > 10 else (1, 2, 5)
    axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.tick_params(axis="x", labelsize=8)
    axes.minorticks_off()
