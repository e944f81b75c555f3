"""A learner's state on disk, so that a killed run can resume."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import make_dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from schedbench import __version__
from schedbench.batch.spec import OPTIONS, Scheduler
from schedbench.console import note
from schedbench.learning.task import Task
from schedbench.storage import write_file
from schedbench.traces.trace import COLUMNS

FORMAT_VERSION = 1


class Saved(NamedTuple):
    arrays: dict[str, np.ndarray]
    facts: dict[str, Any]


class Checkpoint:
    """The checkpoint of one run. With no path, nothing is saved.

    `settings` is anything whose `repr` tells runs apart, such as a dataclass or a pydantic model.
    """

    def __init__(self, path: Path | None, task: Task, settings: object) -> None:
        self._path = path
        self._run = _run_key(task, settings) if path else ""

    def save(self, arrays: Mapping[str, np.ndarray], facts: Mapping[str, Any]) -> None:
        """Replace the checkpoint in one move. `facts` is anything that JSON can hold."""
        if self._path is not None:
            tensors = {name: np.array(array, order="C") for name, array in arrays.items()}
            metadata = {"run": self._run, "facts": json.dumps(facts)}
            metadata["digest"] = _digest(tensors, metadata["facts"])
            write_file(self._path, safetensors.numpy.save(tensors, metadata))

    def load(self) -> Saved | None:
        """What this same run last saved, or None if it must start afresh."""
        if self._path is None or not self._path.is_file():
            return None
        try:
            with safetensors.safe_open(self._path, framework="numpy") as file:
                metadata, names = file.metadata() or {}, file.keys()
                arrays = {name: file.get_tensor(name) for name in names}
        except safetensors.SafetensorError:
            metadata, arrays = {}, {}
        if metadata.get("digest") != _digest(arrays, metadata.get("facts", "")):
            note(f"The checkpoint {self._path} is damaged. Training starts afresh.")
        elif metadata.get("run") != self._run:
            note(f"The checkpoint {self._path} is from another run. Training starts afresh.")
        else:
            note(f"Resuming from {self._path}.")
            return Saved(arrays, json.loads(metadata["facts"]))
        return None

    def discard(self) -> None:
        """Call when training is over, so that the next run really trains."""
        if self._path is not None:
            self._path.unlink(missing_ok=True)


def _run_key(task: Task, settings: object) -> str:
    text = repr((FORMAT_VERSION, __version__, replace(task, config=_rules(task.config)), settings))
    digest = hashlib.sha256(text.encode())
    for trace in (*task.train, *task.validation):
        for column in COLUMNS[: COLUMNS.index("queue")]:  # No learner reads the later ones.
            digest.update(getattr(trace, column).tobytes())
    return digest.hexdigest()


def _rules(scheduler: Scheduler) -> Any:
    """As format 1 spells them. A later option counts only where it is set."""
    first = list(OPTIONS)[: list(OPTIONS).index("seed") + 1]
    rules = {"policy": "fcfs"} | {name: getattr(scheduler, name) for name in first}
    rules |= {name: value for name, value in scheduler.changes.items() if name not in first}
    return make_dataclass("Config", rules)(**rules)


def _digest(arrays: Mapping[str, np.ndarray], facts: str) -> str:
    digest = hashlib.sha256(facts.encode())
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()
