"""The ranking of packing policies, and their curves."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from schedbench.core.statistics import Interval, mean_interval
from schedbench.packing.arrivals import LAST
from schedbench.packing.run import BUILT_IN, HEADLINE, Packed
from schedbench.packing.workload import WHOLE, PodList
from schedbench.reporting.document import Document, Picture, Table, bold
from schedbench.reporting.figures import COLOURS, Figure, label, legend_above
from schedbench.reporting.provenance import made_from
from schedbench.reporting.wording import NOTHING, counted, verdict
from schedbench.traces.text import text_sha256

TERMS = (
    f"A {bold('pod')} is a task that needs CPUs, memory and GPUs on one node, and may share a GPU. "
    "Pods arrive one at a time and never leave, and one that fits nowhere is dropped. The "
    f"{bold('demand')} is the GPUs that have been asked for so far, as a percentage of the "
    "cluster's. Policies are ranked by the GPUs that are still unallocated at a demand of "
    f"{HEADLINE}%. A {bold('seed')} fixes the order of the pods."
)
_NAMED = 3  # of the pods that are too large
_FROM = 70  # the demand from which unallocated GPUs are drawn


def _spelt(estimate: Interval, sign: str = "") -> str:
    value, low, high = estimate
    return f"{value:{sign}.2f}" + ("" if low is None else f" ({low:{sign}.2f} to {high:{sign}.2f})")


def _gap(own: ArrayLike, baseline: ArrayLike) -> Interval:
    return mean_interval(np.subtract(own, baseline))


class Left(NamedTuple):
    """What a policy leaves. The first two are its unallocated GPUs by seed."""

    at_headline: ArrayLike
    at_last: ArrayLike
    wide_dropped: float


def ranking_table(left: Mapping[str, Left], baseline: str) -> Table:
    rows = []
    for name, (first, last, wide_dropped) in left.items():
        gap = _gap(first, left[baseline].at_headline)
        against = ("baseline", NOTHING) if name == baseline else (verdict(gap, 0), _spelt(gap, "+"))
        rows.append(
            [
                name,
                against[0],
                _spelt(mean_interval(first)),
                against[1],
                _spelt(mean_interval(last)),
                f"{wide_dropped:.0f}%",
            ]
        )
    header = (
        "policy",
        "verdict",
        f"unallocated\nat {HEADLINE}%",
        f"difference\nfrom {baseline}",
        f"unallocated\nat {LAST}%",
        "widest pods\ndropped",
    )
    caption = (
        "Unallocated GPUs are percentages of the cluster's, as means over the seeds. With five "
        "seeds or more they have 95% intervals, and the verdict compares the same seeds. The "
        f"widest pods are those of the most GPUs, and are counted up to a demand of {HEADLINE}%."
    )
    return Table(header, rows, 2, caption)


def draw_curves(curves: Mapping[str, tuple[ArrayLike, ArrayLike]], figure: Figure) -> None:
    """From each policy's allocation and fragmentation, at every demand."""
    left, right = figure.subplots(1, 2)
    every = ((colour, line) for line in cycle(("-", "--", ":")) for colour in COLOURS)
    looks = dict(zip(dict.fromkeys([*BUILT_IN, *curves]), every, strict=False))
    for name, (allocation, fragmentation) in curves.items():
        colour, line = looks[name]
        style: dict[str, Any] = {"color": colour, "linestyle": line, "label": label(name, 1.1)}
        left.plot(range(_FROM, LAST + 1), 100 - np.asarray(allocation)[_FROM:], **style)
        right.plot(fragmentation, **style)
    left.set(xlabel="Demand (%)", ylabel="Unallocated GPUs (%)", ylim=0)
    right.set(xlabel="Demand (%)", ylabel="Free GPUs that a typical pod cannot use (%)", ylim=0)
    legend_above(figure, across=len(BUILT_IN))


def figures_of(
    name: str, runs: Sequence[Packed], baseline: Sequence[Packed] | None
) -> dict[str, Any]:
    """A policy's entry in the JSON. `baseline` is None for the baseline itself."""
    left, others = (
        [100 - each.allocation[HEADLINE] for each in own] for own in (runs, baseline or runs)
    )
    gap, last = _gap(left, others), [100 - each.allocation[LAST] for each in runs]
    return {
        "policy": name,
        **dict(zip(("unallocated", "low", "high"), mean_interval(left), strict=True)),
        **dict(zip(("difference", "difference_low", "difference_high"), gap, strict=True)),
        "verdict": verdict(gap, 0) if baseline else "baseline",
        "unallocated_by_seed": [*map(float, left)],
        "last_unallocated_by_seed": [*map(float, last)],
        "wide_dropped": fmean(each.wide_dropped for each in runs),
        **{
            curve: np.mean([getattr(each, curve) for each in runs], axis=0).round(6).tolist()
            for curve in ("allocation", "fragmentation")
        },
    }


def packing_document(pods: PodList, seeds: list[int], policies: list[dict[str, Any]]) -> Document:
    """The first policy's curves are also at the top of the JSON."""
    ranked = sorted(policies, key=lambda each: round(each["unallocated"], 6))
    baseline, best = next(p["policy"] for p in policies if p["verdict"] == "baseline"), ranked[0]
    large = [pod.name for pod, is_large in zip(pods.pods, pods.too_large, strict=True) if is_large]
    named = f", such as {', '.join(large[:_NAMED])}" if all(large[:_NAMED]) else ""
    caveat = (
        f"No node could ever hold {counted(len(large), 'pod')} of the list{named}. Such pods "
        "still count as demand, and every policy drops them."
    )
    if 2 * len(large) > len(pods.pods):
        caveat += " Check that both files count CPUs in thousandths, and memory in MiB."
    absent = (
        f"Some pods name a model of GPU that no node has: {', '.join(pods.absent_models[:_NAMED])}."
    )
    figure = partial(
        draw_curves, {p["policy"]: (p["allocation"], p["fragmentation"]) for p in ranked}
    )
    by_seed = {
        p["policy"]: Left(
            p["unallocated_by_seed"], p["last_unallocated_by_seed"], p["wide_dropped"]
        )
        for p in ranked
    }
    sizes = {"pods": len(pods.pods), "nodes": len(pods.nodes), "gpus": pods.capacity // WHOLE}
    summary = (
        f"{bold(best['policy'])} leaves {best['unallocated']:.2f}% of the GPUs unallocated, or "
        f"{best['unallocated'] * sizes['gpus'] / 100:,.0f} of {sizes['gpus']:,}. The list of "
        f"{counted(sizes['pods'], 'pod')} was packed onto "
        f"{counted(sizes['nodes'], 'node')} with {counted(len(seeds), 'seed')}."
    )
    return Document(
        f"Packing {pods.name}",
        [
            summary,
            ranking_table(by_seed, baseline),
            Picture("curves", "Each policy's curves", figure),
            TERMS,
        ],
        caveats=[text for text, holds in ((caveat, large), (absent, pods.absent_models)) if holds],
        origin=made_from({file.name: text_sha256(file) for file in pods.files}),
        figure=figure,
        data={"list": pods.name, **sizes, "too_large": len(large), "seeds": seeds}
        | {
            key: policies[0][key]
            for key in ("policy", "unallocated", "allocation", "fragmentation")
        }
        | {"policies": ranked},
        records=lambda: (
            {
                "policy": p["policy"],
                "demand": x,
                "allocation": p["allocation"][x],
                "fragmentation": p["fragmentation"][x],
            }
            for p in ranked
            for x in range(LAST + 1)
        ),
    )
