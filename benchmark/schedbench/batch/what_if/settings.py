"""What a what-if can change, and how its values are written."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

from schedbench.batch.spec import OPTIONS, Multifactor, Scheduler, names_file
from schedbench.core.formulas import POLICY_NAMES
from schedbench.core.grammar import (
    SLURM_NAMES,
    UNLIMITED,
    check_setting_count,
    one_of,
    percentage,
    slurm_time,
    whole,
    yes_or_no,
)
from schedbench.errors import SchedbenchError
from schedbench.plugins.files import split_at_commas
from schedbench.traces.log import DAY, MAX_PROCS, MAX_SECONDS
from schedbench.traces.text import excerpt

MAX_WEIGHT = 2**32 - 1  # Slurm's own limit
WEIGHTS = ("age", "job_size", "fair_share")

Changes = dict[str, Any]
_OF_EASY = ("reservations", "depth", "horizon")


_SLURMS = Scheduler(
    policy=Multifactor(), backfill="easy", reservations="all", depth=500, horizon=DAY
)


@dataclass(frozen=True)
class Setting:
    """A machine, a load and a scheduler. By default that is as Slurm's is."""

    procs: int
    load: float = 1.0  # how many times as fast as in the log the jobs arrive
    scheduler: Scheduler = _SLURMS

    @property
    def config(self) -> Scheduler:
        """What only easy has is kept in `scheduler`, for when backfill is varied."""
        easy = self.scheduler.backfill == "easy"
        return (
            self.scheduler
            if easy
            else replace(self.scheduler, reservations=1, depth=None, horizon=None)
        )

    @property
    def values(self) -> Changes:
        own = self.scheduler
        backfill = {name: getattr(own, name) for name in ("backfill", *_OF_EASY)}
        options = {k: "all" if v is None else v for k, v in (backfill | own.changes).items()}
        return vars(own.policy) | options | {"procs": self.procs, "load": self.load}

    def changed(self, changes: Changes) -> "Setting":
        weights, options, rest = (
            {name: value for name, value in changes.items() if name in names}
            for names in (vars(_SLURMS.policy), OPTIONS, ("procs", "load"))
        )
        policy = Multifactor(**vars(self.scheduler.policy) | weights)
        return replace(self, **rest, scheduler=replace(self.scheduler, policy=policy, **options))

    def differences(self, base: "Setting | None") -> Changes:
        others = base.values if base else {}
        back_to_usual = {
            name: getattr(Scheduler, name) for name in others if name not in self.values
        }
        return {
            name: value
            for name, value in (self.values | back_to_usual).items()
            if name not in others or value != others[name]
        }

    def describe(self, base: "Setting | None" = None) -> str:
        """Its values, or those that differ from `base`, as they would be typed."""
        return " ".join(
            f"{name}={_SPELLERS.get(name, str)(value)}"
            for name, value in self.differences(base).items()
        )


def parse_value(key: str, text: str) -> Any:
    """Raises ValueError with the fix, for the caller to say where the text came from."""
    if key == "bf_window":  # in minutes
        return 60 * whole(1, MAX_SECONDS // 60)(text.strip())
    key = SLURM_NAMES.get(key, key)
    if key in OPTIONS and OPTIONS[key].own and names_file(text.strip()):
        return text.strip()
    return _PARSERS[key](text.strip().lower())


def parse_option(key: str, text: str) -> Any:
    try:
        return parse_value(key, text)
    except ValueError as error:
        raise SchedbenchError(f"{key} {error}, not {excerpt(text)}.") from None


def parse_options(options: Iterable[str], procs: int) -> dict[str, list[Any]]:
    """Read texts of the form NAME=A,B,C. A share of the machine is taken of `procs`."""
    values: dict[str, list[Any]] = {}
    for option in options:
        name, equals, texts = option.partition("=")
        name = name.strip().lower().replace("-", "_")
        key = SLURM_NAMES.get(name, name)
        if not equals or key not in _PARSERS:
            raise SchedbenchError(
                f"Cannot read {excerpt(option.partition('=')[0])}. Write NAME=VALUE, where NAME "
                f"is one of: {', '.join(_PARSERS)}. Nothing else is modelled, so a change to it "
                "cannot be judged."
            )
        for text in split_at_commas(texts):
            try:
                if key == "procs" and "%" in text:
                    text = str(max(1, round(procs * percentage(text.strip()))))
                if re.fullmatch("0[0-9]{2}", text):
                    raise ValueError("must have no comma between thousands")
                values.setdefault(key, []).append(parse_value(name, text))
            except ValueError as error:
                raise SchedbenchError(f"In {excerpt(option)}, {name} {error}.") from None
    return values


def combinations(base: Setting, values: Mapping[str, Sequence[Any]]) -> list[Setting]:
    check_setting_count(prod(map(len, values.values())))
    backfills = values.get("backfill", [base.scheduler.backfill])
    if values.keys() & _OF_EASY and "easy" not in backfills:
        raise SchedbenchError(
            "Reservations, depth and horizon belong to backfill. Add --set backfill=easy."
        )
    rows = product(*values.values())
    return [base.changed(dict(zip(values, row, strict=True))) for row in rows]


def one_at_a_time(base: Setting, values: Mapping[str, Sequence[Any]]) -> list[Setting]:
    check_setting_count(sum(map(len, values.values())))
    return [each for key in values for each in combinations(base, {key: values[key]})]


def tour(base: Setting, narrowest_job: int) -> dict[str, list[Any]]:
    """A first look: each weight off and dominant, other backfill, and 10% more or less."""
    dominant = min(10 * max(1000, *(base.values[name] for name in WEIGHTS)), MAX_WEIGHT)
    backfill: Changes = {"reservations": [1, "all"], "depth": [10, None]}
    return {
        **{name: [0, dominant] for name in WEIGHTS},
        **(backfill if base.scheduler.backfill == "easy" else {"backfill": ["easy"]}),
        "procs": [max(narrowest_job, round(base.procs * share)) for share in (0.9, 1.1)],
        "load": [0.9, 1.1],
    }


def _option_parser(name: str) -> Callable[[str], Any]:
    option, default = OPTIONS[name], getattr(Scheduler, name)
    if option.choices:
        more = POLICY_NAMES if name == "backfill_order" else ()
        return one_of({each: each for each in (*option.names, *more)})
    if isinstance(default, bool):
        return yes_or_no
    unlimited = {"all": option.unlimited} if option.unlimited or default is None else {}
    return whole(option.least, option.most, unlimited)


def _spell_duration(seconds: int) -> str:
    days, rest = divmod(seconds, DAY)
    clock = f"{rest // 3600}:{rest // 60 % 60:02}:{rest % 60:02}"
    return "unlimited" if seconds == UNLIMITED else f"{days}-{clock.removesuffix(':00:00')}"


_PARSERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(WEIGHTS, whole(0, MAX_WEIGHT)),
    "max_age": slurm_time,
    "half_life": slurm_time,
    "favor_small": yes_or_no,
    **{name: _option_parser(name) for name in OPTIONS},
    "procs": whole(1, MAX_PROCS),
    "load": percentage,
}
_SPELLERS: dict[str, Callable[[Any], str]] = {
    "max_age": _spell_duration,
    "half_life": _spell_duration,
    "favor_small": lambda value: "yes" if value else "no",
    "load": lambda value: f"{100 * value:g}%",
}
