"""`schedbench.explain`, which takes a log or a site."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from schedbench.batch.comparison.comparing import rows_of
from schedbench.batch.explaining import explanation_of
from schedbench.batch.spec import PolicyLike
from schedbench.core.explanation import Asked
from schedbench.errors import SchedbenchError
from schedbench.plugins.files import files_named
from schedbench.reporting.explanation import Explanation
from schedbench.slurm.explaining import explanation_at
from schedbench.slurm.folder import SiteFolder, load_site
from schedbench.steering.method import SiteMethod
from schedbench.traces.loading import load_trace
from schedbench.traces.trace import Trace


def explain(
    trace: SiteFolder | Trace | str | os.PathLike[str],
    policy: PolicyLike | None = None,
    *,
    job: int | str | Iterable[int | str] = (),
    worst: int | None = None,
    user: int | str | None = None,
    baseline: PolicyLike | Mapping[str, Any] = "fcfs",
    phases: int | None = None,
    **options: Any,
) -> Explanation:
    """Split jobs' waits into their causes.

    Args:
        trace: A trace, its name or its file; or a site or its folder.
        policy, options: The method, as for `simulate`. By default it is FCFS on a log, and Slurm's
            own priority on a site.
        job: The id of a job in the log, or several.
        worst: Explain this many of the longest waits. With no `job`, the default is 1.
        user: Take the longest waits from this user's jobs, by default 3.
        baseline: A policy, or the arguments of `simulate`, under which the waits are given too.
        phases: For a site, as for `replay`.
    """
    if not isinstance(trace, SiteFolder | Trace | str | os.PathLike):
        raise SchedbenchError("explain takes a trace and a method, and runs the method itself.")
    ids = job if isinstance(job, Iterable) and not isinstance(job, str) else [job]
    asked = Asked.of(ids, worst, user)
    given = baseline if isinstance(baseline, Mapping) else {"policy": baseline}
    if not isinstance(trace, SiteFolder | Trace) and os.path.isdir(trace):  # noqa: PTH112
        trace = load_site(trace, options.pop("timezone", None))
    if isinstance(trace, SiteFolder):
        own = {"policy": policy} | options
        files = files_named([*own.values(), *given.values()])
        return explanation_at(trace, SiteMethod.of(own), SiteMethod.of(given), files, asked, phases)
    if phases:
        raise SchedbenchError("--phases is for a site's folder.")
    own = {"policy": "fcfs" if policy is None else policy} | options
    rival, method = (
        rows_of({name: row}, name, {})[name]
        for name, row in (("the baseline", given), ("explain", own))
    )
    return explanation_of(
        trace if isinstance(trace, Trace) else load_trace(trace), method, rival, asked
    )
