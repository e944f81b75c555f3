"""`schedbench what-if`: a log under other settings."""

from pathlib import Path
from typing import Annotated

import typer

from schedbench.cli import output_options as output
from schedbench.cli import trace_options as traces
from schedbench.errors import SchedbenchError


def command(
    source: traces.TraceArgument,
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
            "By default, a few values of each in turn.",
        ),
    ] = None,
    separately: Annotated[
        bool, typer.Option("--separately", help="Vary one name at a time, not in combination.")
    ] = False,
    protocol: Annotated[
        str,
        typer.Option(
            help="blind, which tells the scheduler no true run time, or standard.",
            rich_help_panel="Trace",
        ),
    ] = "standard",
    procs: traces.ProcsOption = None,
    start: traces.StartOption = 0,
    jobs: traces.JobsOption = None,
    partition: traces.PartitionOption = None,
    since: traces.SinceOption = None,
    until: traces.UntilOption = None,
    as_json: output.JsonOption = False,
    out: output.OutOption = None,
    cluster: output.ClusterOption = None,
    resume: output.ResumeOption = None,
) -> None:
    """Replay a log under other Slurm settings, sizes and loads: who gains and who loses."""
    from schedbench.batch.config import check_choice
    from schedbench.reporting.handouts.handout_files import check_formats
    from schedbench.reporting.handouts.what_if import what_if_handout
    from schedbench.study.questions import knobs
    from schedbench.study.questions.slurm_conf import read_slurm_conf
    from schedbench.study.questions.what_if import what_if

    check_choice("protocol", protocol, ("blind", "standard"))
    out = out or []
    conf = read_slurm_conf(slurm_conf) if slurm_conf else None
    inputs = output.input_files([source]) + (conf.files if conf else [])
    output.check_outputs([*out, resume], inputs)
    check_formats(out)
    trace = traces.open_trace(
        source,
        protocol=protocol,
        procs=procs,
        start=start,
        jobs=jobs,
        partition=partition,
        since=since,
        until=until,
    )
    changes = dict(conf.changes) if conf else {}
    for name, values in knobs.parse_options(fixed or (), trace.procs).items():
        if len(values) > 1 or name in ("procs", "load"):
            raise SchedbenchError(
                "--set gives one value to a part of the scheduler, and --procs the log's machine. "
                f"Use --vary to try other values of {name}."
            )
        changes[name] = values[0]
    base = knobs.Setting(**changes, procs=trace.procs)
    expand = knobs.combinations if vary and not separately else knobs.one_at_a_time
    tried = knobs.parse_options(vary or (), trace.procs) or knobs.tour(base, int(trace.width.min()))
    result = what_if(trace, base, expand(base, tried), scheduler=cluster, resume=resume)
    output.hand_out(what_if_handout(result, conf), as_json, out, inputs)
