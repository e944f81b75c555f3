"""What an instance file may say, and the rules that make it consistent."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, model_validator

MAX_TASKS = 10_000
MAX_NODES = 50_000
MAX_AMOUNT = 10**15


def _label(value: object) -> str | int:
    if isinstance(value, int) and not isinstance(value, bool):
        return value
    if isinstance(value, str) and value.strip() and value.strip().isprintable():
        return value.strip()
    raise ValueError("should be one line of text or a whole number")


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


Label = Annotated[str | int, PlainValidator(_label)]
Count = Annotated[int, Field(ge=0, le=MAX_AMOUNT), BeforeValidator(_not_boolean)]
Amount = Annotated[
    float, Field(ge=0, le=MAX_AMOUNT, allow_inf_nan=False), BeforeValidator(_not_boolean)
]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Node(_Part):
    """A machine. A resource that it does not give is unlimited, and adds no load."""

    id: Label
    rack: Label
    domain: Label
    gpus: Count
    cpus: Amount | None = None
    memory: Amount | None = None
    bandwidth: Amount | None = None
    gpus_used: Count = 0
    cpus_used: Amount = 0
    memory_used: Amount = 0
    bandwidth_used: Amount = 0

    @model_validator(mode="after")
    def _check_use(self) -> Self:
        for resource in ("gpus", "cpus", "memory", "bandwidth"):
            total, used = getattr(self, resource), getattr(self, f"{resource}_used")
            if used and total is None:
                raise ValueError(f"gives {resource}_used but no {resource}; add the total")
            if used and used > total:
                raise ValueError(f"has {resource}_used {used:g}, above its {resource} {total:g}")
        if self.bandwidth is not None and self.bandwidth < 1 / MAX_AMOUNT:
            raise ValueError("has no bandwidth; give a positive amount, or leave the field out")
        return self


class Task(_Part):
    """A parameter server or a worker, and what it needs of its node."""

    id: Label | None = None
    role: Literal["ps", "worker"]
    gpus: Count = 1
    cpus: Amount = 0
    memory: Amount = 0


class Costs(_Part):
    """What one server-worker pair costs, by the smallest group that holds both."""

    node: Amount = 0
    rack: Amount = 1
    domain: Amount = 4
    cross_domain: Amount = 40


class Instance(_Part):
    """A cluster and a job to place on it. `load_instance` makes one from a file or a mapping."""

    version: Literal[1] = 1
    name: Label | None = None
    nodes: tuple[Node, ...]
    ps: Count | None = None
    workers: Count | None = None
    tasks: tuple[Task, ...] | None = None
    costs: Costs = Costs()
    load_weight: Amount = 0

    def job(self) -> list[Task]:
        """Every task with its id: as listed, or the servers and then the workers."""
        counted = [Task(role="ps")] * (self.ps or 0) + [Task(role="worker")] * (self.workers or 0)
        seen: Counter[str] = Counter()
        job = []
        for task in self.tasks or counted:
            default = {"id": f"{task.role}{seen[task.role]}"}
            job.append(task.model_copy(update=default) if task.id is None else task)
            seen[task.role] += 1
        return job

    @model_validator(mode="after")
    def _check_cluster(self) -> Self:
        if not 1 <= len(self.nodes) <= MAX_NODES:
            raise ValueError(f"has {len(self.nodes):,} nodes; give from 1 to {MAX_NODES:,}")
        _check_unique("node", (node.id for node in self.nodes))
        domain_of: dict[str, str] = {}
        for node in self.nodes:
            domain = domain_of.setdefault(str(node.rack), str(node.domain))
            if domain != str(node.domain):
                raise ValueError(
                    f"has rack {node.rack!r} in two domains, {domain!r} and {node.domain!r}; "
                    "if these are two racks, give each its own name"
                )
        return self

    @model_validator(mode="after")
    def _check_job(self) -> Self:
        counts = [count for count in (self.ps, self.workers) if count is not None]
        if len(counts) != (2 if self.tasks is None else 0):
            raise ValueError("needs either the two counts 'ps' and 'workers', or a list 'tasks'")
        size = sum(counts) if self.tasks is None else len(self.tasks)
        if not 1 <= size <= MAX_TASKS:
            free = sum(node.gpus - node.gpus_used for node in self.nodes)
            raise ValueError(
                f"has {size:,} tasks for {free:,} free GPUs; give from 1 to {MAX_TASKS:,} tasks"
            )
        _check_unique("task", (task.id for task in self.job()))
        return self


def _check_unique(what: str, ids: Iterable[object]) -> None:
    repeated, times = Counter(map(str, ids)).most_common(1)[0]
    if times > 1:
        raise ValueError(f"has the {what} id {repeated!r} repeated; give each {what} its own id")
