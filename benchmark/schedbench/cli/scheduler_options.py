"""The options of every command that configures a batch scheduler."""

from typing import Annotated, Any, Literal

import typer

from schedbench.errors import SchedbenchError


def _option(name: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=text, metavar=metavar, rich_help_panel="Scheduler")


PolicyOption = Annotated[
    str,
    _option(
        "--policy",
        "fcfs, sjf, smallest, saf, wfp3, unicep, f1 to f4, random, multifactor, "
        "FILE.py:FUNCTION or a model file.",
    ),
]
BackfillOption = Annotated[
    str | None,
    _option(
        "--backfill",
        "none, easy, conservative, shadow or next-release. "
        "By default easy, and none under rlscheduler.",
    ),
]
BackfillOrderOption = Annotated[str, _option("--backfill-order", "priority, fcfs, sjf or random.")]
EstimatesOption = Annotated[
    str, _option("--estimates", "requested, history, or exact (an oracle).")
]
SelectionOption = Annotated[
    str | None, _option("--selection", "rerank, or commit to a blocked job until it starts.")
]
ReservationsOption = Annotated[
    str, _option("--reservations", "How many blocked jobs easy protects.", "K|all")
]
DepthOption = Annotated[int | None, _option("--depth", "Jobs after the head that easy looks at.")]
StarvationOption = Annotated[
    int | None, _option("--starvation-limit", "Jobs that have waited longer go first.", "SECONDS")
]
WarmStartOption = Annotated[
    bool, _option("--warm-start", "Load the machine with the jobs before the window.")
]
SeedOption = Annotated[int, _option("--seed", "For everything random.")]


def parse_reservations(text: str) -> int | Literal["all"]:
    if text == "all":
        return "all"
    if not text.isdecimal():
        raise SchedbenchError(f"Reservations must be a whole number or 'all', not {text!r}.")
    return int(text)
