"""`schedbench summary`: what is in a trace."""

import json
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from schedbench.cli import trace_options as traces
from schedbench.cli.output_options import check_outputs, input_files


def command(
    source: traces.TraceArgument,
    protocol: traces.ProtocolOption = "standard",
    procs: traces.ProcsOption = None,
    start: traces.StartOption = 0,
    jobs: traces.JobsOption = None,
    partition: traces.PartitionOption = None,
    since: traces.SinceOption = None,
    until: traces.UntilOption = None,
    figure: Annotated[Path | None, typer.Option(help="Draw it to a .png, .svg or .pdf.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not markdown.")] = False,
) -> None:
    """Describe a trace: its load, job sizes and estimates, and what cleaning did."""
    from rich.console import Console
    from rich.markdown import Markdown

    from schedbench.reporting.figures import save_figure, with_notes
    from schedbench.reporting.trace_summary import draw_summary, summary_markdown
    from schedbench.traces.caveats import caveats
    from schedbench.traces.summary import summarize

    check_outputs([figure], input_files([source]))
    filters = {"partition": partition, "since": since, "until": until}
    trace = traces.open_trace(
        source, protocol=protocol, procs=procs, start=start, jobs=jobs, **filters
    )
    if figure:
        save_figure(with_notes(partial(draw_summary, trace), [caveats(trace)]), figure)
    summary = summarize(trace)
    if as_json:
        print(json.dumps(asdict(summary)))
    elif sys.stdout.isatty():
        Console().print(Markdown(summary_markdown(summary)))
    else:
        print(summary_markdown(summary), end="")
