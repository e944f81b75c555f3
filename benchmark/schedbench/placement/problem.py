"""An instance as the arrays that kernels read."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.errors import SchedbenchError
from schedbench.placement.instance import MAX_AMOUNT, Instance, Node, Task

PS, WORKER = 0, 1

# The levels of the tree. A group is a node, a rack or a domain, and all share one numbering.
NODE, RACK, DOMAIN, CROSS_DOMAIN = range(4)
LEVELS = 3

# The resources that limit a node, and then the other two columns of `load_rate`.
GPUS, CPUS, MEMORY, LEAVING_PAIRS, IN_USE = range(5)
RESOURCES = 3
RESOURCE_NAMES = {"gpus": "GPUs", "cpus": "CPUs", "memory": "memory"}

LOAD_SHARES = {"gpus": 3 / 7, "cpus": 1 / 7, "memory": 1 / 7, "bandwidth": 2 / 7}
UNLIMITED = 2**62


class Problem(NamedTuple):
    role: Ints  # [task]
    demand: Ints  # [task, resource]
    size: Floats  # [task] its largest demand, as a share of the largest among all tasks
    by_kind: Ints  # the tasks, servers first, with those of one role and demand side by side
    kind_start: Ints  # [kind] where it starts in by_kind; one more entry closes the last
    group: Ints  # [node, level]
    free: Ints  # [node, resource]
    load_rate: Floats  # [node, column] the load that one unit adds
    pair_cost: tuple[float, float, float, float]  # [level]
    role_total: tuple[int, int]  # [role]
    load_weight: float


def as_problem(instance: Instance) -> Problem:
    """The instance as arrays. A job that plainly does not fit is refused."""
    job, nodes, costs = instance.job(), instance.nodes, instance.costs
    units = [_units_per_amount(instance, job, resource) for resource in RESOURCE_NAMES]
    scales = list(zip(RESOURCE_NAMES, units, strict=True))
    demand = np.array([[round(getattr(task, name) * per) for name, per in scales] for task in job])
    free = np.array([[_free(node, name, per) for name, per in scales] for node in nodes])
    _check_room(job, demand, free, units)
    demand[:, (free == UNLIMITED).all(axis=0)] = 0

    role = np.array([PS if task.role == "ps" else WORKER for task in job])
    _, kind, kind_size = np.unique(
        np.column_stack([role, demand]), axis=0, return_inverse=True, return_counts=True
    )
    return Problem(
        role=role,
        demand=demand,
        size=(demand / np.maximum(demand.max(axis=0), 1)).max(axis=1),
        by_kind=np.argsort(kind.ravel(), kind="stable"),
        kind_start=np.append(0, np.cumsum(kind_size)),
        group=_number_groups(nodes),
        free=free,
        load_rate=np.array([_load_rates(node) for node in nodes]) / [*units, 1, 1],
        pair_cost=(
            float(costs.node),
            float(costs.rack),
            float(costs.domain),
            float(costs.cross_domain),
        ),
        role_total=(int((role == PS).sum()), int((role == WORKER).sum())),
        load_weight=float(instance.load_weight),
    )


def _units_per_amount(instance: Instance, job: list[Task], resource: str) -> int:
    """A power of ten that makes amounts whole, so that three tasks of 0.1 CPUs fit in 0.3."""
    amounts = {getattr(part, resource) or 0 for part in (*instance.nodes, *job)}
    amounts |= {getattr(node, f"{resource}_used") for node in instance.nodes}
    units, largest = 1, max(*amounts, 1)
    while largest * units * 10 <= MAX_AMOUNT and not _all_whole(amounts, units):
        units *= 10
    return units


def _all_whole(amounts: Iterable[float], units: int) -> bool:
    return all(round(amount * units) / units == amount for amount in amounts)


def _free(node: Node, resource: str, units: int) -> int:
    total, used = getattr(node, resource), getattr(node, f"{resource}_used")
    return UNLIMITED if total is None else round(total * units) - round(used * units)


def _load_rates(node: Node) -> list[float]:
    rates, in_use = [], 0.0
    for resource, share in LOAD_SHARES.items():
        total = getattr(node, resource)
        rates.append(100 * share / total if total else 0.0)
        in_use += rates[-1] * getattr(node, f"{resource}_used")
    return [*rates, in_use]


def _number_groups(nodes: tuple[Node, ...]) -> Ints:
    numbers: dict[tuple[str, str], int] = {}
    columns = [
        [numbers.setdefault((field, str(getattr(node, field))), len(numbers)) for node in nodes]
        for field in ("id", "rack", "domain")
    ]
    return np.column_stack(columns)


def _check_room(job: list[Task], demand: Ints, free: Ints, units: list[int]) -> None:
    for resource, name in enumerate(RESOURCE_NAMES.values()):
        needed, there = (sum(table[:, resource].tolist()) for table in (demand, free))
        if needed > there and there < UNLIMITED:
            raise SchedbenchError(
                f"The job does not fit: it needs {needed / units[resource]:.15g} {name}, and the "
                f"nodes have {there / units[resource]:.15g} free. Add nodes or shrink the job."
            )
    shapes = np.unique(free, axis=0)
    for task in np.sort(np.unique(demand, axis=0, return_index=True)[1]):
        if not (shapes >= demand[task]).all(axis=1).any():
            needs = ", ".join(
                f"{getattr(job[task], field):.15g} {name}"
                for field, name in RESOURCE_NAMES.items()
                if getattr(job[task], field)
            )
            raise SchedbenchError(
                f"The job does not fit: task {job[task].id!r} needs {needs}, and no one node has "
                "that much free. Add a larger node or shrink the task."
            )
