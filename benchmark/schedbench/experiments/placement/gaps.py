"""Placement results by instance, as gaps to the least cost known, and their figures."""

from dataclasses import dataclass, field
from typing import Any

from schedbench.placement.methods import GENETIC_METHODS, METHODS
from schedbench.reporting.figures import COLOURS, MARKERS, Axis, Figure, label, legend_above, panels
from schedbench.reporting.ratios import name_rows
from schedbench.study.case import Result, Values

MAX_PANELS, COLUMNS = 6, 3
COLOUR = dict(zip(reversed(METHODS), (COLOURS[-1], *COLOURS), strict=False))
# Records keep ten digits, so a mean and the costs behind it may differ by less than this.
GAP_DIGITS = 6


@dataclass
class Contest:
    """All that was run on one instance."""

    entry: dict[str, Any]
    facts: Values = field(default_factory=dict)
    runs: dict[tuple[str, str], Values] = field(default_factory=dict)  # by method and settings

    @property
    def name(self) -> str:
        return self.entry["name"]

    @property
    def tasks(self) -> int:
        return self.facts.get("ps", 0) + self.facts.get("workers", 0)

    @property
    def proven(self) -> bool:
        return ("exact", "") in self.runs

    @property
    def best(self) -> float:
        runs = [self.runs["exact", ""]] if self.proven else self.runs.values()
        return min(cost for run in runs for cost in run["costs"])

    @property
    def remarks(self) -> str:
        remarks = ["generated" if "generate" in self.entry else "file"]
        if self.entry.get("generate", {}).get("mixed"):
            remarks.append("mixed demands")
        if costs := self.entry.get("costs"):
            remarks.append("costs " + "/".join(f"{cost:g}" for cost in costs.values()))
        if weight := self.entry.get("load_weight"):
            remarks.append(f"load weight {weight:g}")
        return ", ".join(remarks)

    def gap(self, cost: float) -> float:
        """How far a cost is above the least, in percent. A least cost of 0 is taken as 1."""
        return round(100 * (cost - self.best) / (self.best or 1), GAP_DIGITS) + 0.0

    def gaps(self, method: str, settings: str = "") -> list[float]:
        """The gap that a method reached with each seed. Empty if the method was not run."""
        return [self.gap(cost) for cost in self.runs.get((method, settings), {}).get("costs", ())]

    def curves(self) -> dict[str, list[tuple[int, float]]]:
        return {
            method: [(generation, self.gap(cost)) for generation, cost in run["curve"]]
            for method in GENETIC_METHODS
            if (run := self.runs.get((method, "")))
        }


def contests_of(results: list[Result]) -> list[Contest]:
    """The smallest job first."""
    contests: dict[str, Contest] = {}
    for result in sorted(results, key=lambda result: "method" in result.config):
        contest = contests.setdefault(result.group, Contest(result.config["instance"]))
        if "method" not in result.config:
            contest.facts = result.values
        # A record that params.yaml has dropped may be of an earlier instance with this name.
        elif result.values["costs"] and result.config["instance"] == contest.entry:
            changes = result.config["changes"].items()
            settings = ", ".join(f"{name}: {str(value).lower()}" for name, value in changes)
            contest.runs[result.config["method"], settings] = result.values
    return sorted((c for c in contests.values() if c.runs), key=lambda c: (c.tasks, c.name))


def draw_spread(contests: list[Contest], methods: list[str], figure: Figure) -> None:
    figure.set_figheight(1.4 + 0.36 * len(contests))
    name_rows(axes := figure.subplots(), [each.name for each in contests])
    for index, method in enumerate(methods):
        shift = 0.15 * (index - len(methods) // 2)
        if marks := [(g, row + shift) for row, c in enumerate(contests) for g in c.gaps(method)]:
            x, y = zip(*marks, strict=True)
            axes.plot(x, y, MARKERS[index], label=method, color=COLOUR[method], ms=4, alpha=0.7)
    for row in range(0, len(contests), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.96", zorder=0)
    axes.set_xlabel("gap to the optimum, or the best found (%)")
    axes.grid(False, axis="y")
    _from_zero(axes.xaxis)
    legend_above(figure)


def draw_convergence(contests: list[Contest], figure: Figure) -> None:
    def last_generation(contest: Contest) -> int:
        return max(curve[-1][0] for curve in contest.curves().values())

    shown = sorted(contests, key=last_generation)[-MAX_PANELS:]
    for axes, contest in zip(panels(figure, len(shown), COLUMNS, 2.1), shown, strict=True):
        for method, curve in contest.curves().items():
            axes.plot(*zip(*curve, strict=True), ".-", color=COLOUR[method], label=method)
        _from_zero(axes.xaxis)
        _from_zero(axes.yaxis)
        axes.set(title=label(contest.name, 2), xlabel="generation")
    figure.supylabel("gap (%)")
    legend_above(figure)


def _from_zero(axis: Axis) -> None:
    """Linear up to 1 and logarithmic above, since many gaps are exactly 0."""
    name = axis.axis_name  # type: ignore[attr-defined]
    getattr(axis.axes, f"set_{name}scale")("symlog", linthresh=1, linscale=0.6)
    axis.axes.set(**{f"{name}lim": (-0.15, 1.5 * max(axis.get_data_interval()[1], 1))})
    axis.set_major_formatter("{x:,.0f}")
