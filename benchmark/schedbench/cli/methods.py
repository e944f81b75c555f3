"""The commands for a method's author: `compare`, `tune` and `check`."""

import math
import re
from typing import Annotated, Any

import typer

from schedbench.batch import checking
from schedbench.batch.bench.rules import STARVATION, barred
from schedbench.batch.comparison import tuning
from schedbench.batch.comparison.comparing import by_name, comparison_of, rows_of
from schedbench.batch.comparison.contest import MAX_REPLICATES, STANDARD_POLICIES, contest
from schedbench.batch.comparison.outcome import REPLICATES
from schedbench.batch.comparison.report import comparison_document, tuning_document
from schedbench.batch.methods import files_of
from schedbench.batch.spec import OPTIONS, Scheduler
from schedbench.batch.what_if.settings import parse_option
from schedbench.cli import options
from schedbench.cli.options import TRACE_FLAGS, WINDOW_FLAGS, Values, open_trace, with_flags
from schedbench.cli.scheduling import RULE_FLAGS, SCHEDULER_FLAGS, options_from, scheduler_from
from schedbench.core.metrics import METRICS
from schedbench.errors import SchedbenchError
from schedbench.reporting.document import Table
from schedbench.reporting.writers import text_table
from schedbench.traces.trace import Trace

CHECKED_JOBS = 2000
_ROW = re.compile(r"(?P<label>.+?):\s*(?P<options>[\w-]+=.*|)", re.DOTALL)
_OPTION = re.compile(r"([\w-]+)=(.*?)(?=[\s,]+[\w-]+=(?![^(]*\))|\s*$)", re.DOTALL)

Replicates = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=MAX_REPLICATES,
        help="Average over this many copies of each trace, with a tenth of the submit times "
        "moved by up to a minute. 0 runs the trace once, as recorded.",
        show_default=str(REPLICATES),
    ),
]
Metric = Annotated[
    str, typer.Option(help=f"The metric to rank by. One of: {', '.join(METRICS[1:])}.")
]
Baseline = Annotated[
    str, typer.Option(help="A policy, or a row as `compare` takes it, to compare with.")
]


@with_flags(window=WINDOW_FLAGS, rules=RULE_FLAGS)
def compare(
    sources: options.TracesArgument,
    window: Values,
    rules: Values,
    policy: Annotated[
        list[str] | None,
        typer.Option(
            help="FILE.py:FUNCTION, a model file or a policy's name, to run beside fcfs, sjf, saf, "
            "wfp3, unicep, f1 and multifactor. Repeat it for several."
        ),
    ] = None,
    row: Annotated[
        list[str] | None,
        typer.Option(
            metavar="'LABEL: NAME=VALUE ...'",
            help="A whole configuration, with the options of `simulate`, such as "
            "'EASY++: estimates=history backfill_order=sjf'. Repeat it for several.",
        ),
    ] = None,
    baseline: Annotated[
        str, typer.Option(help="The row's label, or the policy, that ratios are taken to.")
    ] = "fcfs",
    only: Annotated[
        bool, typer.Option("--only", help="Run only the policies and rows given, and the baseline.")
    ] = False,
    split: Annotated[
        str | None,
        typer.Option(
            help="Use all jobs, or train (first 60%), validation (next 10%) or test (the rest).",
            show_default="all, or test if a method was trained on the earlier jobs",
        ),
    ] = None,
    load: Annotated[
        list[str] | None,
        typer.Option(metavar="A%,B%", help="How fast the jobs arrive, such as 90%,100%,110%."),
    ] = None,
    resample: Annotated[
        int | None,
        typer.Option(metavar="SEED", help="Build a new log from each user's own weeks."),
    ] = None,
    replicates: Replicates = None,
    metric: Metric = "mean_bsld",
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="width|run|user|week",
            help="Also show where each method gains and loses against the baseline. Give several "
            "with commas between.",
        ),
    ] = None,
    names: options.NamesOption = False,
    as_json: options.JsonOption = False,
    out: options.OutOption = None,
    dask: options.DaskOption = None,
    resume: options.ResumeOption = None,
) -> None:
    """Rank your methods against the standard ones, on the same jobs."""
    policies = [*(policy or ()), *(() if only else STANDARD_POLICIES)]
    given = [_row(text) for text in row or ()]
    if len(dict(given)) < len(given):
        raise SchedbenchError("Two rows have one label. Give each its own.")
    shared = options_from(rules)
    rows = rows_of({name: {"policy": name} for name in policies} | dict(given), baseline, shared)
    loads = [parse_option("load", each) for text in load or ["100%"] for each in text.split(",")]
    options.check_out(out, resume, options.input_files(sources) + files_of(rows.values(), []))
    result = contest(
        _traces(sources, window),
        rows,
        baseline,
        Scheduler(**shared),
        split=split,
        resample=resample,
        loads=loads,
        replicates=replicates,
        metric=metric,
        by=[kind.strip() for text in by or () for kind in text.split(",")],
        dask=dask,
        resume=resume,
    )
    options.deliver(comparison_of(result, comparison_document(result)), as_json, out, names)


