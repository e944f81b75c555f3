"""A scheduler: its options, and which combinations of them have a meaning.

The arguments of `simulate`, the commands' flags, params.yaml, what-if's settings, labels and the
engine's options all follow from the fields of `Scheduler`.
"""

import os
from collections import namedtuple
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

from schedbench.batch.pool.backfill import Backfill, Order
from schedbench.batch.pool.state import NEVER, Estimates, Policy, Selection
from schedbench.errors import SchedbenchError, check_choice, check_count
from schedbench.nets.model_file import Model
from schedbench.traces.protocols import protocol_named
from schedbench.traces.trace import MAX_SECONDS, WEEK

MAX_SEED = 2**32 - 1
ORACLE = "Exact estimates are an oracle: no real scheduler knows the true run times."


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
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 <= float(value) <= MAX_SECONDS):
                raise SchedbenchError(
                    f"Multifactor {name} must be from 0 to {MAX_SECONDS:,}, not {value!r}."
                )


PolicyLike = str | os.PathLike[str] | Policy | Multifactor | Model


class Option(NamedTuple):
    """What a field of `Scheduler` means. It is a choice, a switch, or else a whole number."""

    help: str
    choices: type[IntEnum] | None = None
    usual: str | None = None  # what None means, unless the protocol says otherwise
    least: int = 0
    most: int = MAX_SECONDS
    unlimited: str | None = None  # the word for no limit, where that is not None
    label: str = ""  # how a value reads in a scheduler's name

    @property
    def names(self) -> dict[str, int]:
        return {each.name.lower().replace("_", "-"): each.value for each in self.choices or ()}


def _option(default: Any, *arguments: Any, **keywords: Any) -> Any:
    return field(default=default, metadata={"option": Option(*arguments, **keywords)})


@dataclass(frozen=True, kw_only=True)
class Scheduler:
    policy: PolicyLike = "fcfs"
    backfill: str | None = _option(
        None,
        "What may start behind a blocked job. Under rlscheduler, none by default.",
        Backfill,
        "easy",
    )
    backfill_order: str = _option(
        "priority", "The order in which backfill tries jobs.", Order, label="{} order"
    )
    estimates: str = _option(
        "requested", "What is known of run times; exact is an oracle.", Estimates, label="{}"
    )
    selection: str | None = _option(
        None, "commit keeps a blocked job first until it starts.", Selection, "rerank", label="{}"
    )
    reservations: int | Literal["all"] = _option(
        1, "How many blocked jobs easy protects.", least=1, unlimited="all", label="{} reservations"
    )
    depth: int | None = _option(None, "How many jobs after the blocked one easy looks at.")
    starvation_limit: int | None = _option(
        None, "Jobs that have waited over these seconds go first."
    )
    warm_start: bool = _option(False, "Load the machine with the jobs before the window.")
    seed: int = _option(0, "For everything random.", most=MAX_SEED)
    # New options go last, since checkpoints are keyed by those above.

    def under(self, protocol: str) -> Self:
        """With the protocol's defaults filled in. Refuses what has no meaning."""
        rules = protocol_named(protocol)
        unset = [name for name in OPTIONS if getattr(self, name) is None]
        defaults: dict[str, Any] = {n: rules.defaults.get(n, OPTIONS[n].usual) for n in unset}
        filled = replace(self, **defaults)
        for name in OPTIONS:
            filled._code(name)
        for name, (allowed, reason) in rules.allows.items():
            if (value := getattr(filled, name)) not in allowed:
                raise SchedbenchError(f"Protocol {protocol} {reason.format(value)}.")
        for clash, reason in filled._clashes():
            if clash:
                raise SchedbenchError(reason)
        return filled

    @property
    def options(self) -> "Options":
        """As the engine takes them, once `under` has filled them in."""
        return Options(*map(self._code, OPTIONS))

    @property
    def changes(self) -> dict[str, Any]:
        """The backfill, and the other options that are not at their defaults."""
        values = {name: getattr(self, name) for name in OPTIONS}
        changed = {
            name: value for name, value in values.items() if value != getattr(Scheduler, name)
        }
        return {"backfill": OPTIONS["backfill"].usual} | changed

    @property
    def described(self) -> dict[str, Any]:
        """As a record holds it."""
        if isinstance(self.policy, Multifactor):
            return {"policy": "multifactor"} | self.changes | {"weights": vars(self.policy)}
        return {"policy": self.policy} | self.changes

    @classmethod
    def from_description(cls, described: Mapping[str, Any]) -> Self:
        given = dict(described)
        if "weights" in given:
            given["policy"] = Multifactor(**given.pop("weights"))
        return cls(**given)

    @property
    def id(self) -> str:
        """Such as `fcfs/easy/estimates=history`."""
        policy, backfill, rest = self._parts()
        return "/".join([policy, backfill, *(f"{name}={value}" for name, value in rest.items())])

    @property
    def label(self) -> str:
        """Such as `fcfs + easy, sjf order`."""
        policy, backfill, rest = self._parts()
        if (policy, backfill, rest) == _EASY_PLUS_PLUS:
            return "EASY++"
        first = f"{policy}, no backfill" if backfill == "none" else f"{policy} + {backfill}"
        return ", ".join([first, *(_worded(name, value) for name, value in rest.items())])

    @property
    def is_oracle(self) -> bool:
        return self.estimates == "exact"

    def _parts(self) -> tuple[str, str, dict[str, Any]]:
        rest = self.described
        rest |= rest.pop("weights", {})
        return str(rest.pop("policy")), rest.pop("backfill"), rest

    def _code(self, name: str) -> int:
        value, option = getattr(self, name), OPTIONS[name]
        if option.choices:
            check_choice(name.replace("_", " "), value, _NAMES[name])
            return _NAMES[name][value]
        if isinstance(default := getattr(Scheduler, name), bool):
            return int(bool(value))
        if (value is None and default is None) or (option.unlimited and value == option.unlimited):
            return NEVER
        what = f"{name} (or {option.unlimited!r})" if option.unlimited else name
        check_count(what, value, option.least, option.most)
        return int(value)

    def _clashes(self) -> list[tuple[bool, str]]:
        conservative = self.backfill == "conservative"
        reordered = self.backfill_order not in ("priority", "fcfs")
        return [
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


OPTIONS: dict[str, Option] = {f.name: f.metadata["option"] for f in fields(Scheduler) if f.metadata}
_NAMES = {name: option.names for name, option in OPTIONS.items()}
_EASY_PLUS_PLUS = ("fcfs", "easy", {"backfill_order": "sjf", "estimates": "history"})

# The same fields as numbers, for the kernels.
Options = namedtuple("Options", OPTIONS)  # type: ignore[misc]
Weights = namedtuple("Weights", [each.name for each in fields(Multifactor)])  # type: ignore[misc]


def _worded(name: str, value: Any) -> str:
    if name == "starvation_limit":
        return f"guard {value / 3600:g} h"
    form = OPTIONS[name].label if name in OPTIONS else ""
    text = (form or f"{name.replace('_', ' ')} {{}}").format(value)
    return f"{text} (oracle)" if value == "exact" else text
