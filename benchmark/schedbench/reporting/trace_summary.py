"""What is in a trace: as figures, as a page and as a picture."""

from dataclasses import dataclass

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.reporting.document import Document, Table
from schedbench.reporting.figures import GREY, Axes, Figure, draw_shares, label, log_scale
from schedbench.reporting.wording import number
from schedbench.traces.caveats import caveat_figures
from schedbench.traces.cleaning import RULES
from schedbench.traces.log import DAY
from schedbench.traces.trace import Trace

PERCENTILES = {"min": 0, "p25": 25, "median": 50, "p75": 75, "p95": 95, "max": 100}


@dataclass(frozen=True)
class Summary:
    name: str
    protocol: str
    jobs: int
    procs: int
    users: int
    days: float  # from the first submission to the last
    load: float
    exact_estimate_share: float
    dropped_jobs: int  # this and the next three are of the whole trace, even for a window
    raised_estimate_share: float
    too_wide_work_share: float
    cut_work_share: float
    distributions: dict[str, dict[str, float]]  # percentiles and mean; times are in seconds
    cleaning: dict[str, int]  # over the whole trace, even for a window


def summarize(trace: Trace) -> Summary:
    samples: dict[str, Ints | Floats] = {
        "width": trace.width,
        "run": trace.run,
        "estimate": trace.estimate[trace.estimate > 0],
        "accuracy": estimate_accuracy(trace),
        "recorded_wait": trace.recorded_wait[trace.recorded_wait >= 0],
    }
    figures = caveat_figures(trace)
    figures["exact_estimate_share"] = trace.exact_estimate_share
    return Summary(
        name=trace.name,
        protocol=trace.protocol,
        jobs=len(trace),
        procs=trace.procs,
        users=len(np.unique(trace.user[trace.user >= 0])),
        days=int(np.ptp(trace.submit)) / DAY,
        load=trace.load,
        **figures,
        distributions={name: _spread(values) for name, values in samples.items() if len(values)},
        cleaning=trace.cleaning,
    )


def estimate_accuracy(trace: Trace) -> Floats:
    """Run time over estimate, for the jobs that have one."""
    known = trace.estimate > 0
    return trace.run[known] / trace.estimate[known]


def _spread(values: Ints | Floats) -> dict[str, float]:
    points = np.percentile(values, list(PERCENTILES.values()), method="inverted_cdf")
    return dict(zip(PERCENTILES, points.tolist(), strict=True)) | {"mean": float(values.mean())}


LOAD_PERIODS = 50

_DURATIONS = {"1 s": 1, "1 min": 60, "1 h": 3600, "1 day": DAY}
_LABELS = {
    "width": "width (processors)",
    "run": "run time (s)",
    "estimate": "estimate (s)",
    "accuracy": "run time / estimate",
    "recorded_wait": "recorded wait (s)",
}


def summary_document(summary: Summary) -> Document:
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
    blocks = (
        Table(["workload", f"{summary.protocol} protocol"], list(facts.items())),
        Table(["per job", *PERCENTILES, "mean"], spreads),
        Table(["cleaning of the whole log", "records"], cleaning)
        if cleaning
        else "Cleaning dropped and changed nothing.",
    )
    return Document(summary.name, blocks)


def draw_summary(trace: Trace, figure: Figure) -> None:
    figure.set_figheight(6)
    figure.suptitle(f"{label(trace.name)}: {len(trace):,} jobs on {trace.procs:,} processors")
    widths, times, accuracy, load = figure.subplots(2, 2).flat
    draw_shares(widths, trace.width, "width")
    for name, values in (("run time", trace.run), ("estimate", trace.estimate)):
        if values.max() > 0:
            draw_shares(times, values[values > 0], name)
    for axes, title in ((widths, "Width (processors)"), (times, "Duration")):
        axes.set_xlabel(title)
        log_scale(axes.xaxis)
    times.set_xticks(list(_DURATIONS.values()), list(_DURATIONS))
    times.minorticks_off()
    times.legend(loc="upper left")
    _draw_accuracy(accuracy, estimate_accuracy(trace))
    _draw_load(load, trace)


def _draw_accuracy(axes: Axes, accuracy: Floats) -> None:
    jobs, edges = np.histogram(np.minimum(accuracy, 1), bins=20, range=(0, 1))
    axes.stairs(100 * jobs / max(len(accuracy), 1), edges, fill=True)
    axes.set(xlabel="Run time / estimate (overruns count as 1)", ylabel="Jobs (%)")


def _draw_load(axes: Axes, trace: Trace) -> None:
    days = (trace.submit - trace.submit.min()) / DAY
    work = trace.run / DAY * trace.width / trace.procs
    span = days.max() or trace.run.max() / DAY
    offered, edges = np.histogram(days, bins=LOAD_PERIODS, range=(0, span), weights=work)
    axes.stairs(offered / np.diff(edges), edges, fill=True)
    axes.axhline(1, color=GREY, linestyle="--")
    axes.set(xlabel="Days from the first submission", ylabel="Offered load (1 fills the machine)")