@with_flags(reading=TRACE_FLAGS, rules=SCHEDULER_FLAGS)
def tune(
    sources: options.TracesArgument,
    reading: Values,
    rules: Values,
    param: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B|LOW..HIGH",
            help="Values to try; repeat it to try every combination. By default, each number "
            "from a quarter of its default to four times that.",
        ),
    ] = None,
    baseline: Baseline = "fcfs",
    replicates: Replicates = None,
    metric: Metric = "mean_bsld",
    starvation_free: Annotated[
        bool,
        typer.Option(
            "--starvation-free",
            help=f"Keep to the leaderboard's rule: choose no values whose longest wait is over "
            f"{STARVATION} times that of FCFS with EASY on any log.",
        ),
    ] = False,
    as_json: options.JsonOption = False,
    out: options.OutOption = None,
    dask: options.DaskOption = None,
    resume: options.ResumeOption = None,
) -> None:
    """Search parameters on the first 60% of each log, choose on 10%, and test on the rest."""
    method = scheduler_from(rules)
    label, row = baseline_from(baseline)
    options.check_out(out, resume, options.input_files(sources) + files_of([method, row], []))
    traces = _traces(sources, reading)
    limit = STARVATION if starvation_free else math.inf
    how = {"replicates": replicates, "metric": metric, "dask": dask, "resume": resume}
    found = tuning.tune(traces, method, param or (), (label, row), limit, **how)
    report = tuning_document(found, barred(traces.values()))
    options.deliver(comparison_of(found.test, report), as_json, out)


@with_flags(window=WINDOW_FLAGS)
def check(
    method: Annotated[str, typer.Argument(metavar="FILE.py:NAME")],
    window: Values,
    kind: Annotated[
        str | None,
        typer.Option(help=f"One of: {', '.join(checking.KINDS)}. By default it is inferred."),
    ] = None,
    trace: Annotated[
        str,
        typer.Option(help=f"The trace to try it on; by default its first {CHECKED_JOBS:,} jobs."),
    ] = "synthetic",
    trial: Annotated[int, typer.Option(help="Check it with trial runs of this many seconds.")] = 0,
) -> None:
    """Say whether a method is deterministic, compiled and sound."""
    jobs = open_trace(trace, **window)
    jobs = jobs.window(0, window.get("jobs") or min(CHECKED_JOBS, len(jobs)))
    kind, findings = checking.check_method(method, kind, jobs, trial)
    rows = [(each.question, "yes" if each.holds else "no", each.remark) for each in findings]
    print(text_table(Table([f"{method}, as {kind}, on {len(jobs):,} jobs", "", ""], rows, 3)))
    if any(each.matters and not each.holds for each in findings):
        raise typer.Exit(1)


def baseline_from(text: str) -> tuple[str, Scheduler]:
    label, rival = _row(text) if _ROW.fullmatch(text) else (text, {"policy": text})
    return label, rows_of({label: rival}, label, {})[label]


def _row(text: str) -> tuple[str, dict[str, Any]]:
    if not (found := _ROW.fullmatch(text.strip())):
        raise SchedbenchError(
            f"Cannot read the row {text!r}. Write it as 'mine: policy=my.py:score backfill=none'."
        )
    pairs = [(name.replace("-", "_"), value) for name, value in _OPTION.findall(found["options"])]
    return found["label"], {k: parse_option(k, v) if k in OPTIONS else v for k, v in pairs}


def _traces(sources: list[str], flags: Values) -> dict[str, Trace]:
    return by_name((source, open_trace(source, **flags)) for source in dict.fromkeys(sources))
