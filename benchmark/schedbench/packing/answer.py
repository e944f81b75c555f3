"""`schedbench.pack`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from schedbench.errors import check_count
from schedbench.packing.arrivals import MOST_SEED
from schedbench.packing.policies import PackingPolicy
from schedbench.packing.reading import Source, load_pods
from schedbench.packing.report import figures_of, packing_document
from schedbench.packing.run import BUILT_IN, FGD, SEEDS, load_policy, run
from schedbench.parallel.sweep import sweep
from schedbench.plugins.files import files_named, name_of
from schedbench.reporting.answer import Answer

MOST_SEEDS = 1000
PolicyGiven = Source | PackingPolicy


class Packer(NamedTuple):
    """How one policy did. The figures are percentages of the cluster's GPUs."""

    policy: str
    unallocated: float  # at a demand of 100%, as a mean over the seeds
    low: float | None  # This and the next are its 95% interval, given five seeds or more.
    high: float | None
    verdict: str  # against fgd, or else against the first policy
    allocation: list[float]  # at each demand from 0 to 130%
    fragmentation: list[float]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Packing(Answer):
    """The answer of `pack`. Its `to_frame()` has a row for each policy and demand."""

    unallocated: float  # This and the next two are the first policy's.
    allocation: list[float]
    fragmentation: list[float]
    policies: list[Packer]  # the best first
    too_large: int  # the pods that no node could ever hold


def pack(
    pods: Source,
    policy: PolicyGiven | Iterable[PolicyGiven] = (),
    *,
    seed: int | Iterable[int] = SEEDS,
    nodes: Source | None = None,
    only: bool = False,
) -> Packing:
    """Pack pods onto a cluster, and rank policies by the GPUs that they leave unallocated.

    Args:
        pods: The name of a public list, `synthetic`, or a CSV file.
        policy: One or several: a name, a model file, FILE.py:FUNCTION, or a function
            `(pod, node) -> score`, of which the highest wins. By default, all the built-in ones.
        seed: One or several. Each gives an order of arrival. By default, the paper's ten.
        nodes: A CSV file of the cluster's nodes. By default, those of the public lists.
        only: Do not run the built-in policies beside one of your own.
    """
    given: list[Any] = (
        [policy] if isinstance(policy, str | os.PathLike) or callable(policy) else [*policy]
    )
    seeds = [
        *dict.fromkeys(seed if isinstance(seed, Iterable) and not isinstance(seed, str) else [seed])
    ]
    check_count("The number of seeds", len(seeds), 1, MOST_SEEDS)
    for each in seeds:
        check_count("A seed", each, 0, MOST_SEED)
    is_own = any(each not in BUILT_IN for each in given)
    loaded: dict[str, Any] = {}
    for each in dict.fromkeys([*given, *(BUILT_IN if not given or (is_own and not only) else ())]):
        name = name_of(each) if callable(each) else str(each)
        taken = name in loaded or (callable(each) and name in BUILT_IN)
        loaded[f"{name} ({len(loaded) + 1})" if taken else name] = load_policy(each)
    workload = load_pods(pods, nodes)
    tasks = [(workload, each, int(number)) for each in loaded.values() for number in seeds]
    done = iter(sweep(run, tasks, description="Packing") if len(tasks) > 1 else [run(*tasks[0])])
    runs = {name: [next(done) for _ in seeds] for name in loaded}
    baseline = FGD if FGD in runs else next(iter(runs))
    figures = [
        figures_of(n, own, None if n == baseline else runs[baseline]) for n, own in runs.items()
    ]
    report = packing_document(workload, [*map(int, seeds)], figures)
    return Packing(
        **{
            name: report.data[name]
            for name in ("unallocated", "allocation", "fragmentation", "too_large")
        },
        policies=[Packer(*(p[name] for name in Packer._fields)) for p in report.data["policies"]],
        _report=lambda _: report,
        _inputs=[*workload.files, *files_named(given)],
    )
