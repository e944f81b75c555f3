"""`schedbench explain`."""

from pathlib import Path
from typing import Annotated

import typer

from schedbench.batch.explaining import explanation_of
from schedbench.batch.methods import files_of
from schedbench.cli import options, site
from schedbench.cli.methods import Baseline, baseline_from
from schedbench.cli.scheduling import SCHEDULER_FLAGS, options_from, scheduler_from
from schedbench.core.explanation import Asked
from schedbench.errors import SchedbenchError, check_choice
from schedbench.explanations import explain
from schedbench.plugins.files import files_named
from schedbench.traces.trace import PARTS


@options.with_flags(window=options.WINDOW_FLAGS, rules=SCHEDULER_FLAGS)
def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="TRACE|SITE", help="A log or a trace's name; or a folder from `export-site`."
        ),
    ],
    window: options.Values,
    rules: options.Values,
    job: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A job's id in the log. Repeatable.")
    ] = None,
    worst: Annotated[
        int | None,
        typer.Option(metavar="N", help="Explain the N longest waits. With no --job, 1."),
    ] = None,
    user: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Explain this user's waits: by default, the 3 longest."),
    ] = None,
    split: Annotated[
        str,
        typer.Option(
            help="Run all the jobs, or only train, validation or test, as `compare` does."
        ),
    ] = "all",
    baseline: Baseline = "fcfs",
    phases: site.Phases = None,
    names: options.NamesOption = False,
    as_json: options.JsonOption = False,
    out: options.OutOption = None,
) -> None:
    """Say why a job waited: the causes, who overtook it, and its wait under the baseline.

    On a site, the default policy is Slurm's own priority. A site takes --timezone, and those
    flags of a scheduler that Slurm could follow.
    """
    if Path(source).is_dir():
        files = [file for name in ("*.txt", "*.conf") for file in Path(source).glob(name)]
        options.check_out(out, None, files + files_named([*rules.values(), baseline]))
        given = options_from(rules) | window | ({} if split == "all" else {"split": split})
        answer = explain(
            source, job=job or [], worst=worst, user=user, baseline=baseline, phases=phases, **given
        )
        options.deliver(answer, as_json, out, names)
        return
    if phases:
        raise SchedbenchError("--phases is for a site's folder.")
    asked = Asked.of(job or [], worst, user)
    scheduler, (_, rival) = scheduler_from(rules), baseline_from(baseline)
    options.check_out(out, None, options.input_files([source]) + files_of([scheduler, rival], []))
    check_choice("split", split, ("all", *PARTS))
    trace = options.open_trace(source, **window)
    jobs = trace if split == "all" else trace.part(split)
    options.deliver(explanation_of(jobs, scheduler, rival, asked), as_json, out, names)
