"""Figures of the dispatch suite's results."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from schedbench.reporting.chart_labels import label
from schedbench.study.case import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_histories(results: Sequence[Result], figure: "Figure") -> None:
    """A row for each dispatcher, and a line for each cluster."""
    figure.set_figheight(0.9 + 1.25 * len(results))
    rows = figure.subplots(len(results), 2, sharex=True, sharey="col", squeeze=False)
    for result, (use, imbalance) in zip(results, rows, strict=True):
        history = result.values["history"]
        steps = history["every"] * np.arange(len(history["use"][0]))
        use.plot(steps, np.transpose(history["use"]), linewidth=1)
        imbalance.plot(steps, np.transpose(history["imbalance"]), linewidth=1)
        use.set(ylim=(0, 1), ylabel="mean use")
        imbalance.set(ylabel="imbalance")
        use.set_title(label(result.config["dispatcher"]), loc="left", fontweight="bold")
    # Imbalance is a sum of squares: on a plain axis, the first few jobs would dwarf all the rest.
    imbalance.set_ylim(bottom=0)
    imbalance.set_yscale("function", functions=(lambda y: np.sqrt(np.abs(y)), np.square))
    ticks = [tick for tick in (0, 0.1, 0.5, 1, 2, 5) if tick <= imbalance.get_ylim()[1]]
    imbalance.set_yticks(ticks, map(str, ticks))
    for axes in rows[-1]:
        axes.set(xlabel="step")
    labels = [f"cluster {cluster}" for cluster in range(len(use.lines))]
    figure.legend(use.lines, labels, loc="outside upper center", ncols=min(6, len(labels)))


def draw_curves(results: Sequence[Result], figure: "Figure") -> None:
    """A panel for each model, with a dot on the checkpoint that was kept."""
    figure.set_figheight(2.6)
    for result, axes in zip(
        results, figure.subplots(1, len(results), squeeze=False)[0], strict=True
    ):
        steps, values = np.transpose([(p["step"], p["value"]) for p in result.values["curve"]])
        axes.plot(steps / 1000, values, marker="o", markevery=[int(values.argmax())])
        axes.set(title=f"dqn, {result.group}", xlabel="thousands of decisions")
    figure.axes[0].set(ylabel="validation reward")
