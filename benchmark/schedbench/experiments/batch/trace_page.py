"""The page of one trace."""

from functools import partial
from typing import NamedTuple

from schedbench.batch.comparison.outcome import concentration
from schedbench.batch.comparison.report import prediction_table
from schedbench.batch.spec import Scheduler
from schedbench.core.standings import Outcome, Standings
from schedbench.core.statistics import Interval
from schedbench.reporting.document import Document, Picture, Table, bold, code, link
from schedbench.reporting.figures import COLOURS, Figure
from schedbench.reporting.ratios import draw_rows
from schedbench.reporting.wording import NOTHING, counted, hours, interval, number
from schedbench.study.case import Result, Values
from schedbench.study.records import file_stem
from schedbench.traces.catalogue import ARCHIVE, catalogue
from schedbench.traces.caveats import describe_changes, unranked
from schedbench.traces.synthetic import SYNTHETIC

FCFS, SJF = (Scheduler(policy=name).label for name in ("fcfs", "sjf"))
MODELLED = (SYNTHETIC, "lublin_256", "lublin_256_new2")


class Log(NamedTuple):
    """All the results on one trace under one protocol."""

    name: str
    protocol: str
    replicates: int
    workload: Values
    schedulers: dict[str, Scheduler]  # by name
    runs: dict[str, Outcome]  # by the same names: means over the replicates, if there are any

    @classmethod
    def of(cls, own: list[Result]) -> "Log":
        runs = [result for result in own if "scheduler" in result.config]
        schedulers = [Scheduler.from_description(run.config["scheduler"]) for run in runs]
        return cls(
            own[0].config["trace"],
            own[0].config["protocol"],
            min((run.config.get("replicates", 0) for run in runs), default=0),
            next((r.values for r in own if "scheduler" not in r.config), {}),
            {each.label: each for each in schedulers},
            {
                s.label: r.values | r.values["outcome"]
                for s, r in zip(schedulers, runs, strict=True)
            },
        )

    @property
    def raised(self) -> float:
        return self.workload["caveats"]["raised_estimate_share"] if self.workload else 0


def standings_of(logs: list[Log]) -> Standings:
    """Every scheduler against FCFS with EASY, which each of these logs must have."""
    names = sorted({name for log in logs for name in log.runs})
    outcomes = {
        name: {log.name: log.runs[name] for log in logs if name in log.runs} for name in names
    }
    return Standings(outcomes, FCFS)


def page_path(trace: str) -> str:
    return f"traces/{file_stem(trace)}.md"


def trace_page(log: Log) -> Document:
    runs = dict(sorted(log.runs.items(), key=lambda item: (item[1]["mean_bsld"], item[0])))
    reference = runs[SJF]["mean_bsld"] if SJF in runs else None
    standings = standings_of([log]) if FCFS in runs else None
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
    header = ["scheduler", "slowdown", "÷ FCFS", "÷ SJF", "mean wait", "p99 wait", "max wait"]
    caption = "Mean bounded slowdown and longest wait of each scheduler"
    shaken = f", as means over {counted(log.replicates, 'replicate')}" if log.replicates else ""
    reason = unranked(log.name)
    blocks = (
        _credit(log.name),
        _workload(log) if log.workload else "",
        " ".join(log.workload.get("warnings", ())),
        f"{bold('This log is in no combined figure')}: {reason}." if reason else "",
        Picture(f"trace-{file_stem(log.name)}", caption, partial(_draw, runs)) if runs else "",
        Table([*header, "util.", "Jain", "put off"], rows),
        *concentration(runs),
        *(f"{name}: {text}" for name, run in runs.items() for text in run.get("warnings", ())),
        prediction_table(runs),
        f"The whole trace under protocol {code(log.protocol)}{shaken}. Slowdown is the mean "
        "bounded slowdown, and waits are in hours. Ratios are to FCFS and to SJF, both with EASY; "
        "the 95% interval compares the same weeks, and one that holds 1 shows no clear difference. "
        "Jain's index is over the users' mean slowdowns. "
        "Work is put off if it starts after the last "
        f"arrival. {link('All traces', '../batch.md')}",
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


def _draw(runs: dict[str, Values], figure: Figure) -> None:
    figure.set_figheight(1 + 0.21 * len(runs))
    styles = [{"color": COLOURS[name == FCFS]} for name in runs]
    panels = ("mean_bsld", 1, "Mean bounded slowdown"), ("max_wait", 3600, "Longest wait (hours)")
    for axes, (metric, unit, title) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        rows = [(name, Interval(max(1, run[metric]) / unit)) for name, run in runs.items()]
        draw_rows(axes, rows, title, styles=styles, reference=None)
