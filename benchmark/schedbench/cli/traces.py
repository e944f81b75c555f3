"""The commands that only read logs: `traces`, `summary` and `convert`."""

import json
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from schedbench.cli import options
from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.reporting.document import Table
from schedbench.reporting.figures import save_figure, with_notes
from schedbench.reporting.trace_summary import draw_summary, summarize, summary_document
from schedbench.reporting.writers import as_markdown, as_text, text_table
from schedbench.storage import check_outputs
from schedbench.traces.catalogue import ARCHIVE, Entry, catalogue
from schedbench.traces.caveats import caveats
from schedbench.traces.cleaning import describe_cleaning
from schedbench.traces.loading import load_log
from schedbench.traces.sources import MissingTraceError, fetch_trace, on_disk, suggestion
from schedbench.traces.swf_writer import write_anonymous_log
from schedbench.traces.synthetic import JOBS, PROCS, SYNTHETIC

ARCHIVE_CREDIT = (
    f"Most logs are from the Parallel Workloads Archive, {ARCHIVE}. Please cite Feitelson, "
    "Tsafrir and Krakov, JPDC 74(10), 2014, and credit each log's provider."
)


def traces(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Show these in full.")
    ] = None,
    fetch: Annotated[
        bool, typer.Option("--fetch", help="Download the named traces, or all default ones.")
    ] = False,
    as_json: options.JsonOption = False,
) -> None:
    """List the known traces and which are on disk, or download them."""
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
    try:
        fetch_trace(name)
    except MissingTraceError as error:
        note(str(error))
        return False
    return True


def _facts(entry: Entry) -> dict[str, Any]:
    problems: list[str] = []
    path, digest = on_disk(entry, problems) or (None, None)
    for problem in problems:
        note(f"{entry.name}: {problem}")
    return {
        "status": "on disk" if path else "bad copy" if problems else "missing",
        "default": entry.default,
        "jobs": entry.jobs_kept,
        "procs": entry.procs,
        "size_inferred": entry.size_inferred,
        "path": path and str(path),
        "text_sha256": digest or entry.text_sha256 or None,
        "url": entry.urls[0],
        "credit": entry.credit or None,
    }


def _built_in() -> dict[str, Any]:
    return {
        "status": "built in",
        "default": True,
        "jobs": JOBS,
        "procs": PROCS,
        "size_inferred": False,
        "path": None,
        "text_sha256": fetch_trace(SYNTHETIC).text_sha256,
        "url": None,
        "credit": "Uri Lublin and Dror Feitelson (model)",
    }


def _listing(facts: dict[str, dict[str, Any]]) -> str:
    rows = [
        [name, "yes" if trace["default"] else ""]
        + [f"{trace[key]:,}" if trace[key] else "?" for key in ("jobs", "procs")]
        + [trace["status"] + (", size inferred" if trace["size_inferred"] else "")]
        for name, trace in facts.items()
    ]
    return text_table(Table(("trace", "default", "jobs", "processors", "status"), rows, 2))


def _details(facts: dict[str, dict[str, Any]]) -> str:
    lines = []
    for name, trace in facts.items():
        lines.append(name)
        lines += [f"  {key:<13} {value}" for key, value in trace.items() if value is not None]
    return "\n".join(lines)


@options.with_flags(window=options.WINDOW_FLAGS)
def summary(
    source: options.TraceArgument,
    window: options.Values,
    figure: Annotated[Path | None, typer.Option(help="Draw it to a .png, .svg or .pdf.")] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Describe a trace: its load, job sizes and estimates, and what cleaning did."""
    check_outputs([figure], options.input_files([source]))
    trace = options.open_trace(source, **window)
    if figure:
        save_figure(with_notes(partial(draw_summary, trace), [caveats(trace)]), figure)
    facts, write = summarize(trace), as_text if sys.stdout.isatty() else as_markdown
    print(json.dumps(asdict(facts)) if as_json else write(summary_document(facts)).rstrip())


@options.with_flags(reading=options.LOG_FLAGS)
def convert(
    source: options.TraceArgument,
    out: Annotated[
        Path, typer.Option("--out", "-o", help="The SWF file; .gz, .bz2 or .xz compresses it.")
    ],
    reading: options.Values,
) -> None:
    """Convert a log to the Standard Workload Format, with numbers in place of user names."""
    check_outputs([out], options.input_files([source]))
    log = load_log(source, **reading)
    write_anonymous_log(log, out)
    sentences = f"Wrote {len(log):,} jobs to {out}.", describe_cleaning(log.counts), *log.notes
    note(" ".join(filter(None, sentences)))
