"""`schedbench traces`: what is known, and what is on disk."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from schedbench.console import note
from schedbench.errors import SchedbenchError

if TYPE_CHECKING:
    from schedbench.traces.catalogue import Entry

ARCHIVE_CREDIT = (
    "The logs are from the Parallel Workloads Archive, "
    "https://www.cs.huji.ac.il/labs/parallel/workload/. Please cite Feitelson, Tsafrir and Krakov, "
    "JPDC 74(10), 2014, and credit each log's provider."
)


def command(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Show these in full.")
    ] = None,
    fetch: Annotated[
        bool, typer.Option("--fetch", help="Download the named traces, or all default ones.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """List the known traces and which are on disk, or download them."""
    from schedbench.traces.catalogue import catalogue
    from schedbench.traces.sources import suggestion
    from schedbench.traces.synthetic import SYNTHETIC

    known = [SYNTHETIC, *catalogue()]
    for name in names or []:
        if name not in known:
            raise SchedbenchError(
                f"{name!r} is not a known trace.{suggestion(name)} "
                "List the names with `schedbench traces`."
            )
    wanted = names or [name for name, entry in catalogue().items() if entry.default]
    missing = [name for name in wanted if fetch and not _fetched(name)]
    facts = {
        name: _built_in() if name == SYNTHETIC else _facts(catalogue()[name])
        for name in names or known
    }
    if as_json:
        print(json.dumps(facts, indent=2))
    else:
        print(_details(facts) if names else _listing(facts))
        note(ARCHIVE_CREDIT)
    if missing:
        raise SchedbenchError(f"Could not fetch {', '.join(missing)}. See above for what to do.")


def _fetched(name: str) -> bool:
    from schedbench.traces.sources import MissingTraceError, fetch_trace

    try:
        fetch_trace(name)
    except MissingTraceError as error:
        note(str(error))
        return False
    return True


def _facts(entry: "Entry") -> dict[str, Any]:
    from schedbench.traces.sources import on_disk

    problems: list[str] = []
    path, digest = on_disk(entry, problems) or (None, None)
    for problem in problems:
        note(f"{entry.name}: {problem}")
    return {
        "status": "on disk" if path else "bad copy" if problems else "missing",
        "default": entry.default,
        "jobs": entry.jobs_kept,
        "procs": entry.procs,
        "path": path and str(path),
        "text_sha256": digest or entry.text_sha256 or None,
        "url": entry.urls[0],
        "credit": entry.credit or None,
    }


def _built_in() -> dict[str, Any]:
    from schedbench.traces.sources import fetch_trace
    from schedbench.traces.synthetic import JOBS, PROCS, SYNTHETIC

    return {
        "status": "built in",
        "default": True,
        "jobs": JOBS,
        "procs": PROCS,
        "path": None,
        "text_sha256": fetch_trace(SYNTHETIC).text_sha256,
        "url": None,
        "credit": "Uri Lublin and Dror Feitelson (model)",
    }


def _listing(facts: dict[str, dict[str, Any]]) -> str:
    layout = "{:<26} {:<7} {:>8} {:>10}  {}".format
    lines = [layout("trace", "default", "jobs", "processors", "status")]
    for name, trace in facts.items():
        jobs, procs = (f"{trace[key]:,}" if trace[key] else "?" for key in ("jobs", "procs"))
        lines.append(layout(name, "yes" if trace["default"] else "", jobs, procs, trace["status"]))
    return "\n".join(lines)


def _details(facts: dict[str, dict[str, Any]]) -> str:
    lines = []
    for name, trace in facts.items():
        lines.append(name)
        lines += [f"  {key:<12} {value}" for key, value in trace.items() if value is not None]
    return "\n".join(lines)
