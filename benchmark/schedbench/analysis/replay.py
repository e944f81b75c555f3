"""How far a simulation of a log is from the waits that the log recorded."""

from dataclasses import dataclass

import numpy as np

from schedbench.arrays import Ints
from schedbench.batch.schedule import Schedule

CLOSE_SECONDS = 300
CLOSE_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Replay:
    """Only the jobs that have a recorded wait."""

    submit: Ints
    recorded: Ints
    simulated: Ints

    @property
    def mean_error(self) -> float:
        return float(np.abs(self.simulated - self.recorded).mean())

    @property
    def close_share(self) -> float:
        """The share of jobs whose wait is matched to within CLOSE_SECONDS or CLOSE_SHARE."""
        allowed = np.maximum(CLOSE_SECONDS, CLOSE_SHARE * self.recorded)
        return float(np.mean(np.abs(self.simulated - self.recorded) <= allowed))

    @property
    def spreads(self) -> dict[str, dict[str, float]]:
        return {"recorded": _spread(self.recorded), "simulated": _spread(self.simulated)}


def replay_of(schedule: Schedule) -> Replay | None:
    trace = schedule.trace
    known = trace.recorded_wait >= 0
    if not known.any():
        return None
    return Replay(trace.submit[known], trace.recorded_wait[known], schedule.wait[known])


def _spread(waits: Ints) -> dict[str, float]:
    points = np.percentile(waits, [50, 95, 99, 100]).tolist()
    names = ("mean", "median", "p95", "p99", "max")
    return dict(zip(names, [float(waits.mean()), *points], strict=True))
