"""The part of params.yaml that says what is learned, and the models that follow from it.

Each learner has a section in each trial: `paper_NAME`, `held_out_NAME` and `transfer.NAME`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    create_model,
    model_validator,
)

from schedbench.batch.comparison.outcome import REPLICATES
from schedbench.batch.spec import Scheduler, names_file
from schedbench.core.formulas import POLICY_NAMES
from schedbench.errors import check_choice
from schedbench.learning.learners import Learner, Settings, learners
from schedbench.learning.task import sign_of
from schedbench.study.params import RulesEntry, Section

ZONES = "ppo"  # In the transfer trial, this learner goes by the name of its environment.


def _known(objective: str) -> str:
    sign_of(objective)
    return objective


class _Trial(Section):
    objective: Annotated[str, AfterValidator(_known)] = "mean_bsld"
    seeds: tuple[NonNegativeInt, ...] = (0,)
    settings: Settings


class _Paper(_Trial):
    traces: tuple[str, ...]
    backfills: tuple[Literal["none", "shadow"], ...] = ("none", "shadow")


class _WithRules(_Trial):
    rules: RulesEntry = Scheduler()


class Heuristics(Section):
    """The rivals of the models: every combination of these, with EASY."""

    policies: tuple[str, ...] = ("fcfs", "sjf")
    backfill_orders: tuple[str, ...] = ("priority", "sjf")
    estimates: tuple[Literal["requested", "history"], ...] = ("requested", "history")

    @model_validator(mode="after")
    def _has_meaning(self) -> Self:
        if not self.schedulers():
            raise ValueError("give at least one of each")
        for scheduler in self.schedulers():
            if not names_file(scheduler.under("standard").policy):
                check_choice("policy", scheduler.policy, POLICY_NAMES)
        return self

    def schedulers(self) -> list[Scheduler]:
        combinations = product(self.policies, self.backfill_orders, self.estimates)
        return [
            Scheduler(policy=policy, backfill_order=order, estimates=estimates)
            for policy, order, estimates in combinations
            if not policy == order == "sjf"  # the same as priority order
        ]


class Testing(Section):
    """How models are tested. Under blind, an evolved model's untrained network is tested too."""

    protocol: Literal["blind", "standard"] = "blind"
    replicates: int = Field(default=REPLICATES, ge=0, le=1000)  # shaken ones, of the test jobs
    heuristics: Heuristics = Heuristics()


class _HeldOut(_WithRules, Testing):
    traces: tuple[str, ...]


class _Transfer(Testing):
    train: tuple[str, ...] = Field(min_length=1)
    test: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _never_seen(self) -> Self:
        if both := set(self.train) & set(self.test):
            raise ValueError(f"{', '.join(sorted(both))} cannot be under both train and test")
        return self


class _Learning(Section):
    quality_band: PositiveFloat = 0.5  # how much worse retrained weights may be, as a share


def _keys(learner: str) -> tuple[str, str, str]:
    held_out = "held_out" if learner == "es" else f"held_out_{learner}"
    return f"paper_{learner}", held_out, "zones" if learner == ZONES else learner


def _params() -> type[Section]:
    def section(base: type[_Trial], learner: Learner) -> tuple[Any, None]:
        own = create_model(
            base.__name__, __base__=base, settings=(learner.settings, learner.settings())
        )
        return own | None, None

    top: dict[str, Any] = {}
    transfer: dict[str, Any] = {}
    for name, learner in learners().items():
        paper, held_out, own = _keys(name)
        top |= {paper: section(_Paper, learner), held_out: section(_HeldOut, learner)}
        transfer[own] = section(_WithRules, learner)
    top["transfer"] = create_model("Transfer", __base__=_Transfer, **transfer) | None, None
    return create_model("Learning", __base__=_Learning, **top)


Params = _params()


@dataclass(frozen=True)
class Training:
    """One model of the study."""

    trial: Literal["paper", "held-out", "transfer"]
    learner: str
    traces: tuple[str, ...]
    rules: Scheduler
    section: Any  # of params.yaml
    seed: int
    testing: Testing = field(default_factory=lambda: Testing(replicates=0))

    @property
    def protocol(self) -> str:
        return "rlscheduler" if self.trial == "paper" else self.testing.protocol

    @property
    def path(self) -> str:
        folder = f"{self.protocol}/{self.traces[0]}"
        if self.trial == "transfer":
            folder = "zones" if self.learner == ZONES else "transfer"
            folder = f"blind/{folder}" if self.protocol == "blind" else folder
        backfill = self.rules.changes["backfill"]
        return f"models/{folder}/{self.learner}-{backfill}-seed{self.seed}.safetensors"

    @property
    def described(self) -> dict[str, Any]:
        """All that decides the weights, other than the jobs and the code."""
        return {
            "traces": list(self.traces),
            "rules": self.rules.changes,
            "objective": self.section.objective,
            "settings": self.section.settings.model_dump(mode="json", exclude_defaults=True),
            "seed": self.seed,
            "protocol": self.protocol,
        }


def trainings(params: Any) -> Iterator[Training]:
    for name, learner in learners().items() if params else ():
        paper, held_out, transfer = _keys(name)
        if own := getattr(params, paper):
            for trace, backfill, seed in product(own.traces, own.backfills, own.seeds):
                yield Training("paper", name, (trace,), Scheduler(backfill=backfill), own, seed)
        if own := getattr(params, held_out):
            for trace, seed in product(own.traces, own.seeds):
                rules = learner.playing(own.rules)
                yield Training("held-out", name, (trace,), rules, own, seed, own)
        if own := getattr(params.transfer, transfer, None):
            rules = learner.playing(own.rules)
            for seed in own.seeds:
                logs = params.transfer.train
                yield Training("transfer", name, logs, rules, own, seed, params.transfer)
