"""Random instances of a chosen shape."""

import math
import random
from typing import Any

from schedbench.errors import SchedbenchError
from schedbench.placement.instance import MAX_NODES, MAX_TASKS, Instance
from schedbench.placement.reading import load_instance

CPUS_PER_GPU = 8
MEMORY_PER_GPU = 32

# The GPUs, CPUs and memory of the tasks of a mixed job.
SHAPES = {
    "ps": ((0, 4, 32), (0, 8, 16), (1, 4, 16)),
    "worker": ((1, 2, 8), (1, 4, 16), (1, 6, 24), (2, 8, 32)),
}


def generate_instance(
    *,
    ps: int,
    workers: int,
    nodes: int,
    racks: int,
    domains: int,
    max_gpus: int = 4,
    mixed: bool = False,
    seed: int = 0,
) -> Instance:
    """A cluster of uneven racks and domains, whose nodes have from 0 to `max_gpus` GPUs free.

    With `mixed`, tasks have their own demands, and nodes have CPUs, memory and bandwidth, partly in
    use. Nothing is done to make the job fit.
    """
    if not (1 <= domains <= racks <= nodes <= MAX_NODES and max_gpus >= 1):
        raise SchedbenchError(
            f"A cluster needs 1 <= domains <= racks <= nodes <= {MAX_NODES:,} and max_gpus >= 1."
        )
    if min(ps, workers) < 0 or ps + workers > MAX_TASKS:
        raise SchedbenchError(f"ps and workers should be 0 or more, and {MAX_TASKS:,} at most.")
    rng = random.Random(seed)
    domain_of = _share_out(racks, domains, rng)
    cluster = [
        {"id": f"n{node}", "rack": f"r{rack}", "domain": f"d{domain_of[rack]}"}
        | _resources(max_gpus, mixed, ps * workers / max(ps + workers, 1), rng)
        for node, rack in enumerate(_share_out(nodes, racks, rng))
    ]
    if not mixed:
        return load_instance({"nodes": cluster, "ps": ps, "workers": workers})
    tasks = [_task(role, rng) for role in ["ps"] * ps + ["worker"] * workers]
    return load_instance({"nodes": cluster, "tasks": tasks})


def _below(bound: int, rng: random.Random) -> int:
    """Made from `random()`, the one draw that Python promises to keep from version to version."""
    return int(rng.random() * bound)


def _share_out(members: int, groups: int, rng: random.Random) -> list[int]:
    """The group of each member; no group is left empty."""
    return [*range(groups), *(_below(groups, rng) for _ in range(members - groups))]


def _resources(max_gpus: int, mixed: bool, pairs: float, rng: random.Random) -> dict[str, Any]:
    free = _below(max_gpus + 1, rng)
    if not mixed:
        return {"gpus": free}
    busy = max_gpus - free
    bandwidth = 4 * max_gpus * max(math.ceil(pairs), 1)
    return {
        "gpus": max_gpus,
        "cpus": CPUS_PER_GPU * max_gpus,
        "memory": MEMORY_PER_GPU * max_gpus,
        "bandwidth": bandwidth,
        "gpus_used": busy,
        "cpus_used": _below(CPUS_PER_GPU * busy + 1, rng),
        "memory_used": _below(MEMORY_PER_GPU * busy + 1, rng),
        "bandwidth_used": _below(bandwidth * busy // max_gpus + 1, rng),
    }


def _task(role: str, rng: random.Random) -> dict[str, Any]:
    gpus, cpus, memory = SHAPES[role][_below(len(SHAPES[role]), rng)]
    return {"role": role, "gpus": gpus, "cpus": cpus, "memory": memory}
