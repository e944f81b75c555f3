"""What a site uses that can move a start and is not modelled, the most important first."""

import re
from collections.abc import Iterator

import numpy as np

from schedbench.slurm.config import Config
from schedbench.slurm.hardware import Hardware
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.unmodelled import Place, unmodelled

_BY_IMPORTANCE = (
    "preempt.*", "oversubscribe|shared|exclusive.*|mcs.*", "licenses",
    "grptresmins|grpwall|usagethres", "topology.*", "maxcpusper.*", "overtimelimit",
    "suspend(program|time)", "burstbuffertype", "priority.*", "(grp|max).*", ".*",
)  # fmt: skip
_MODELLED_FLAGS = re.compile(
    "flex|ignore_jobs|maint|overlap|(spec|all|part|any)_nodes|hourly|daily|week(day|end|ly)|static"
    "|replace(_down)?|purge_comp.*|no_hold_jobs_after.*|user_delete|license_only|first_cores"
)
_NAMED_PLACES = 3


def left_out(config: Config, jobs: SiteJobs) -> list[str]:
    return [*about_gpus(config, jobs), *_in_settings(config), *_in_jobs(jobs)]


def about_gpus(config: Config, jobs: SiteJobs) -> Iterator[str]:
    """Accounting records GPUs, and each of their types, only where it is told to."""
    layouts = [
        {name for name, count in each.items() if count} for each in Hardware(config).gpu_layouts
    ]
    tracked = config.settings.get("accountingstoragetres")
    names = tracked.value.lower().split(",") if tracked else []
    if any(layouts) and lacks_gpus(config, jobs):
        yield (
            "GPUs cannot be replayed: the nodes have some, but no job shows any. Slurm records "
            "them only if AccountingStorageTRES lists gres/gpu."
        )
    elif len(types := set().union(*layouts) - {""}) > 1:
        seen = {
            jobs.texts[code]
            for code in np.unique(jobs["given_gpu_type"] % len(jobs.texts)).tolist()
        }
        seen |= {jobs.texts[code] for code in np.unique(jobs["gpu_type"]).tolist()}
        types -= {name for each in seen for name in each.split(",")}
        if unseen := sorted(name for name in types if f"gres/gpu:{name}" not in names):
            yield (
                f"Requests for GPUs of type {', '.join(unseen)}, which Slurm records only if "
                "AccountingStorageTRES lists that type"
            )


def lacks_gpus(config: Config, jobs: SiteJobs) -> bool:
    tracked = "gres/gpu" in str(config.settings.get("accountingstoragetres")).lower()
    return not (tracked or np.any(jobs["has_gpus"] > 0) or jobs["gpus"].any())


def _in_settings(config: Config) -> Iterator[str]:
    """A setting that many have is listed once."""
    found = [each for each in unmodelled(config) if not each.in_the_log]
    places: dict[str, dict[Place, None]] = {}
    for keys in _BY_IMPORTANCE:
        for place, entry, _ in found:
            if re.fullmatch(keys, entry.key.lower()):
                places.setdefault(str(entry).removesuffix("="), {})[place] = None
    for text, own in places.items():
        named = [str(place) or " of the cluster" for place in own][:_NAMED_PLACES]
        others = f", and of {len(own) - len(named):,} more" if len(own) > len(named) else ""
        yield f"{text}{','.join(named) if len(own) > 1 else next(iter(own))}{others}"
    flags = {(flag, each.name) for each in config.absences for flag in each.flags or ()}
    yield from (
        f"Flags={flag.upper()} of reservation {name}"
        for flag, name in dict(sorted(flags)).items()
        if not _MODELLED_FLAGS.fullmatch(flag)
    )


def _in_jobs(jobs: SiteJobs) -> Iterator[str]:
    uses = {
        "Jobs that asked for licences or other resources": jobs.having(
            "ReqTRES", r"(license|bb|gres)/(?!gpu\b)"
        ),
        "Parts of heterogeneous jobs, each of which waits alone": jobs["component"] > 0,
        "Jobs with counted or matching features, for which any one will do": jobs.having(
            "Constraints", r"[\[*]"
        ),
        "Jobs that named several types of GPU, of which any will do": jobs.having("gpu_type", ","),
    }
    yield from (f"{what}: {rows.sum():,}" for what, rows in uses.items() if rows.any())
