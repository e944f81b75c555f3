"""What a what-if can change, and how its values are written."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from schedbench.batch.spec import OPTIONS, Multifactor, Scheduler, names_file
from schedbench.core.formulas import POLICY_NAMES
from schedbench.core.grammar import (
    UNLIMITED,
    combinations,
    dominant,
    one_of,
    percentage,
    whole,
    yes_or_no,
)
from schedbench.errors import SchedbenchError
from schedbench.traces.log import DAY, MAX_PROCS
from schedbench.traces.text import excerpt

WEIGHTS = ("age", "job_size", "fair_share")

Changes = dict[str, Any]
_OF_EASY = ("reservations", "depth", "horizon")


_SLURMS = Scheduler(policy=Multifactor(), backfill="easy", reservations="all")


@dataclass(frozen=True)
class Setting:
    """A machine, a load and a scheduler, which by default has Slurm's priority and backfill."""

    procs: int
    load: float = 1.0  # how many times as fast as in the log the jobs arrive
    scheduler: Scheduler = _SLURMS
    policy: str = "multifactor"  # Any other takes the place of the weights in `scheduler`.

    @property
    def config(self) -> Scheduler:
        """What only easy has is kept in `scheduler`, for when backfill is varied."""
        own = self.scheduler
        own = own if self.policy == Setting.policy else replace(own, policy=self.policy)
        easy = own.backfill == "easy"
        return own if easy else replace(own, reservations=1, depth=None, horizon=None)

    @property
    def values(self) -> Changes:
        own = self.scheduler
        backfill = {name: getattr(own, name) for name in ("backfill", *_OF_EASY)}
        options = {k: "all" if v is None else v for k, v in (backfill | own.changes).items()}
        options |= {} if self.policy == Setting.policy else {"policy": self.policy}
        return vars(own.policy) | options | {"procs": self.procs, "load": self.load}

    def changed(self, changes: Changes) -> "Setting":
        weights, options, rest = (
            {name: value for name, value in changes.items() if name in names}
            for names in (vars(_SLURMS.policy), OPTIONS, ("procs", "load", "policy"))
        )
        policy = Multifactor(**vars(self.scheduler.policy) | weights)
        return replace(self, **rest, scheduler=replace(self.scheduler, policy=policy, **options))

    def differences(self, base: "Setting | None") -> Changes:
        others = base.values if base else {}
        back_to_usual = {
            name: getattr(Setting if name == "policy" else Scheduler, name)
            for name in others
            if name not in self.values
        }
        return {
            name: value
            for name, value in (self.values | back_to_usual).items()
            if name not in others or value != others[name]
        }

    def describe(self, base: "Setting | None" = None) -> str:
        """The setting's values as they would be typed, or only those that differ from `base`."""
        return " ".join(
            f"{name}={_SPELLERS.get(name, str)(value)}"
            for name, value in self.differences(base).items()
        )


def parse_option(name: str, text: str, procs: int = 0) -> Any:
    """Read the value of a scheduler's option, of `load` or of `procs`, which may be a percentage
    of the given `procs`."""
    if (name == "policy" or (name in OPTIONS and OPTIONS[name].own)) and names_file(text):
        return text
    try:
        if name == "procs" and "%" in text:
            text = str(max(1, round(procs * percentage(text))))
        return PARSERS[name](text.strip().lower())
    except ValueError as error:
        raise SchedbenchError(f"{name} {error}, not {excerpt(text)}.") from None


def settings_to_try(
    base: Setting, values: Mapping[str, Sequence[Any]], separately: bool
) -> list[Setting]:
    backfills = values.get("backfill", [base.scheduler.backfill])
    usable = "easy" in ([base.scheduler.backfill] if separately else backfills)
    if values.keys() & _OF_EASY and not usable:
        raise SchedbenchError(
            "Reservations, depth and horizon belong to backfill. Add --set backfill=easy."
        )
    return [*map(base.changed, combinations(values, separately))]


def tour(base: Setting, narrowest_job: int) -> dict[str, list[Any]]:
    """A first look: each weight off and dominant, other backfill, and 10% more or less."""
    most = dominant(base.values[name] for name in WEIGHTS)
    backfill: Changes = {"reservations": [1, "all"], "depth": [10, None]}
    return {
        **{name: [0, most] for name in WEIGHTS},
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


PARSERS: dict[str, Callable[[str], Any]] = {
    **{name: _option_parser(name) for name in OPTIONS},
    "policy": one_of({name: name for name in POLICY_NAMES}),
    "procs": whole(1, MAX_PROCS),
    "load": percentage,
}
_SPELLERS: dict[str, Callable[[Any], str]] = {
    "max_age": _spell_duration,
    "half_life": _spell_duration,
    "favor_small": lambda value: "yes" if value else "no",
    "load": lambda value: f"{100 * value:g}%",
}
