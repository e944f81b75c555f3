"""The commands on a Slurm site: `replay`, `export-site`, and `what-if` on one."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from schedbench.cli import options
from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.reporting.document import Document
from schedbench.reporting.names import BOTH, NAMES, Names
from schedbench.reporting.writers import check_formats
from schedbench.slurm import export
from schedbench.slurm import what_if as what
from schedbench.slurm.config import read_config
from schedbench.slurm.folder import read_site
from schedbench.slurm.names import names_at
from schedbench.slurm.replay_report import replay_document
from schedbench.slurm.replaying import Variant, replay_site, usual_phases
from schedbench.slurm.run import SLURMS_OWN, load_priority
from schedbench.slurm.what_if_report import site_what_if_document
from schedbench.storage import check_outputs

EXPORTED_DAYS = 30
_DATES = ["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"]
_POLICY = "FILE.py:FUNCTION or a formula such as sjf, in place of Slurm's priority."

Phases = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=1000,
        help="On a site, how many phases of Slurm's timers to run.",
        show_default="64, or fewer for over 3,000 jobs",
    ),
]
NamesOption = Annotated[
    bool,
    typer.Option(
        "--names",
        help="Name the users in --out and --json, which otherwise number them.",
        rich_help_panel="Running and output",
    ),
]


def deliver(
    document: Callable[[Names], Document],
    people: Names,
    names: bool,
    as_json: bool,
    out: list[Path],
    inputs: list[Path],
) -> None:
    """The terminal is the administrator's own, so it says who each number is."""
    own = document(replace(people, form=BOTH)) if not as_json else None
    shared = own if own and not out else document(replace(people, form=NAMES) if names else people)
    options.deliver(shared, as_json, out, inputs, own)


def replay(
    folder: Annotated[Path, typer.Argument(metavar="SITE", help="A folder from `export-site`.")],
    policy: Annotated[str, typer.Option(help=_POLICY)] = SLURMS_OWN,
    phases: Phases = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The clock of times that name none.")
    ] = None,
    names: NamesOption = False,
    as_json: options.JsonOption = False,
    out: options.OutOption = None,
    dask: options.DaskOption = None,
) -> None:
    """Replay a Slurm site node by node: how close that is to its real waits, and why jobs wait."""
    check_formats(out := out or [])
    site = read_site(folder, timezone)
    check_outputs(out, inputs := site.files + options.input_files([], [policy]))
    base = Variant("", site.config, policy=load_priority(policy))
    replayed = replay_site(site, base, phases or usual_phases(site.jobs, 1), dask)
    with_jobs = any(path.suffix.lower() == ".csv" for path in out)

    def document(people: Names) -> Document:
        return replay_document(replayed, people, with_jobs and people.form != BOTH)

    deliver(document, names_at(site.jobs, [site.config]), names, as_json, out, inputs)


def what_if(
    folder: Path,
    *,
    change: list[Path],
    fixed: list[str],
    vary: list[str],
    separately: bool,
    phases: int | None,
    timezone: str | None,
    names: bool,
    as_json: bool,
    out: list[Path],
    dask: str | None,
    resume: Path | None,
) -> None:
    site, given, values = (
        read_site(folder, timezone),
        what.parse_texts(fixed),
        what.parse_texts(vary),
    )
    if several := [name for name, texts in given.items() if len(texts) > 1]:
        raise SchedbenchError(f"--set gives one value. Use --vary to try several of {several[0]}.")
    if phases is not None and phases < what.LEAST_PHASES:
        raise SchedbenchError(f"A spread needs --phases of {what.LEAST_PHASES} or more.")
    copies = {str(path): read_config(path, timezone, edited=True) for path in change}
    inputs = site.files + [file for config in copies.values() for file in config.files]
    inputs += options.input_files([], [*given.get("policy", ()), *values.get("policy", ())])
    check_outputs([*out, resume], inputs)
    settings = {name: text for name, (text,) in given.items()}
    base = what.varied(Variant("", site.config), settings)
    starts = [what.varied(Variant(name, config), settings) for name, config in copies.items()]
    toured = not (values or starts)
    variants = what.combinations(
        starts or [base], what.tour(base) if toured else values, separately or toured
    )
    phases = phases or usual_phases(site.jobs, what.LEAST_PHASES)
    answer = what.site_what_if(site, base, variants, phases, dask=dask, resume=resume)
    people = names_at(site.jobs, [site.config, *(each.config for each in variants)])
    deliver(partial(site_what_if_document, answer, fixed), people, names, as_json, out, inputs)


def export_site(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to make.")],
    since: Annotated[
        datetime | None,
        typer.Option(
            formats=_DATES,
            metavar="2025-03-01",
            help="The first day.",
            show_default=f"{EXPORTED_DAYS} days before the last",
        ),
    ] = None,
    until: Annotated[
        datetime | None,
        typer.Option(
            formats=_DATES, metavar="2025-04-01", help="The day after the last.", show_default="now"
        ),
    ] = None,
) -> None:
    """Export this cluster's jobs and settings with sacct, sacctmgr and scontrol. They only read."""
    until = until or datetime.now()
    files = export.export_site(folder, since or until - timedelta(EXPORTED_DAYS), until)
    note(
        f"Wrote {', '.join(path.name for path in files)} in {folder}. Next: schedbench replay "
        f"{folder}"
    )
