"""`schedbench simulate`, and the flags of a scheduler."""

import inspect
import json
from pathlib import Path

from schedbench.batch.methods import scheduler_of
from schedbench.batch.simulation import run_alone
from schedbench.batch.spec import OPTIONS, ORACLE, Scheduler
from schedbench.cli import options
from schedbench.cli.options import WINDOW_FLAGS, Values, flag, open_trace, with_flags
from schedbench.console import note
from schedbench.storage import check_outputs
from schedbench.traces.caveats import caveat_figures


def _flag(name: str) -> inspect.Parameter:
    option, default = OPTIONS[name], getattr(Scheduler, name)
    if option.unlimited:
        return flag(name, str, str(default), option.help, "Scheduler", f"N|{option.unlimited}")
    own = f"; or {option.own}" if option.own else ""
    choices = f" One of: {', '.join(option.names)}{own}." if option.choices else ""
    return flag(name, option.text_type(name), default, option.help + choices, "Scheduler")


RULE_FLAGS = [_flag(name) for name in OPTIONS]
_POLICIES = "fcfs, sjf, smallest, saf, wfp3, unicep, f1 to f4, random, multifactor, learned"
SCHEDULER_FLAGS = [
    flag("policy", str, "fcfs", f"{_POLICIES}, FILE.py:FUNCTION or a model file.", "Scheduler"),
    *RULE_FLAGS,
    flag(
        "algorithm", str | None, None, "A whole scheduler: lookahead, or FILE.py:NAME.", "Scheduler"
    ),
]
_STARTS = "Another simulator's start times, to check and measure: a CSV by job_id, or SWF."
_FILES = {
    "out": "The schedule as CSV.",
    "swf": "The trace as SWF, with the simulated waits.",
    "evalys": "The jobs CSV that evalys reads.",
    "gantt": "A Gantt chart: .png, .svg or .pdf.",
    "timeline": "A chart of utilization and queue length.",
}


def options_from(values: Values) -> Values:
    """A flag that takes a number or a word comes as text."""
    texts = {k: text for k, text in values.items() if k in OPTIONS and OPTIONS[k].unlimited}
    return values | {name: int(text) for name, text in texts.items() if text.isdecimal()}


def scheduler_from(values: Values) -> Scheduler:
    return scheduler_of(options_from(values))


@with_flags(
    window=WINDOW_FLAGS,
    rules=[*SCHEDULER_FLAGS, flag("starts", str | None, None, _STARTS, "Scheduler", "FILE")],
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
    if files:
        check_outputs(files.values(), options.input_files([source], rules.values()))
    trace, scheduler = open_trace(source, **window), scheduler_from(rules)
    schedule = run_alone(trace, scheduler)
    if scheduler.is_oracle:
        note(ORACLE)
    if files:
        from schedbench.batch.schedule_files import save_schedule

        save_schedule(schedule, csv=files.pop("out", None), **files)
    metrics = schedule.metrics.as_dict() | schedule.prediction_quality | schedule.waste
    if as_json:
        print(json.dumps(metrics | caveat_figures(trace)))
    else:
        options.print_metrics(metrics, decimals=3)
