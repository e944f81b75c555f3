"""The commands on a Slurm site: `replay`, `forecast` and `export-site`."""

from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from schedbench import replays
from schedbench.batch.spec import OPTIONS, Scheduler
from schedbench.cli import options
from schedbench.console import note
from schedbench.plugins.files import files_named
from schedbench.slurm import export
from schedbench.slurm import forecast as forecasts
from schedbench.slurm.folder import load_site
from schedbench.steering.method import PERIOD, RATE, SLURMS_OWN

EXPORTED_DAYS = 30
_date = partial(typer.Option, formats=["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"])
_FIRST_DAY = f"The first day. By default, {EXPORTED_DAYS} days before the last."
_END = "The day after the last. By default, now."
_POLICY = (
    "What orders the queue: a formula such as sjf, learned, FILE.py:FUNCTION or a model file. "
    "multifactor is Slurm's own priority."
)
_ESTIMATES = "A predictor of run times: history, gaussier, FILE.py:CLASS or a CSV by job_id."
METHOD_FLAGS = [
    options.flag("policy", str, SLURMS_OWN, _POLICY, "Method"),
    options.flag("estimates", str, "requested", _ESTIMATES, "Method"),
    options.flag("algorithm", str | None, None, "lookahead, in place of a policy.", "Method"),
    *(
        options.flag(
            name,
            OPTIONS[name].text_type(name),
            getattr(Scheduler, name),
            OPTIONS[name].help,
            "Method",
        )
        for name in ("starvation_limit", "seed", "over_loss", "under_loss", "loss_weight")
    ),
    options.flag(
        "period", int, PERIOD, "The seconds between two orderings of the queue.", "Method"
    ),
    options.flag("rate", int, RATE, "The most jobs to update in a second.", "Method"),
]

Zone = Annotated[
    str | None, typer.Option(metavar="ZONE", help="The time zone, if the export names none.")
]
Phases = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=1000,
        help="How many replays of a site to average. Each starts Slurm's timers at another "
        "offset. A what-if needs 5 or more.",
        show_default="64, or fewer for over 3,000 jobs",
    ),
]


@options.with_flags(method=METHOD_FLAGS)
def replay(
    folder: Annotated[Path, typer.Argument(metavar="SITE", help="A folder from `export-site`.")],
    method: options.Values,
    phases: Phases = None,
    timezone: Zone = None,
    names: options.NamesOption = False,
    as_json: options.JsonOption = False,
    out: options.OutOption = None,
    dask: options.DaskOption = None,
) -> None:
    """Replay a Slurm site node by node: how close that is to its real waits, and why jobs wait."""
    site = load_site(folder, timezone)
    options.check_out(out, None, site.files + files_named(method.values()))
    options.deliver(replays.replay(site, **method, phases=phases, dask=dask), as_json, out, names)


def forecast(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[SITE]", help="A folder from `export-site`. By default, this cluster."
        ),
    ] = None,
    job: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this job, or array. Repeatable.")
    ] = None,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="Only this user's jobs.")] = None,
    timezone: Zone = None,
    names: options.NamesOption = False,
    as_json: options.JsonOption = False,
    out: options.OutOption = None,
) -> None:
    """Say when the waiting jobs of a Slurm site will start, and what they wait for."""
    options.check_out(out, None, [])
    answer = forecasts.forecast(folder, job=job or (), user=user, timezone=timezone)
    options.deliver(answer, as_json, out, names)


def export_site(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to make.")],
    since: Annotated[datetime | None, _date(metavar="2025-03-01", help=_FIRST_DAY)] = None,
    until: Annotated[datetime | None, _date(metavar="2025-04-01", help=_END)] = None,
) -> None:
    """Export this cluster's jobs and settings with sacct, sacctmgr and scontrol. They only read."""
    until = until or datetime.now()
    files = export.export_site(folder, since or until - timedelta(EXPORTED_DAYS), until)
    note(
        f"Wrote {', '.join(path.name for path in files)} in {folder}. Next: schedbench replay "
        f"{folder}"
    )
