"""`schedbench simulate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from schedbench.cli import scheduler_options as scheduler
from schedbench.cli import trace_options as traces
from schedbench.console import note
from schedbench.storage import write_file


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
    out: Annotated[Path | None, typer.Option(help="Write the schedule as CSV.")] = None,
) -> None:
    """Schedule a trace and print its metrics."""
    from schedbench.batch.simulation import simulate

    traces.check_not_source(source, out)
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
    if out:
        write_file(out, schedule.to_frame().to_csv(index=False))
    metrics = schedule.metrics.as_dict()
    if as_json:
        print(json.dumps(metrics))
    else:
        for name, value in metrics.items():
            print(f"{name:<16}{value:>18,.{0 if isinstance(value, int) else 3}f}")
