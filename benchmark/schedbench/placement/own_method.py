"""A user's own function as a placement method."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from schedbench.arrays import Ints
from schedbench.errors import SchedbenchError
from schedbench.placement.instance import Instance
from schedbench.placement.problem import RESOURCE_NAMES, Problem
from schedbench.plugins.files import (
    FAILURES,
    afresh,
    describe_error,
    load_function,
    name_of,
    parameters_of,
    place_of,
)

OwnMethod = Callable[..., Any]  # (instance) -> a node's id for each task, in order or by its id


def own_placement(
    method: str | OwnMethod, instance: Instance, problem: Problem, seed: int
) -> tuple[str, Ints]:
    """A user's method's name, and each task's node. A method with a `seed` is given the seed."""
    if isinstance(method, str):
        method = load_function(method, "place")
    name, seeded = name_of(method), {"seed": seed} if "seed" in parameters_of(method) else {}
    with afresh({"place": method}) as fresh:
        try:
            answer = fresh["place"](instance, **seeded)
        except FAILURES as error:
            raise SchedbenchError(f"{name} raised {describe_error(error)}.") from error
    try:
        return name, _checked(answer, instance, problem)
    except SchedbenchError as error:
        raise SchedbenchError(f"{name}{place_of(method)} {error}") from None


def _checked(answer: Any, instance: Instance, problem: Problem) -> Ints:
    job, index = instance.job(), {str(node.id): i for i, node in enumerate(instance.nodes)}
    nodes = [answer.get(task.id) for task in job] if isinstance(answer, Mapping) else answer
    if not (isinstance(nodes, list | tuple | np.ndarray) and len(nodes) == len(job)):
        raise SchedbenchError(f"must return a node's id for each of the {len(job):,} tasks.")
    node_of, room = np.empty(len(job), np.int64), problem.free.copy()
    for place, (task, node) in enumerate(zip(job, nodes, strict=True)):
        if (label := str(getattr(node, "id", node))) not in index:
            raise SchedbenchError(f"put task {task.id!r} on {label!r}, which is no node's id.")
        node_of[place] = index[label]
        room[index[label]] -= problem.demand[place]
        if (left := room[index[label]]).min() < 0:
            resource = list(RESOURCE_NAMES.values())[int(left.argmin())]
            raise SchedbenchError(
                f"put task {task.id!r} on node {label!r}, which lacks the {resource}."
            )
    return node_of
