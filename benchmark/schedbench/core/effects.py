"""What a change of settings does to the waits of a group of jobs."""

from dataclasses import dataclass

from schedbench.core.statistics import Interval

VOID = "cannot be judged"
NOTICED_SHARE = 0.05  # of a mean wait


@dataclass(frozen=True, slots=True)
class Effect:
    """The change in the mean wait of one group of jobs, in seconds."""

    group: str
    jobs: int
    base_wait: float
    change: Interval
    trusted: bool = True  # whether the replay is close for these jobs

    @property
    def wait(self) -> float:
        return self.base_wait + self.change.value

    @property
    def is_clear(self) -> bool:
        return self.trusted and self.change.side(0) != 0
