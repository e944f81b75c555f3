"""What a batch learner is. Each is a folder beside this file, whose learner.py has a `LEARNER`."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from schedbench import learning
from schedbench.batch.spec import Scheduler
from schedbench.errors import check_choice
from schedbench.learning.task import Task
from schedbench.nets.model_file import Model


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
    is_untrained: Callable[[Model], bool] = lambda _: False  # by its weights, if they can tell

    def playing(self, rules: Scheduler) -> Scheduler:
        """With this learner's defaults where `rules` leaves the choice open."""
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
