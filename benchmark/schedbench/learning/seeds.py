"""Training one task with several seeds, here or on a cluster."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from schedbench.learning.learners import Settings, learner_named
from schedbench.learning.task import Task
from schedbench.nets.model_file import Model
from schedbench.nets.network import Layer
from schedbench.parallel.sweep import cluster_address, sweep

_NETWORKS = ("layers", "forecaster")


def train_seeds(
    task: Task,
    learner: str,
    settings: Settings,
    seeds: Sequence[int],
    *,
    dask: str | None = None,
    checkpoint: Path | None = None,
) -> list[Model]:
    """A model for each seed.

    With a `checkpoint`, an interrupted run keeps its finished seeds in a journal beside that file.
    On this machine it also keeps the seed that was under way.
    """
    journal = checkpoint.with_suffix(".journal") if checkpoint and len(seeds) > 1 else None
    own_disk = None if cluster_address(dask) else checkpoint
    tasks = [(replace(task, seed=seed), learner, settings, own_disk) for seed in seeds]
    trained = sweep(_train, tasks, dask=dask, resume=journal, description="Training", in_turn=True)
    if journal:
        journal.unlink()
    return [_model(**each) for each in trained]


def _model(**plain: Any) -> Model:
    plain |= {name: tuple(Layer(*layer) for layer in plain.get(name, ())) for name in _NETWORKS}
    return Model(**plain)


def _train(task: Task, learner: str, settings: Settings, checkpoint: Path | None) -> dict[str, Any]:
    """The model in the plain types that a journal keeps."""
    model = learner_named(learner).train(task, settings, checkpoint)
    return asdict(model) | {name: [*map(list, getattr(model, name))] for name in _NETWORKS}
