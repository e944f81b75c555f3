"""`schedbench what-if`: a log under other settings."""

from pathlib import Path
from typing import Annotated

import typer

from schedbench.analysis import settings
from schedbench.analysis.slurm_conf import read_slurm_conf
from schedbench.analysis.what_if import what_if
from schedbench.cli import options
from schedbench.errors import SchedbenchError
from schedbench.reporting.what_if import what_if_document
from schedbench.reporting.writers import check_formats


@options.with_flags(window=options.WINDOW_FLAGS)
def command(
    source: options.TraceArgument,
    window: options.Values,
    slurm_conf: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take the base setting from a slurm.conf.")
    ] = None,
    fixed: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change the base setting. Repeatable."),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B",
            help="Values to try; repeat it to try every combination. The names, with examples: "
            "age=0,1000, job_size, fair_share, max_age=7-0, half_life=14-0, favor_small=yes, "
            "backfill=none, reservations=1,all, depth=50,all, procs=1024,125%, load=120%. "
            "Any option of `simulate` works too. By default, a few values of each in turn.",
        ),
    ] = None,
    separately: Annotated[
        bool, typer.Option("--separately", help="Vary one name at a time, not in combination.")
    ] = False,
    as_json: options.JsonOption = False,
    out: options.OutOption = None,
    dask: options.DaskOption = None,
    resume: options.ResumeOption = None,
) -> None:
    """Replay a log under other Slurm settings, sizes and loads: who gains and who loses."""
    out = out or []
    conf = read_slurm_conf(slurm_conf) if slurm_conf else None
    inputs = options.input_files([source]) + (conf.files if conf else [])
    options.check_outputs([*out, resume], inputs)
    check_formats(out)
    trace = options.open_trace(source, **window)
    changes = dict(conf.changes) if conf else {}
    for name, values in settings.parse_options(fixed or (), trace.procs).items():
        if len(values) > 1 or name in ("procs", "load"):
            raise SchedbenchError(
                "--set gives one value to a part of the scheduler, and --procs the log's machine. "
                f"Use --vary to try other values of {name}."
            )
        changes[name] = values[0]
    base = settings.Setting(trace.procs).changed(changes)
    expand = settings.combinations if vary and not separately else settings.one_at_a_time
    tried = settings.parse_options(vary or (), trace.procs) or settings.tour(
        base, int(trace.width.min())
    )
    result = what_if(trace, base, expand(base, tried), dask=dask, resume=resume)
    options.deliver(what_if_document(result, conf), as_json, out, inputs)
