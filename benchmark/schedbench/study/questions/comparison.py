"""Several policies on the same jobs, ranked against a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.batch.config import Config
from schedbench.batch.scorer import load_policy
from schedbench.batch.simulation import run
from schedbench.study.running.sweep import sweep
from schedbench.study.statistics import Interval, blocks_of, combined_ratio, geometric_mean
from schedbench.traces.trace import Trace

STANDARD_POLICIES = ("fcfs", "sjf", "saf", "wfp3", "unicep", "f1", "multifactor")


@dataclass(frozen=True)
class Standing:
    policy: str
    metrics: dict[str, float]
    ratio: Interval  # of its mean bounded slowdown to the baseline's


@dataclass(frozen=True)
class Comparison:
    baseline: str
    rules: Config  # what the policies share
    traces: Mapping[str, Trace]
    ranking: list[Standing]  # over all the traces, best first
    by_trace: dict[str, list[Standing]]


def compare(
    traces: Mapping[str, Trace],
    policies: Sequence[str],
    baseline: str,
    rules: Config,
    *,
    scheduler: str | None = None,
    resume: Path | None = None,
) -> Comparison:
    """`traces` are by label, and share one protocol."""
    first = next(iter(traces.values()))
    configs = {
        policy: replace(rules, policy=load_policy(policy, first.protocol))
        for policy in (baseline, *policies)
    }
    for config in configs.values():
        run(first.window(0, 1), config)  # A policy that cannot run is refused before the long wait.
    keys = [(label, policy) for label in traces for policy in configs]
    tasks = [(traces[label], configs[policy]) for label, policy in keys]
    measured = sweep(_measure, tasks, scheduler=scheduler, resume=resume, description="Simulating")
    outcomes = dict(zip(keys, measured, strict=True))

    def standing(policy: str, labels: Sequence[str]) -> Standing:
        pairs = [(outcomes[t, policy]["blocks"], outcomes[t, baseline]["blocks"]) for t in labels]
        metrics = _combined([outcomes[label, policy]["metrics"] for label in labels])
        return Standing(policy, metrics, combined_ratio(pairs))

    def ranking(*labels: str) -> list[Standing]:
        standings = (standing(policy, labels) for policy in configs)
        return sorted(standings, key=lambda each: each.ratio.value)

    by_trace = {label: ranking(label) for label in traces}
    return Comparison(baseline, rules.under(first.protocol), traces, ranking(*traces), by_trace)


def _measure(trace: Trace, config: Config) -> dict[str, Any]:
    schedule = run(trace, config)
    blocks = np.bincount(blocks_of(trace), schedule.bsld)
    return {"metrics": schedule.metrics.as_dict(), "blocks": blocks.tolist()}


def _combined(metrics: list[dict[str, float]]) -> dict[str, float]:
    """Geometric means. A wait counts as at least 1 s, or one idle trace would zero the rest."""
    if len(metrics) == 1:
        return metrics[0]
    means = {
        name: geometric_mean([max(each[name], name.endswith("_wait")) for each in metrics])
        for name in metrics[0]
    }
    return means | {name: sum(each[name] for each in metrics) for name in ("jobs", "total_wait")}
