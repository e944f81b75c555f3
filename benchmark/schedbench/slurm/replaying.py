"""A site replayed at several phases of Slurm's timers.

Which second a timer fires in is chance, and a schedule is chaotic, so one run is one draw. Every
figure is a mean over the phases.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from schedbench.arrays import Floats
from schedbench.core.replay import Grouping, Replay, replay_of, waits_by_reason
from schedbench.errors import SchedbenchError, check_count
from schedbench.parallel.sweep import sweep
from schedbench.slurm.config import Config
from schedbench.slurm.engine.state import COUNTED, Resource, Site
from schedbench.slurm.folder import SiteFolder, load_site
from schedbench.slurm.hosts import host_list, in_slurms_order
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.model import SiteModel, TooLargeError
from schedbench.slurm.run import Method, run

MAX_PHASES = 64
METRICS = ("mean_wait", "p95_wait", "max_wait", "mean_bsld", "utilization")
_JOBS_IN_ALL, _JOBS_IN_A_TASK = 200_000, 50_000
WHOLE = ("mean_whole_wait", "mean_turnaround", "preemptions", "lost_cpu_hours")
HOURS = ("cpu_hours", "offered_cpu_hours", "gpu_hours", "offered_gpu_hours")

Phase = dict[str, Any]  # what one run measured


@dataclass(frozen=True)
class Variant:
    name: str
    config: Config
    load: float = 1.0
    method: Method | None = None


@dataclass(frozen=True)
class Result:
    variant: Variant
    phases: list[Phase]
    shaken: Sequence[Phase] = ()  # the same with moved arrivals, where the phases are too alike

    def each(self, name: str) -> Floats:
        """A row for each phase."""
        return np.array([phase[name] for phase in self.phases], float)

    def mean(self, name: str) -> float:
        return float(self.each(name).mean())

    def whole_by(self, kind: str, grouping: Grouping) -> dict[str, dict[str, float]]:
        """The figures in WHOLE for each group."""
        totals, jobs = self.each(f"whole_{kind}").mean(axis=0).T, np.bincount(grouping.of_job)
        return dict(zip(grouping.names, map(whole_figures, totals, jobs.tolist()), strict=True))

    @property
    def notes(self) -> list[str]:
        return list(self.phases[0]["notes"])

    @property
    def causes(self) -> dict[str, float]:
        """Each cause's share of the waiting, the largest first."""
        totals = sum((Counter(phase["causes"]) for phase in self.phases), Counter[str]())
        return {name: seconds / totals.total() for name, seconds in totals.most_common()}


