"""A picture of a placement: a bar of tasks for each used node, grouped by rack and domain."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from schedbench.reporting.figures import COLOURS, WIDTH, save_figure

ROLES = {"ps": ("parameter servers", COLOURS[1]), "worker": ("workers", COLOURS[0])}
MAX_LABELS = 80
MAX_LABEL_LENGTH = 24


class Placement(Protocol):
    """The parts of a `schedbench.placement.Placement` that are drawn."""

    @property
    def method(self) -> str: ...
    @property
    def cost(self) -> float: ...
    @property
    def levels(self) -> Mapping[str, Any]: ...
    @property
    def assignment(self) -> Sequence[Any]: ...
    @property
    def instance(self) -> Any: ...


def draw_placement(placement: Placement, path: str | PathLike[str]) -> None:
    """Write a PNG, SVG or PDF file, as the name says."""
    save_figure(partial(draw_nodes, placement), Path(path))


def draw_nodes(placement: Placement, figure: Figure) -> None:
    tasks = Counter((node, str(role)) for _, role, node in placement.assignment)
    used = {assigned.node for assigned in placement.assignment}
    nodes = sorted(
        (node for node in placement.instance.nodes if node.id in used),
        key=lambda node: (str(node.domain), str(node.rack)),
    )
    figure.set_size_inches(min(max(0.2 * len(nodes), WIDTH), 2 * WIDTH), 4.5)
    axes = figure.subplots()
    height = np.zeros(len(nodes))
    for role, (label, color) in ROLES.items():
        counts = [tasks[node.id, role] for node in nodes]
        width = 0.8 if len(nodes) <= MAX_LABELS else 1
        axes.bar(range(len(nodes)), counts, width, bottom=height, color=color, label=label)
        height += counts
    axes.set(xlim=(-0.5, len(nodes) - 0.5), ylim=(0, 1.1 * height.max()), ylabel="tasks")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(False)
    _mark_groups(axes, nodes)
    figure.suptitle(_title(placement))
    figure.legend(loc="outside lower center", ncols=2)


def _title(placement: Placement) -> str:
    pairs = ", ".join(
        f"{level.pairs:,} {name.replace('_', '-')}" for name, level in placement.levels.items()
    )
    return f"{placement.method}: cost {round(placement.cost, 2):,}\npairs: {pairs}"


def _mark_groups(axes: Axes, nodes: list[Any]) -> None:
    """Shade every other rack, rule off the domains, and name whatever there is room to name."""
    racks, domains = (
        _runs([str(getattr(node, field)) for node in nodes]) for field in ("rack", "domain")
    )
    for _, left, right in racks[::2]:
        axes.axvspan(left, right, color="0.9", linewidth=0, zorder=0)
    for _, left, _ in domains[1:]:
        axes.axvline(left, color="black")
    axes.set(xlabel="used nodes, by rack (shaded) and domain (ruled)", xticks=[])
    if len(nodes) <= MAX_LABELS:
        names = [_short(str(node.id)) for node in nodes]
        axes.set_xticks(range(len(nodes)), names, rotation=90, fontsize=8)
    if len(racks) <= MAX_LABELS:
        top = axes.secondary_xaxis("top")
        middles = [(left + right) / 2 for _, left, right in racks]
        top.set_ticks(middles, [_short(name) for name, _, _ in racks])
        top.tick_params(length=0, labelsize=8, labelrotation=90)
    if len(domains) <= MAX_LABELS:
        edge = axes.get_xaxis_transform()
        for name, left, _ in domains:
            axes.text(left, 0.99, f" {_short(name)}", transform=edge, va="top", clip_on=True)


def _runs(names: Sequence[str]) -> list[tuple[str, float, float]]:
    """Each run of equal names, with its left and right edge."""
    runs, left = [], -0.5
    for name, run in groupby(names):
        right = left + len(list(run))
        runs.append((name, left, right))
        left = right
    return runs


def _short(name: str) -> str:
    return name if len(name) <= MAX_LABEL_LENGTH else f"{name[: MAX_LABEL_LENGTH - 1]}…"
