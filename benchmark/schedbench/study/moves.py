"""How a scheduler's results moved from one commit to another, with one verdict."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from schedbench.core.effects import NOTICED_SHARE
from schedbench.core.standings import Standing
from schedbench.core.statistics import Interval, combined_ratio, geometric_mean, mean_interval

# An edit that means nothing still moves a schedule, and often alike in every replicate. So a
# change must also show across the weeks, and pass these sizes.
LEAST_SLOWDOWN, LEAST_WAIT = NOTICED_SHARE, 0.1
WEEKLY_WAITS = "longest_by_week"
STARK = 2  # A longest wait that changes by this factor counts, even if only one week shows it.


@dataclass(frozen=True)
class Move:
    """Both standings are against the baseline. A scheduler that is new has none before."""

    name: str
    suite: str
    before: Standing | None
    after: Standing | None  # None if it is no longer run
    edit: str = ""  # what changed in its settings

    @property
    def _pair(self) -> Standing:
        """A new scheduler is set against the baseline, and any other against its earlier self."""
        assert self.after
        return self.after.against(self.before) if self.before else self.after

    @property
    def slowdown(self) -> Interval:
        return self._pair.slowdown

    @property
    def longest_wait(self) -> Interval:
        return self._pair.over_replicates("max_wait")

    @property
    def verdict(self) -> str:
        slowdown_leans = _side(self._pair.over_replicates("mean_bsld"), LEAST_SLOWDOWN)
        wait_leans = self._wait_side(LEAST_WAIT)
        clear = {
            _side(self.slowdown, LEAST_SLOWDOWN),
            0 if self.wait_moved_narrowly else wait_leans,
        }
        clear -= {0}
        if not clear:
            return "no clear difference"
        # One measure may not win while the other loses in every replicate.
        sides = (clear | {slowdown_leans, wait_leans}) - {0}
        return "mixed" if len(sides) > 1 else "better" if sides == {-1} else "worse"

    @property
    def wait_moved_narrowly(self) -> bool:
        """Whether the longest wait moved, but neither starkly nor across the weeks."""
        side = self._wait_side(LEAST_WAIT)
        return bool(side) and not self._wait_side(STARK - 1) and side != self._wait_at_large.side()

    def _wait_side(self, least: float) -> int:
        wait = self.longest_wait
        return _side(Interval(*[wait.value] * 3) if wait.low is None else wait, least)

    @property
    def _wait_at_large(self) -> Interval:
        """The change in the longest wait of each week, or failing that, of each log."""
        pair = self._pair
        weeks = [
            [side[log].get(WEEKLY_WAITS, ()) for side in (pair.own, pair.baseline)]
            for log in pair.own
        ]
        if all(len(own) == len(base) > 0 for own, base in weeks):
            return combined_ratio(
                [(np.maximum(own, 1), np.maximum(base, 1)) for own, base in weeks]
            )
        logs = mean_interval([math.log(pair.on([log]).ratio("max_wait")) for log in pair.own])
        return Interval(*(math.exp(each) for each in logs if each is not None))

    @property
    def data(self) -> dict[str, Any]:
        changes = {"slowdown": self.slowdown, "longest_wait": self.longest_wait}
        return {
            "name": self.name,
            "suite": self.suite,
            "before": self.before and _figures(self.before),
            "after": self.after and _figures(self.after),
            "verdict": self.verdict,
            "change": {name: each._asdict() for name, each in changes.items()},
            "logs": [*self._pair.own],
        }


def _side(ratio: Interval, least: float) -> int:
    return ratio.side() if abs(math.log(ratio.value)) > math.log(1 + least) else 0


def _figures(standing: Standing) -> dict[str, float]:
    runs = standing.own.values()
    means = {m: geometric_mean([max(1, run[m]) for run in runs]) for m in ("mean_bsld", "max_wait")}
    return {"slowdown": standing.slowdown.value, "longest_wait": standing.ratio("max_wait")} | means
