"""The figures of the placement report."""

from typing import TYPE_CHECKING, Any

from schedbench.placement.methods import METHODS
from schedbench.reporting.chart_labels import label
from schedbench.reporting.figures import COLOURS, MARKERS, WIDTH
from schedbench.reporting.pages.placement_gaps import Contest

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

MAX_PANELS, COLUMNS = 6, 3
COLOUR = dict(zip(reversed(METHODS), (COLOURS[-1], *COLOURS), strict=False))


def draw_spread(contests: list[Contest], methods: list[str], figure: "Figure") -> None:
    figure.set_size_inches(WIDTH, 1.4 + 0.36 * len(contests))
    axes = figure.subplots()
    for index, method in enumerate(methods):
        shift = 0.15 * (index - len(methods) // 2)
        marks = [(gap, row + shift) for row, c in enumerate(contests) for gap in c.gaps(method)]
        if marks:
            style: dict[str, Any] = {
                "color": COLOUR[method],
                "marker": MARKERS[index],
                "markersize": 4,
            }
            axes.plot(*zip(*marks, strict=True), linestyle="", alpha=0.7, label=method, **style)
    for row in range(0, len(contests), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.96", zorder=0)
    axes.set_yticks(range(len(contests)), [label(contest.name) for contest in contests])
    axes.set(ylim=(len(contests) - 0.5, -0.5), xlabel="gap to the optimum, or the best found (%)")
    axes.grid(False, axis="y")
    _from_zero(axes.xaxis)
    if axes.lines:
        figure.legend(loc="outside upper center", ncols=len(methods))


def draw_convergence(contests: list[Contest], figure: "Figure") -> None:
    def last_generation(contest: Contest) -> int:
        return max(curve[-1][0] for curve in contest.curves().values())

    shown = sorted(contests, key=last_generation)[-MAX_PANELS:]
    rows = -(-len(shown) // COLUMNS)
    figure.set_size_inches(WIDTH, 0.8 + 2.1 * rows)
    lines = {}
    for index, contest in enumerate(shown):
        axes = figure.add_subplot(rows, COLUMNS, index + 1, title=label(contest.name, 2))
        for method, curve in contest.curves().items():
            [lines[method]] = axes.plot(*zip(*curve, strict=True), ".-", color=COLOUR[method])
        _from_zero(axes.xaxis)
        _from_zero(axes.yaxis)
        axes.set(xlabel="generation", ylabel="" if index % COLUMNS else "gap (%)")
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=len(lines))


def _from_zero(axis: "Axis") -> None:
    """Linear up to 1 and logarithmic above, since many gaps are exactly 0."""
    name = axis.axis_name  # type: ignore[attr-defined]
    getattr(axis.axes, f"set_{name}scale")("symlog", linthresh=1, linscale=0.6)
    axis.axes.set(**{f"{name}lim": (-0.15, 1.5 * max(axis.get_data_interval()[1], 1))})
    axis.set_major_formatter("{x:,.0f}")
