"""The flags that several commands share, and the checks of the files that they name."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from schedbench.console import note
from schedbench.core.schedule import WASTED
from schedbench.storage import check_outputs

if TYPE_CHECKING:
    from schedbench.reporting.answer import Answer
    from schedbench.traces.trace import Trace

Command = Callable[..., None]
Values = dict[str, Any]  # of a group of flags, by name


def flag(
    name: str, kind: Any, default: Any, text: str, panel: str, metavar: str | None = None
) -> inspect.Parameter:
    word = name.replace("_", "-")
    spelt = f"--{word}/--no-{word}" if default is True else f"--{word}"
    option = typer.Option(spelt, help=text, metavar=metavar, rich_help_panel=panel)
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=default, annotation=Annotated[kind, option])


def with_flags(**groups: Sequence[inspect.Parameter]) -> Callable[[Command], Command]:
    """Offer each group's flags, and hand the command those that were typed, by group."""
    group_of = {each.name: group for group, flags in groups.items() for each in flags}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def flagged(context: typer.Context, **values: Any) -> None:
            taken: dict[str, Values] = {group: {} for group in groups}
            for name, group in group_of.items():
                value, source = values.pop(name), context.get_parameter_source(name)
                if source and source.name != "DEFAULT":
                    taken[group][name] = value
            command(**values, **taken)

        own = inspect.signature(command).parameters
        every = [each for name in own for each in groups.get(name, [own[name]])]
        context = inspect.Parameter(
            "context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context
        )
        every = [each.replace(kind=each.KEYWORD_ONLY) for each in (context, *every)]
        flagged.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        flagged.__annotations__ = {each.name: each.annotation for each in every}
        return flagged

    return decorate


_SOURCE = "from `schedbench traces`, or {} from Slurm, PBS or Batsim, or in SWF, CSV or Parquet."
TraceArgument = Annotated[
    str, typer.Argument(metavar="TRACE", help=f"A name {_SOURCE.format('a file')}")
]
TracesArgument = Annotated[
    list[str], typer.Argument(metavar="TRACE...", help=f"Names {_SOURCE.format('files')}")
]
LOG_FLAGS = [
    flag("procs", int | None, None, "The machine's processors. A Slurm log needs this.", "Trace"),
    flag("partition", str | None, None, "Keep these partitions, with commas between.", "Trace"),
    flag(
        "since", str | None, None, "Keep jobs submitted from this date on.", "Trace", "2025-03-01"
    ),
    flag("until", str | None, None, "Keep jobs submitted before this date.", "Trace", "2025-04-01"),
    flag("cluster", str | None, None, "Keep this cluster, in a log of several.", "Trace"),
    flag(
        "timezone", str | None, None, "The log's time zone, as in Europe/Berlin.", "Trace", "ZONE"
    ),
    flag(
        "columns",
        str | None,
        None,
        "Which column of a CSV or Parquet table is which, such as "
        "'submit=queued, run=runtime, width=nodes, estimate=limit:min, user=owner'.",
        "Trace",
        "NAME=TITLE,...",
    ),
]
_PROTOCOL = (
    "blind tells a policy no true run time. standard is an oracle: it reveals the run time of a "
    "job that has no time limit or overran it. rlscheduler and sc15 are those papers' rules."
)
TRACE_FLAGS = [flag("protocol", str, "blind", _PROTOCOL, "Trace"), *LOG_FLAGS]
WINDOW_FLAGS = [
    *TRACE_FLAGS,
    flag("start", int, 0, "The window's first job, counted from 0.", "Trace"),
    flag("jobs", int | None, None, "Jobs in the window; all by default.", "Trace"),
]


def _output(text: str, metavar: str | None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Running and output")


JsonOption = Annotated[bool, _output("Print JSON, not tables.", None, "--json")]
_FORMATS = ".md (with figures), .csv, .json, .tex, or a chart as .png, .svg or .pdf"
OutOption = Annotated[
    list[Path] | None, _output(f"Also write {_FORMATS}. Repeatable.", "FILE", "--out")
]
NamesOption = Annotated[
    bool, _output("Name the users in --out and --json, not number them.", None, "--names")
]
DaskOption = Annotated[
    str | None, _output("Run on the dask cluster at this address.", "ADDRESS", "--dask")
]
ResumeOption = Annotated[
    Path | None,
    _output("Save finished simulations here, and reuse them on a rerun.", "FILE", "--resume"),
]


def open_trace(source: str, **options: Any) -> "Trace":
    """Load the trace or window that the flags name, and say on stderr what cleaning did."""
    from schedbench.traces.loading import open_log

    return open_log(source, **options)[1]


def input_files(sources: Iterable[str], methods: Iterable[object] = ()) -> list[Path]:
    """The files that these traces and methods are read from."""
    from schedbench.plugins.files import files_named
    from schedbench.traces.sources import locate
    from schedbench.traces.synthetic import SYNTHETIC

    return [locate(source) for source in sources if source != SYNTHETIC] + files_named(methods)


def deliver(answer: "Answer", as_json: bool, out: list[Path] | None, names: bool = False) -> None:
    """Print an answer, and write the files that --out names."""
    print(answer.to_json(names=names) if as_json else answer, end="")
    if out:
        note(f"Wrote {', '.join(map(str, answer.save(*out, names=names)))}.")


def check_out(out: list[Path] | None, resume: Path | None, inputs: Sequence[Path]) -> None:
    """Refuse a bad --out or --resume before the long wait."""
    from schedbench.reporting.writers import check_formats

    check_outputs([*(out or ()), resume], inputs)
    check_formats(out or ())


def print_metrics(metrics: Values, decimals: int) -> None:
    width = max(16, *map(len, metrics))
    for name, value in metrics.items():
        digits = 0 if isinstance(value, int) else decimals + 2 * (name == WASTED)
        print(f"{name:<{width}}{value:>18,.{digits}f}")
