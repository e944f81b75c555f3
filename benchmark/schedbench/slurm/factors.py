"""The weighted factors of Slurm's priority that do not change while a job waits."""

from collections.abc import Iterable, Iterator

import numpy as np

from schedbench.arrays import Floats
from schedbench.slurm.accounts import count, resource_named
from schedbench.slurm.conf import Row, value_in
from schedbench.slurm.engine.state import Resource
from schedbench.slurm.model import SiteModel


def is_weighed(resource: str) -> bool:
    """Whether its weight in PriorityWeightTRES is modelled."""
    return resource_named(resource) not in (None, Resource.JOBS, Resource.BILLING)


def fixed_factors(model: SiteModel) -> Iterator[Floats]:
    """Each job's weighted factors of size, partition, QOS, association and resources."""
    jobs, values, nodes = model.jobs, model.values, model.hardware.nodes
    cpus, wanted = nodes["cpus"].sum(), np.maximum(jobs["nodes"], model.source["least_nodes"])
    size = (wanted / len(nodes) + jobs["cpus"] / cpus) / 2
    if "small_relative_to_time" in model.flags:
        size = np.maximum(jobs["cpus"], wanted * cpus / len(nodes)) / (jobs["limit"] / 60) / cpus
    size = 1 - size if values["PriorityFavorSmall"] else size
    yield values["PriorityWeightJobSize"] * size.clip(0, 1)

    own = [model.tree.inherited(kind.association, "priority") for kind in model.kinds]
    levels = {
        "Partition": (model.of_partition("factor"), [each.factor for each in model.partitions]),
        "QOS": (
            model.of_kind(_priorities(model.qos_rows)),
            _priorities((model.config.qos or {}).values()),
        ),
        "Assoc": (model.of_kind(_priorities(own)), _priorities(model.tree.rows.values())),
    }
    for name, (level, every) in levels.items():
        plain = f"no_normal_{name.lower().replace('partition', 'part')}" in model.flags
        yield values[f"PriorityWeight{name}"] * (level / (1 if plain else max([1, *every])))

    weights = {
        name: w for name, w in values["PriorityWeightTRES"].items() if w and is_weighed(name)
    }
    totals = [model.hardware.totals(partition) for partition in model.partitions] if weights else []
    for name, weight in weights.items():
        amounts = wanted if name == "node" else jobs["amounts"][:, resource_named(name)]
        if gpu_type := name.partition(":")[2]:
            named = [gpu_type in kind.split(",") for kind in model.gpu_kinds]
            amounts = amounts * np.array(named)[jobs["gpu_kind"]]
        unit = 1024 if name == "mem" else 1  # Slurm counts memory in MB.
        whole = np.array([max(1, each.get(name, 0)) for each in totals])[jobs["partition"]]
        yield weight * unit * (amounts / (unit if "no_normal_tres" in model.flags else whole))


def _priorities(rows: Iterable[Row]) -> list[int]:
    return [value_in(row, "priority", count, 0) for row in rows]
