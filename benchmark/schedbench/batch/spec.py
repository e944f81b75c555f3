"""A scheduler: its options, and which combinations of them have a meaning.

The arguments of `simulate`, the commands' flags, params.yaml, what-if's settings, labels and the
engine's options all follow from the fields of `Scheduler`. obeyed.py says which loops obey each.
"""

import os
import re
from collections import namedtuple
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

from schedbench.batch.by_job import ByJob, is_array
from schedbench.batch.pool.backfill import Backfill, Order
from schedbench.batch.pool.state import Correction, Estimates, Loss, LossWeight, Selection
from schedbench.core.formulas import POLICY_NAMES
from schedbench.core.views import Policy
from schedbench.errors import SchedbenchError, check_choice, check_count
from schedbench.kernels.layout import NEVER
from schedbench.nets.model_file import Model
from schedbench.plugins.files import name_of, names_function
from schedbench.traces.log import MAX_SECONDS, WEEK
from schedbench.traces.protocols import protocol_named

MAX_SEED = 2**32 - 1
ORACLE = "Exact and noisy estimates are an oracle: no real scheduler knows the true run times."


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
    own: str = ""  # what else it takes, if it takes users' methods

    def text_type(self, name: str) -> Any:
        """The option's type in a flag or in params.yaml."""
        if not self.own:
            return Scheduler.__annotations__[name]
        return str if getattr(Scheduler, name) else str | None

    @property
    def names(self) -> dict[str, int]:
        named = (each for each in self.choices or () if each.name != "OWN")
        return {each.name.lower().replace("_", "-"): each.value for each in named}


def _option(default: Any, *arguments: Any, **keywords: Any) -> Any:
    return field(default=default, metadata={"option": Option(*arguments, **keywords)})


