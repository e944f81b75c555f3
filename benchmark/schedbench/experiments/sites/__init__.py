"""Real Slurm sites beside their replays, and changes that were predicted and then really made."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

import numpy as np

from schedbench.core.replay import Replay
from schedbench.errors import SchedbenchError
from schedbench.experiments.sites.page import chapter
from schedbench.slurm.config import Config
from schedbench.slurm.folder import SiteFolder, load_site
from schedbench.slurm.model import SiteModel
from schedbench.slurm.names import names_at
from schedbench.slurm.replaying import Replayed, Result, Variant, measure_phases, phases_for
from schedbench.slurm.run import run
from schedbench.slurm.what_if import LEAST_PHASES, spread_of
from schedbench.study.case import Case, Values
from schedbench.study.experiment import Experiment
from schedbench.study.params import Section
from schedbench.study.study import Study
from schedbench.traces.sources import MissingTraceError

POINTS = 120  # jobs of each site that its figure shows


class Params(Section):
    replays: tuple[str, ...] = ()  # folders
    predictions: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (base: changed copies)


def cases(study: Study, params: Params) -> Iterator[Case]:
    for path in params.replays:
        yield Case(
            suite="sites",
            group="replays",
            id=PurePath(path).name,
            config={"site": PurePath(path).name},
            inputs=partial(_read, study.root / path),
            measure=_replay,
        )
    for base, changed in params.predictions.items():
        for path in changed:
            names = {"site": PurePath(base).name, "change": PurePath(path).name}
            yield Case(
                suite="sites",
                group="predictions",
                id="/".join(names.values()),
                config=names,
                inputs=partial(_with_change, study.root / base, study.root / path),
                measure=_predict,
            )


def _read(path: Path) -> tuple[SiteFolder]:
    if not path.is_dir():
        raise MissingTraceError(
            f"There is no folder {path}. Make it with `schedbench export-site`."
        )
    site = load_site(path)
    run(SiteModel(site.config, site.jobs.only_first()))  # Compiling is no part of a case's time.
    return (site,)


def _with_change(base: Path, changed: Path) -> tuple[SiteFolder, Config, float]:
    """The same jobs, in the changed site's configuration; and the mean wait that it really had."""
    (site,), (other,) = _read(base), _read(changed)
    config = replace(other.config, absences=site.config.absences)
    return site, config, float(other.jobs["wait"][other.jobs.counted].mean())


def _replayed(site: SiteFolder, config: Config) -> tuple[Replayed, Replay]:
    variant, count = Variant("", config), phases_for(site.jobs, None, LEAST_PHASES)
    phases = measure_phases(site.jobs, variant, [n / count for n in range(count)], by_job=True)
    replayed = Replayed(site, Result(variant, phases))
    if replayed.replay is None:
        raise SchedbenchError(f"{site.jobs.path} records no waits to set a replay against.")
    return replayed, replayed.replay


def _waits(replayed: Replayed) -> Values:
    return {"mean_wait": replayed.result.mean("mean_wait"), "spread": spread_of(replayed.result)}


def _replay(site: SiteFolder) -> Values:
    replayed, replay = _replayed(site, site.config)
    names, causes = names_at(site.jobs, [site.config]), replayed.result.causes
    shown = np.unique(np.linspace(0, len(replay.recorded) - 1, POINTS).astype(int))
    return _waits(replayed) | {
        "jobs": len(replay.recorded),
        "recorded_mean_wait": replay.recorded.mean(),
        "correlation": replay.correlation,
        "mean_error": replay.mean_error,
        "why": {names.within(cause): round(share, 3) for cause, share in causes.items()},
        "points": np.column_stack([replay.recorded, replay.simulated.round()])[shown].astype(int),
    }


def _predict(site: SiteFolder, config: Config, recorded: float) -> Values:
    replayed, replay = _replayed(site, config)
    return _waits(replayed) | {
        "recorded_mean_wait": recorded,
        "recorded_before": replay.recorded.mean(),
    }


EXPERIMENT = Experiment(
    section="sites",
    params=Params,
    suites={"sites": cases},
    question="Does a replay match a real Slurm?",
    chapter=chapter,
    place=4,
)
