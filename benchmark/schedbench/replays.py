"""`schedbench.replay`, which runs the pool's methods on a site."""

import os
from typing import Any

from schedbench.batch.spec import PolicyLike
from schedbench.errors import SchedbenchError
from schedbench.plugins.files import files_named
from schedbench.slurm.answers import SiteReplay, replay_of_site
from schedbench.slurm.folder import SiteFolder, load_site
from schedbench.steering.method import SLURMS_OWN, SiteMethod


def replay(
    site: SiteFolder | str | os.PathLike[str],
    policy: PolicyLike = SLURMS_OWN,
    *,
    phases: int | None = None,
    dask: str | None = None,
    **options: Any,
) -> SiteReplay:
    """Replay a site's jobs node by node, and set the waits against the recorded ones.

    Args:
        policy: It orders the queue in place of Slurm's priority, as `schedbench steer` would.
        phases: The number of runs to average over, each with Slurm's timers at another offset.
        dask: The address of a dask scheduler.
        options: Those of `simulate` that Slurm could follow, such as `estimates`; and the `period`
            and `rate` of `steer`.
    """
    method = SiteMethod.of(given := {"policy": policy} | options)
    if not method.steers and (idle := given.keys() & {"period", "rate"}):
        raise SchedbenchError(f"{min(idle)} is the pace of a policy. Give a policy too.")
    site = site if isinstance(site, SiteFolder) else load_site(site)
    return replay_of_site(site, method, files_named(given.values()), phases, dask)
