"""`schedbench explain`."""

from pathlib import Path
from typing import Annotated

import typer

from schedbench.batch.explaining import explanation_of
from schedbench.batch.methods import files_of
from schedbench.cli import options
from schedbench.cli.methods import Baseline, baseline_from
from schedbench.cli.scheduling import SCHEDULER_FLAGS, scheduler_from
from schedbench.errors import SchedbenchError, check_choice
from schedbench.traces.trace import PARTS


@options.with_flags(window=options.WINDOW_FLAGS, rules=SCHEDULER_FLAGS)
def command(
    source: options.TraceArgument,
    window: options.Values,
    rules: options.Values,
    job: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A job's id in the log. Repeatable.")
    ] = None,
    worst: Annotated[
        int | None,
        typer.Option(metavar="N", help="Explain the N longest waits. With no --job, 1."),
    ] = None,
    split: Annotated[
        str,
        typer.Option(
            help="Run all the jobs, or only train, validation or test, as `compare` does."
        ),
    ] = "all",
    baseline: Baseline = "fcfs",
    names: options.NamesOption = False,
    as_json: options.JsonOption = False,
    out: options.OutOption = None,
) -> None:
    """Say why a job waited: the causes, who overtook it, and its wait under the baseline."""
    if Path(source, "slurm.conf").is_file():
        raise SchedbenchError(
            f"{source} is a site, and this command takes a log. For the main cause of each job's "
            f"wait there, run: schedbench replay {source} --out jobs.csv"
        )
    scheduler, (_, rival) = scheduler_from(rules), baseline_from(baseline)
    options.check_out(out, None, options.input_files([source]) + files_of([scheduler, rival], []))
    check_choice("split", split, ("all", *PARTS))
    trace = options.open_trace(source, **window)
    jobs = trace if split == "all" else trace.part(split)
    options.deliver(explanation_of(jobs, scheduler, rival, job or [], worst), as_json, out, names)
