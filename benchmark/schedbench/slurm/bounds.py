"""Jobs that Slurm never considers: those outside a bound on one job's time or size.

Such a job stays in the queue until it is cancelled, and holds nobody up.
"""

from collections.abc import Iterator

from schedbench.arrays import Bools, Records
from schedbench.kernels.layout import record
from schedbench.slurm.accounts import BOUNDS, resource_named
from schedbench.slurm.conf import words_in
from schedbench.slurm.config import Config
from schedbench.slurm.engine.state import Resource
from schedbench.slurm.hardware import Hardware
from schedbench.slurm.limit_lists import Kind, Limits, amounts_at, spelt
from schedbench.slurm.rules import enforces_limits

# What a job asks for. `charged` is its seconds as a limit on running minutes counts them.
REQUEST = record("seconds spreads", "charged", ("amounts", "i8", len(Resource)))
# The Reasons that Slurm gives such jobs, and others that it passes over for good.
NEVER_CONSIDERED = (
    "^(Partition(TimeLimit|NodeLimit|Config|Down|Inactive)|BadConstraints|MaxMemPerLimit|JobHeld"
    "|DependencyNeverSatisfied|Invalid(Account|QOS)|(Account|QOS)NotAllowed|QOSMin"
    r"|(QOS|Assoc)Max\w*Per(Job|Node)|(QOS|Assoc)Grp(Wall|\w*(?<!Run)Minutes))"
)


def broken_bounds(
    config: Config, hardware: Hardware, limits: Limits, kind: Kind, asked: Records
) -> Iterator[tuple[str, Bools]]:
    """Each bound on a kind of job, in words, and which of the requests `asked` break it."""
    partition, seconds = hardware.partitions[kind.partition], asked["seconds"]
    nodes, flags = (
        asked["amounts"][:, Resource.NODES],
        words_in((config.qos or {}).get(kind.qos, {}), "flags"),
    )
    of_partition = {
        ("MaxTime", "partitiontimelimit"): seconds > partition.max_time,
        ("MaxNodes", "partitionmaxnodes"): nodes > partition.max_nodes,
        ("MinNodes", "partitionminnodes"): (nodes < partition.min_nodes) & (asked["spreads"] == 0),
    }
    for (name, flag), broken in of_partition.items():
        if flag not in flags:
            yield f"{name} of partition {kind.partition}", broken
    for key in (*BOUNDS, "mintres") if enforces_limits(config) else ():
        decided = set()
        for level in limits.levels(kind, key):
            for name, bound in amounts_at(level, key).items():
                resource, gpu_type = resource_named(name), name.partition(":")[2]
                is_named = not gpu_type or gpu_type in kind.gpu_type.split(",")
                if name not in decided and key == "maxwall":
                    yield spelt(level, key, name), seconds > bound
                elif name not in decided and resource not in (None, Resource.BILLING):
                    amount = asked["amounts"][:, resource] * float(is_named)
                    amount *= seconds if key == "maxtresmins" else 1
                    if key == "maxtrespernode":
                        amount *= (asked["spreads"] == 0) / nodes
                    yield (
                        spelt(level, key, name),
                        amount < bound if key == "mintres" else amount > bound,
                    )
                decided.add(name)


def broken_limits(limits: Limits, kind: int, asked: Records) -> Iterator[tuple[str, Bools]]:
    """The same for the limits on running jobs, which a job may break all by itself."""
    for limit in limits.limits[limits.bounds[kind] : limits.bounds[kind + 1]]:
        counter = limits.counters[limit["counter"]]
        amount = asked["amounts"][:, counter["resource"]] * 1.0
        yield (
            limits.causes[limit["cause"]],
            amount * (asked["charged"] if counter["timed"] else 1) > limit["most"],
        )
