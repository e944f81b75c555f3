"""The SJF reference of every window of a trace."""

from dataclasses import replace

import numpy as np

from schedbench.arrays import Floats
from schedbench.batch.assembly import assemble, with_warm_up
from schedbench.batch.pool.loops import run_rlscheduler
from schedbench.batch.pool.state import Sim
from schedbench.batch.scorer import scorer_for
from schedbench.batch.simulation import run
from schedbench.batch.spec import Scheduler
from schedbench.core.calling import call
from schedbench.core.metrics import SLOWDOWN_BOUND
from schedbench.core.views import Policy
from schedbench.kernels.jit import lean_kernel
from schedbench.traces.protocols import protocol_named
from schedbench.traces.trace import Trace

WINDOW = 256


def window_references(trace: Trace, config: Scheduler, jobs: int = WINDOW) -> Floats:
    """The mean bounded slowdown under `sjf` of the `jobs` jobs from each start in `trace`."""
    config = replace(config, policy="sjf").under(trace.protocol)
    trace.window(0, jobs)  # refuses a size that does not fit
    references = np.empty(len(trace) - jobs + 1)
    # Only JobPicker needs these by the ten thousand.
    if protocol_named(trace.protocol).single_events:
        scorer, loaded = scorer_for("sjf", trace.protocol), with_warm_up(trace, config)
        call(_fill, assemble(loaded, config, scorer), scorer.compiled, int(jobs), references)
    else:
        for start in range(len(references)):
            references[start] = run(trace.window(start, jobs), config).metrics.mean_bsld
    return references


@lean_kernel
def _fill(sim: Sim, policy: Policy, jobs: int, references: Floats) -> None:
    for index in range(len(references)):
        stop = sim.state[0].stop = len(sim.start) - len(references) + index + 1
        run_rlscheduler(sim, policy, stop - jobs)
        total = 0.0
        for job in range(stop - jobs, stop):
            wait, length = sim.start[job] - sim.jobs.submit[job], sim.jobs.run[job]
            total += max(1.0, (wait + length) / max(length, SLOWDOWN_BOUND))
        references[index] = total / jobs
