"""Placement results by instance, as gaps to the least cost known."""

from dataclasses import dataclass, field
from typing import Any

from schedbench.placement.methods import GENETIC_METHODS
from schedbench.study.case import Result, Values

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
        """In percent. A least cost of 0 has no percentages, so there the gap is taken over 1."""
        return round(100 * (cost - self.best) / (self.best or 1), GAP_DIGITS) + 0.0

    def gaps(self, method: str, settings: str = "") -> list[float]:
        """One for each seed; none if that was not run."""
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
    ours = [result for result in results if result.suite == "placement"]
    for result in sorted(ours, key=lambda result: "method" in result.config):
        contest = contests.setdefault(result.group, Contest(result.config["instance"]))
        if "method" not in result.config:
            contest.facts = result.values
        # A record that params.yaml has dropped may be of an earlier instance with this name.
        elif result.values["costs"] and result.config["instance"] == contest.entry:
            changes = result.config["changes"].items()
            settings = ", ".join(f"{name}: {str(value).lower()}" for name, value in changes)
            contest.runs[result.config["method"], settings] = result.values
    return sorted((c for c in contests.values() if c.runs), key=lambda c: (c.tasks, c.name))
