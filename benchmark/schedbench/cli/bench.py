"""`schedbench bench`."""

from typing import Annotated

import typer

from schedbench.batch.bench.scoring import bench
from schedbench.cli import options
from schedbench.cli.options import Values, with_flags
from schedbench.cli.scheduling import SCHEDULER_FLAGS, options_from


@with_flags(rules=SCHEDULER_FLAGS)
def command(
    rules: Values,
    name: Annotated[str | None, typer.Option(help="What to call the entry.")] = None,
    as_json: options.JsonOption = False,
    out: options.OutOption = None,
    dask: options.DaskOption = None,
    resume: options.ResumeOption = None,
) -> None:
    """Score a method on the leaderboard's logs, and say where it would rank."""
    options.check_out(out, resume, options.input_files([], rules.values()))
    options.deliver(bench(**options_from(rules), name=name, dask=dask, resume=resume), as_json, out)
