"""The part of params.yaml that says what is learned, and the models that follow from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, model_validator

from schedbench.learning.evolution_settings import EvolutionSettings
from schedbench.learning.objectives import sign_of
from schedbench.learning.ppo_settings import PPOSettings
from schedbench.study.params.batch import Rules, Scheduler
from schedbench.study.params.section import Section

ZONES_RULES = Rules(backfill="next-release", selection="commit")


def _known(objective: str) -> str:
    sign_of(objective)
    return objective


class _Learner(Section):
    objective: Annotated[str, AfterValidator(_known)] = "mean_bsld"
    seeds: tuple[NonNegativeInt, ...] = (0,)


class _Paper(_Learner):
    traces: tuple[str, ...]
    backfills: tuple[Literal["none", "shadow"], ...] = ("none", "shadow")


class PaperPPO(_Paper):
    settings: PPOSettings = PPOSettings()


class PaperES(_Paper):
    settings: EvolutionSettings = EvolutionSettings()


class _Evolved(_Learner):
    rules: Rules = Rules()
    settings: EvolutionSettings = EvolutionSettings()

    @model_validator(mode="after")
    def _has_meaning(self) -> Self:
        self.rules.config("a model").under("standard")
        return self


class Heuristics(Section):
    """The rivals of the held-out models: every combination of these, with EASY."""

    policies: tuple[str, ...] = ("fcfs", "sjf")
    backfill_orders: tuple[str, ...] = ("priority", "sjf")
    estimates: tuple[Literal["requested", "history"], ...] = ("requested", "history")

    @model_validator(mode="after")
    def _has_meaning(self) -> Self:
        if not self.schedulers():
            raise ValueError("give at least one of each")
        return self

    def schedulers(self) -> list[Scheduler]:
        combinations = product(self.policies, self.backfill_orders, self.estimates)
        return [
            Scheduler(policy=policy, backfill_order=order, estimates=estimates)
            for policy, order, estimates in combinations
            if not policy == order == "sjf"  # the same as priority order
        ]


class HeldOut(_Evolved):
    traces: tuple[str, ...]
    heuristics: Heuristics = Heuristics()


class TransferZones(_Learner):
    settings: PPOSettings = PPOSettings()


class Transfer(Section):
    train: tuple[str, ...] = Field(min_length=1)
    test: tuple[str, ...]
    es: _Evolved | None = None
    zones: TransferZones | None = None

    @model_validator(mode="after")
    def _never_seen(self) -> Self:
        if both := set(self.train) & set(self.test):
            raise ValueError(f"{', '.join(sorted(both))} cannot be under both train and test")
        return self


@dataclass(frozen=True)
class Training:
    """One model of the study."""

    experiment: Literal["paper", "held-out", "transfer"]
    traces: tuple[str, ...]
    rules: Rules
    objective: str
    settings: PPOSettings | EvolutionSettings
    seed: int

    @property
    def learner(self) -> str:
        return "ppo" if isinstance(self.settings, PPOSettings) else "es"

    @property
    def protocol(self) -> str:
        return "rlscheduler" if self.experiment == "paper" else "standard"

    @property
    def path(self) -> str:
        folder = f"{self.protocol}/{self.traces[0]}"
        if self.experiment == "transfer":
            folder = "zones" if self.learner == "ppo" else "transfer"
        return f"models/{folder}/{self.learner}-{self.rules.backfill}-seed{self.seed}.safetensors"

    @property
    def described(self) -> dict[str, Any]:
        """All that decides the weights, other than the jobs and the code."""
        return {
            "traces": list(self.traces),
            "rules": self.rules.changes,
            "objective": self.objective,
            "settings": self.settings.model_dump(mode="json", exclude_defaults=True),
            "seed": self.seed,
        }


class LearningParams(Section):
    quality_band: PositiveFloat = 0.5  # how much worse retrained weights may be, as a share
    paper_ppo: PaperPPO | None = None
    paper_es: PaperES | None = None
    held_out: HeldOut | None = None
    transfer: Transfer | None = None

    def trainings(self) -> Iterator[Training]:
        for paper in filter(None, (self.paper_ppo, self.paper_es)):
            for trace, backfill in product(paper.traces, paper.backfills):
                yield from _seeds("paper", (trace,), Rules(backfill=backfill), paper)
        if held_out := self.held_out:
            for trace in held_out.traces:
                yield from _seeds("held-out", (trace,), held_out.rules, held_out)
        if (transfer := self.transfer) and transfer.es:
            yield from _seeds("transfer", transfer.train, transfer.es.rules, transfer.es)
        if transfer and transfer.zones:
            yield from _seeds("transfer", transfer.train, ZONES_RULES, transfer.zones)

    @property
    def trace_names(self) -> list[str]:
        trained = [trace for training in self.trainings() for trace in training.traces]
        return trained + list(self.transfer.test if self.transfer else ())


def _seeds(experiment: Any, traces: tuple[str, ...], rules: Rules, learner: Any) -> list[Training]:
    return [
        Training(experiment, traces, rules, learner.objective, learner.settings, seed)
        for seed in learner.seeds
    ]
