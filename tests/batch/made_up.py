"""Small made-up traces."""

import numpy as np
from hypothesis import strategies as st

from schedbench import Trace
from schedbench.traces.trace import COLUMNS


def trace_of(jobs, procs, protocol="standard", nodes=None):
    """From rows of (submit, run, width, estimate) and optionally the user."""
    rows = np.array([(*job, -1)[:5] for job in jobs], np.int64)
    columns = dict.fromkeys(COLUMNS, np.full(len(rows), -1)) | {"job_id": np.arange(len(rows)) + 1}
    columns |= dict(zip(("submit", "run", "width", "estimate", "user"), rows.T.copy(), strict=True))
    return Trace("made-up", protocol, procs, nodes or procs, **columns)


@st.composite
def traces(draw, protocol="standard"):
    """Busy ones, in bursts of identical jobs. At the small time scales nearly everything ties."""
    random = np.random.RandomState(draw(st.integers(0, 2**32 - 1)))
    procs, scale = random.choice([4, 10, 64]), random.choice([3, 10, 1000, 200_000])
    jobs, now, count = [], random.randint(scale), draw(st.integers(1, 45))
    while len(jobs) < count:
        width = 1 + int(procs * random.rand() ** 2)
        estimate, user = random.randint(1, 4 * scale), random.randint(-1, 3)
        for _ in range(random.choice([1, 1, 2, 5])):
            now += random.randint(scale) * (random.rand() < 0.6)
            run = estimate if random.rand() < 0.3 else random.randint(1, estimate + 1)
            jobs.append([now, run, width, estimate, user])
    if protocol != "rlscheduler":
        return trace_of(jobs, procs, protocol)
    for job in jobs:  # That protocol keeps unsorted, overrunning and unestimated jobs.
        job[0] = max(0, job[0] - random.randint(scale) * (random.rand() < 0.1))
        job[3] = random.choice([job[3], job[1] // 2, -1], p=[0.8, 0.15, 0.05])
    return trace_of(jobs, procs, protocol, nodes=random.choice([procs, procs // 2, 3]))
