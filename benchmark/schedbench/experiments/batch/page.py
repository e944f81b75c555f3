"""Which policy and backfill win, and at what cost in tail wait?"""

from collections import defaultdict
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from schedbench.batch.spec import Scheduler
from schedbench.core.statistics import Interval, geometric_mean
from schedbench.experiments.batch.trace_page import (
    FCFS,
    MODELLED,
    Log,
    page_path,
    ratio_over,
    trace_page,
)
from schedbench.reporting.document import (
    Block,
    Heading,
    Picture,
    Table,
    bold,
    code,
    link,
)
from schedbench.reporting.figures import COLOURS, GREY, label, log_scale
from schedbench.reporting.wording import (
    NOTHING,
    UNFAIR,
    counted,
    interval,
    number,
    short_name,
    verdict,
)
from schedbench.study.case import Result
from schedbench.study.experiment import Part
from schedbench.traces.catalogue import catalogue
from schedbench.traces.caveats import percent, unranked
from schedbench.traces.synthetic import SYNTHETIC

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ORDER, BACKFILL, ESTIMATES = "Which order?", "Which backfill?", "What do better estimates buy?"
WHOLE = "Which whole scheduler?"


class Standing(NamedTuple):
    """One scheduler over many traces, as ratios to FCFS with EASY."""

    name: str
    scheduler: Scheduler
    traces: int
    wins: int
    slowdown: Interval
    p99_wait: float
    max_wait: float
    worst_user: float
    put_off: float | None
    fair: bool  # whether it was trained on none of these jobs

    @property
    def question(self) -> str:
        changes = self.scheduler.changes
        if self.scheduler.replacement:
            return WHOLE
        if "estimates" in changes:
            return ESTIMATES
        about_order = changes.keys() <= {"backfill", "starvation_limit", "seed"}
        return ORDER if about_order and changes["backfill"] == "easy" else BACKFILL


def chapter(results: list[Result]) -> Part | None:
    grouped: dict[str, list[Result]] = defaultdict(list)
    # While a study changes its protocol it has records of both, which must not be mixed.
    protocol = min(result.config["protocol"] for result in results)
    for result in results:
        if result.config["protocol"] == protocol:
            grouped[result.config["trace"]].append(result)
    every = [Log.of(own) for own in grouped.values()]
    logs = [log for log in every if FCFS in log.runs]
    fit = [log for log in logs if not unranked(log.name)] or logs
    ranked = [log for log in fit if log.name not in MODELLED] or fit
    if not ranked:
        return None
    standings = _standings(ranked)
    fair = [each for each in standings if each.fair and not each.scheduler.is_oracle]
    everywhere = [each for each in fair if each.traces == len(ranked)]
    blocks = [
        Picture("batch", "Slowdown and longest wait of each scheduler", partial(_draw, standings)),
        *_tables(standings),
        *(Heading("Method"), _method(ranked), Heading("Traces"), _traces(logs, ranked)),
    ]
    metrics = {
        "batch.best_slowdown_ratio": everywhere[0].slowdown.value,
        "batch.its_max_wait_ratio": everywhere[0].max_wait,
    }
    for each in sorted(standings, key=lambda each: each.name):
        own = [log.runs[each.name] for log in ranked if each.name in log.runs]
        metrics[f"batch.{each.name}.slowdown"] = geometric_mean([run["mean_bsld"] for run in own])
        metrics[f"batch.{each.name}.slowdown_ratio"] = each.slowdown.value
        metrics[f"batch.{each.name}.max_wait_ratio"] = each.max_wait
    pages = {page_path(log.name): trace_page(log) for log in every}
    return Part(answer=_answer(everywhere, ranked), blocks=blocks, metrics=metrics, files={**pages})


def _standings(logs: list[Log]) -> list[Standing]:
    names = {name for log in logs for name in log.runs}
    standings = [_standing(name, [log for log in logs if name in log.runs]) for name in names]
    return sorted(standings, key=lambda each: (each.slowdown.value, each.name))


def _standing(name: str, logs: list[Log]) -> Standing:
    def ratio(metric: str) -> float:
        return geometric_mean(
            [max(1, log.runs[name][metric]) / max(1, log.runs[FCFS][metric]) for log in logs]
        )

    put_off = [log.runs[name].get("put_off_share") for log in logs]
    return Standing(
        name,
        Scheduler.from_description(logs[0].results[name].config["scheduler"]),
        len(logs),
        sum(ratio_over([log], name).side() < 0 for log in logs),
        ratio_over(logs, name),
        ratio("p99_wait"),
        ratio("max_wait"),
        ratio("worst_user_bsld"),
        None if None in put_off else fmean(share or 0 for share in put_off),
        not any("warnings" in log.runs[name] for log in logs),
    )


def _scope(logs: list[Log]) -> str:
    return counted(len(logs), "synthetic workload" if logs[0].name in MODELLED else "log")


