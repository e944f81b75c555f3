"""What a what-if can change, and how its values are written."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from math import prod
from typing import Any, Literal

from schedbench.batch.config import Config, Multifactor
from schedbench.errors import SchedbenchError
from schedbench.traces.lublin import DAY
from schedbench.traces.text import excerpt
from schedbench.traces.trace import MAX_PROCS, MAX_SECONDS

MAX_SETTINGS = 1000
MAX_WEIGHT = 2**32 - 1  # Slurm's own limit
WEIGHTS = ("age", "job_size", "fair_share")
SLURM_NAMES = {
    "priorityweightage": "age",
    "priorityweightjobsize": "job_size",
    "priorityweightfairshare": "fair_share",
    "prioritymaxage": "max_age",
    "prioritydecayhalflife": "half_life",
    "priorityfavorsmall": "favor_small",
    "bf_max_job_test": "depth",
}

Changes = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Setting(Multifactor):
    """A scheduler, a machine and a load. Backfill is as Slurm's is by default."""

    backfill: str = "easy"
    reservations: int | Literal["all"] = "all"
    depth: int | Literal["all"] = 500
    procs: int
    load: float = 1.0  # how many times as fast as in the log the jobs arrive

    @property
    def config(self) -> Config:
        policy = Multifactor(**{name: getattr(self, name) for name in vars(Multifactor())})
        if self.backfill != "easy":
            return Config(policy=policy, backfill=self.backfill)
        depth = None if self.depth == "all" else self.depth
        return Config(policy=policy, reservations=self.reservations, depth=depth)

    def describe(self, base: "Setting | None" = None) -> str:
        """Its values, or those that differ from `base`, as they would be typed."""
        return " ".join(
            f"{name}={_SPELLERS.get(name, str)(value)}"
            for name, value in asdict(self).items()
            if base is None or value != getattr(base, name)
        )


def parse_value(knob: str, text: str) -> Any:
    """Raises ValueError with the fix, for the caller to say where the text came from."""
    return _PARSERS[knob](text.strip().lower())


def parse_options(options: Iterable[str], procs: int) -> dict[str, list[Any]]:
    """Read texts of the form NAME=A,B,C. A share of the machine is taken of `procs`."""
    values: dict[str, list[Any]] = {}
    for option in options:
        name, equals, texts = option.partition("=")
        name = name.strip().lower().replace("-", "_")
        knob = SLURM_NAMES.get(name, name)
        if not equals or knob not in _PARSERS:
            raise SchedbenchError(
                f"Cannot read {excerpt(option)}. Write NAME=VALUE, where NAME is one of: "
                f"{', '.join(_PARSERS)}."
            )
        for text in texts.split(","):
            try:
                if knob == "procs" and "%" in text:
                    text = str(max(1, round(procs * _percentage(text.strip()))))
                if re.fullmatch("0[0-9]{2}", text):
                    raise ValueError("must have no comma between thousands")
                values.setdefault(knob, []).append(parse_value(knob, text))
            except ValueError as error:
                raise SchedbenchError(f"In {excerpt(option)}, {knob} {error}.") from None
    return values


def combinations(base: Setting, values: Mapping[str, Sequence[Any]]) -> list[Setting]:
    _check_count(prod(map(len, values.values())))
    backfills = values.get("backfill", [base.backfill])
    if values.keys() & {"reservations", "depth"} and "easy" not in backfills:
        raise SchedbenchError("Reservations and depth belong to backfill. Add --set backfill=easy.")
    rows = product(*values.values())
    return [replace(base, **dict(zip(values, row, strict=True))) for row in rows]


def one_at_a_time(base: Setting, values: Mapping[str, Sequence[Any]]) -> list[Setting]:
    _check_count(sum(map(len, values.values())))
    return [each for knob in values for each in combinations(base, {knob: values[knob]})]


def tour(base: Setting, narrowest_job: int) -> dict[str, list[Any]]:
    """A first look: each weight off and dominant, other backfill, and 10% more or less."""
    dominant = min(10 * max(1000, *(getattr(base, name) for name in WEIGHTS)), MAX_WEIGHT)
    backfill: Changes = {"reservations": [1, "all"], "depth": [10, "all"]}
    return {
        **{name: [0, dominant] for name in WEIGHTS},
        **(backfill if base.backfill == "easy" else {"backfill": ["easy"]}),
        "procs": [max(narrowest_job, round(base.procs * share)) for share in (0.9, 1.1)],
        "load": [0.9, 1.1],
    }


def _check_count(settings: int) -> None:
    if settings > MAX_SETTINGS:
        raise SchedbenchError(
            f"That is {settings:,} settings, past the limit of {MAX_SETTINGS:,}. "
            "Give fewer values, or vary one thing at a time with --separately."
        )


def _whole(least: int, most: int, word: str | None = None) -> Callable[[str], int | str]:
    def parse(text: str) -> int | str:
        if text == word:
            return text
        if not (re.fullmatch("[0-9]{1,18}", text) and least <= int(text) <= most):
            other = f", or {word}" if word else ""
            raise ValueError(f"must be a whole number from {least} to {most}{other}")
        return int(text)

    return parse


def _one_of(meanings: Mapping[str, Any]) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        if text not in meanings:
            raise ValueError(f"must be one of: {', '.join(meanings)}")
        return meanings[text]

    return parse


def _duration(least: int) -> Callable[[str], int]:
    """Slurm's time strings: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""

    def parse(text: str) -> int:
        if not (match := re.fullmatch(r"(?:([0-9]{1,9})-)?([0-9]{1,9}(?::[0-9]{1,9}){0,2})", text)):
            raise ValueError("must be a time such as 7-0 (days-hours), 12:00:00 or 90 (minutes)")
        days, parts = match[1], match[2].split(":")
        units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
        seconds = sum(int(part) * unit for part, unit in zip(parts, units, strict=False))
        seconds += int(days or 0) * DAY
        if not least <= seconds <= MAX_SECONDS:
            raise ValueError(f"must be from {least} to {MAX_SECONDS:,} seconds long")
        return seconds

    return parse


def _percentage(text: str) -> float:
    if not (re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)? ?%", text) and 1 <= float(text[:-1]) <= 10_000):
        raise ValueError("must be a percentage of the log's own from 1% to 10000%, such as 120%")
    return float(text[:-1]) / 100


def _spell_duration(seconds: int) -> str:
    days, rest = divmod(seconds, DAY)
    clock = f"{rest // 3600}:{rest // 60 % 60:02}:{rest % 60:02}"
    return f"{days}-{clock.removesuffix(':00:00')}"


_PARSERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(WEIGHTS, _whole(0, MAX_WEIGHT)),
    "max_age": _duration(least=1),
    "half_life": _duration(least=0),
    "favor_small": _one_of(
        {"yes": True, "no": False, "true": True, "false": False, "1": True, "0": False}
    ),
    "backfill": _one_of({"easy": "easy", "none": "none"}),
    "reservations": _whole(1, 1_000_000, "all"),
    "depth": _whole(0, 1_000_000, "all"),
    "procs": _whole(1, MAX_PROCS),
    "load": _percentage,
}
_SPELLERS: dict[str, Callable[[Any], str]] = {
    "max_age": _spell_duration,
    "half_life": _spell_duration,
    "favor_small": lambda value: "yes" if value else "no",
    "load": lambda value: f"{100 * value:g}%",
}
