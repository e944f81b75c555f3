"""Methods set against a baseline, log by log. Every ranking takes its ratios from here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from schedbench.core.statistics import (
    MIN_REPLICATES,
    Interval,
    combined_ratio,
    geometric_mean,
    replicated_ratio,
)

# The metrics of one method on one log, and `weeks`: its total slowdown in each block of jobs.
# Some also have `samples`, with a metric's value in each replicate, and `totals`, which is as
# `weeks` is, for another metric.
Outcome = dict[str, Any]


@dataclass(frozen=True)
class Standing:
    """One method's outcomes beside the baseline's. Both are by the name of the log."""

    name: str
    own: Mapping[str, Outcome]
    baseline: Mapping[str, Outcome]

    def on(self, logs: Iterable[str]) -> Self:
        """The same, on those of these logs that the method has run on."""
        return replace(self, own={log: self.own[log] for log in logs if log in self.own})

    def against(self, rival: "Standing") -> Self:
        """The same, with a rival in place of the baseline."""
        return replace(self, baseline=rival.own).on(rival.own)

    @cached_property
    def slowdown(self) -> Interval:
        """The method's mean bounded slowdown divided by the baseline's, with the 95% interval."""
        pairs = [(own["weeks"], self.baseline[log]["weeks"]) for log, own in self.own.items()]
        if any(len(own) != len(base) for own, base in pairs):  # They cannot be paired by week.
            return Interval(self.ratio("mean_bsld"))
        return combined_ratio(pairs)

    def measured(self, metric: str) -> Interval:
        """A metric's ratio, with an interval over weeks if it adds up, or else over replicates."""
        if metric == "mean_bsld":
            return self.slowdown
        if not all("totals" in own for own in self.own.values()):
            return self.over_replicates(metric)
        pairs = [(own["totals"], self.baseline[log]["totals"]) for log, own in self.own.items()]
        if any(np.count_nonzero(each) < 2 for pair in pairs for each in pair):
            return Interval(self.ratio(metric))
        return combined_ratio(pairs)

    def over_replicates(self, metric: str) -> Interval:
        """A metric's ratio, with the interval of the chance between replicates."""
        pairs = [
            tuple(
                np.maximum(each.get("samples", {}).get(metric, ()), _floor(metric)) for each in two
            )
            for two in ((own, self.baseline[log]) for log, own in self.own.items())
        ]
        if all(len(own) == len(base) >= MIN_REPLICATES for own, base in pairs):
            return replicated_ratio([(own, base) for own, base in pairs])
        return Interval(self.ratio(metric))

    def ratio(self, metric: str) -> float:
        """The geometric mean of a metric's ratios to the baseline. A wait counts as 1 s or more."""
        return geometric_mean([*self._ratios(metric).values()])

    def worst(self, metric: str) -> tuple[float, str]:
        """The highest ratio of a metric to the baseline's, and the log that has it."""
        return max((ratio, log) for log, ratio in self._ratios(metric).items())

    def _ratios(self, metric: str) -> dict[str, float]:
        own, base, least = self.own, self.baseline, _floor(metric)
        return {log: max(least, own[log][metric]) / max(least, base[log][metric]) for log in own}


def _floor(metric: str) -> int:
    return int(metric.endswith("_wait"))


class Standings(dict[str, Standing]):
    """Every method by its name, lowest slowdown first, on the logs that the baseline has."""

    def __init__(self, outcomes: Mapping[str, Mapping[str, Outcome]], baseline: str) -> None:
        base = outcomes[baseline]
        every = [Standing(name, own, base).on(base) for name, own in outcomes.items()]
        ranked = sorted((each for each in every if each.own), key=lambda s: s.slowdown.value)
        super().__init__((each.name, each) for each in ranked)
