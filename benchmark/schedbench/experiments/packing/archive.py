"""The authors' archived runs, and the stage that checks every point of them."""

import csv
import gzip
import json
from collections import defaultdict
from statistics import fmean
from typing import Any

import numpy as np

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.experiments.packing.measuring import pods_of
from schedbench.packing.arrivals import LAST
from schedbench.packing.reading import OPENB_NODES, PREFIX
from schedbench.packing.run import HEADLINE, load_policy, run
from schedbench.packing.workload import PodList
from schedbench.parallel.sweep import sweep
from schedbench.storage import write_file
from schedbench.study.case import Expected
from schedbench.study.study import EXPECTED, Study
from schedbench.traces.sources import MissingTraceError

CHECKED = "reports/fgd-archive.json"
TOLERANCE, OF_RANDOM = 0.01, 0.75  # for one run, and for the mean of ten random ones
Curves = dict[tuple[int, str], list[float]]  # by seed and measure


def expected_ends(study: Study) -> dict[tuple[str, str], dict[str, Expected]]:
    """By list and policy: the archive's mean allocations at two demands."""
    runs = defaultdict(list)
    for row in study.expected_if_any("fgd_runs.csv"):
        runs[PREFIX + row["trace"], row["policy"]].append(row)
    return {
        key: {
            name: Expected(fmean(float(row[name]) for row in rows), _tolerance(key[1]))
            for name in (f"allocation_{HEADLINE}", f"allocation_{LAST}")
        }
        for key, rows in runs.items()
    }


def _tolerance(policy: str) -> float:
    return OF_RANDOM if policy == "random" else TOLERANCE


def check(study: Study) -> None:
    """Check every archived run. A list that is missing keeps its earlier findings."""
    archived: dict[tuple[str, str], Curves] = defaultdict(dict)
    if not (source := study.root / EXPECTED / "fgd_curves.csv.gz").is_file():
        raise SchedbenchError(f"This stage needs {source}. Restore it.")
    for name, policy, seed, measure, *points in [
        *csv.reader(gzip.decompress(source.read_bytes()).decode().splitlines())
    ][1:]:
        archived[PREFIX + name, policy][int(seed), measure] = [*map(float, points)]
    tasks, path = {}, study.root / CHECKED
    for (name, policy), curves in archived.items():
        try:
            tasks[f"{name}/{policy}"] = pods_of(study.root, name, OPENB_NODES), policy, curves
        except MissingTraceError:
            if study.strict:
                raise
    found = json.loads(path.read_bytes()) if path.is_file() else {}
    found |= dict(zip(tasks, sweep(_against, tasks.values(), description="Packing"), strict=True))
    lines = (f"{json.dumps(key)}: {json.dumps(each)}" for key, each in sorted(found.items()))
    write_file(path, "{\n" + ",\n".join(lines) + "\n}\n")
    if wrong := [key for key in tasks if found[key]["matched"] < found[key]["compared"]]:
        raise SchedbenchError(f"These differ from the archive: {', '.join(wrong)}. See {CHECKED}.")
    note(f"{len(tasks)} of {len(archived)} pairs of list and policy were checked, and all match.")


def _against(pods: PodList, policy: str, curves: Curves) -> dict[str, Any]:
    """A run is compared at all its points. Random ones are compared as a mean, at two."""
    seeds = sorted({seed for seed, _ in curves})
    runs = {seed: run(pods, load_policy(policy), seed) for seed in seeds}
    gaps = {key: getattr(runs[key[0]], key[1]) - points for key, points in curves.items()}
    if policy == "random":
        errors = np.abs(
            np.mean([gaps[seed, "allocation"][[HEADLINE, LAST]] for seed in seeds], axis=0)
        )
    else:
        errors = np.array(
            [max(np.abs(g).max() for k, g in gaps.items() if k[0] == s) for s in seeds]
        )
    matched = int(np.sum(errors <= _tolerance(policy)))
    return {"compared": len(errors), "matched": matched, "worst": round(float(errors.max()), 3)}