def _answer(standings: list[Standing], logs: list[Log]) -> str:
    best = standings[0]
    text = (
        f"Over {_scope(logs)}, under protocol {code(logs[0].protocol)}, {best.name} has the "
        f"lowest mean bounded slowdown, {interval(best.slowdown)} times that of FCFS with EASY, "
        f"and {number(best.max_wait, 2)} times its longest wait."
    )
    if close := [s.name for s in standings[1:] if not ratio_over(logs, s.name, best.name).side()]:
        text += f" It is not clearly better than {'; '.join(close)}."
    gentle = next((each for each in standings if each.max_wait <= 1.5), best)
    if gentle is not best:
        text += (
            f" The best that adds at most half to that wait is {gentle.name}, at "
            f"{interval(gentle.slowdown)}."
        )
    backfills = [s for s in standings if s.question == BACKFILL and s.scheduler.policy == "fcfs"]
    if backfills and backfills[0].slowdown.value < 1:
        name, ratio = backfills[0].name, interval(backfills[0].slowdown)
        text += f" The best backfill for FCFS is {name}, at {ratio}."
    if raised := max(log.raised for log in logs):
        leak = f"That protocol raised up to {percent(raised)} of estimates to the true run time."
        text += f" {bold(leak)} For a fair ranking, set {code('batch.protocol')} to blind."
    return text


def _tables(standings: list[Standing]) -> list[Block]:
    header = ["scheduler", "slowdown", "verdict", "clear wins"]
    header += ["p99 wait", "max wait", "worst user", "work put off"]
    blocks: list[Block] = []
    for question in (ORDER, BACKFILL, ESTIMATES, WHOLE):
        rows = [
            [
                *(each.name, interval(each.slowdown)),
                verdict(each.slowdown) if each.fair else UNFAIR,
                f"{each.wins} of {each.traces}" if each.fair else NOTHING,
                *(number(ratio, 2) for ratio in (each.p99_wait, each.max_wait, each.worst_user)),
                NOTHING if each.put_off is None else f"{each.put_off:.1%}",
            ]
            for each in standings
            if each.question == question and each.name != FCFS
        ]
        blocks += [Heading(question), Table(header, rows)] if rows else []
    return blocks


def _method(logs: list[Log]) -> str:
    replicates = min(log.replicates for log in logs)
    runs = (
        f"Each is a mean over {counted(replicates, 'shaken replicate')} of the whole log, in "
        "which a tenth of the submit times move by up to a minute."
        if replicates
        else f"Each log is run once, whole. {code('batch.replicates')} would test for luck."
    )
    return (
        "Slowdown and the waits are ratios to FCFS with EASY on the same jobs, as geometric means "
        f"over {_scope(logs)}; lower is better. {runs} The interval compares the same weeks within "
        f"each log, as {code('schedbench compare')} does, so it speaks of these logs only. A clear "
        "win is a log on which the interval lies below 1. Work is put off if it starts after the "
        "last arrival. The best scheduler is named after seeing these results, and the intervals "
        "do not allow for that choice."
    )


def _traces(logs: list[Log], ranked: list[Log]) -> Table:
    rows = []
    for log in sorted(logs, key=lambda log: log.name.lower()):
        entry = catalogue().get(log.name)
        reason = unranked(log.name) or "it is synthetic" * (log.name in MODELLED)
        ranks = (
            "no: " if log not in ranked else "yes, for want of others, but " if reason else "yes"
        )
        concentrated = sum(
            max(run.get("top_user_share", 0), run.get("top_week_share", 0)) > 0.5
            for run in log.runs.values()
        )
        rows.append(
            [
                link(short_name(log.name), page_path(log.name)),
                entry.credit if entry else "built in" * (log.name == SYNTHETIC),
                ranks + reason,
                f"{concentrated} of {len(log.runs)}",
            ]
        )
    return Table(("trace", "source", "ranks", "means half made by one user or week"), rows, 3)


def _draw(standings: list[Standing], figure: "Figure") -> None:
    figure.set_figheight(1.4 + 0.23 * len(standings))
    slowdown, wait = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    questions = [ORDER, BACKFILL, ESTIMATES] + [WHOLE] * any(s.question == WHOLE for s in standings)
    for index, question in enumerate(questions):
        own = {row: each for row, each in enumerate(standings) if each.question == question}
        style = {"color": COLOURS[index], "marker": "osD^"[index], "linestyle": "", "markersize": 5}
        slowdown.plot([s.slowdown.value for s in own.values()], list(own), label=question, **style)
        wait.plot([s.max_wait for s in own.values()], list(own), **style)
        for row, each in own.items():
            if each.slowdown.low is not None:
                slowdown.plot(each.slowdown[1:], [row, row], color=COLOURS[index])
    slowdown.set_yticks(range(len(standings)), [label(each.name) for each in standings])
    slowdown.set_ylim(len(standings) - 0.5, -0.5)
    for axes, title in ((slowdown, "Mean bounded slowdown"), (wait, "Longest wait")):
        axes.axvline(1, color=GREY)
        axes.set_xlabel(f"{title}\n(ratio to FCFS with EASY)")
        log_scale(axes.xaxis)
    figure.legend(loc="outside upper center", ncols=len(questions))
