"""Checking that a schedule is possible. It shares no code with the engine."""

import numpy as np
from numpy.typing import ArrayLike

from schedbench.errors import SchedbenchError
from schedbench.traces.trace import Trace


def check_schedule(trace: Trace, start: ArrayLike) -> None:
    """Raise SchedbenchError, naming the first fault, unless every job runs once, none starts
    before it is submitted, and the machine is never overfilled.

    `start` holds one time for each job, in the trace's order, and may come from any simulator.
    """
    times = np.asarray(start)
    if times.shape != (len(trace),) or times.dtype.kind not in "iuf":
        raise SchedbenchError(
            f"Every job must run once: expected {len(trace)} start times, and got an array of "
            f"{times.dtype} with shape {times.shape}."
        )
    if len(faults := np.flatnonzero(~np.isfinite(times))):
        raise SchedbenchError(f"Job {trace.job_id[faults[0]]} never starts.")
    if len(faults := np.flatnonzero(times < trace.submit)):
        job = faults[0]
        raise SchedbenchError(
            f"Job {trace.job_id[job]} starts at {times[job]}, before it is submitted at "
            f"{trace.submit[job]}."
        )
    # Ends come first in a stable sort, so nodes freed at an instant can be used at that instant.
    events = np.concatenate([times + trace.run, times])
    order = np.argsort(events, kind="stable")
    in_use = np.cumsum(np.concatenate([-trace._need, trace._need])[order])
    if len(faults := np.flatnonzero(in_use > trace.nodes)):
        job = order[faults[0]] - len(trace)
        unit = "processors" if trace.nodes == trace.procs else "nodes"
        raise SchedbenchError(
            f"Job {trace.job_id[job]} overfills the machine at {times[job]}: "
            f"{in_use[faults[0]]} of {trace.nodes} {unit} are in use."
        )
