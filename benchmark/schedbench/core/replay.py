"""How far a simulation is from the waits that were recorded, on the pool engine or on a site."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Bools, Floats, Ints

CLOSE_SECONDS = 300
CLOSE_SHARE = 0.25
NOTICED_SECONDS = 60


class Grouping(NamedTuple):
    names: list[str]
    of_job: Ints  # each job's place in `names`

    @classmethod
    def of(cls, codes: Ints, name_of: Callable[[int], str]) -> "Grouping":
        present, index = np.unique(codes, return_inverse=True)
        return cls([name_of(code) for code in present.tolist()], index)

    def totals(self, values: Floats | Ints) -> Floats:
        return np.bincount(self.of_job, values, len(self.names)).astype(float)


@dataclass(frozen=True, eq=False)
class Replay:
    """Recorded and simulated waits, for the jobs that have a recorded wait."""

    submit: Ints
    recorded: Ints
    simulated: Floats | Ints
    groupings: dict[str, Grouping] = field(default_factory=dict)  # by partition and by user
    reasons: dict[str, float] = field(default_factory=dict)  # the recorded waiting under each

    @property
    def mean_error(self) -> float:
        return float(np.abs(self.simulated - self.recorded).mean())

    @property
    def close_share(self) -> float:
        """The share of jobs whose wait is matched to within CLOSE_SECONDS or CLOSE_SHARE."""
        allowed = np.maximum(CLOSE_SECONDS, CLOSE_SHARE * self.recorded)
        return float(np.mean(np.abs(self.simulated - self.recorded) <= allowed))

    @property
    def correlation(self) -> float | None:
        if np.ptp(self.recorded) and np.ptp(self.simulated):
            return float(np.corrcoef(self.recorded, self.simulated)[0, 1])
        return None

    @property
    def if_nobody_waits(self) -> "Replay":
        return replace(self, simulated=np.zeros_like(self.recorded))

    @property
    def misses_the_mean(self) -> bool:
        recorded = self.recorded.mean()
        return bool(
            abs(self.simulated.mean() - recorded) > max(CLOSE_SHARE * recorded, NOTICED_SECONDS)
        )

    @property
    def is_far_off(self) -> bool:
        """Whether the mean is far off, or the jobs are no closer than if nobody waited."""
        no_closer = self.mean_error >= max(self.if_nobody_waits.mean_error, NOTICED_SECONDS)
        return self.misses_the_mean or no_closer

    @property
    def spreads(self) -> dict[str, dict[str, float]]:
        return {"recorded": _spread(self.recorded), "simulated": _spread(self.simulated)}

    @cached_property
    def far_off(self) -> dict[str, dict[str, "Replay"]]:
        """Of each kind of group, those for which the replay is far off."""
        return {
            kind: {name: own for name, own in self.by(kind).items() if own.is_far_off}
            for kind in self.groupings
        }

    def by(self, kind: str) -> dict[str, "Replay"]:
        """The groups that waited most come first."""
        names, of_job = grouping = self.groupings[kind]
        rows = np.split(np.argsort(of_job, kind="stable"), np.cumsum(np.bincount(of_job))[:-1])
        order = np.argsort(-grouping.totals(self.recorded), kind="stable").tolist()
        return {
            names[group]: Replay(self.submit[own], self.recorded[own], self.simulated[own])
            for group in order
            if group < len(rows) and len(own := rows[group])
        }


def replay_of(
    submit: Ints,
    recorded: Ints,
    simulated: Floats | Ints,
    groupings: dict[str, Grouping],
    reasons: dict[str, float],
) -> Replay | None:
    """The replay of the jobs that have a recorded wait, or None if no job has."""
    known: Bools = recorded >= 0
    kept = {kind: Grouping(names, of_job[known]) for kind, (names, of_job) in groupings.items()}
    return (
        Replay(submit[known], recorded[known], simulated[known], kept, reasons)
        if known.any()
        else None
    )


def waits_by_reason(reasons: Grouping, recorded: Ints) -> dict[str, float]:
    """The total recorded wait for each of Slurm's reasons. Empty if the log has none."""
    totals = dict(zip(reasons.names, reasons.totals(np.maximum(recorded, 0)).tolist(), strict=True))
    return {} if totals.keys() <= {""} else {name: total for name, total in totals.items() if total}


def _spread(waits: Floats | Ints) -> dict[str, float]:
    points = np.percentile(waits, [50, 95, 99, 100]).tolist()
    names = ("mean", "median", "p95", "p99", "max")
    return dict(zip(names, [float(waits.mean()), *points], strict=True))
