"""The page of one trace."""

from functools import partial
from typing import TYPE_CHECKING

from schedbench.reporting.figures import COLOURS, Drawing, log_scale
from schedbench.reporting.labels import scheduler_name
from schedbench.reporting.markdown import NOTHING, document, escape, hours, interval, number, table
from schedbench.study.case import Result, Values
from schedbench.study.records import file_stem
from schedbench.traces.catalogue import catalogue
from schedbench.traces.cleaning import describe_cleaning
from schedbench.traces.synthetic import SYNTHETIC

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FCFS, SJF = "fcfs + easy", "sjf + easy"
_ARCHIVE = "https://www.cs.huji.ac.il/labs/parallel/workload/"


def page_path(trace: str) -> str:
    return f"traces/{file_stem(trace)}.md"


def trace_files(trace: str, results: list[Result]) -> dict[str, str | Drawing]:
    runs = {
        scheduler_name(r.config["scheduler"]): r.values for r in results if "scheduler" in r.config
    }
    runs = dict(sorted(runs.items(), key=lambda item: (item[1]["mean_bsld"], item[0])))
    reference = runs[SJF]["mean_bsld"] if SJF in runs else None
    rows = [
        [
            *(escape(name), number(values["mean_bsld"]), interval(values["ratio_to_fcfs"])),
            number(values["mean_bsld"] / reference, 2) if reference else NOTHING,
            *(hours(values[metric]) for metric in ("mean_wait", "p99_wait", "max_wait")),
            *(f"{values[metric]:.2f}" for metric in ("utilization", "jain_index")),
        ]
        for name, values in runs.items()
    ]
    header = (
        "scheduler",
        "slowdown",
        "÷ FCFS",
        "÷ SJF",
        "mean wait",
        "p99 wait",
        "max wait",
        "util.",
        "Jain",
    )
    figure = f"figures/trace-{file_stem(trace)}.svg"
    page = document(
        f"# {escape(trace)}",
        _credit(trace),
        *(_workload(r.values) for r in results if "scheduler" not in r.config),
        f"![Mean bounded slowdown and longest wait of each scheduler](../{figure})" if runs else "",
        table(header, rows),
        "The whole trace under protocol `standard`. Slowdown is the mean bounded slowdown, and "
        "waits are in hours. Ratios are to FCFS and to the SJF reference, both with EASY; the 95% "
        "interval is a paired bootstrap over weeks, and one that holds 1 shows no clear "
        "difference. Jain's index is over the users' mean slowdowns. [All traces](../batch.md)",
    )
    return {page_path(trace): page} | ({figure: partial(_draw, runs)} if runs else {})


def _credit(trace: str) -> str:
    if trace == SYNTHETIC:
        return "**Synthetic**, not a real log: the built-in model of Lublin and Feitelson (2003)."
    if (entry := catalogue().get(trace)) is None:
        return ""
    if not entry.urls[0].startswith(_ARCHIVE):
        return f"**Synthetic**, not a real log. Credit: {escape(entry.credit)}."
    provider = f", provided by {escape(entry.credit)}" if entry.credit else ""
    return (
        f"From the [Parallel Workloads Archive]({_ARCHIVE}){provider}. See Feitelson, Tsafrir and "
        'Krakov, "Experience with using the Parallel Workloads Archive", JPDC 74(10), 2014.'
    )


def _workload(values: Values) -> str:
    return (
        f"{values['jobs']:,} jobs over {values['days']:,.0f} days on {values['procs']:,} "
        f"processors, at an offered load of {values['load']:.2f}. For "
        f"{values['exact_estimates']:.0%} of them the estimate is the true run time. "
        + escape(describe_cleaning(values["cleaning"]))
    )


def _draw(runs: dict[str, Values], figure: "Figure") -> None:
    figure.set_figheight(1 + 0.21 * len(runs))
    left, right = figure.subplots(1, 2, sharey=True)
    colours = [COLOURS[name == FCFS] for name in runs]
    for axes, metric, unit, label in (
        (left, "mean_bsld", 1, "Mean bounded slowdown"),
        (right, "max_wait", 3600, "Longest wait (hours)"),
    ):
        points = [max(1, values[metric]) / unit for values in runs.values()]
        axes.scatter(points, range(len(runs)), color=colours, s=24)
        axes.set_xlabel(label)
        log_scale(axes.xaxis)
    left.set_yticks(range(len(runs)), list(runs))
    left.set_ylim(len(runs) - 0.5, -0.5)
