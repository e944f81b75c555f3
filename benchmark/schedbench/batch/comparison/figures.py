"""The figures of a comparison."""

from typing import TYPE_CHECKING, Any

from schedbench.batch.comparison.contest import Contest, Standing
from schedbench.reporting.figures import COLOURS, GREY, MARKERS, label, log_scale
from schedbench.reporting.ratios import ROW_HEIGHT, draw_ratios
from schedbench.reporting.wording import short_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PANELS_ACROSS = 5


def draw_ranking(contest: Contest, figure: "Figure") -> None:
    ranking = next(iter(contest.rounds.values())).ranking
    figure.set_figheight(1.3 + ROW_HEIGHT * len(ranking))
    ratios, waits = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    _draw_tails(waits, ranking, 0, {"color": "#444444", "marker": "o"})
    log_scale(waits.xaxis)
    waits.set_xlabel("Wait in hours,\nfrom p99 to the longest")
    names = [each.label for each in ranking]
    draw_ratios(ratios, names, [each.ratio for each in ranking], contest.baseline)


def draw_panels(contest: Contest, figure: "Figure") -> None:
    """A column for each log: the ratios above, and the tail of the waits below."""
    names, rounds = list(contest.traces), contest.rounds
    labels = [each.label for each in next(iter(rounds.values())).ranking]
    bands = -(-len(names) // PANELS_ACROSS)
    across = -(-len(names) // bands)
    height = 0.7 + len(labels) * (0.12 + 0.08 * len(rounds))
    figure.set_figheight(0.4 + 2 * bands * height)
    grid, handles = figure.subplots(2 * bands, across, sharey=True, squeeze=False), {}
    for index, name in enumerate(names):
        band, column = divmod(index, across)
        ratios, waits = grid[2 * band, column], grid[2 * band + 1, column]
        for turn, (load, played) in enumerate(rounds.items()):
            own = sorted(played.by_trace[name], key=lambda each: labels.index(each.label))
            shift = 0.7 * (turn - (len(rounds) - 1) / 2) / len(rounds)
            style = {"color": COLOURS[turn % len(COLOURS)], "marker": MARKERS[turn % len(MARKERS)]}
            for row, (value, low, high) in enumerate(each.ratio for each in own):
                ratios.plot([low or value, high or value], [row + shift] * 2, color=style["color"])
                (handles[f"{load:.0%} load"],) = ratios.plot(value, row + shift, ms=3.5, **style)
            _draw_tails(waits, own, shift, style)
        ratios.axvline(1, color=GREY, linestyle="--", linewidth=1)
        ratios.set_title(label(short_name(name), 6.5 / across))
        for axes in (ratios, waits):
            _few_ticks(axes)
        if column == across // 2:
            ratios.set_xlabel(f"Slowdown / {label(contest.baseline, 1.5)}, with its 95% interval")
            waits.set_xlabel("Wait in hours, from p99 to the longest")
    for place in range(len(names), bands * across):
        for axes in grid[-2:, place % across]:
            axes.set_visible(False)
    grid[0, 0].set_yticks(range(len(labels)), [label(each, 1.5, lines=2) for each in labels])
    grid[0, 0].set_ylim(len(labels) - 0.5, -0.5)
    if len(rounds) > 1:
        figure.legend(handles.values(), handles, loc="outside upper center", ncols=len(rounds))


def _draw_tails(axes: "Axes", own: list[Standing], shift: float, style: dict[str, Any]) -> None:
    for row, each in enumerate(own):
        ends = [max(each.metrics[name], 60) / 3600 for name in ("p99_wait", "max_wait")]
        axes.plot(ends, [row + shift] * 2, markevery=[1], ms=3.5, **style)


def _few_ticks(axes: "Axes") -> None:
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
