"""`schedbench init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the study.")],
) -> None:
    """Write a small study, to check your own policies on your own traces."""
    from importlib.util import find_spec

    from schedbench.console import note
    from schedbench.study.scaffold import write_study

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
