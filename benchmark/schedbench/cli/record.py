"""`schedbench record`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    match: Annotated[
        str, typer.Option("--match", "-k", help="Only cases whose SUITE/ID contains this text.")
    ] = "",
    prune: Annotated[
        bool, typer.Option("--prune", help="Drop the records that params.yaml no longer asks for.")
    ] = False,
) -> None:
    """Measure the study's cases and accept the results as its records."""
    from schedbench.reporting.report import write_reports
    from schedbench.study.recording import record
    from schedbench.study.study import Study

    outcomes = record(Study(Path.cwd()), match, prune)
    write_reports(Path.cwd())
    print(", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items()) + ".")
    print("Review suites/recorded/ and reports/, and give the reason for any change in the commit.")
