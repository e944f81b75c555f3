"""A trace's summary, as markdown and as a figure."""

from typing import TYPE_CHECKING

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.reporting.chart_labels import label
from schedbench.reporting.figures import GREY, log_scale
from schedbench.reporting.markdown import document, escape, number, table
from schedbench.traces.cleaning import RULES
from schedbench.traces.lublin import DAY
from schedbench.traces.summary import PERCENTILES, Summary, estimate_accuracy
from schedbench.traces.trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CURVE_POINTS = 1000
LOAD_PERIODS = 50

_DURATIONS = {"1 s": 1, "1 min": 60, "1 h": 3600, "1 day": DAY}
_LABELS = {
    "width": "width (processors)",
    "run": "run time (s)",
    "estimate": "estimate (s)",
    "accuracy": "run time / estimate",
    "recorded_wait": "recorded wait (s)",
}


def summary_markdown(summary: Summary) -> str:
    facts = {
        "jobs": number(summary.jobs),
        "processors": number(summary.procs),
        "known users": number(summary.users),
        "days of submissions": number(summary.days),
        "offered load": f"{summary.load:.2f}",
        "estimates that are the true run time": f"{summary.exact_estimate_share:.1%}",
        "estimates that cleaning raised to it": f"{summary.raised_estimate_share:.1%}",
        "work in jobs too wide for the machine": f"{summary.too_wide_work_share:.1%}",
        "work cut off at the estimate": f"{summary.cut_work_share:.1%}",
    }
    spreads = [
        [_LABELS[name], *(f"{v:,.{2 if name == 'accuracy' else 0}f}" for v in spread.values())]
        for name, spread in summary.distributions.items()
    ]
    cleaning = [
        [f"{rule.partition('_')[0]}: {RULES[rule]}", number(count)]
        for rule, count in summary.cleaning.items()
        if count
    ]
    return document(
        f"# {escape(summary.name)}",
        table(["workload", f"{summary.protocol} protocol"], list(facts.items())),
        table(["per job", *PERCENTILES, "mean"], spreads),
        table(["cleaning of the whole log", "records"], cleaning)
        if cleaning
        else "Cleaning dropped and changed nothing.",
    )


def draw_summary(trace: Trace, figure: "Figure") -> None:
    figure.set_figheight(6)
    figure.suptitle(f"{label(trace.name)}: {len(trace):,} jobs on {trace.procs:,} processors")
    widths, times, accuracy, load = figure.subplots(2, 2).flat
    _draw_shares(widths, "Width (processors)", {"width": trace.width})
    _draw_shares(times, "Duration", {"run time": trace.run, "estimate": trace.estimate})
    times.set_xticks(list(_DURATIONS.values()), list(_DURATIONS))
    times.minorticks_off()
    times.legend(loc="upper left")
    _draw_accuracy(accuracy, estimate_accuracy(trace))
    _draw_load(load, trace)


def _draw_shares(axes: "Axes", title: str, samples: dict[str, Ints]) -> None:
    """Cumulative distributions, from evenly spaced quantiles so that large logs stay light."""
    shares = np.linspace(0, 1, CURVE_POINTS + 1)
    for name, values in samples.items():
        if len(values := values[values > 0]):
            quantiles = np.quantile(values, shares, method="inverted_cdf")
            axes.step(quantiles, 100 * shares, where="post", label=name)
    axes.set(xlabel=title, ylabel="Jobs up to this (%)", ylim=(0, 102))
    log_scale(axes.xaxis)


def _draw_accuracy(axes: "Axes", accuracy: Floats) -> None:
    jobs, edges = np.histogram(np.minimum(accuracy, 1), bins=20, range=(0, 1))
    axes.stairs(100 * jobs / max(len(accuracy), 1), edges, fill=True)
    axes.set(xlabel="Run time / estimate (overruns count as 1)", ylabel="Jobs (%)")


def _draw_load(axes: "Axes", trace: Trace) -> None:
    days = (trace.submit - trace.submit.min()) / DAY
    work = trace.run / DAY * trace.width / trace.procs
    span = days.max() or trace.run.max() / DAY
    offered, edges = np.histogram(days, bins=LOAD_PERIODS, range=(0, span), weights=work)
    axes.stairs(offered / np.diff(edges), edges, fill=True)
    axes.axhline(1, color=GREY, linestyle="--")
    axes.set(xlabel="Days from the first submission", ylabel="Offered load (1 fills the machine)")
