"""A site is a folder of exports. docs/sites.md says what is in each."""

from pathlib import Path
from typing import NamedTuple

from schedbench.errors import SchedbenchError
from schedbench.slurm.conf import value_in
from schedbench.slurm.config import Config, read_config
from schedbench.slurm.hardware import cpus_of, memory_of
from schedbench.slurm.jobs import SiteJobs, read_jobs
from schedbench.traces.source import Reading


class Folder(NamedTuple):
    name: str
    config: Config
    jobs: SiteJobs

    @property
    def files(self) -> list[Path]:
        return [self.jobs.path, *self.config.files]


def read_site(folder: Path, timezone: str | None = None) -> Folder:
    fix = "Make the folder with `schedbench export-site`; it needs jobs.txt and slurm.conf."
    if not folder.is_dir():
        raise SchedbenchError(f"There is no folder {folder}. {fix}")
    if not (path := folder / "jobs.txt").is_file():
        raise SchedbenchError(f"There is no {path}. {fix}")
    config = read_config(folder, timezone)
    cluster = value_in(config.settings, "clustername", str.lower, "")
    sizes = {name: (cpus_of(row), memory_of(row)) for name, row in config.nodes.items()}
    jobs = read_jobs(path, Reading(timezone=timezone, cluster=cluster), sizes)
    return Folder(folder.resolve().name, config, jobs)
