"""A site under other settings: what changes, and for whom."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.arrays import Floats
from schedbench.core.effects import NOTICED_SHARE, Effect
from schedbench.core.grammar import combinations, dominant, percentage
from schedbench.core.statistics import Interval
from schedbench.slurm.accounts import ASSOCIATION_LIMITS, QOS_LIMITS, limits_in
from schedbench.slurm.advice import touched
from schedbench.slurm.changes import changed
from schedbench.slurm.conf import Entry
from schedbench.slurm.config import nodes_of
from schedbench.slurm.folder import SiteFolder
from schedbench.slurm.model import SiteModel
from schedbench.slurm.pool_values import SHORT_NAMES
from schedbench.slurm.replaying import (
    Replayed,
    Result,
    Variant,
    groupings_of,
    recorded_columns,
    replay_site,
    results_of,
)
from schedbench.slurm.rules import enforces_limits, values_of
from schedbench.slurm.unjudged import check_spelling, reasons_against

LEAST_PHASES = 5
MIDDLE = (10, 90)  # the percentiles of the phases that make a spread
LEAST_SPREAD = 0.02  # of the mean wait; phases that differ by less show too little of chance
LEAST_SECONDS = 10  # A change must also pass this, and NOTICED_SHARE.
DOUBTFUL_SHARE = 1 / 3  # of the change in waiting, past which groups that are far off decide it
_SLURM_NAME = SHORT_NAMES | {"depth": "bf_max_job_test"}


@dataclass(frozen=True)
class Change:
    result: Result
    overall: Effect
    turnaround: Effect
    cancelled: Effect  # in jobs, by preemption
    effects: dict[str, list[Effect]]  # by partition, QOS and user
    turnarounds: dict[str, list[Effect]]  # likewise
    reasons: list[str]  # why it cannot be judged, if it cannot
    doubted: list[tuple[str, str]]  # the groups that it is about, if the replay is far off for them


@dataclass(frozen=True)
class SiteWhatIf:
    exported: Replayed  # the site as it is, which shows how far to trust the rest
    base: Result
    changes: list[Change]


def varied(variant: Variant, values: Mapping[str, str]) -> Variant:
    for name, text in values.items():
        if name.lower() == "load":
            variant = replace(
                variant, load=Entry(f"{name}={text}", 0, name, text).parsed(percentage)
            )
        elif known := _SLURM_NAME.get(name.lower().replace("-", "_")):
            variant = replace(variant, config=changed(variant.config, known, text))
        elif (
            variant.method is not None and (method := variant.method.varied(name, text)) is not None
        ):
            variant = replace(variant, method=method)
        else:
            variant = replace(variant, config=changed(variant.config, name, text))
    return variant


def variants_of(
    starts: Sequence[Variant], values: Mapping[str, list[str]], separately: bool
) -> list[Variant]:
    """Each of `starts` with each set of values. The base is the one with no name."""
    rows = combinations(values, separately, len(starts))
    found = {}
    for start, row in product(starts, rows):
        name = " ".join([start.name, *(f"{key}={text}" for key, text in row.items())]).strip()
        found[name] = replace(varied(start, row), name=name)
    return list(found.values())


def tour(base: Variant) -> dict[str, list[str]]:
    """A first look: each weight off and dominant, more nodes, other limits, and other loads."""
    config, values = base.config, values_of(base.config.settings, base.config.parameters)
    weights = [f"PriorityWeight{name}" for name in ("Age", "JobSize", "Fairshare")]
    most = str(dominant(values[name] for name in weights))
    tried = {n: ["0", most] if values[n] else [most] for n in weights if values["PriorityType"]}
    rows = [*(config.qos or {}).values(), *config.associations.values()]
    if enforces_limits(config) and any(
        limits_in(row, key) for row in rows for key in (*QOS_LIMITS, *ASSOCIATION_LIMITS)
    ):
        tried["limits"] = ["200%", "none"]
    for name in config.partitions:
        if size := len(nodes_of(config, name)):
            tried[f"partition.{name}.Nodes"] = [f"+{max(1, round(size / 10))}"]
    return tried | {"load": ["90%", "110%"]}


def site_what_if(
    site: SiteFolder,
    base: Variant,
    variants: Sequence[Variant],
    phases: int,
    *,
    dask: str | None = None,
    resume: Path | None = None,
) -> SiteWhatIf:
    for variant in (base, *variants):  # What cannot be read is refused before the long wait.
        check_spelling(site.config, variant.config)
        SiteModel(variant.config, site.jobs.only_first())
    exported = replay_site(site, Variant("", site.config), phases, dask)
    how: dict[str, Any] = {"dask": dask, "resume": resume}
    before, against_base = exported.result, reasons_against(site.config, base.config, site.jobs)
    if base.config is not site.config or base.load != 1 or base.method:
        before = replay_site(site, base, phases, dask).result
        against_base += _never_started(exported.result, before)
    reasons = [
        against_base + reasons_against(base.config, each.config, site.jobs) for each in variants
    ]
    tried = iter(
        results_of(
            site.jobs,
            [v for v, own in zip(variants, reasons, strict=True) if not own],
            phases,
            **how,
        )
    )
    results = [before]
    for variant, own in zip(variants, reasons, strict=True):
        own += [] if own else _never_started(before, after := next(tried))
        results.append(
            replace(before, variant=variant) if own else after
        )  # whose figures go unused
    # With timers of a second, the phases are all much the same run, and show nothing of chance.
    alike = [i for i, each in enumerate(results) if _is_narrow(each) and not (i and reasons[i - 1])]
    shaken = results_of(site.jobs, [results[i].variant for i in alike], phases, shaken=True, **how)
    for i, result in zip(alike, shaken, strict=True):
        results[i] = replace(results[i], shaken=result.phases)
    before, groupings = results[0], groupings_of(site.jobs)
    far_off = exported.replay.far_off if exported.replay else {kind: {} for kind in groupings}

    ended = recorded_columns(site.jobs)[2]

    def by_group(after: Result, prefix: str, among: Floats) -> dict[str, list[Effect]]:
        effects = {}
        for kind, grouping in groupings.items():
            jobs, counted = np.bincount(grouping.of_job), grouping.totals(among).clip(1)
            old, new = ((spread(each, prefix + kind) / counted).T for each in (before, after))
            own = map(_effect, grouping.names, jobs.tolist(), old, new)
            effects[kind] = [replace(each, trusted=each.group not in far_off[kind]) for each in own]
        return effects

    def change(after: Result, reasons: list[str]) -> Change:
        def of_all(name: str, least: float = LEAST_SECONDS) -> Effect:
            return _effect("all", len(ended), spread(before, name), spread(after, name), least)

        effects = by_group(after, "", np.ones(len(ended)))
        return Change(
            result=after,
            overall=of_all("mean_wait"),
            turnaround=of_all("mean_turnaround"),
            cancelled=of_all("cancelled_jobs", 0.5),
            effects=effects,
            turnarounds=by_group(after, "turnaround_", ended),
            reasons=[*dict.fromkeys(reasons)],
            doubted=_doubted(effects, touched(base.config, after.variant.config)),
        )

    return SiteWhatIf(exported, before, [*map(change, results[1:], reasons)])


def _doubted(
    effects: dict[str, list[Effect]], named: set[tuple[str, str]]
) -> list[tuple[str, str]]:
    """A change is about the groups whose settings it alters, or whose waits it moves most."""
    found = []
    for kind, own in effects.items():
        moved = np.array([abs(each.change.value) * each.jobs for each in own])
        doubtful = np.array([not each.trusted for each in own])
        weighs = kind != "user" and moved[doubtful].sum() > DOUBTFUL_SHARE * moved.sum()
        found += [
            (kind, each.group)
            for each in own
            if not each.trusted and (weighs or (kind, each.group.lower()) in named)
        ]
    return found


def _never_started(before: Result, after: Result) -> list[str]:
    if misfits := after.phases[0].get("misfits"):
        return [
            f"No nodes could then hold {misfits:,} of the jobs, so Slurm would never start those."
        ]
    return [
        f"{limit} rules out {count:,} of the jobs even when each is alone, so Slurm would never "
        "start those."
        for limit, count in after.phases[0]["broken"].items()
        if count > before.phases[0]["broken"].get(limit, 0)
    ]


def spread(result: Result, name: str = "mean_wait") -> Floats:
    """The low end of a figure's spread, its mean over the phases, and the high end."""
    low, high = np.percentile(each := result.each(name), MIDDLE, axis=0)
    mean = each.mean(axis=0)
    if result.shaken:
        ends = np.percentile([run[name] for run in result.shaken], MIDDLE, axis=0)
        low, high = np.minimum(low, ends[0]), np.maximum(high, ends[1])
    return np.array([low, mean, high])


def spread_of(result: Result) -> tuple[float, float]:
    low, _, high = spread(result).tolist()
    return low, high


def _is_narrow(result: Result) -> bool:
    low, high = spread_of(result)
    return high - low < LEAST_SPREAD * result.mean("mean_wait")


def _effect(
    group: str, jobs: int, before: Floats, after: Floats, least: float = LEAST_SECONDS
) -> Effect:
    """The change between two spreads. Its interval leaves out 0 only if they are apart."""
    (old_low, base, old_high), (new_low, mean, new_high) = before.tolist(), after.tolist()
    change = mean - base
    least = max(least, NOTICED_SHARE * base)
    low, high = min(new_low - old_high, change - least), max(new_high - old_low, change + least)
    return Effect(group, jobs, base, Interval(change, low, high))
