"""`schedbench what-if`: a log or a site under other settings."""

from pathlib import Path
from typing import Annotated

import typer

from schedbench.cli import options, site
from schedbench.core.grammar import values_in
from schedbench.plugins.files import files_named
from schedbench.what_ifs import what_if


@options.with_flags(window=options.WINDOW_FLAGS)
def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SITE|TRACE",
            help="A folder from `export-site`; or a log or a trace's name, to run on one pool.",
        ),
    ],
    window: options.Values,
    change: Annotated[
        list[Path] | None,
        typer.Option(metavar="COPY", help="An edited copy of the site, to try. Repeatable."),
    ] = None,
    slurm_conf: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For a log, read the base setting from this file."),
    ] = None,
    fixed: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change the base setting. Repeatable."),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B",
            help="Values to try; repeat it to try every combination. On a site: Slurm's own names, "
            "such as PriorityWeightAge=0,5000 or bf_window=2880, and qos.normal.MaxJobsPU=20, "
            "partition.gpu.Nodes=+2, limits=200%, policy=learned, estimates=history, load=120%. "
            "For a log: age=0,1000, job_size, fair_share, max_age=7-0, half_life=14-0, "
            "favor_small=yes, backfill=none, reservations=1,all, depth=50,all, bf_window=2880, "
            "procs=1024,125%, load=120%. Any option of `simulate` works too. By default, a few "
            "values of each in turn.",
        ),
    ] = None,
    separately: Annotated[
        bool, typer.Option("--separately", help="Vary one name at a time, not in combination.")
    ] = False,
    phases: site.Phases = None,
    names: options.NamesOption = False,
    as_json: options.JsonOption = False,
    out: options.OutOption = None,
    dask: options.DaskOption = None,
    resume: options.ResumeOption = None,
) -> None:
    """Replay a site or a log under other settings, sizes and loads: who gains and who loses."""
    given = [Path(source), *(change or ())]
    of_site = [f for folder in given for name in ("*.txt", "*.conf") for f in folder.glob(name)]
    options.check_out(out, resume, of_site or files_named([source, slurm_conf]))
    answer = what_if(
        source,
        values_in(vary or ()),
        base=values_in(fixed or ()),
        separately=separately,
        copies=change or (),
        phases=phases,
        slurm_conf=slurm_conf,
        dask=dask,
        resume=resume,
        **window,
    )
    options.deliver(answer, as_json, out, names)
