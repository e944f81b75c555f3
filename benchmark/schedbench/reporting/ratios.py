"""A ratio to a baseline as table cells, as data and as a chart."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from schedbench.core.statistics import Interval
from schedbench.reporting.figures import COLOURS, GREY, TICKS_NEAR_ONE, label, log_scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes
from schedbench.core.statistics import MIN_BLOCKS
from schedbench.reporting.wording import UNFAIR, interval, verdict


def ratio_cells(ratio: Interval, is_baseline: bool, fair: bool = True) -> list[str]:
    if is_baseline:
        return ["1", "baseline"]
    return [interval(ratio, digits=3), verdict(ratio) if fair else UNFAIR]


def ratio_fields(ratio: Interval, is_baseline: bool, fair: bool = True) -> dict[str, Any]:
    fields = dict(zip(("ratio", "ratio_low", "ratio_high"), ratio, strict=True))
    return fields | {"verdict": ratio_cells(ratio, is_baseline, fair)[1]}


METHOD = (
    "Slowdown is mean bounded slowdown, and lower is better. Intervals are 95%, and compare the "
    f"same weeks, or up to ten runs of jobs in a short log; under {MIN_BLOCKS} of those are too "
    "little data."
)


ROW_HEIGHT = 0.3  # inches
_COLOUR_OF_SIDE = {-1: COLOURS[0], 0: GREY, 1: COLOURS[1]}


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
