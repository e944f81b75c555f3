"""`schedbench compile`: each part is compiled by running it on a few jobs."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import gymnasium
import numpy as np
import typer

from schedbench import dispatch, place
from schedbench.batch import allocation, simulation
from schedbench.batch.assembly import assemble
from schedbench.batch.features import evolved
from schedbench.batch.policies import POLICY_NAMES
from schedbench.batch.pool import deep
from schedbench.batch.scorer import scorer_for
from schedbench.batch.spec import Scheduler
from schedbench.console import note, progress
from schedbench.errors import SchedbenchError, check_choice
from schedbench.learning.references import window_references
from schedbench.nets.model_file import Model
from schedbench.nets.network import Layer
from schedbench.pinning import pinned
from schedbench.placement.generator import generate_instance
from schedbench.placement.layout import empty_layout
from schedbench.placement.methods import METHODS
from schedbench.placement.problem import as_problem
from schedbench.placement.squeeze import squeeze_in
from schedbench.site import run as site
from schedbench.site.folder import read_site
from schedbench.site.model import Model as SiteModel
from schedbench.storage import cache_dir
from schedbench.traces.loading import load_trace
from schedbench.traces.synthetic import SYNTHETIC
from schedbench.traces.trace import Trace

_SITE = {
    "slurm.conf": "NodeName=n CPUs=1\nPartitionName=p Nodes=n Default=YES\n",
    "jobs.txt": "JobID|User|Account|Partition|Submit|Start|End|TimelimitRaw|NCPUS|State\n"
    "1|u|a|p|1700000000|1700000000|1700000060|2|1|COMPLETED\n",
}


def _jobs(protocol: str = "blind") -> Trace:
    return load_trace(SYNTHETIC, protocol).window(0, 20)


def _batch() -> None:
    jobs = _jobs()
    for policy in POLICY_NAMES:
        schedule = simulation.run(jobs, Scheduler(policy=policy))
    allocation.allocate(schedule)
    layer = Layer(np.zeros((1, evolved.FEATURES), np.float32), np.zeros(1, np.float32))
    every: list[dict[str, Any]] = [
        {"backfill": "conservative"},
        {"backfill_order": "saf"},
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
    simulation.call(deep.run_deep, sim, scorer.compiled, pinned(deep.blank(sim.jobs, 0)))


def _protocols() -> None:
    for protocol in ("sc15", "rlscheduler"):
        simulation.run(_jobs(protocol), Scheduler())


def _site() -> None:
    with TemporaryDirectory() as folder:
        for name, text in _SITE.items():
            Path(folder, name).write_text(text)
        read = read_site(Path(folder))
        site.run(SiteModel(read.config, read.jobs))


def _environments() -> None:
    window_references(_jobs("rlscheduler"), Scheduler(), 10)
    for name in ("JobPicker", "Zones", "Backfill"):
        gymnasium.make(f"schedbench/{name}-v0", jobs=10).reset(seed=0)


def _placement() -> None:
    instance = generate_instance(ps=1, workers=2, nodes=8, racks=2, domains=1)
    for method in METHODS:
        place(instance, method=method)
    problem = as_problem(instance)
    squeeze_in(problem, empty_layout(problem), np.random.default_rng(0))


def _dispatch() -> None:
    workload = dispatch.generate_workload(steps=10)
    for dispatcher in ("least-load", lambda clusters, job: 0):
        dispatch.run_dispatch(workload, dispatcher=dispatcher)
    env = gymnasium.make("schedbench/Dispatch-v0")
    env.reset(seed=0)
    env.step(0)


PARTS: dict[str, Callable[[], None]] = {
    work.__name__.strip("_"): work
    for work in (_batch, _protocols, _site, _environments, _placement, _dispatch)
}


def command(
    parts: Annotated[
        list[str] | None, typer.Argument(help=f"Any of: {', '.join(PARTS)}. By default, all.")
    ] = None,
) -> None:
    """Compile everything now, so that no later command has to. For images and CI."""
    for part in (parts := parts or list(PARTS)):
        check_choice("part", part, PARTS)
    with progress("Compiling", len(parts)) as advance:
        for part in parts:
            PARTS[part]()
            advance(1)
    if not any(cache_dir().glob("kernels/*/*.nbc")):
        raise SchedbenchError(f"Nothing could be kept in {cache_dir()}. Set SCHEDBENCH_CACHE_DIR.")
    note(f"The compiled code is in {cache_dir() / 'kernels'}. It serves this kind of CPU only.")
