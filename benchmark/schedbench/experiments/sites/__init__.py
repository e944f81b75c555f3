"""Real Slurm sites beside their replays, and changes that were predicted and then really made."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

import numpy as np

from schedbench.core.replay import Replay
from schedbench.errors import SchedbenchError
from schedbench.experiments.sites.forecasts import Moment, cuts_of, live_moment, scored
from schedbench.experiments.sites.page import chapter
from schedbench.slurm.config import Config
from schedbench.slurm.folder import SiteFolder, load_site
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.model import SiteModel
from schedbench.slurm.names import names_at
from schedbench.slurm.replaying import Replayed, Result, Variant, measure_phases, phases_for
from schedbench.slurm.run import run
from schedbench.slurm.what_if import LEAST_PHASES, spread_of
from schedbench.slurm.whole_jobs import has_more_than_waits, recorded_figures
from schedbench.study.case import Case, Values
from schedbench.study.experiment import Experiment
from schedbench.study.params import Section
from schedbench.study.study import Study
from schedbench.traces.sources import MissingTraceError

POINTS = 120  # jobs of each site that its figure shows


class Params(Section):
    replays: tuple[str, ...] = ()  # folders
    predictions: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (base: changed copies)
    cuts: tuple[str, ...] = ()  # folders in which to forecast from earlier moments
    live: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (a name: exports with a starts.txt)


def cases(study: Study, params: Params) -> Iterator[Case]:
    for path in params.replays:
        yield Case(
            suite="sites",
            group="replays",
            id=PurePath(path).name,
            config={"site": PurePath(path).name},
            inputs=partial(read_site, study.root / path),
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
    moments = {PurePath(path).name: partial(_cut, study.root / path) for path in params.cuts}
    for name, paths in params.live.items():
        moments[name] = partial(_live, [study.root / path for path in paths])
    for name, inputs in moments.items():
        yield Case(
            suite="sites",
            group="forecasts",
            id=f"forecast/{name}",
            config={"site": name},
            inputs=inputs,
            measure=scored,
        )


def _cut(path: Path) -> tuple[Moment, ...]:
    return cuts_of(_found(path))


def _live(paths: list[Path]) -> tuple[Moment, ...]:
    return tuple(live_moment(_found(path)) for path in paths)


def _found(path: Path) -> Path:
    if not path.is_dir():
        raise MissingTraceError(
            f"There is no folder {path}. Make it with `schedbench export-site`."
        )
    return path


def read_site(path: Path) -> tuple[SiteFolder]:
    site = load_site(_found(path))
    run(SiteModel(site.config, site.jobs.only_first()))  # Compiling is no part of a case's time.
    return (site,)


def _with_change(base: Path, changed: Path) -> tuple[SiteFolder, Config, SiteJobs]:
    """The same jobs, in the changed site's configuration; and the jobs as they really ran there."""
    (site,), (other,) = read_site(base), read_site(changed)
    return site, replace(other.config, absences=site.config.absences), other.jobs


def _replayed(site: SiteFolder, config: Config) -> tuple[Replayed, Replay]:
    variant, count = Variant("", config), phases_for(site.jobs, None, LEAST_PHASES)
    phases = measure_phases(site.jobs, variant, [n / count for n in range(count)], by_job=True)
    replayed = Replayed(site, Result(variant, phases))
    if replayed.replay is None:
        raise SchedbenchError(f"{site.jobs.path} records no waits to set a replay against.")
    return replayed, replayed.replay


def _waits(replayed: Replayed, real: SiteJobs) -> Values:
    """Where jobs are preempted or wait for others, a first wait is not the whole story."""
    result, recorded = replayed.result, recorded_figures(real)
    values: Values = {"mean_wait": result.mean("mean_wait"), "spread": spread_of(result)}
    if has_more_than_waits(real) or has_more_than_waits(replayed.site.jobs):
        for name in ("mean_turnaround", "preemptions"):
            values |= {name: result.mean(name), f"recorded_{name}": recorded[name]}
    return values


def _replay(site: SiteFolder) -> Values:
    replayed, replay = _replayed(site, site.config)
    names, causes = names_at(site.jobs, [site.config]), replayed.result.causes
    shown = np.unique(np.linspace(0, len(replay.recorded) - 1, POINTS).astype(int))
    return _waits(replayed, site.jobs) | {
        "jobs": len(replay.recorded),
        "recorded_mean_wait": replay.recorded.mean(),
        "correlation": replay.correlation,
        "mean_error": replay.mean_error,
        "why": {names.within(cause): round(share, 3) for cause, share in causes.items()},
        "points": np.column_stack([replay.recorded, replay.simulated.round()])[shown].astype(int),
    }


def _predict(site: SiteFolder, config: Config, real: SiteJobs) -> Values:
    replayed, replay = _replayed(site, config)
    return _waits(replayed, real) | {
        "recorded_mean_wait": real["wait"][real.counted].mean(),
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
