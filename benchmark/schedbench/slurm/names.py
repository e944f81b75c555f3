"""Numbers in place of people's names at a Slurm site."""

from collections.abc import Sequence

import numpy as np

from schedbench.reporting.names import Names, names_among
from schedbench.slurm.conf import value_in
from schedbench.slurm.config import Config
from schedbench.slurm.jobs import SiteJobs


def names_at(jobs: SiteJobs, configs: Sequence[Config]) -> Names:
    """Users are numbered by their first job that ran, as in a converted log."""
    order = np.argsort(~jobs.ran, kind="stable")

    def in_jobs(column: str) -> list[str]:
        return [jobs.texts[code] for code in dict.fromkeys(jobs[column][order].tolist())]

    def listed(*keys: str) -> list[str]:
        rows = [row for each in configs for row in each.partitions.values()]
        return [n for row in rows for key in keys for n in value_in(row, key, str, "").split(",")]

    associations = [key for each in configs for key in each.associations]
    users = dict.fromkeys(filter(None, [*in_jobs("user"), *(key[1] for key in associations)]))
    accounts = [*in_jobs("group"), *(key[0] for key in associations)]
    qos = [name for each in configs for name in each.qos or ()]
    others = {
        "account": map(str.lower, accounts + listed("allowaccounts", "denyaccounts")),
        "QOS": map(str.lower, qos + listed("qos", "allowqos", "denyqos")),
        "partition": [name for each in configs for name in each.partitions],
        "group": listed("allowgroups"),
    }
    return names_among(dict(enumerate(users, 1)), others)
