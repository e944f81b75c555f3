"""The batch engine's share of `schedbench compile`: each loop is run on a few jobs."""

from typing import Any

import numpy as np

from schedbench.batch import allocation, simulation
from schedbench.batch.assembly import assemble
from schedbench.batch.features import evolved
from schedbench.batch.pool import deep
from schedbench.batch.scorer import scorer_for
from schedbench.batch.spec import Scheduler
from schedbench.core.calling import call
from schedbench.core.formulas import POLICY_NAMES
from schedbench.kernels.pinning import pinned
from schedbench.nets.model_file import Model
from schedbench.nets.network import Layer
from schedbench.traces.loading import load_trace
from schedbench.traces.synthetic import SYNTHETIC
from schedbench.traces.trace import Trace


def _jobs(protocol: str = "blind") -> Trace:
    return load_trace(SYNTHETIC, protocol).window(0, 20)


def compile_engine() -> None:
    jobs = _jobs()
    for policy in POLICY_NAMES:
        schedule = simulation.run(jobs, Scheduler(policy=policy))
    allocation.allocate(schedule)
    layer = Layer(np.zeros((1, evolved.FEATURES), np.float32), np.zeros(1, np.float32))
    every: list[dict[str, Any]] = [
        {"backfill": "conservative"},
        {"backfill_order": "saf"},
        {"trial": 1},
        {"estimates": "gaussier"},
        {"estimates": lambda job: job.request},
        {"algorithm": "lookahead"},
        {"algorithm": lambda view: [view.start(j) for j in view.waiting if j.width <= view.free]},
        {"policy": Model((layer,), evolved.NAME, jobs.protocol, 0)},
    ]
    for options in every:
        simulation.run(jobs, Scheduler(**options))
    scorer = scorer_for("fcfs", jobs.protocol)
    sim = assemble(jobs, Scheduler().under(jobs.protocol), scorer)
    sim.state["arrived"] = len(jobs)  # which leaves it nothing to do
    call(deep.run_deep, sim, scorer.compiled, pinned(deep.blank(sim.jobs, 0)))


def compile_protocols() -> None:
    for protocol in ("sc15", "rlscheduler"):
        simulation.run(_jobs(protocol), Scheduler())