@dataclass(frozen=True, kw_only=True)
class Scheduler:
    policy: PolicyLike = "fcfs"
    backfill: Any = _option(
        None,
        "How later jobs may pass a blocked job. The default is easy, or none under rlscheduler.",
        Backfill,
        "easy",
        own="a rule, as FILE.py:FUNCTION",
    )
    backfill_order: Any = _option(
        "priority",
        "The order in which backfill tries jobs.",
        Order,
        label="{} order",
        own="any policy",
    )
    estimates: Any = _option(
        "requested",
        "What the scheduler knows of run times. exact and noisy reveal the true ones.",
        Estimates,
        label="{}",
        own="a predictor, as FILE.py:CLASS, or a CSV of job_id and prediction",
    )
    selection: str | None = _option(
        None,
        "With commit, a blocked job stays first until it starts.",
        Selection,
        "rerank",
        label="{}",
    )
    reservations: int | Literal["all"] = _option(
        1, "How many blocked jobs EASY protects.", least=1, unlimited="all", label="{} reservations"
    )
    depth: int | None = _option(None, "How many jobs after the blocked one EASY tries.")
    starvation_limit: int | None = _option(
        None, "A job goes first once it has waited this many seconds."
    )
    warm_start: bool = _option(False, "Begin with the jobs before the window running.")
    seed: int = _option(0, "The seed of every random choice.", most=MAX_SEED)
    correction: str = _option(
        "incremental",
        "How a prediction is raised once its job has run longer.",
        Correction,
        label="{} correction",
    )
    noise: int = _option(
        100, "How far noisy estimates may be off, in percent.", most=10**6, label="noise {}%"
    )
    over_loss: str = _option(
        "square", "How gaussier penalises too long a prediction.", Loss, label="{} loss over"
    )
    under_loss: str = _option(
        "linear", "How gaussier penalises too short a prediction.", Loss, label="{} loss under"
    )
    loss_weight: str = _option(
        "large-area", "Which jobs gaussier learns most from.", LossWeight, label="{} weight"
    )
    horizon: int | None = _option(
        None, "EASY reserves at most this many seconds ahead.", label="horizon {} s"
    )
    trial: int = _option(
        0,
        "Let each waiting job run once for this many seconds, on idle processors. If it has not "
        "ended by then, it is killed and starts afresh later. 0 means no trials.",
        label="{} s trials",
    )
    # Either of these two takes the place of the policy and the backfill.
    algorithm: Any = None
    starts: Any = None  # from another simulator
    params: Mapping[str, Any] | None = None  # for whichever of the user's methods have them

    def __post_init__(self) -> None:
        if self.trial is None:
            object.__setattr__(self, "trial", 0)
        for name in ("estimates", "starts"):
            if is_array(value := getattr(self, name)):
                object.__setattr__(self, name, ByJob.from_array(value, name))

    def under(self, protocol: str) -> Self:
        """A copy with the protocol's defaults filled in. Options with no meaning are refused."""
        rules = protocol_named(protocol)
        unset = [name for name in OPTIONS if getattr(self, name) is None]
        defaults: dict[str, Any] = {n: rules.defaults.get(n, OPTIONS[n].usual) for n in unset}
        filled = replace(self, **defaults)
        for name in OPTIONS:
            filled._code(name)
        if self.replacement:
            filled._check_replacement(defaults)
        for name, (allowed, reason) in rules.allows.items():
            if (value := getattr(filled, name)) not in allowed:
                raise SchedbenchError(f"Protocol {protocol} {reason.format(_spelt(value))}.")
        for clash, reason in filled._clashes():
            if clash:
                raise SchedbenchError(reason)
        return filled

    @property
    def options(self) -> "Options":
        """The options as the engine takes them, once `under` has filled them in."""
        return Options(*map(self._code, OPTIONS))

    @property
    def changes(self) -> dict[str, Any]:
        """The backfill, and the other options that are not at their defaults."""
        values = {name: getattr(self, name) for name in OPTIONS}
        changed = {
            name: value for name, value in values.items() if value != getattr(Scheduler, name)
        }
        if self.replacement:
            return {name: value for name, value in changed.items() if name in BESIDE_ALGORITHM}
        return {"backfill": OPTIONS["backfill"].usual} | changed

    @property
    def replacement(self) -> str | None:
        """The field that takes the place of the policy and the backfill, if one does."""
        return "starts" if self.starts is not None else "algorithm" if self.algorithm else None

    def is_own(self, name: str) -> bool:
        """Whether an option holds something other than one of its names."""
        value = getattr(self, name)
        return value is not None and not (isinstance(value, str) and value in _NAMES[name])

    @property
    def in_python(self) -> bool:
        """Whether it has a user's predictor or whole scheduler, which are never compiled."""
        return self.is_own("estimates") or self.algorithm not in (None, "lookahead")

    @property
    def described(self) -> dict[str, Any]:
        """The scheduler as a record describes it."""
        rest = {name: _spelt(value) for name, value in self.changes.items()}
        rest |= {"params": dict(self.params)} if self.params else {}
        if isinstance(self.policy, Multifactor):
            return {"policy": "multifactor"} | rest | {"weights": vars(self.policy)}
        first = self.replacement or "policy"
        return {first: _spelt(getattr(self, first))} | rest

    @classmethod
    def from_description(cls, described: Mapping[str, Any]) -> Self:
        given = dict(described)
        if "weights" in given:
            given["policy"] = Multifactor(**given.pop("weights"))
        return cls(**given)

    @property
    def id(self) -> str:
        """A name for records, such as `fcfs/easy/estimates=history`."""
        policy, backfill, rest = self._parts()
        return "/".join(filter(None, [policy, backfill, *(f"{k}={v}" for k, v in rest.items())]))

    @property
    def label(self) -> str:
        """A name for readers, such as `fcfs + easy, sjf order`."""
        policy, backfill, rest = self._parts()
        if (policy, backfill, rest) == _EASY_PLUS_PLUS:
            return "EASY++"
        first = f"{policy}, no backfill" if backfill == "none" else f"{policy} + {backfill}"
        return ", ".join(
            [first if backfill else policy, *(_worded(name, value) for name, value in rest.items())]
        )

    @property
    def is_oracle(self) -> bool:
        return self.estimates in ("exact", "noisy")

    @property
    def learns(self) -> bool:
        """Whether its estimates are SC15's, which are learned as it runs."""
        return self.estimates in ("gaussier", "gaussier-corrected")

    def _parts(self) -> tuple[str, str, dict[str, Any]]:
        rest = self.described
        first, backfill = rest.pop(self.replacement or "policy"), rest.pop("backfill", "")
        for name, value in (rest.pop("weights", {}) | rest.pop("params", {})).items():
            rest[f"params.{name}" if name in OPTIONS else name] = value
        return str(first), backfill, rest

    def _code(self, name: str) -> int:
        value, option = getattr(self, name), OPTIONS[name]
        if option.own and option.choices and self.is_own(name):
            _check_own(name, value)
            return int(option.choices["OWN"])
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

    def check_built_in(self, where: str) -> None:
        if own := [name for name, option in OPTIONS.items() if option.own and self.is_own(name)]:
            raise SchedbenchError(
                f"{where} takes only the names of {own[0]}: {', '.join(_NAMES[own[0]])}."
            )

    def _check_replacement(self, defaults: Mapping[str, Any]) -> None:
        kept = BESIDE_ALGORITHM if self.replacement == "algorithm" else ()
        for name, value in vars(self).items():
            usual = (getattr(Scheduler, name), OPTIONS[name].usual if name in OPTIONS else None)
            if name not in (self.replacement, "params", *kept, *defaults) and value not in usual:
                raise SchedbenchError(
                    f"{name} has no meaning beside {self.replacement}. Leave it out."
                )

    def _clashes(self) -> list[tuple[bool, str]]:
        conservative = self.backfill == "conservative"
        predicted = self.estimates not in ("requested", "exact")
        reordered = self.backfill_order not in ("priority", "fcfs")
        return [
            (
                self.backfill == "none" and self.backfill_order != "priority",
                "A backfill order has no meaning without backfill. Leave it out.",
            ),
            (
                self.backfill != "easy" and (self.reservations != 1 or self.depth is not None),
                f"Reservations and depth belong to easy backfill, not {_spelt(self.backfill)}.",
            ),
            (
                self.backfill != "easy" and self.horizon is not None,
                f"A horizon belongs to easy backfill, not {_spelt(self.backfill)}.",
            ),
            (
                conservative and (self.policy != "fcfs" or reordered),
                "Conservative backfill promises slots in arrival order, so it takes only fcfs. "
                "For another order, use easy with reservations 'all'.",
            ),
            (
                conservative and predicted,
                "Conservative backfill cannot keep its promises when jobs outlive predicted "
                "estimates. Use requested or exact.",
            ),
            (
                self.correction != Scheduler.correction and not predicted,
                "Only a prediction can be corrected. Give estimates, or leave the correction out.",
            ),
            (
                self.noise != Scheduler.noise and self.estimates != "noisy",
                "Noise belongs to noisy estimates. Leave it out.",
            ),
            (
                not self.learns and any(getattr(self, n) != getattr(Scheduler, n) for n in _LOSS),
                "Losses and their weight belong to gaussier estimates. Leave them out.",
            ),
            (
                conservative and (self.selection == "commit" or self.starvation_limit is not None),
                "Conservative backfill has no head to commit to and starves no job. "
                "Leave selection and the starvation limit out.",
            ),
        ]


