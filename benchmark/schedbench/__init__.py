"""An exact, fast and reproducible benchmark for HPC scheduling.

The names here, and those listed in docs/python.md, are the public interface.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Imported on first use, so that each command pays only for what it needs.
_MODULE_OF = {
    "Agent": "learning.agents",
    "BenchResult": "batch.bench.scoring",
    "Comparison": "batch.comparison.comparing",
    "Gap": "core.views",
    "Job": "core.views",
    "Machine": "core.views",
    "Multifactor": "batch.spec",
    "SchedbenchError": "errors",
    "Schedule": "core.schedule",
    "SiteFolder": "slurm.folder",
    "SiteReplay": "slurm.answers",
    "Trace": "traces.trace",
    "WhatIf": "reporting.answer",
    "bench": "batch.bench.scoring",
    "check_schedule": "core.schedule",
    "compare": "batch.comparison.comparing",
    "load_site": "slurm.folder",
    "load_trace": "traces.loading",
    "place": "placement",
    "replay": "slurm.answers",
    "save_network": "learning.agents",
    "save_schedule": "batch.schedule_files",
    "simulate": "batch.simulation",
    "trace_from_frame": "traces.frame",
    "what_if": "what_ifs",
}

if TYPE_CHECKING:
    from schedbench.batch.bench.scoring import BenchResult as BenchResult
    from schedbench.batch.bench.scoring import bench as bench
    from schedbench.batch.comparison.comparing import Comparison as Comparison
    from schedbench.batch.comparison.comparing import compare as compare
    from schedbench.batch.schedule_files import save_schedule as save_schedule
    from schedbench.batch.simulation import simulate as simulate
    from schedbench.batch.spec import Multifactor as Multifactor
    from schedbench.core.schedule import Schedule as Schedule
    from schedbench.core.schedule import check_schedule as check_schedule
    from schedbench.core.views import Gap as Gap
    from schedbench.core.views import Job as Job
    from schedbench.core.views import Machine as Machine
    from schedbench.errors import SchedbenchError as SchedbenchError
    from schedbench.learning.agents import Agent as Agent
    from schedbench.learning.agents import save_network as save_network
    from schedbench.placement import place as place
    from schedbench.reporting.answer import WhatIf as WhatIf
    from schedbench.slurm.answers import SiteReplay as SiteReplay
    from schedbench.slurm.answers import replay as replay
    from schedbench.slurm.folder import SiteFolder as SiteFolder
    from schedbench.slurm.folder import load_site as load_site
    from schedbench.traces.frame import trace_from_frame as trace_from_frame
    from schedbench.traces.loading import load_trace as load_trace
    from schedbench.traces.trace import Trace as Trace
    from schedbench.what_ifs import what_if as what_if


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'schedbench' has no attribute {name!r}")
    return getattr(import_module(f"schedbench.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_MODULE_OF, "__version__"])
