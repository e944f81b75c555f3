"""`schedbench simulate` and `schedbench compare`, and the flags of a scheduler."""

import inspect
import json
from collections import Counter
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from schedbench.batch.simulation import run
from schedbench.batch.spec import OPTIONS, ORACLE, Scheduler
from schedbench.cli import options
from schedbench.cli.options import WINDOW_FLAGS, Values, flag, open_trace, with_flags
from schedbench.console import note
from schedbench.traces.caveats import caveat_figures


def _flag(name: str, kind: Any, default: Any) -> inspect.Parameter:
    option = OPTIONS[name]
    if option.unlimited:
        return flag(name, str, str(default), option.help, "Scheduler", f"N|{option.unlimited}")
    choices = f" One of: {', '.join(option.names)}." if option.choices else ""
    return flag(name, kind, default, option.help + choices, "Scheduler")


RULE_FLAGS = [_flag(f.name, f.type, f.default) for f in fields(Scheduler) if f.name in OPTIONS]
_POLICIES = "fcfs, sjf, smallest, saf, wfp3, unicep, f1 to f4, random, multifactor"
_FILES = {
    "out": "The schedule as CSV.",
    "swf": "The trace as SWF, with the simulated waits.",
    "evalys": "The jobs CSV that evalys reads.",
    "gantt": "A Gantt chart: .png, .svg or .pdf.",
    "timeline": "A chart of utilization and queue length.",
}


def scheduler_from(values: Values) -> Scheduler:
    """A flag that takes a number or a word comes as text."""
    texts = {name: values[name] for name, option in OPTIONS.items() if option.unlimited}
    numbers: Values = {name: int(text) for name, text in texts.items() if text.isdecimal()}
    return Scheduler(**values | numbers)


@with_flags(
    window=WINDOW_FLAGS,
    rules=[
        flag("policy", str, "fcfs", f"{_POLICIES}, FILE.py:FUNCTION or a model file.", "Scheduler"),
        *RULE_FLAGS,
    ],
    files=[
        flag(name, Path | None, None, text, "Files to write", "FILE")
        for name, text in _FILES.items()
    ],
)
def simulate(
    source: options.TraceArgument,
    window: Values,
    rules: Values,
    files: Values,
    as_json: options.JsonOption = False,
) -> None:
    """Schedule a trace and print its metrics."""
    if any(files.values()):
        options.check_outputs(files.values(), options.input_files([source], [rules["policy"]]))
    trace, scheduler = open_trace(source, **window), scheduler_from(rules)
    schedule = run(trace, scheduler)
    if scheduler.is_oracle:
        note(ORACLE)
    if any(files.values()):
        from schedbench.reporting.schedule_files import save_schedule

        save_schedule(schedule, csv=files.pop("out"), **files)
    if as_json:
        print(json.dumps(schedule.metrics.as_dict() | caveat_figures(trace)))
    else:
        options.print_metrics(schedule.metrics.as_dict(), decimals=3)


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
    baseline: Annotated[str, typer.Option(help="The policy that ratios are taken to.")] = "fcfs",
    only: Annotated[
        bool, typer.Option("--only", help="Run only the policies given and the baseline.")
    ] = False,
    replicates: Annotated[
        int,
        typer.Option(
            min=0,
            max=1000,
            help="Average over this many copies of each trace, with a tenth of the submit times "
            "moved by up to a minute. 0 runs the trace once, as recorded.",
        ),
    ] = 0,
    as_json: options.JsonOption = False,
    out: options.OutOption = None,
    dask: options.DaskOption = None,
    resume: options.ResumeOption = None,
) -> None:
    """Rank your policies against the standard ones, on the same jobs."""
    from schedbench.analysis import comparison
    from schedbench.reporting.comparison import comparison_document
    from schedbench.reporting.writers import check_formats

    out, policies = out or [], [*(policy or ()), *(() if only else comparison.STANDARD_POLICIES)]
    inputs = options.input_files(sources, [baseline, *policies])
    options.check_outputs([*out, resume], inputs)
    check_formats(out)
    loaded = {source: open_trace(source, **window) for source in dict.fromkeys(sources)}
    uses = Counter(trace.name for trace in loaded.values())
    traces = {t.name if uses[t.name] == 1 else source: t for source, t in loaded.items()}
    result = comparison.compare(
        traces,
        policies,
        baseline,
        scheduler_from(rules),
        replicates=replicates,
        dask=dask,
        resume=resume,
    )
    options.deliver(comparison_document(result), as_json, out, inputs)
