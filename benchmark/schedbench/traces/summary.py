"""The figures that describe a workload."""

from dataclasses import dataclass

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.traces.caveats import caveat_figures
from schedbench.traces.lublin import DAY
from schedbench.traces.trace import Trace

PERCENTILES = {"min": 0, "p25": 25, "median": 50, "p75": 75, "p95": 95, "max": 100}


@dataclass(frozen=True)
class Summary:
    name: str
    protocol: str
    jobs: int
    procs: int
    users: int
    days: float  # from the first submission to the last
    load: float
    exact_estimate_share: float
    dropped_jobs: int  # this and the next three are of the whole trace, even for a window
    raised_estimate_share: float
    too_wide_work_share: float
    cut_work_share: float
    distributions: dict[str, dict[str, float]]  # percentiles and mean; times are in seconds
    cleaning: dict[str, int]  # over the whole trace, even for a window


def summarize(trace: Trace) -> Summary:
    samples: dict[str, Ints | Floats] = {
        "width": trace.width,
        "run": trace.run,
        "estimate": trace.estimate[trace.estimate > 0],
        "accuracy": estimate_accuracy(trace),
        "recorded_wait": trace.recorded_wait[trace.recorded_wait >= 0],
    }
    figures = caveat_figures(trace)
    figures["exact_estimate_share"] = trace.exact_estimate_share
    return Summary(
        name=trace.name,
        protocol=trace.protocol,
        jobs=len(trace),
        procs=trace.procs,
        users=len(np.unique(trace.user[trace.user >= 0])),
        days=int(np.ptp(trace.submit)) / DAY,
        load=trace.load,
        **figures,
        distributions={name: _spread(values) for name, values in samples.items() if len(values)},
        cleaning=trace.cleaning,
    )


def estimate_accuracy(trace: Trace) -> Floats:
    """Run time over estimate, for the jobs that have one."""
    known = trace.estimate > 0
    return trace.run[known] / trace.estimate[known]


def _spread(values: Ints | Floats) -> dict[str, float]:
    points = np.percentile(values, list(PERCENTILES.values()), method="inverted_cdf")
    return dict(zip(PERCENTILES, points.tolist(), strict=True)) | {"mean": float(values.mean())}
