"""A scheduler's configuration, and which combinations have a meaning."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal

from schedbench.batch.engine.state import Policy
from schedbench.errors import SchedbenchError
from schedbench.scorers.model_file import Model
from schedbench.traces.trace import MAX_SECONDS

# In the order of the engine's constants.
BACKFILLS = ("none", "easy", "conservative", "shadow", "next-release")
BACKFILL_ORDERS = ("priority", "fcfs", "sjf", "random")
ESTIMATES = ("requested", "exact", "history")
SELECTIONS = ("rerank", "commit")
WEEK = 7 * 86_400
MAX_SEED = 2**32 - 1


@dataclass(frozen=True, kw_only=True)
class Multifactor:
    """Slurm-style priority: three weights, and times in seconds. A half-life of 0 is no decay."""

    age: float = 1000
    job_size: float = 1000
    fair_share: float = 10_000
    max_age: float = WEEK
    half_life: float = WEEK
    favor_small: bool = False

    def __post_init__(self) -> None:
        for name in ("age", "job_size", "fair_share", "max_age", "half_life"):
            value, least = getattr(self, name), int(name == "max_age")
            if not (isinstance(value, Real) and least <= float(value) <= MAX_SECONDS):
                raise SchedbenchError(
                    f"Multifactor {name} must be from {least} to {MAX_SECONDS:,}, not {value!r}."
                )


PolicyLike = str | os.PathLike[str] | Policy | Multifactor | Model


@dataclass(frozen=True, kw_only=True)
class Config:
    """The arguments of `simulate`. None leaves a choice to the protocol, or means no limit."""

    policy: PolicyLike = "fcfs"
    backfill: str | None = None
    backfill_order: str = "priority"
    estimates: str = "requested"
    selection: str | None = None
    reservations: int | Literal["all"] = 1
    depth: int | None = None
    starvation_limit: int | None = None
    warm_start: bool = False
    seed: int = 0

    def under(self, protocol: str) -> "Config":
        """With the protocol's defaults filled in. Refuses what has no meaning."""
        paper = protocol == "rlscheduler"
        config = replace(
            self,
            backfill=("none" if paper else "easy") if self.backfill is None else self.backfill,
            selection=self.selection or ("commit" if paper else "rerank"),
        )
        config._check_values()
        for clash, reason in config._clashes(paper):
            if clash:
                raise SchedbenchError(reason)
        return config

    def _check_values(self) -> None:
        check_choice("backfill", self.backfill, BACKFILLS)
        check_choice("backfill order", self.backfill_order, BACKFILL_ORDERS)
        check_choice("estimates", self.estimates, ESTIMATES)
        check_choice("selection", self.selection, SELECTIONS)
        check_count("seed", self.seed, 0, MAX_SEED)
        if self.reservations != "all":
            check_count("reservations (or 'all')", self.reservations, 1, MAX_SECONDS)
        for name in ("depth", "starvation_limit"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), 0, MAX_SECONDS)

    def _clashes(self, paper: bool) -> list[tuple[bool, str]]:
        conservative = self.backfill == "conservative"
        reordered = self.backfill_order not in ("priority", "fcfs")
        return [
            (
                paper and self.backfill not in ("none", "shadow"),
                f"Protocol rlscheduler has no {self.backfill} backfill. Use none or shadow.",
            ),
            (
                paper and reordered,
                "Protocol rlscheduler always backfills in arrival order. Leave the order out.",
            ),
            (
                paper and self.selection == "rerank",
                "Protocol rlscheduler always commits to its pick. Leave selection out.",
            ),
            (
                paper and self.estimates == "history",
                "Protocol rlscheduler never corrects an estimate, which history estimates need. "
                "Use requested or exact.",
            ),
            (
                self.backfill == "none" and self.backfill_order != "priority",
                "A backfill order has no meaning without backfill. Leave it out.",
            ),
            (
                self.backfill != "easy" and (self.reservations != 1 or self.depth is not None),
                f"Reservations and depth belong to easy backfill, not {self.backfill}.",
            ),
            (
                conservative and (self.policy != "fcfs" or reordered),
                "Conservative backfill promises slots in arrival order, so it takes only fcfs. "
                "For another order, use easy with reservations 'all'.",
            ),
            (
                conservative and self.estimates == "history",
                "Conservative backfill cannot keep its promises when jobs outlive history "
                "estimates. Use requested or exact.",
            ),
            (
                conservative and (self.selection == "commit" or self.starvation_limit is not None),
                "Conservative backfill has no head to commit to and starves no job. "
                "Leave selection and the starvation limit out.",
            ),
        ]


def check_choice(what: str, value: Any, choices: Collection[str]) -> None:
    if value not in choices:
        raise SchedbenchError(f"Unknown {what} {value!r}. Choose from: {', '.join(choices)}.")


def check_count(what: str, value: Any, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise SchedbenchError(
            f"{what} must be a whole number from {least} to {most:,}, not {value!r}."
        )
