"""A site is a folder of exports. docs/your-cluster.md says what is in each."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from schedbench.arrays import Frame, frame_of
from schedbench.errors import SchedbenchError
from schedbench.slurm.conf import value_in
from schedbench.slurm.config import Config, read_config
from schedbench.slurm.hardware import Hardware
from schedbench.slurm.jobs import SiteJobs, read_jobs
from schedbench.slurm.recorded import as_recorded
from schedbench.slurm.runs import joined
from schedbench.slurm.shapes import shapes_of
from schedbench.slurm.window import files_of_window, in_window
from schedbench.slurm.workflows import with_flows
from schedbench.traces.source import Reading


@dataclass(frozen=True, eq=False)
class SiteFolder:
    """A Slurm site: its configuration and its jobs, as `load_site` read them."""

    name: str
    config: Config = field(repr=False)
    jobs: SiteJobs = field(repr=False)
    timezone: str | None = None

    @property
    def files(self) -> list[Path]:
        return files_of(self.config, self.jobs)

    def to_frame(self) -> Frame:
        """A row for each job that ran. Times are in seconds, and `submit` is a Unix time."""
        jobs, texts = self.jobs, {"job": "JobID", "account": "group"}
        names = {n: jobs.names(texts.get(n, n)) for n in ("job", "user", "account", "partition")}
        numbers = {name: jobs[name] for name in ("submit", "wait", "run")}
        return frame_of(names | numbers)[jobs.ran].reset_index(drop=True)


def load_site(folder: str | os.PathLike[str], timezone: str | None = None) -> SiteFolder:
    """Read a folder from `schedbench export-site`. `timezone` is for times that name no zone."""
    config, jobs = read_folder(folder := Path(folder), timezone)
    jobs.columns.update(shapes_of(jobs, hardware := Hardware(config)))
    jobs = in_window(jobs, config, timezone)
    config = as_recorded(config, jobs, hardware)
    return SiteFolder(folder.resolve().name, config, with_flows(joined(jobs)), timezone)


def read_folder(folder: Path, timezone: str | None) -> tuple[Config, SiteJobs]:
    """The settings and the jobs as they are written, with nothing inferred."""
    fix = "Make the folder with `schedbench export-site`; it needs jobs.txt and slurm.conf."
    if not folder.is_dir():
        raise SchedbenchError(f"There is no folder {folder}. {fix}")
    if not (path := folder / "jobs.txt").is_file():
        raise SchedbenchError(f"There is no {path}. {fix}")
    config = read_config(folder, timezone)
    cluster = value_in(config.settings, "clustername", str.lower, "")
    return config, read_jobs(path, Reading(timezone=timezone, cluster=cluster), config.partitions)


def files_of(config: Config, jobs: SiteJobs) -> list[Path]:
    return [jobs.path, *config.files, *files_of_window(jobs.path.parent)]
