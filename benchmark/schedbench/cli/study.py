"""The commands of a study: `init`, `stage`, `record` and `review`."""

import shlex
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from schedbench.cli.options import JsonOption
from schedbench.console import note
from schedbench.study import recording
from schedbench.study.git import commit_of, results_at
from schedbench.study.records import current_results, edited_files
from schedbench.study.review import Review
from schedbench.study.scaffold import write_study
from schedbench.study.study import Study
from schedbench.study.timings import compare_timings


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the study.")],
) -> None:
    """Write a small study, to check your own policies on your own traces."""
    write_study(folder)
    print(
        f"Wrote a study. Name your traces and policies in {folder / 'params.yaml'}, then:\n"
        f"  cd {shlex.quote(str(folder))}\n"
        "  dvc repro          # measure, and check against the records\n"
        "  schedbench record  # accept the results, and write reports/"
    )
    if not all(map(find_spec, ("dvc", "pytest_benchmark", "matplotlib"))):
        note(
            "Those need the 'study' extra. "
            "Install it from the source folder with: pip install '.[study]'"
        )


def stage(
    name: Annotated[str, typer.Argument(help="The stage, as dvc.yaml calls it.")],
    arguments: Annotated[list[str] | None, typer.Argument(help="What the stage is for.")] = None,
) -> None:
    """Run one stage of the pipeline. `dvc repro` calls this."""
    Study(Path.cwd()).run_stage(name, *arguments or ())


def record(
    match: Annotated[
        str, typer.Option("--match", "-k", help="Only cases whose SUITE/ID contains this text.")
    ] = "",
    prune: Annotated[
        bool, typer.Option("--prune", help="Drop the records that params.yaml no longer asks for.")
    ] = False,
) -> None:
    """Measure the study's cases and accept the results as its records."""
    outcomes = recording.record(Study(Path.cwd()), match, prune)
    print(", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items()) + ".")
    if outcomes[recording.UNWANTED]:
        print("The suites fail on a record that nothing checks. Drop those with --prune.")
    print("Review suites/recorded/ and reports/, and give the reason for any change in the commit.")


def review(
    ref: Annotated[str, typer.Argument(help="The branch, tag or commit to compare with.")] = "HEAD",
    timings: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="BEFORE AFTER", help="Also compare two pytest-benchmark JSON files."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print markdown for a pull request: how the study's results differ from those at a git ref."""
    study = Study(root := Path.cwd())
    commit = commit_of(root, ref)
    name = commit[:7] if commit.startswith(ref) else f"{ref} ({commit[:7]})"
    after = current_results(root, study.every_case)
    unmeasured = sum(c.needs_record and (c.suite, c.id) not in after for c in study.every_case)
    found = Review(
        results_at(root, commit), after, name, unmeasured, edited_files(root, study.every_case)
    )
    print(found.to_json() if as_json else found.to_markdown(), end="")
    if timings and not as_json:
        print(f"\n{compare_timings(*timings)}", end="")
