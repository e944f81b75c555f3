"""A finished placement, scored from scratch whichever method made it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import fsum, prod
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from schedbench.arrays import Ints
from schedbench.placement.instance import Costs, Instance, Label
from schedbench.placement.problem import LEVELS, PS, WORKER, Problem


class Assigned(NamedTuple):
    task: str | int
    role: Literal["ps", "worker"]
    node: str | int


class Level(NamedTuple):
    """The server-worker pairs whose smallest common group is at one level, and what they cost."""

    pairs: int
    cost: float


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where each task goes. `cost` is `network_cost` plus the load weight times `load_cost`."""

    method: str
    cost: float
    network_cost: float
    load_cost: float
    levels: dict[str, Level]
    assignment: tuple[Assigned, ...] = field(repr=False)
    history: tuple[float, ...] = field(repr=False)
    instance: Instance = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """What `schedbench place --json` prints."""
        return {
            "method": self.method,
            "cost": self.cost,
            "network_cost": self.network_cost,
            "load_cost": self.load_cost,
            "load_weight": _plain(self.instance.load_weight),
            "levels": {name: level._asdict() for name, level in self.levels.items()},
            "assignment": [assigned._asdict() for assigned in self.assignment],
        }


def score(
    instance: Instance, problem: Problem, method: str, node_of: Ints, history: Sequence[float]
) -> Placement:
    placed = np.zeros((problem.group.max() + 1, 2), np.int64)
    np.add.at(placed, (problem.group[node_of], problem.role[:, None]), 1)
    within = [placed[np.unique(problem.group[:, level])].prod(1).sum() for level in range(LEVELS)]
    pairs = np.diff([0, *within, prod(problem.role_total)]).tolist()
    levels = {
        name: Level(count, _plain(count * price))
        for name, count, price in zip(Costs.model_fields, pairs, problem.pair_cost, strict=True)
    }
    network_cost = fsum(level.cost for level in levels.values())
    load_cost = _load_cost(problem, node_of, placed)
    return Placement(
        method=method,
        cost=_plain(network_cost + problem.load_weight * load_cost),
        network_cost=_plain(network_cost),
        load_cost=load_cost,
        levels=levels,
        assignment=tuple(
            Assigned(cast(Label, task.id), task.role, instance.nodes[node].id)
            for task, node in zip(instance.job(), node_of, strict=True)
        ),
        history=tuple(map(_plain, history)),
        instance=instance,
    )


def _load_cost(problem: Problem, node_of: Ints, placed: Ints) -> float:
    demand = np.zeros(problem.free.shape)
    np.add.at(demand, node_of, problem.demand)
    used = np.unique(node_of)
    ps, workers = placed[used].T
    leaving = ps * (problem.role_total[WORKER] - workers) + workers * (problem.role_total[PS] - ps)
    amounts = np.column_stack([demand[used], leaving, np.ones(len(used))])
    return fsum((amounts * problem.load_rate[used]).flat) / len(used)


def _plain(number: float) -> float:
    """A whole number as an int, so that it prints as one."""
    return int(number) if float(number).is_integer() else number