OPTIONS: dict[str, Option] = {f.name: f.metadata["option"] for f in fields(Scheduler) if f.metadata}
_NAMES = {name: option.names for name, option in OPTIONS.items()}
_LOSS = ("over_loss", "under_loss", "loss_weight")
OF_ESTIMATES = ("estimates", "correction", "noise", *_LOSS)
BESIDE_ALGORITHM = (*OF_ESTIMATES, "warm_start", "seed", "trial")
_EASY_PLUS_PLUS = ("fcfs", "easy", {"backfill_order": "sjf", "estimates": "history"})

# The same fields as numbers, for the kernels.
Options = namedtuple("Options", OPTIONS)  # type: ignore[misc]
Weights = namedtuple("Weights", [each.name for each in fields(Multifactor)])  # type: ignore[misc]


def names_file(method: object) -> bool:
    if not isinstance(method, str):
        return False
    return names_function(method) or bool(
        re.search(r"\.(safetensors|csv|swf)(\.\w+)?$", method, re.I)
    )


def _check_own(name: str, value: Any) -> None:
    if name == "backfill_order" and isinstance(value, str) and value in POLICY_NAMES:
        return
    if not names_file(value) and isinstance(value, str | Real):
        raise SchedbenchError(
            f"Unknown {name.replace('_', ' ')} {value!r}. Choose from: {', '.join(_NAMES[name])}; "
            f"or give {OPTIONS[name].own}."
        )


def _spelt(value: Any) -> Any:
    """A method by its name."""
    if isinstance(value, os.PathLike | ByJob):
        return str(value)
    return value if value is None or isinstance(value, str | Real) else name_of(value)


def _worded(name: str, value: Any) -> str:
    if name == "starvation_limit":
        return f"guard {value / 3600:g} h"
    form = OPTIONS[name].label if name in OPTIONS else ""
    text = (form or f"{name.replace('_', ' ')} {{}}").format(value)
    return f"{text} (oracle)" if name == "estimates" and value in ("exact", "noisy") else text
