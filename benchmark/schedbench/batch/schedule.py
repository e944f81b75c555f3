"""The answer to a simulation."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from schedbench.arrays import Floats, Ints
from schedbench.batch.metrics import Metrics, bounded_slowdown
from schedbench.traces.trace import Trace

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Schedule:
    """A start time for each job, in the trace's order."""

    trace: Trace
    start: Ints

    @cached_property
    def metrics(self) -> Metrics:
        return Metrics(self.trace, self.start)

    @property
    def end(self) -> Ints:
        return self.start + self.trace.run

    @property
    def wait(self) -> Ints:
        return self.start - self.trace.submit

    @property
    def bsld(self) -> Floats:
        """Each job's bounded slowdown."""
        return bounded_slowdown(self.wait, self.trace.run)

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        facts = ("job_id", "user", "width", "estimate", "run", "submit")
        columns = {name: getattr(self.trace, name) for name in facts}
        outcomes = {name: getattr(self, name) for name in ("start", "end", "wait", "bsld")}
        return pd.DataFrame(columns | outcomes)
