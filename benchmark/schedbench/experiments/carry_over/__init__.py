"""The leaderboard's entries on Slurm sites, and real runs of a policy under `steer`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PurePath
from typing import Any

from schedbench.batch.bench.rules import BASELINE
from schedbench.batch.scorer import model_file_of
from schedbench.batch.spec import Scheduler
from schedbench.errors import SchedbenchError
from schedbench.experiments.carry_over import measuring
from schedbench.experiments.carry_over.page import OWN, SUITE, TUNED, chapter
from schedbench.experiments.leaderboard import Entry, quality_band
from schedbench.experiments.scheduling import hashed_files
from schedbench.experiments.sites import read_site
from schedbench.learning.learners import untrained
from schedbench.slurm.folder import SiteFolder
from schedbench.slurm.model import SiteModel
from schedbench.slurm.run import run
from schedbench.steering.method import SiteMethod, UndeployableError, check_deployable
from schedbench.study.case import Case
from schedbench.study.experiment import Experiment
from schedbench.study.params import Section
from schedbench.study.study import Study

PREDICTIONS = "steering_predictions.csv"


class RealRuns(Section):
    site: str  # its name in PREDICTIONS
    policy: str
    steered: tuple[str, ...]  # folders
    unsteered: tuple[str, ...]


class Params(Section):
    sites: tuple[str, ...] = ()  # folders
    entries: tuple[Entry, ...] = ()  # besides the leaderboard's
    real_runs: tuple[RealRuns, ...] = ()


def cases(study: Study, params: Params) -> Iterator[Case]:
    case, read = partial(Case, suite=SUITE), cache(lambda path: read_site(study.root / path))
    board = study.params.leaderboard.entries if study.params.leaderboard else ()
    entries = [
        each
        for each in (*board, *params.entries)
        if _options(each.scheduler) != {"policy": "multifactor"}
    ]
    if not any(each.scheduler == BASELINE for each in entries):
        entries.insert(0, Entry.model_validate("fcfs"))
    for entry in entries if params.sites else ():
        about = {
            "name": entry.label,
            "untrained": entry.untrained,
            "scheduler": entry.scheduler.described,
        }
        try:
            check_deployable(_options(entry.scheduler), study.root)
        except UndeployableError as error:
            measure = partial(dict[str, Any], refused=error.reason)
            yield case(group="refused", id=entry.label, config=about, measure=measure)
            continue
        for path in params.sites:
            yield case(
                group=entry.group,
                id=f"{entry.label}/{PurePath(path).name}",
                config=about | {"site": PurePath(path).name},
                inputs=partial(_inputs, partial(read, path), entry, study.root),
                measure=measuring.with_method,
                model=model_file_of(entry.scheduler.policy, study.root),
                band=quality_band,
                shown=hashed_files(study, "", entry.scheduler),
                in_python=entry.scheduler.in_python,
            )
    for path in params.sites:
        for name, how in ((OWN, measuring.as_it_is), (TUNED, measuring.with_best_weights)):
            config = {"name": name, "site": PurePath(path).name}
            yield case(
                group="weights",
                id="/".join(config.values()),
                config=config,
                inputs=partial(read, path),
                measure=how,
            )
    for runs in params.real_runs:
        config = {"site": runs.site, "policy": runs.policy}
        yield case(
            group="real",
            id=f"real/{runs.site}/{runs.policy}",
            config=config | {"runs": [PurePath(p).name for p in runs.steered + runs.unsteered]},
            inputs=partial(_real_inputs, study, runs),
            measure=measuring.really,
        )


def _options(scheduler: Scheduler) -> dict[str, Any]:
    changed = {k: v for k, v in vars(scheduler).items() if v != getattr(Scheduler, k)}
    return changed if scheduler.algorithm else {"policy": scheduler.policy} | changed


def _inputs(
    read: Callable[[], tuple[SiteFolder]], entry: Entry, folder: Path
) -> tuple[SiteFolder, SiteMethod]:
    (site,), method = read(), SiteMethod.of(_options(entry.scheduler), folder)
    if entry.untrained:
        method = replace(method, scheduler=untrained(method.scheduler))
    run(
        SiteModel(site.config, site.jobs.only_first()), method
    )  # Compiling is no part of a case's time.
    return site, method


def _real_inputs(study: Study, runs: RealRuns) -> tuple[Any, ...]:
    rows = study.expected_if_any(PREDICTIONS)
    row = next((r for r in rows if (r["site"], r["policy"]) == (runs.site, runs.policy)), None)
    if row is None:
        raise SchedbenchError(
            f"Write the prediction for {runs.policy} on {runs.site} into "
            f"suites/expected/{PREDICTIONS} first."
        )
    sides = (
        [read_site(study.root / path)[0] for path in side]
        for side in (runs.steered, runs.unsteered)
    )
    return *sides, {name: float(row[name]) for name in measuring.FIGURES}


EXPERIMENT = Experiment(
    section="carry_over",
    params=Params,
    suites={SUITE: cases},
    question="Does the ranking carry over to Slurm?",
    chapter=chapter,
    draws_on=("leaderboard",),
    place=5,
)
