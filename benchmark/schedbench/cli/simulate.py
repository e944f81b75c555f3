"""`schedbench simulate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from schedbench.cli import output_options as output
from schedbench.cli import scheduler_options as scheduler
from schedbench.cli import trace_options as traces
from schedbench.console import note


def _file(text: str) -> Any:
    return typer.Option(help=text, metavar="FILE", rich_help_panel="Files to write")


def command(
    source: traces.TraceArgument,
    protocol: traces.ProtocolOption = "standard",
    procs: traces.ProcsOption = None,
    start: traces.StartOption = 0,
    jobs: traces.JobsOption = None,
    partition: traces.PartitionOption = None,
    since: traces.SinceOption = None,
    until: traces.UntilOption = None,
    policy: scheduler.PolicyOption = "fcfs",
    backfill: scheduler.BackfillOption = None,
    backfill_order: scheduler.BackfillOrderOption = "priority",
    estimates: scheduler.EstimatesOption = "requested",
    selection: scheduler.SelectionOption = None,
    reservations: scheduler.ReservationsOption = "1",
    depth: scheduler.DepthOption = None,
    starvation_limit: scheduler.StarvationOption = None,
    warm_start: scheduler.WarmStartOption = False,
    seed: scheduler.SeedOption = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the metrics as JSON.")] = False,
    out: Annotated[Path | None, _file("The schedule as CSV.")] = None,
    swf: Annotated[Path | None, _file("The trace as SWF, with the simulated waits.")] = None,
    evalys: Annotated[Path | None, _file("The jobs CSV that evalys reads.")] = None,
    gantt: Annotated[Path | None, _file("A Gantt chart: .png, .svg or .pdf.")] = None,
    timeline: Annotated[Path | None, _file("A chart of utilization and queue length.")] = None,
) -> None:
    """Schedule a trace and print its metrics."""
    from schedbench.batch.simulation import simulate
    from schedbench.traces.caveats import caveat_figures

    files = {"csv": out, "swf": swf, "evalys": evalys, "gantt": gantt, "timeline": timeline}
    if any(files.values()):
        output.check_outputs(files.values(), output.input_files([source], [policy]))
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
    schedule = simulate(
        trace,
        policy,
        backfill,
        backfill_order,
        estimates,
        selection=selection,
        reservations=scheduler.parse_reservations(reservations),
        depth=depth,
        starvation_limit=starvation_limit,
        warm_start=warm_start,
        seed=seed,
    )
    if estimates == "exact":
        note("Exact estimates are an oracle: no real scheduler knows the true run times.")
    if any(files.values()):
        from schedbench.reporting.schedule_files import save_schedule

        save_schedule(schedule, **files)
    metrics = schedule.metrics.as_dict()
    if as_json:
        print(json.dumps(metrics | caveat_figures(trace)))
    else:
        for name, value in metrics.items():
            print(f"{name:<16}{value:>18,.{0 if isinstance(value, int) else 3}f}")
