"""`schedbench what-if`: a log or a site under other settings."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from schedbench.batch.what_if import settings
from schedbench.batch.what_if.measuring import what_if
from schedbench.batch.what_if.report import what_if_document
from schedbench.cli import options, site
from schedbench.errors import SchedbenchError
from schedbench.reporting.names import names_among
from schedbench.reporting.writers import check_formats
from schedbench.slurm.pool_values import read_slurm_conf
from schedbench.storage import check_outputs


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
        Path | None, typer.Option(metavar="FILE", help="For a log, the base setting.")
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
            "partition.gpu.Nodes=+2, limits=200%, policy=my.py:score, load=120%. For a log: "
            "age=0,1000, job_size, fair_share, max_age=7-0, half_life=14-0, favor_small=yes, "
            "backfill=none, reservations=1,all, depth=50,all, bf_window=2880, procs=1024,125%, "
            "load=120%. Any option of `simulate` works too. By default, a few values of each in "
            "turn.",
        ),
    ] = None,
    separately: Annotated[
        bool, typer.Option("--separately", help="Vary one name at a time, not in combination.")
    ] = False,
    phases: site.Phases = None,
    names: site.NamesOption = False,
    as_json: options.JsonOption = False,
    out: options.OutOption = None,
    dask: options.DaskOption = None,
    resume: options.ResumeOption = None,
) -> None:
    """Replay a site or a log under other settings, sizes and loads: who gains and who loses."""
    check_formats(out := out or [])
    if os.path.isdir(source):  # noqa: PTH112 (never raises)
        usual = {flag.name: flag.default for flag in options.WINDOW_FLAGS}
        flags = [name for name in window if window[name] != usual[name] and name != "timezone"]
        if flags := flags + ["slurm-conf"] * bool(slurm_conf):
            raise SchedbenchError(f"--{flags[0]} is for a log. A site's folder says all of that.")
        return site.what_if(
            Path(source),
            change=change or [],
            fixed=fixed or [],
            vary=vary or [],
            separately=separately,
            phases=phases,
            timezone=window["timezone"],
            names=names,
            as_json=as_json,
            out=out,
            dask=dask,
            resume=resume,
        )
    if change or phases:
        raise SchedbenchError(
            f"--change and --phases are for a site's folder, which {source} is not."
        )
    conf = read_slurm_conf(slurm_conf) if slurm_conf else None
    inputs = options.input_files([source]) + (conf.files if conf else [])
    check_outputs([*out, resume], inputs)
    log, trace = options.open_log(source, **window)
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
    ignored = conf.ignored if conf else ()
    result = what_if(
        trace, log, base, expand(base, tried), ignored=ignored, dask=dask, resume=resume
    )
    people = names_among(trace.user_names, {"partition": log.partition_names.values()})
    site.deliver(partial(what_if_document, result, conf), people, names, as_json, out, inputs)
