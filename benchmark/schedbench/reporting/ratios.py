"""A ratio to a baseline as table cells, as data and as a chart."""

from collections.abc import Mapping, Sequence
from typing import Any

from schedbench.core.effects import VOID
from schedbench.core.metrics import HIGHER_IS_BETTER
from schedbench.core.statistics import MIN_BLOCKS, Interval
from schedbench.reporting.figures import COLOURS, GREY, TICKS_NEAR_ONE, Axes, label, log_scale
from schedbench.reporting.wording import UNFAIR, interval, spoken, verdict


def ratio_cells(
    ratio: Interval, is_baseline: bool, fair: bool = True, metric: str = "mean_bsld"
) -> list[str]:
    if is_baseline:
        return ["1", "baseline"]
    judged = verdict(ratio, lower_is_better=metric not in HIGHER_IS_BETTER)
    return [interval(ratio, digits=3), judged if fair else UNFAIR]


def ratio_fields(ratio: Interval, *how: Any) -> dict[str, Any]:
    """The same as data. `how` is as for `ratio_cells`."""
    fields = dict(zip(("ratio", "ratio_low", "ratio_high"), ratio, strict=True))
    return fields | {"verdict": ratio_cells(ratio, *how)[1]}


METHOD = (
    "Slowdown is the mean bounded slowdown, and lower is better. A 95% interval compares the two "
    "sides week by week, or in a short log over up to ten blocks of consecutive jobs. With fewer "
    f"than {MIN_BLOCKS} blocks there is too little data for one."
)


ROW_HEIGHT = 0.3  # inches


def draw_rows(
    axes: Axes,
    rows: Sequence[tuple[str, Interval | None]],
    title: str = "",
    *,
    styles: Sequence[Mapping[str, Any]] = (),
    reference: float | None = 1,
    shift: float = 0,
    scale: str = "log",
) -> None:
    """Draw a point and its range for each named row, from the top. None cannot be judged.

    Without `styles`, a row is blue below the `reference`, red above it, and grey if its range
    holds it. Several calls with a different `shift` put several points into each row.
    """
    for place, (_, estimate) in enumerate(rows):
        if estimate is None:
            edge = axes.get_yaxis_transform()
            axes.text(0.01, place, VOID, color=GREY, va="center", transform=edge)
            continue
        own = styles[place] if styles else {"color": side_colour(estimate.side(reference or 0))}
        axes.plot(estimate.value, place + shift, **{"marker": "o", "ms": 5, "ls": "", **own})
        if estimate.low is not None and estimate.high is not None:
            axes.plot([estimate.low, estimate.high], [place + shift] * 2, color=own["color"])
    if reference is not None:
        axes.axvline(reference, color=GREY, linestyle="--", linewidth=1)
    name_rows(axes, [name for name, _ in rows])
    axes.set_xlabel(title)
    if scale == "log":
        log_scale(axes.xaxis)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Give a plot one row for each name, from the top."""
    axes.set_yticks(range(len(names)), [label(name, lines=2) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)


def side_colour(side: int) -> str:
    return (COLOURS[0], GREY, COLOURS[1])[side + 1]


def draw_ratios(
    axes: Axes,
    rows: Sequence[tuple[str, Interval | None]],
    baseline: str,
    metric: str = "mean_bsld",
) -> None:
    """`draw_rows` for ratios of a metric, on an axis that is wide enough to read near 1."""
    sign = -1 if metric in HIGHER_IS_BETTER else 1
    styles = [{"color": side_colour(sign * ratio.side() if ratio else 0)} for _, ratio in rows]
    title = f"{spoken(metric).capitalize()} ÷ that of {label(baseline, 1.5)}"
    draw_rows(axes, rows, f"{title}\n(95% interval; grey if no clear difference)", styles=styles)
    low, high = axes.get_xlim()
    axes.set_xlim(low := min(low, 0.78), high := max(high, 1.28))
    log_scale(axes.xaxis)
    if high / low <= 5:
        axes.set_xticks([tick for tick in TICKS_NEAR_ONE if low <= tick <= high])
