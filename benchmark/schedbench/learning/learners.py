"""What a batch learner is. Each is a folder beside this file, whose learner.py has a `LEARNER`."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from schedbench import learning
from schedbench.batch.scorer import model_of
from schedbench.batch.spec import Scheduler
from schedbench.errors import SchedbenchError, check_choice
from schedbench.learning.task import Task
from schedbench.nets.model_file import Model
from schedbench.nets.network import Layer


class Settings(BaseModel):
    """A learner's settings. They import no heavy library, so that any study can validate them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True, kw_only=True)
class Learner:
    settings: type[Settings]
    trainer: str  # MODULE:FUNCTION, called with (task, settings, checkpoint=...) for a Model
    title: str  # of its policies, in the reports
    steps: str = "steps"  # what its curve is counted in
    rules: Mapping[str, str] = field(default_factory=dict)  # its defaults under blind and standard
    window: Callable[[Any], int] | None = None  # if it takes `references=`, their windows' length
    # If it begins from a fixed network, that one's layers, for rules with a backfill or with none.
    first_layers: Callable[[Model, bool], tuple[Layer, ...]] | None = None

    def is_untrained(self, model: Model) -> bool:
        """Whether a model's weights are still those that its training began with."""
        starts = [self.first_layers(model, each) for each in (True, False) if self.first_layers]
        return any(np.array_equal(model.layers[0].weight, start[0].weight) for start in starts)

    def playing(self, rules: Scheduler) -> Scheduler:
        """The rules, with this learner's defaults wherever they leave the choice open."""
        own: dict[str, Any] = {k: v for k, v in self.rules.items() if getattr(rules, k) is None}
        return replace(rules, **own)

    def train(self, task: Task, settings: Settings, checkpoint: Path | None, **more: Any) -> Model:
        return pkgutil.resolve_name(self.trainer)(task, settings, checkpoint=checkpoint, **more)


@cache
def learners() -> dict[str, Learner]:
    files = sorted(file for home in learning.__path__ for file in Path(home).glob("*/learner.py"))
    names = [file.parent.name for file in files]
    return {
        name: pkgutil.resolve_name(f"{learning.__name__}.{name}.learner:LEARNER") for name in names
    }


def learner_named(name: str) -> Learner:
    check_choice("learner", name, learners())
    return learners()[name]


def untrained(scheduler: Scheduler) -> Scheduler:
    """The same scheduler, with its loaded model as that was before evolution."""
    model = model_of(scheduler.policy)
    learner = model and learners().get(model.training.get("learner", ""))
    if not (model and learner and learner.first_layers):
        raise SchedbenchError("Only an evolved model can be run untrained.")
    layers = learner.first_layers(model, scheduler.backfill != "none")
    return replace(scheduler, policy=replace(model, layers=layers))
