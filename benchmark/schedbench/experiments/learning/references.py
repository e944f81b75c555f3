"""The SJF references of each trace.

Their summaries are committed, and are all that a training stage knows of its trace. A missing
trace keeps its summary, so its absence never looks like a change.
"""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from schedbench.arrays import Floats
from schedbench.batch.simulation import run as simulate
from schedbench.batch.spec import Scheduler
from schedbench.console import progress
from schedbench.experiments.learning.params import ZONES, trainings
from schedbench.host import usable_cores
from schedbench.learning.learners import learners
from schedbench.learning.references import WINDOW, window_references
from schedbench.learning.task import PAPER_JOBS
from schedbench.storage import replacing, write_file
from schedbench.study.records import file_stem, plain
from schedbench.study.study import MANIFEST, Study

FORMAT_VERSION = 1
SUMMARIES, TABLES = "references", "data/references"
WHOLE = {
    "easy": Scheduler(policy="sjf"),
    "zones": learners()[ZONES].playing(Scheduler(policy="sjf")),
}


def run(study: Study) -> None:
    hashes = json.loads((study.root / MANIFEST).read_bytes())
    here = [name for name in study.trace_names if hashes.get(name)]
    for folder in (TABLES, SUMMARIES):
        (study.root / folder).mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(usable_cores()) as pool, progress("References", len(here)) as advance:
        for name, summary in zip(here, pool.map(partial(_summarise, study), here), strict=True):
            head = {"format_version": FORMAT_VERSION, "trace": name, "text_sha256": hashes[name]}
            _write(_summary_path(study, name), head | summary)
            advance(1)
    if study.params.learning and (transfer := study.params.learning.transfer):
        # A stage's dependencies cannot be a list from params.yaml, so one file stands for them all.
        paths = {name: _summary_path(study, name) for name in transfer.train}
        parts = {
            name: json.loads(path.read_bytes()) for name, path in paths.items() if path.exists()
        }
        whole = {name: [part["text_sha256"], part["whole"]] for name, part in parts.items()}
        _write(study.root / SUMMARIES / "transfer.json", {"format_version": FORMAT_VERSION} | whole)


def window_table(study: Study, name: str, backfill: str, jobs: int) -> Floats:
    """The reference of each training window: as this stage stored it, or else computed now."""
    path = _table_path(study, name, backfill, jobs)
    return np.load(path) if path.is_file() else _compute(study, name, backfill, jobs)


def _summarise(study: Study, name: str) -> dict[str, Any]:
    trace = study.trace(name, "standard")  # as the summaries' format defines them
    whole = {rules: simulate(trace, config).metrics.mean_bsld for rules, config in WHOLE.items()}
    windows = {}
    for backfill, jobs in _window_kinds(study, name):
        table = _compute(study, name, backfill, jobs)
        with replacing(_table_path(study, name, backfill, jobs)) as scratch:
            np.save(scratch, table)
        windows[f"{backfill}-{jobs}"] = {
            "windows": len(table),
            "median": np.median(table),
            "mean": table.mean(),
            "sha256": hashlib.sha256(table.astype("<f8").tobytes()).hexdigest(),
        }
    return {"whole": whole, "windows": windows}


def _window_kinds(study: Study, name: str) -> list[tuple[str, int]]:
    """The windows to compute. Both backfills are included, so dropping one retrains nothing."""
    sizes = {
        window(training.section.settings)
        if (window := learners()[training.learner].window)
        else WINDOW
        for training in trainings(study.params.learning)
        if training.trial != "transfer" and name in training.traces
    }
    return [(backfill, jobs) for jobs in sorted(sizes) for backfill in ("none", "shadow")]


def _compute(study: Study, name: str, backfill: str, jobs: int) -> Floats:
    trace = study.trace(name, "rlscheduler")
    trained_on = trace.window(0, min(PAPER_JOBS, len(trace)))
    return window_references(trained_on, Scheduler(backfill=backfill), min(jobs, len(trained_on)))


def _summary_path(study: Study, name: str) -> Path:
    return study.root / SUMMARIES / f"{file_stem(name)}.json"


def _table_path(study: Study, name: str, backfill: str, jobs: int) -> Path:
    return study.root / TABLES / f"{file_stem(name)}-{backfill}-{jobs}.npy"


def _write(path: Path, content: dict[str, Any]) -> None:
    write_file(path, json.dumps(plain(content), indent=2) + "\n")
