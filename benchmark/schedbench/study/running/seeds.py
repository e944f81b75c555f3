"""Training one task with several seeds, here or on a cluster."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from schedbench.learning.evolution_settings import EvolutionSettings
from schedbench.learning.learners import train
from schedbench.learning.ppo_settings import PPOSettings
from schedbench.learning.task import Task
from schedbench.scorers.model_file import Model
from schedbench.scorers.network import Layer
from schedbench.study.running.executors import cluster_address
from schedbench.study.running.sweep import sweep


def train_seeds(
    task: Task,
    settings: EvolutionSettings | PPOSettings,
    seeds: Sequence[int],
    *,
    scheduler: str | None = None,
    checkpoint: Path | None = None,
) -> list[Model]:
    """A model for each seed.

    With a `checkpoint`, an interrupted run keeps its finished seeds in a journal beside that file.
    On this machine it also keeps the seed that was under way.
    """
    journal = checkpoint.with_suffix(".journal") if checkpoint and len(seeds) > 1 else None
    own_disk = None if cluster_address(scheduler) else checkpoint
    tasks = [(replace(task, seed=seed), settings, own_disk) for seed in seeds]
    trained = sweep(
        _train, tasks, scheduler=scheduler, resume=journal, description="Training", in_turn=True
    )
    if journal:
        journal.unlink()
    return [_model(**each) for each in trained]


def _model(layers: list[list[Any]], **description: Any) -> Model:
    return Model(tuple(Layer(*layer) for layer in layers), **description)


def _train(
    task: Task, settings: EvolutionSettings | PPOSettings, checkpoint: Path | None
) -> dict[str, Any]:
    """The model in the plain types that a journal keeps."""
    model = train(task, settings, checkpoint)
    return asdict(model) | {"layers": [list(layer) for layer in model.layers]}
