"""The figures of a what-if."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from schedbench.analysis.replay import Replay
from schedbench.analysis.statistics import Interval
from schedbench.analysis.what_if import VOID, Cohort, Effect, Outcome
from schedbench.reporting.comparison_figures import ROW_HEIGHT, draw_ratios
from schedbench.reporting.figures import GREY, WAIT_TICKS, label
from schedbench.traces.trace import DAY

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_ROWS = 60
BUSIEST_USERS = 10
PERIODS = 60
PALE = 0.15
Effects = Mapping[str, dict[str, list[Effect]]]  # by setting, and then by kind of group
_TITLES = {
    "partition": "Partition",
    "width": "Width (processors)",
    "length": "Run time",
    "user": "Busiest users",
}


def draw_replay(replay: Replay, figure: "Figure") -> None:
    figure.set_figheight(3.2)
    spread, course = figure.subplots(1, 2)
    shares = np.linspace(0, 1, 501)
    unit, length = ("Days", DAY) if np.ptp(replay.submit) > 2 * DAY else ("Hours", 3600)
    days = (replay.submit - replay.submit[0]) / length
    jobs, edges = np.histogram(days, min(PERIODS, 1 + len(days) // 15), range=(0, days[-1] or 1))
    for name, waits in (("recorded", replay.recorded), ("simulated", replay.simulated)):
        quantiles = np.quantile(waits, shares, method="inverted_cdf")
        spread.step(quantiles, 100 * shares, where="post", label=name)
        totals = np.histogram(days, edges, weights=waits / 3600)[0]
        course.stairs(totals / np.where(jobs, jobs, np.nan), edges, baseline=None, linewidth=1.4)
    spread.set_xscale("symlog", linthresh=60, linscale=0.7)
    longest = max(replay.recorded.max(), replay.simulated.max(), 60)
    spread.set_xticks([0, *WAIT_TICKS.values()], ["0", *WAIT_TICKS])
    spread.minorticks_off()
    spread.set(xlabel="Wait", ylabel="Jobs up to this (%)", xlim=(-5, 1.2 * longest), ylim=(0, 102))
    spread.legend(loc="lower right")
    course.set(
        xlabel=f"{unit} from the first submission", ylabel="Mean wait (hours)", ylim=(0, None)
    )


def draw_settings(cohorts: Sequence[Cohort], judged: bool, figure: "Figure") -> None:
    outcomes = [
        replace(each, name=f"{each.name} ({c.too_wide:,} jobs too wide)") if c.too_wide else each
        for c in cohorts
        for each in c.others or [c.base]
    ]
    outcomes = _shown(outcomes, figure)
    figure.set_figheight(1.2 + ROW_HEIGHT * len(outcomes))
    ratios = [each.ratio if judged else Interval(each.ratio.value, None, None) for each in outcomes]
    void = [row for row, each in enumerate(outcomes) if each.reasons]
    ratios = [Interval(np.nan, None, None) if row in void else r for row, r in enumerate(ratios)]
    draw_ratios(axes := figure.subplots(), [each.name for each in outcomes], ratios, "base")
    for row in void:
        write_void(axes, row)


def write_void(axes: "Axes", row: int) -> None:
    axes.text(0.01, row, VOID, color=GREY, va="center", transform=axes.get_yaxis_transform())


def draw_effects(effects: Effects, judged: bool, figure: "Figure") -> None:
    """Changes that are not clear are pale."""
    from matplotlib.colors import SymLogNorm

    outcomes = list(effects.values())
    figure.set_figheight(2.3 + ROW_HEIGHT * len(outcomes))
    groups = outcomes[0]
    columns = {kind: list(range(len(groups[kind]))) for kind in _TITLES if kind in groups}
    columns["user"] = sorted(columns["user"], key=lambda i: -groups["user"][i].jobs)[:BUSIEST_USERS]
    changes = {
        kind: np.array([[each[kind][i].change.value for i in shown] for each in outcomes])
        for kind, shown in columns.items()
    }
    limit = max(600, *(np.abs(values).max() for values in changes.values()))
    norm = SymLogNorm(limit / 30, vmin=-limit, vmax=limit)
    widths = [max(len(shown), 5) for shown in columns.values()]
    panels = figure.subplots(1, len(columns), sharey=True, width_ratios=widths)
    for axes, (kind, shown) in zip(panels, columns.items(), strict=True):
        clear = np.array([[judged and each[kind][i].is_clear for i in shown] for each in outcomes])
        style: dict[str, Any] = {"norm": norm, "cmap": "RdBu_r", "edgecolor": "white"}
        axes.pcolormesh(np.ma.array(changes[kind], mask=clear), alpha=PALE, **style)
        cells = axes.pcolormesh(np.ma.array(changes[kind], mask=~clear), **style)
        names = [label(groups[kind][i].group, 1.1) for i in shown]
        axes.set_xticks(np.arange(len(shown)) + 0.5, names, rotation=90)
        axes.set_title(_TITLES[kind])
        axes.grid(False)
    panels[0].set_yticks(np.arange(len(outcomes)) + 0.5, [label(name, lines=2) for name in effects])
    panels[0].invert_yaxis()
    bar = figure.colorbar(cells, ax=panels, location="bottom", aspect=40, fraction=0.2, pad=0.06)
    ticks = {"0": 0} | {
        f"{sign}{name}": factor * seconds
        for name, seconds in WAIT_TICKS.items()
        for sign, factor in (("-", -1), ("+", 1))
        if limit / 60 <= seconds <= limit
    }
    bar.set_ticks(list(ticks.values()), labels=list(ticks))
    bar.minorticks_off()
    bar.set_label("Change in mean wait: blue gains, red loses, and pale is not clear")


def _shown(outcomes: list[Outcome], figure: "Figure") -> list[Outcome]:
    if len(outcomes) <= MAX_ROWS:
        return outcomes
    figure.suptitle(f"The {MAX_ROWS} of {len(outcomes):,} settings with the lowest ratios")
    return sorted(outcomes, key=lambda each: (bool(each.reasons), each.ratio.value))[:MAX_ROWS]
