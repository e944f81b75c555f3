"""The settings of the two genetic algorithms."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Literal, NamedTuple

from schedbench.errors import SchedbenchError
from schedbench.placement.problem import Problem

MAX_POPULATION = 10_000


@dataclass(frozen=True, kw_only=True)
class GaSettings:
    """Changes to `ga` or `ga-classic`. What is left as None keeps the method's own value."""

    population: int | None = None
    crossover_rate: float | None = None
    mutation_rate: float | None = None
    start: Literal["seeded", "random"] | None = None
    local_search: bool | None = None
    elitism: bool | None = None
    patience: int | None = None

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            expected, allows = _RULES[name]
            if value is not None and not allows(value):
                raise SchedbenchError(f"The setting {name} should be {expected}, not {value!r}.")


def _whole(least: int, most: float) -> Callable[[object], bool]:
    return lambda value: isinstance(value, Integral) and least <= int(value) <= most


_RATE = ("from 0 to 1", lambda value: isinstance(value, Real) and 0 <= float(value) <= 1)
_SWITCH = ("true or false", lambda value: isinstance(value, bool))
_RULES: dict[str, tuple[str, Callable[[object], bool]]] = {
    "population": (f"a whole number from 2 to {MAX_POPULATION:,}", _whole(2, MAX_POPULATION)),
    "crossover_rate": _RATE,
    "mutation_rate": _RATE,
    "start": ("'seeded' or 'random'", lambda value: value in ("seeded", "random")),
    "local_search": _SWITCH,
    "elitism": _SWITCH,
    "patience": ("a whole number of 1 or more", _whole(1, float("inf"))),
}


class Plan(NamedTuple):
    """A genetic algorithm with every choice made."""

    operators: Literal["topology", "classic"]
    population: int
    crossover_rate: float
    mutation_rate: float
    start: Literal["seeded", "random"]
    local_search: bool
    elitism: bool
    patience: int

    def changed_by(self, settings: GaSettings) -> "Plan":
        given = {name: value for name, value in asdict(settings).items() if value is not None}
        return self._replace(**given)


def ga_plan(problem: Problem) -> Plan:
    """Mixed demands or a load cost make a rougher landscape, which gets a longer search."""
    plain = problem.load_weight == 0 and bool((problem.demand == problem.demand[0]).all())
    return Plan(
        operators="topology",
        population=20 if plain else 40,
        crossover_rate=0.3,
        mutation_rate=0.9,
        start="seeded",
        local_search=True,
        elitism=True,
        patience=15 if plain else 60,
    )


def classic_plan(problem: Problem) -> Plan:
    return Plan(
        operators="classic",
        population=30 + len(problem.role) // 2,
        crossover_rate=0.7,
        mutation_rate=0.5,
        start="random",
        local_search=False,
        elitism=False,
        patience=50,
    )
