"""`schedbench convert`: any log to SWF, with its users anonymised."""

from pathlib import Path
from typing import Annotated

import typer

from schedbench.cli.output_options import check_outputs, input_files
from schedbench.cli.trace_options import (
    PartitionOption,
    ProcsOption,
    SinceOption,
    TraceArgument,
    UntilOption,
)
from schedbench.console import note


def command(
    source: TraceArgument,
    out: Annotated[
        Path, typer.Option("--out", "-o", help="The SWF file; .gz, .bz2 or .xz compresses it.")
    ],
    procs: ProcsOption = None,
    partition: PartitionOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
) -> None:
    """Convert a log to the Standard Workload Format, with numbers in place of user names."""
    from schedbench.traces.cleaning import describe_cleaning
    from schedbench.traces.loading import load_log
    from schedbench.traces.swf_writer import write_anonymous_log

    check_outputs([out], input_files([source]))
    log = load_log(source, procs=procs, partition=partition, since=since, until=until)
    write_anonymous_log(log, out)
    note(f"Wrote {len(log):,} jobs to {out}. {describe_cleaning(log.counts)}".rstrip())
