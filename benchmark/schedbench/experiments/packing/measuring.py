"""What a case of packing measures."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.core.schedule import starts_digest
from schedbench.packing.arrivals import LAST
from schedbench.packing.checking import check_packing
from schedbench.packing.reading import OPENB_NODES, load_pods, public_lists
from schedbench.packing.run import HEADLINE, run
from schedbench.packing.workload import PodList
from schedbench.study.case import Values
from schedbench.traces.synthetic import SYNTHETIC


@lru_cache(32)
def pods_of(root: Path, pods: str, nodes: str) -> PodList:
    """Each is a name, or a file of the study."""
    names = SYNTHETIC, OPENB_NODES, *public_lists()
    loaded = load_pods(*(each if each in names else root / each for each in (pods, nodes)))
    return replace(loaded, name=pods)


def figures(pods: PodList, policy: Any, seeds: Iterable[int], curves: bool = False) -> Values:
    """Percentages of the capacity. The first seed's placements go through the checker."""
    runs = [run(pods, policy, seed) for seed in seeds]
    check_packing(runs[0])
    allocation = np.array([each.allocation for each in runs])
    values: Values = {"unallocated": 100 - allocation[:, HEADLINE].mean()}
    for point in (HEADLINE, LAST):
        values[f"allocation_{point}"] = allocation[:, point].mean()
        values[f"by_seed_{point}"] = (100 - allocation[:, point]).round(4)
    values["wide_dropped"] = np.mean([each.wide_dropped for each in runs])
    values["placements"] = starts_digest(np.concatenate([[r.nodes, r.gpus] for r in runs], axis=1))
    values |= {"pods": len(pods.pods), "too_large": int(pods.too_large.sum())}
    values["gpus"] = int(pods.machines["gpus"].sum())
    if curves:
        fragmentation = np.mean([each.fragmentation for each in runs], axis=0)
        values |= {
            "allocation": allocation.mean(axis=0).round(3),
            "fragmentation": fragmentation.round(3),
        }
    return values
