"""The options of the commands that run many simulations and hand out a report."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from schedbench.console import note
from schedbench.errors import SchedbenchError

if TYPE_CHECKING:
    from schedbench.reporting.handouts.handout import Handout


def _option(name: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=text, metavar=metavar, rich_help_panel="Running and output")


JsonOption = Annotated[bool, _option("--json", "Print JSON, not tables.")]
OutOption = Annotated[
    list[Path] | None,
    _option(
        "--out",
        "Also write .md (with figures), .csv, .json, .tex, or a chart as .png, .svg or .pdf. "
        "Repeat it for several.",
        "FILE",
    ),
]
ClusterOption = Annotated[
    str | None, _option("--scheduler", "Run on the dask cluster at this address.", "ADDRESS")
]
ResumeOption = Annotated[
    Path | None,
    _option("--resume", "Keep finished simulations here, and skip those already in it.", "FILE"),
]


def input_files(sources: Iterable[str], policies: Iterable[str] = ()) -> list[Path]:
    """The files that these traces and policies are read from."""
    from schedbench.traces.sources import locate
    from schedbench.traces.synthetic import SYNTHETIC

    logs = [locate(source) for source in sources if source != SYNTHETIC]
    return logs + [Path(name) for each in policies for name in (each, each.rpartition(":")[0])]


def check_outputs(outputs: Iterable[Path | None], inputs: Sequence[Path]) -> None:
    seen = set()
    for path in filter(None, outputs):
        if path.is_dir():
            raise SchedbenchError(f"{path} is a folder. Name a file.")
        if path.is_file() and any(each.is_file() and path.samefile(each) for each in inputs):
            raise SchedbenchError(f"{path} is one of the inputs. Write to another file.")
        if path.resolve() in seen:
            raise SchedbenchError(f"{path} is named for two outputs. Give each its own file.")
        seen.add(path.resolve())


def hand_out(handout: "Handout", json: bool, out: Sequence[Path], inputs: Sequence[Path]) -> None:
    from schedbench.reporting.handouts.handout import as_json, as_text
    from schedbench.reporting.handouts.handout_files import contents_of, write_together

    print(as_json(handout) if json else as_text(handout), end="")
    contents = contents_of(handout, out)
    check_outputs(contents, inputs)  # Only now are the names of a page's figures known.
    write_together(contents)
    if contents:
        note(f"Wrote {', '.join(map(str, contents))}.")
