"""A learner's state on disk, so that a killed run can resume."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from schedbench import __version__
from schedbench.console import note
from schedbench.learning.task import Task
from schedbench.plugins.fingerprint import fingerprint
from schedbench.storage import write_file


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
    config = replace(task.config, policy="")  # That is the file to be written.
    return fingerprint((__version__, replace(task, config=config), repr(settings)))


def _digest(arrays: Mapping[str, np.ndarray], facts: str) -> str:
    digest = hashlib.sha256(facts.encode())
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()
