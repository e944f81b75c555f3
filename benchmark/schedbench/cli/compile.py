"""`schedbench compile`: each part is compiled by running it on a few jobs."""

from typing import Annotated

import gymnasium
import typer

from schedbench.batch import compiling
from schedbench.batch.spec import Scheduler
from schedbench.console import note, progress
from schedbench.dispatch import run
from schedbench.errors import SchedbenchError, check_choice
from schedbench.learning.references import window_references
from schedbench.packing.answer import pack
from schedbench.placement.methods import compile_methods
from schedbench.slurm import replaying
from schedbench.steering.method import SiteMethod
from schedbench.steering.ranking import compile_ranking
from schedbench.storage import cache_dir
from schedbench.traces.loading import load_trace
from schedbench.traces.synthetic import SYNTHETIC


def _environments() -> None:
    window_references(load_trace(SYNTHETIC, "rlscheduler").window(0, 20), Scheduler(), 10)
    for name in ("JobPicker", "Zones", "Backfill"):
        gymnasium.make(f"schedbench/{name}-v0", jobs=10).reset(seed=0)
    env = gymnasium.make("schedbench/Dispatch-v0")
    env.reset(seed=0)
    env.step(0)


def _steering() -> None:
    replaying.compile_engine(method := SiteMethod.of({"policy": "learned"}))
    compile_ranking(method.scheduler)


PARTS = {
    "batch": compiling.compile_engine,
    "protocols": compiling.compile_protocols,
    "site": replaying.compile_engine,
    "steering": _steering,
    "environments": _environments,
    "placement": compile_methods,
    "packing": lambda: pack(SYNTHETIC, "fgd", seed=0),
    "dispatch": run.compile_engine,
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
