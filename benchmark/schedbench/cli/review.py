"""`schedbench review`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    ref: Annotated[str, typer.Argument(help="The branch, tag or commit to compare with.")] = "HEAD",
    timings: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="BEFORE AFTER", help="Also compare two pytest-benchmark JSON files."),
    ] = None,
) -> None:
    """Print markdown for a pull request: how the study's results differ from those at a git ref."""
    from schedbench.reporting.review import review
    from schedbench.reporting.timings import compare_timings
    from schedbench.study.git import commit_of, results_at
    from schedbench.study.params.file import load_params
    from schedbench.study.records import latest_results

    root = Path.cwd()
    if not (after := latest_results(root)):
        load_params(root / "params.yaml")  # Outside a study, "nothing moved" would mislead.
    commit = commit_of(root, ref)
    name = commit[:7] if commit.startswith(ref) else f"{ref} ({commit[:7]})"
    print(review(results_at(root, commit), after, name), end="")
    if timings:
        print(f"\n{compare_timings(*timings)}", end="")
