"""A site under a method, under its best weights, and as it really ran."""

from dataclasses import replace
from functools import reduce
from itertools import product
from statistics import fmean

import numpy as np

from schedbench.batch.comparison.outcome import replicate_of
from schedbench.batch.scorer import model_of
from schedbench.batch.simulation import run as run_on_pool
from schedbench.core.metrics import bounded_slowdown
from schedbench.core.replay import Grouping
from schedbench.slurm.changes import changed
from schedbench.slurm.config import Config
from schedbench.slurm.folder import SiteFolder
from schedbench.slurm.model import SiteModel
from schedbench.slurm.names import names_at
from schedbench.slurm.rules import flags_of
from schedbench.slurm.run import Run, run
from schedbench.steering.method import SiteMethod
from schedbench.study.case import WEIGHTS, Values

FIGURES = ("mean_bsld", "mean_wait", "max_wait")
PHASES, POOL_REPLICATES = 16, 4
FINALISTS = 6
_HEATS, _FINALS = (0.27, 0.77), tuple(0.03 + n / 8 for n in range(8))  # phases that are not scored
_RELATIVE = "small_relative_to_time"
_SIZES = [(0, "no", False), *product((10**4, 10**6, 10**7), ("yes", "no"), (False, True))]
GRID = list(product((0, 10**3, 10**4), (0, 10**4), _SIZES))  # age, fair share and size


def as_it_is(site: SiteFolder) -> Values:
    jobs = (runs := _replays(site, site.config))[0].schedule.trace
    limits, lengths = np.log(jobs.estimate), np.log(jobs.run)
    told = np.corrcoef(limits, lengths)[0, 1] if np.ptp(limits) and np.ptp(lengths) else 0
    about = {"jobs": len(jobs), "seconds": int(np.ptp(jobs.submit)), "limits_tell": round(told, 3)}
    return _figures(site, runs) | about


def with_method(site: SiteFolder, method: SiteMethod) -> Values:
    """The same jobs also run on one pool of all the site's CPUs, under the leaderboard's rules."""
    runs = _replays(site, site.config, method)
    jobs, submit = runs[0].schedule.trace, site.jobs["submit"][site.jobs.counted]
    pool = replace(jobs, submit=submit - submit[0], estimate=np.maximum(jobs.estimate, jobs.run))
    plays = (run_on_pool(replicate_of(pool, n), method.scheduler) for n in range(POOL_REPLICATES))
    values = _figures(site, runs) | {"pool_bsld": fmean(each.metrics.mean_bsld for each in plays)}
    model = model_of(method.scheduler.policy)
    return values | ({WEIGHTS: model.digest} if model else {})


def with_best_weights(site: SiteFolder) -> Values:
    """The weights are picked on these very jobs, which favours them over any method."""

    def config_of(settings: dict[str, str]) -> Config:
        return reduce(lambda config, pair: changed(config, *pair), settings.items(), site.config)

    def slowdown(settings: dict[str, str], phases: tuple[float, ...]) -> float:
        model = SiteModel(config_of(settings), site.jobs)
        return fmean(run(model, phase=phase).schedule.metrics.mean_bsld for phase in phases)

    flags = sorted(flags_of(site.config) - {_RELATIVE})
    tried = [
        {
            "PriorityType": "priority/multifactor",
            "PriorityWeightAge": str(age),
            "PriorityWeightFairshare": str(share),
            "PriorityWeightJobSize": str(size),
            "PriorityFavorSmall": small,
            "PriorityFlags": ",".join([*flags, _RELATIVE] if relative else flags),
        }
        for age, share, (size, small, relative) in GRID
    ]
    finalists = sorted(tried, key=lambda each: round(slowdown(each, _HEATS), 9))[:FINALISTS]
    best = min([{}, *finalists], key=lambda each: round(slowdown(each, _FINALS), 9))
    return _figures(site, _replays(site, config_of(best))) | {"settings": best}


def _replays(site: SiteFolder, config: Config, method: SiteMethod | None = None) -> list[Run]:
    model = SiteModel(config, site.jobs)
    return [run(model, method, phase / PHASES) for phase in range(PHASES)]


def _figures(site: SiteFolder, runs: list[Run]) -> Values:
    """An account's share is of the CPU time that the jobs used until the last of them arrived."""
    jobs, names = site.jobs, names_at(site.jobs, [site.config])
    accounts = Grouping.of(jobs["group"][jobs.counted], jobs.texts.__getitem__)
    waits, shares = [], []
    for schedule, _ in runs:
        last = schedule.trace.submit.max()
        used = accounts.totals(
            (schedule.end.clip(max=last) - schedule.start.clip(max=last)) * schedule.trace.width
        )
        shares.append(used / max(1, used.sum()))
        waits.append(accounts.totals(schedule.wait) / np.bincount(accounts.of_job))
    rows = zip(accounts.names, np.mean(shares, axis=0), np.mean(waits, axis=0), strict=True)
    values: Values = {n: fmean(getattr(each.schedule.metrics, n) for each in runs) for n in FIGURES}
    return values | {
        "accounts": {
            names.of("account", name.lower()): [round(float(share), 4), round(float(wait), 1)]
            for name, share, wait in rows
        }
    }


def really(steered: list[SiteFolder], unsteered: list[SiteFolder], predicted: Values) -> Values:
    """Each real run's figures, in the order of FIGURES."""

    def recorded(site: SiteFolder) -> list[float]:
        wait, length = (site.jobs[name][site.jobs.counted] for name in ("wait", "run"))
        return [float(bounded_slowdown(wait, length).mean()), float(wait.mean()), int(wait.max())]

    return {
        "jobs": [int(each.jobs.counted.sum()) for each in steered + unsteered],
        "steered": [*map(recorded, steered)],
        "unsteered": [*map(recorded, unsteered)],
        "predicted": [predicted[name] for name in FIGURES],
    }
