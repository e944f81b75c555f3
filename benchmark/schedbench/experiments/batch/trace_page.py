"""The page of one trace."""

from functools import partial

from schedbench.batch.comparison.outcome import concentration, waste
from schedbench.batch.comparison.report import prediction_table
from schedbench.core.statistics import Interval
from schedbench.experiments.batch.logs import MODELLED, SJF, Log, standings_of
from schedbench.reporting.document import Document, Picture, Table, bold, code, link
from schedbench.reporting.figures import COLOURS, Figure
from schedbench.reporting.ratios import draw_rows
from schedbench.reporting.wording import (
    NOTHING,
    counted,
    hours,
    interval,
    less_or_more,
    number,
    verdict,
)
from schedbench.study.case import Values
from schedbench.study.records import file_stem
from schedbench.traces.catalogue import ARCHIVE, catalogue
from schedbench.traces.caveats import describe_changes, unranked
from schedbench.traces.synthetic import SYNTHETIC


def page_path(trace: str) -> str:
    return f"traces/{file_stem(trace)}.md"


def trace_page(log: Log) -> Document:
    runs = dict(sorted(log.runs.items(), key=lambda item: (item[1]["mean_bsld"], item[0])))
    reference = next((runs[n]["mean_bsld"] for n in runs if log.schedulers[n] == SJF), None)
    standings = standings_of([log]) if log.baseline in runs else None
    rows = [
        [
            *(name, number(values["mean_bsld"])),
            interval(standings[name].slowdown) if standings else NOTHING,
            number(values["mean_bsld"] / reference, 2) if reference else NOTHING,
            *(hours(values[metric]) for metric in ("mean_wait", "p99_wait", "max_wait")),
            *(f"{values[metric]:.2f}" for metric in ("utilization", "jain_index")),
            f"{values['put_off_share']:.1%}" if "put_off_share" in values else NOTHING,
        ]
        for name, values in runs.items()
    ]
    header = [
        "scheduler",
        "slowdown",
        "÷ baseline",
        "÷ SJF",
        "mean wait",
        "p99 wait",
        "longest wait",
    ]
    caption = "Mean bounded slowdown and longest wait of each scheduler"
    shaken = f", as means over {counted(log.replicates, 'replicate')}" if log.replicates else ""
    reason = unranked(log.name)
    real = [
        name for name in runs if not log.schedulers[name].is_oracle and "warnings" not in runs[name]
    ]
    best = standings[real[0]] if standings and real and real[0] != log.baseline else None
    answer = best and (
        f"{best.name} has the lowest slowdown on this log, {less_or_more(best.slowdown.value)} "
        f"than {log.baseline_words} ({verdict(best.slowdown)}), with "
        f"{number(best.ratio('max_wait'), 2)} times its longest wait."
    )
    draw = partial(_draw, runs, log.baseline)
    blocks = (
        answer or "",
        f"{bold('This log is in no combined figure')}: {reason}." if reason else "",
        _workload(log) if log.workload else "",
        " ".join(log.workload.get("warnings", ())),
        Picture(f"trace-{file_stem(log.name)}", caption, draw) if runs else "",
        f"The table is of {log.part_words} of the log, under protocol "
        f"{code(log.protocol)}{shaken}. Slowdown is the mean bounded slowdown. It is divided by "
        f"that of {log.baseline_words}, with a 95% interval over weeks, and by that of SJF with "
        "EASY. Waits are in hours. Fairness is Jain's index over the users' slowdowns, which is 1 "
        "if all are equal. Put off is the share of the work that starts after the last arrival.",
        Table([*header, "util.", "fairness", "put off"], rows),
        *concentration(runs),
        *(f"{name}: {text}" for name, run in runs.items() for text in run.get("warnings", ())),
        prediction_table(runs),
        waste(runs),
        f"{_credit(log.name)} {link('All traces', '../batch.md')}",
    )
    return Document(log.name, blocks)


def _credit(trace: str) -> str:
    if trace == SYNTHETIC:
        return f"{bold('Synthetic')}: the built-in model of Lublin and Feitelson (2003)."
    if (entry := catalogue().get(trace)) is None:
        return ""
    if trace in MODELLED:
        return f"{bold('Synthetic')}, not a real log. Credit: {entry.credit}."
    if not entry.urls[0].startswith(ARCHIVE):
        return f"From {link('a public copy', entry.urls[0])}. Credit: {entry.credit}."
    provider = f", provided by {entry.credit}" if entry.credit else ""
    return (
        f"From the {link('Parallel Workloads Archive', ARCHIVE)}{provider}. See Feitelson, "
        'Tsafrir and Krakov, "Experience with using the Parallel Workloads Archive", '
        "JPDC 74(10), 2014."
    )


def _workload(log: Log) -> str:
    values = log.workload
    return (
        f"{values['jobs']:,} jobs over {values['days']:,.0f} days on {values['procs']:,} "
        f"processors, at an offered load of {values['load']:.2f}. "
    ) + describe_changes(values["cleaning"], values["caveats"], log.protocol)


def _draw(runs: dict[str, Values], baseline: str, figure: Figure) -> None:
    figure.set_figheight(1 + 0.21 * len(runs))
    styles = [{"color": COLOURS[name == baseline]} for name in runs]
    panels = ("mean_bsld", 1, "Mean bounded slowdown"), ("max_wait", 3600, "Longest wait (hours)")
    for axes, (metric, unit, title) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        rows = [(name, Interval(max(1, run[metric]) / unit)) for name, run in runs.items()]
        draw_rows(axes, rows, title, styles=styles, reference=None)
