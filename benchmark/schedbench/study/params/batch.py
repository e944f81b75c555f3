"""The parts of params.yaml that name traces and batch schedulers."""

from collections import Counter
from datetime import date
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from schedbench.batch.config import Config, Multifactor
from schedbench.batch.scorer import POLICY_NAMES
from schedbench.plugins.files import names_function
from schedbench.study.params.section import Section


class TraceEntry(Section):
    """A catalogue name or a path, alone or with options."""

    name: str
    path: str | None = None
    procs: PositiveInt | None = None
    partition: str | None = None
    since: date | None = None
    until: date | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, entry: Any) -> Any:
        if not isinstance(entry, str):
            return entry
        name = PurePath(entry).name
        for suffix in (".gz", ".bz2", ".xz", ".swf", ".txt"):
            name = name.removesuffix(suffix)
        return {"name": name} if name == entry else {"name": name, "path": entry}

    @property
    def options(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"name", "path"}, exclude_none=True)


def _distinct(traces: tuple[TraceEntry, ...]) -> tuple[TraceEntry, ...]:
    for name, count in Counter(trace.name for trace in traces).items():
        if count > 1:
            raise ValueError(f"{count} traces are called {name}; give each a name and a path")
    return traces


TraceList = Annotated[tuple[TraceEntry, ...], AfterValidator(_distinct)]


class Rules(Section):
    """The arguments of `simulate`, other than the policy."""

    backfill: str = "easy"
    backfill_order: str = "priority"
    estimates: str = "requested"
    selection: str | None = None
    reservations: int | Literal["all"] = 1
    depth: int | None = None
    starvation_limit: int | None = None
    warm_start: bool = False
    seed: int = 0

    def config(self, policy: Any = "fcfs") -> Config:
        return Config(policy=policy, **{name: getattr(self, name) for name in Rules.model_fields})

    @property
    def changes(self) -> dict[str, Any]:
        """The backfill, and whatever else is not at its default."""
        changed = self.model_dump(include=set(Rules.model_fields), exclude_defaults=True)
        return {"backfill": self.backfill} | changed


class Scheduler(Rules):
    """A policy's name alone, or a policy with rules."""

    policy: str = "fcfs"
    weights: Multifactor | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, entry: Any) -> Any:
        return {"policy": entry} if isinstance(entry, str) else entry

    @model_validator(mode="after")
    def _has_meaning(self) -> Self:
        if not (self.policy in POLICY_NAMES or self.in_file):
            raise ValueError(
                f"unknown policy {self.policy!r}; give FILE.py:FUNCTION, a model file, or one of "
                + ", ".join(POLICY_NAMES)
            )
        if self.weights and self.policy != "multifactor":
            raise ValueError("only policy multifactor has weights")
        self.config(self.policy).under("standard")
        return self

    @property
    def in_file(self) -> bool:
        return names_function(self.policy) or self.policy.endswith(".safetensors")

    def policy_in(self, root: Path) -> str | Multifactor:
        return str(root / self.policy) if self.in_file else self.weights or self.policy

    @property
    def described(self) -> dict[str, Any]:
        weights = {"weights": vars(self.weights)} if self.weights else {}
        return {"policy": self.policy} | self.changes | weights


class BatchParams(Section):
    protocol: Literal["blind", "standard"] = "standard"
    replicates: int = Field(default=0, ge=0, le=1000)  # shaken ones, of each log that may rank
    also_standard: bool = False  # to show how its leak would move a ranking under blind
    schedulers: tuple[Scheduler, ...] = ()  # FCFS and SJF with EASY are always run as well
