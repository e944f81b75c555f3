"""Choosing the batch learner that some settings belong to, and importing only that one."""

import threading
from pathlib import Path

from schedbench.arrays import Floats
from schedbench.learning.evolution_settings import EvolutionSettings
from schedbench.learning.ppo_settings import PPOSettings
from schedbench.learning.task import Task
from schedbench.scorers.model_file import Model

_torch_turn = threading.Lock()  # torch has one random generator for the whole process


def train(
    task: Task,
    settings: EvolutionSettings | PPOSettings,
    checkpoint: Path | None,
    references: Floats | None = None,
) -> Model:
    if isinstance(settings, EvolutionSettings):
        from schedbench.learning.evolution import train_evolution

        return train_evolution(task, settings, checkpoint=checkpoint)
    from schedbench.learning.ppo import train_ppo

    with _torch_turn:
        return train_ppo(task, settings, references=references, checkpoint=checkpoint)
