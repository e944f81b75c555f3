"""The options of every command that reads a trace."""

from typing import TYPE_CHECKING, Annotated

import typer

from schedbench.console import note

if TYPE_CHECKING:
    from schedbench.traces.trace import Trace

_PANEL = "Trace"

TraceArgument = Annotated[
    str,
    typer.Argument(
        metavar="TRACE",
        help="A name from `schedbench traces`, or a file of SWF or `sacct --parsable2` output.",
    ),
]
ProtocolOption = Annotated[
    str,
    typer.Option(
        "--protocol",
        help="blind, which tells a policy no true run time; standard, rlscheduler or sc15.",
        rich_help_panel=_PANEL,
    ),
]
ProcsOption = Annotated[
    int | None,
    typer.Option(
        "--procs",
        help="Processors in the machine. Overrides an SWF header; a Slurm log needs it.",
        rich_help_panel=_PANEL,
    ),
]
StartOption = Annotated[
    int,
    typer.Option("--start", help="The window's first job, counted from 0.", rich_help_panel=_PANEL),
]
JobsOption = Annotated[
    int | None,
    typer.Option("--jobs", help="Jobs in the window; all by default.", rich_help_panel=_PANEL),
]
PartitionOption = Annotated[
    str | None,
    typer.Option(
        "--partition", help="Keep these partitions, with commas between.", rich_help_panel=_PANEL
    ),
]
SinceOption = Annotated[
    str | None,
    typer.Option(
        "--since",
        metavar="DATE",
        help="Keep jobs submitted on or after this date, such as 2025-03-01.",
        rich_help_panel=_PANEL,
    ),
]
UntilOption = Annotated[
    str | None,
    typer.Option(
        "--until",
        metavar="DATE",
        help="Keep jobs submitted before this date.",
        rich_help_panel=_PANEL,
    ),
]


def open_trace(
    source: str,
    *,
    protocol: str = "standard",
    procs: int | None = None,
    start: int = 0,
    jobs: int | None = None,
    partition: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> "Trace":
    """Load the trace or window that the options name, and say on stderr what cleaning did."""
    from schedbench.traces.caveats import caveats
    from schedbench.traces.loading import load_trace

    trace = load_trace(source, protocol, procs=procs, partition=partition, since=since, until=until)
    trace = trace if start == 0 and jobs is None else trace.window(start, jobs)
    note(caveats(trace))
    return trace
