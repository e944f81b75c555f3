"""Several policies on the same jobs, ranked against a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from schedbench.analysis.outcome import SHARES, Outcome, outcome_of
from schedbench.analysis.statistics import Interval, combined_ratio, geometric_mean
from schedbench.batch.metrics import METRICS
from schedbench.batch.scorer import load_policy
from schedbench.batch.simulation import run
from schedbench.batch.spec import Scheduler
from schedbench.parallel.sweep import sweep
from schedbench.traces.caveats import unranked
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
    rules: Scheduler  # what the policies share
    replicates: int
    traces: Mapping[str, Trace]
    combined: list[str]  # the traces that `ranking` is over
    ranking: list[Standing]  # best first
    by_trace: dict[str, list[Standing]]


def compare(
    traces: Mapping[str, Trace],
    policies: Sequence[str],
    baseline: str,
    rules: Scheduler,
    *,
    replicates: int = 0,
    dask: str | None = None,
    resume: Path | None = None,
) -> Comparison:
    """`traces` are by label, and share one protocol."""
    first = next(iter(traces.values()))
    configs = {
        policy: replace(rules, policy=load_policy(policy, first.protocol))
        for policy in dict.fromkeys((baseline, *policies))
    }
    for config in configs.values():
        run(first.window(0, 1), config)  # A policy that cannot run is refused before the long wait.
    keys = [(label, policy) for label in traces for policy in configs]
    tasks = [(traces[label], configs[policy], replicates) for label, policy in keys]
    outcomes = dict(zip(keys, sweep(outcome_of, tasks, dask=dask, resume=resume), strict=True))

    def standing(policy: str, labels: Sequence[str]) -> Standing:
        pairs = [(outcomes[t, policy]["weeks"], outcomes[t, baseline]["weeks"]) for t in labels]
        metrics = _combined([outcomes[label, policy] for label in labels])
        return Standing(policy, metrics, combined_ratio(pairs))

    def ranking(*labels: str) -> list[Standing]:
        standings = (standing(policy, labels) for policy in configs)
        return sorted(standings, key=lambda each: each.ratio.value)

    combined = [label for label, trace in traces.items() if not unranked(trace.name)] or [*traces]
    by_trace = {label: ranking(label) for label in traces}
    rules = rules.under(first.protocol)
    return Comparison(baseline, rules, replicates, traces, combined, ranking(*combined), by_trace)


def _combined(outcomes: list[Outcome]) -> dict[str, float]:
    """Geometric means. A wait counts as at least 1 s, or one idle trace would zero the rest."""
    if len(outcomes) == 1:
        return {name: outcomes[0][name] for name in (*METRICS, *SHARES)}
    means = {
        name: geometric_mean([max(each[name], name.endswith("_wait")) for each in outcomes])
        for name in METRICS
    }
    sums = {name: sum(each[name] for each in outcomes) for name in ("jobs", "total_wait")}
    return means | sums | {name: fmean(each[name] for each in outcomes) for name in SHARES}