def phases_for(jobs: SiteJobs, asked: int | None, least: int) -> int:
    """How many phases to run. A long log gets fewer, since it averages its own luck out."""
    phases = max(least, min(MAX_PHASES, _JOBS_IN_ALL // len(jobs))) if asked is None else asked
    check_count("phases", phases, least, 1000)
    return phases


def groupings_of(jobs: SiteJobs) -> dict[str, Grouping]:
    def named(code: int) -> str:
        return jobs.texts[code] or "(unknown)"

    kinds = "partition", "QOS", "user"
    return {kind: Grouping.of(jobs[kind][jobs.counted], named) for kind in kinds}


def results_of(
    jobs: SiteJobs,
    variants: Sequence[Variant],
    phases: int,
    *,
    by_job: bool = False,
    shaken: bool = False,
    dask: str | None = None,
    resume: Path | None = None,
) -> list[Result]:
    step = max(1, min(_JOBS_IN_A_TASK // len(jobs), -(-phases * len(variants) // 8)))
    spans = [
        [n / phases for n in range(first, min(first + step, phases))]
        for first in range(0, phases, step)
    ]
    tasks = [(jobs, variant, span, by_job) for variant in variants for span in spans]
    measure = _measure_shaken if shaken else measure_phases
    answers = iter(sweep(measure, tasks, dask=dask, resume=resume, description="Replaying"))
    return [Result(each, [phase for _ in spans for phase in next(answers)]) for each in variants]


def _measure_shaken(
    jobs: SiteJobs, variant: Variant, phases: list[float], by_job: bool
) -> list[Phase]:
    return [
        measure_phases(jobs.shaken(int(phase * 2**32)), variant, [phase], by_job)[0]
        for phase in phases
    ]


def measure_phases(
    jobs: SiteJobs, variant: Variant, phases: list[float], by_job: bool
) -> list[Phase]:
    try:
        model = SiteModel(variant.config, jobs, variant.load)
    except SchedbenchError as error:
        if isinstance(error, TooLargeError) and not by_job:
            return [{"misfits": error.jobs}] * len(phases)
        raise SchedbenchError(error if by_job else f"Under {variant.name}: {error}") from None
    groupings, measured, rows = groupings_of(jobs), [], np.flatnonzero(jobs.counted)
    for phase in phases:
        schedule, site = run(model, variant.method, phase)
        own: Phase = {name: getattr(schedule.metrics, name) for name in METRICS}
        own |= {kind: grouping.totals(schedule.wait) for kind, grouping in groupings.items()}
        waited = zip(model.limits.causes, site.waited[COUNTED].tolist(), strict=True)
        own |= {"causes": {name: n for name, n in waited if n}, "notes": model.notes}
        own |= {"broken": dict(model.broken), "overridden": model.limits.overridden} | _hours(
            model, site
        )
        own |= _of_whole_jobs(model, site, groupings, by_job)
        if jobs.pinned.any() or own["preemptions"]:  # More than the schedule uses the machine.
            own["utilization"] = own["cpu_hours"] / own["offered_cpu_hours"]
        if by_job:
            own |= {"wait": schedule.wait, "why": site.jobs["main_cause"][rows]}
        if by_job and phase == 0:
            own |= {
                name: site.jobs[name][site.lives["row"][rows]] for name in ("first_share", "shares")
            }
            own["nodes"] = site.shares["node"][: site.state[0]["shares"]].copy()
            own |= {"node_names": model.hardware.names, "cause_names": model.limits.causes}
        measured.append(own)
    return measured


def _of_whole_jobs(
    model: SiteModel, site: Site, groupings: dict[str, Grouping], by_job: bool
) -> Phase:
    """What all the runs of each job come to. A turnaround counts only if the log has one too."""
    source, lives = model.source, site.lives
    rows, last = np.flatnonzero(source.counted), source["last_run"]
    ended = source["turnaround"][rows] >= 0
    waited, count, lost, cancelled = (
        np.bincount(last, lives[name] * source.ran)[last[rows]]
        for name in ("waited", "preemptions", "lost", "cancelled")
    )
    turnaround = (lives["end"][last[rows]] - model.jobs["submitted"][rows]) * ended
    starts = lives["first_start"][rows] + model.origin
    columns = np.array([waited, turnaround, ended, count, lost / 3600])
    found: Phase = {**whole_figures(columns.sum(axis=1), len(rows))}
    found |= {
        f"whole_{kind}": np.array([*map(each.totals, columns)]) for kind, each in groupings.items()
    }
    found |= {f"turnaround_{kind}": found[f"whole_{kind}"][1] for kind in groupings}
    found["cancelled_jobs"] = float(cancelled.sum())
    return found | ({"whole": np.array([waited, turnaround, count, starts])} if by_job else {})


def whole_figures(totals: Any, jobs: int) -> dict[str, float]:
    """From the totals of waits, turnarounds, jobs that ended, preemptions and lost CPU-hours."""
    waited, turnaround, ended, preemptions, lost = map(float, totals)
    means = waited / jobs, turnaround / max(1, ended)
    return dict(zip(WHOLE, (*means, preemptions, lost), strict=True))


def recorded_columns(jobs: SiteJobs) -> Floats:
    """The same five for each counted job, as the log has them."""
    waited, turnaround, count, lost = (
        jobs[n][jobs.counted] for n in ("whole_wait", "turnaround", "preemptions", "lost")
    )
    return np.array([waited.clip(0), turnaround.clip(0), turnaround >= 0, count, lost / 3600])


def _hours(model: SiteModel, site: Site) -> Phase:
    """The CPU-hours and GPU-hours that jobs ran for within the window, and those that the machine
    had. At another load the window has another length, so they are scaled back to its own."""
    first, hardware = model.opening - model.origin, model.hardware
    ran = site.lives["row"][model.source.ran & ~model.is_twin & (site.lives["cancelled"] == 0)]
    last = max(first + 1, int(model.clock(model.source.last)))
    start, hour = site.jobs["start"][ran], 3600 / model.load
    hours = ((start + site.jobs["run"][ran]).clip(first, last) - start.clip(first, last)) / hour
    in_use, found = np.unique(np.concatenate([each.nodes for each in model.partitions])), {}
    for name, resource, sizes in (
        ("cpu", Resource.CPUS, hardware.nodes["cpus"]),
        ("gpu", Resource.GPUS, hardware.gpu_counts),
    ):
        found[f"{name}_hours"] = float(hours @ site.jobs["amounts"][ran, resource])
        found[f"offered_{name}_hours"] = float(sizes[in_use].sum() * model.source.period / 3600)
    return found


@dataclass(frozen=True)
class Replayed:
    site: SiteFolder
    result: Result  # by job

    @cached_property
    def waits(self) -> Floats:
        return self.result.each("wait").mean(axis=0)

    @cached_property
    def replay(self) -> Replay | None:
        jobs = self.site.jobs
        submit, recorded = jobs["submit"][jobs.counted], jobs["wait"][jobs.counted]
        reasons = Grouping.of(jobs["reason"][jobs.counted], jobs.texts.__getitem__)
        return replay_of(
            submit, recorded, self.waits, groupings_of(jobs), waits_by_reason(reasons, recorded)
        )

    def why(self) -> list[str]:
        """Each job's main cause, in the phase in which its wait was nearest to its mean."""
        waits, names = self.result.each("wait"), self.result.phases[0]["cause_names"]
        nearest = np.abs(waits - waits.mean(axis=0)).argmin(axis=0)
        causes = self.result.each("why")[nearest, np.arange(len(nearest))].astype(int)
        return [
            names[cause] if wait else ""
            for cause, wait in zip(causes.tolist(), self.waits, strict=True)
        ]

    def nodes(self) -> list[str]:
        """The nodes that each job ran on in the first phase."""
        first = self.result.phases[0]
        names = [first["node_names"][node] for node in first["nodes"].tolist()]
        spans = zip(first["first_share"].tolist(), first["shares"].tolist(), strict=True)
        return [
            names[at] if count == 1 else host_list(in_slurms_order(names[at : at + count]))
            for at, count in spans
        ]


def replay_site(site: SiteFolder, base: Variant, phases: int, dask: str | None = None) -> Replayed:
    return Replayed(site, results_of(site.jobs, [base], phases, by_job=True, dask=dask)[0])


_TINY_SITE = {
    "slurm.conf": "NodeName=n CPUs=1\nPartitionName=p Nodes=n Default=YES\n",
    "jobs.txt": "JobID|User|Account|Partition|Submit|Start|End|TimelimitRaw|NCPUS|State\n"
    "1|u|a|p|1700000000|1700000000|1700000060|2|1|COMPLETED\n",
}


def compile_engine(method: Method | None = None) -> None:
    """Replay one job, so that the engine's compiled code is in the cache."""
    with TemporaryDirectory() as folder:
        for name, text in _TINY_SITE.items():
            Path(folder, name).write_text(text)
        site = load_site(Path(folder))
        run(SiteModel(site.config, site.jobs), method)
