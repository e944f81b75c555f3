"""What a study hands on: a paper's table, and the data of DVC's plots."""

from schedbench.batch.comparison.outcome import privileges
from schedbench.batch.spec import names_file
from schedbench.core.standings import Standing
from schedbench.core.statistics import geometric_mean
from schedbench.experiments.batch.following import stable_keys
from schedbench.experiments.batch.logs import SJF, Log
from schedbench.reporting.document import Document, Table
from schedbench.reporting.provenance import made_from
from schedbench.reporting.wording import (
    NOTHING,
    UNFAIR,
    counted,
    interval,
    number,
    short_name,
    short_ratio,
)
from schedbench.reporting.writers import as_csv, as_latex

_LOGS_ACROSS = 6  # that fit a page. With more, the table has only the combined figures.


def is_fair(standing: Standing) -> bool:
    """Whether neither the scheduler nor the baseline was trained on these jobs."""
    sides = standing.own, standing.baseline
    return not any("warnings" in side[log] for side in sides for log in standing.own)


def table_files(logs: list[Log], standings: list[Standing]) -> dict[str, Document | str]:
    first, across = logs[0], [log.name for log in logs] if 1 < len(logs) <= _LOGS_ACROSS else []

    def ratio(each: Standing, whole: bool) -> str:
        if not each.own:
            return NOTHING
        if each.name == first.baseline:
            return f"[{number(geometric_mean([run['mean_bsld'] for run in each.own.values()]))}]"
        if not is_fair(each):
            return f"{number(each.slowdown.value, 2)} ({UNFAIR})"
        return interval(each.slowdown) if whole else short_ratio(each.slowdown)

    rows = [
        [
            *(each.name, *(ratio(each.on([log]), False) for log in across), ratio(each, True)),
            *(number(each.ratio(metric), 2) for metric in ("p99_wait", "max_wait")),
        ]
        for each in standings
    ]
    names = ", ".join(short_name(log.name) for log in logs)
    runs = counted(first.replicates, "replicate") if first.replicates else "one run"
    caption = (
        f"Mean bounded slowdown as a ratio to {first.baseline_words}, whose own is in square "
        f"brackets; lower is better. Each figure is from {runs} of {first.part_words} of {names}, "
        f"under protocol {first.protocol}. The waits are ratios too, and a range is a 95% interval."
    )
    caption += " The last three columns are geometric means over the logs." if logs[1:] else ""
    caption += " A log's ratio is in round brackets if it is no clear difference." if across else ""
    caption += privileges(first.schedulers)
    header = ["method", *map(short_name, across), "slowdown", "p99\nwait", "longest\nwait"]
    hashes = {name: digest for log in logs for name, digest in log.hashes.items()}
    table = Document("", [Table(header, rows, 1, caption)], origin=made_from(hashes))
    return {"table.md": table, "table.tex": as_latex(table)}


def plot_files(logs: list[Log]) -> dict[str, str]:
    """The baseline beside the user's own schedulers, or beside SJF if there are none."""
    widths, weeks = [], []
    for log in logs:
        keys = stable_keys(log.schedulers)
        own = [
            name
            for name, each in log.schedulers.items()
            if name != each.label or any(map(names_file, each.described.values()))
        ]
        sjf = [name for name, each in log.schedulers.items() if each == SJF]
        for name in dict.fromkeys([log.baseline, *(own or sjf)]):
            run, line = log.runs[name], {"log": short_name(log.name), "scheduler": keys[name]}
            widths += [
                line | {"width": int(title.split()[-1]), "mean wait (hours)": _brief(wait / 3600)}
                for title, wait in run.get("wait_by_width", {}).items()
            ]
            blocks = zip(run["weeks"], log.workload.get("week_jobs", ()), strict=False)
            weeks += [
                line | {"week": week, "slowdown": _brief(total / jobs)}
                for week, (total, jobs) in enumerate(blocks, 1)
            ]
    return {"plots/wait-by-width.csv": as_csv(widths), "plots/slowdown-by-week.csv": as_csv(weeks)}


def _brief(value: float) -> float:
    return float(f"{value:.3g}")
