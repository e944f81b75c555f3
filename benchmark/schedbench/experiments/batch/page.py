"""Which policy and backfill win, and at what cost in tail wait?"""

from collections import defaultdict
from functools import partial
from statistics import fmean

from schedbench.batch.spec import Scheduler
from schedbench.core.standings import Standing
from schedbench.core.statistics import Interval, geometric_mean
from schedbench.experiments.batch.trace_page import (
    FCFS,
    MODELLED,
    Log,
    page_path,
    standings_of,
    trace_page,
)
from schedbench.reporting.document import Block, Heading, Picture, Table, bold, code, link
from schedbench.reporting.figures import COLOURS, MARKERS, Figure, legend_above
from schedbench.reporting.ratios import draw_rows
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

ORDER, BACKFILL, ESTIMATES = "Which order?", "Which backfill?", "What do better estimates buy?"
WHOLE = "Which whole scheduler?"
_QUESTIONS = (ORDER, BACKFILL, ESTIMATES, WHOLE)


def _question(scheduler: Scheduler) -> str:
    """The table that a scheduler belongs in."""
    changes = scheduler.changes
    if scheduler.replacement:
        return WHOLE
    if "estimates" in changes:
        return ESTIMATES
    about_order = changes.keys() <= {"backfill", "starvation_limit", "seed"}
    return ORDER if about_order and changes["backfill"] == "easy" else BACKFILL


def _is_fair(standing: Standing) -> bool:
    """Whether the scheduler was trained on none of these jobs."""
    return not any("warnings" in run for run in standing.own.values())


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
    standings = [*standings_of(ranked).values()]
    schedulers = {name: each for log in ranked for name, each in log.schedulers.items()}
    questions = {name: _question(each) for name, each in schedulers.items()}
    fair = [each for each in standings if _is_fair(each) and not schedulers[each.name].is_oracle]
    everywhere = [each for each in fair if len(each.own) == len(ranked)]
    draw = partial(_draw, standings, questions)
    blocks = [
        Picture("batch", "Slowdown and longest wait of each scheduler", draw),
        *_tables(standings, questions),
        *(Heading("Method"), _method(ranked), Heading("Traces"), _traces(logs, ranked)),
    ]
    metrics = {
        "batch.best_slowdown_ratio": everywhere[0].slowdown.value,
        "batch.its_max_wait_ratio": everywhere[0].ratio("max_wait"),
    }
    for each in sorted(standings, key=lambda each: each.name):
        slowdowns = [run["mean_bsld"] for run in each.own.values()]
        metrics[f"batch.{each.name}.slowdown"] = geometric_mean(slowdowns)
        metrics[f"batch.{each.name}.slowdown_ratio"] = each.slowdown.value
        metrics[f"batch.{each.name}.max_wait_ratio"] = each.ratio("max_wait")
    pages = {page_path(log.name): trace_page(log) for log in every}
    answer = _answer(everywhere, schedulers, ranked)
    return Part(answer=answer, blocks=blocks, metrics=metrics, files={**pages})


def _scope(logs: list[Log]) -> str:
    return counted(len(logs), "synthetic workload" if logs[0].name in MODELLED else "log")


def _answer(standings: list[Standing], schedulers: dict[str, Scheduler], logs: list[Log]) -> str:
    best = standings[0]
    text = (
        f"Over {_scope(logs)}, under protocol {code(logs[0].protocol)}, {best.name} has the "
        f"lowest mean bounded slowdown, {interval(best.slowdown)} times that of FCFS with EASY, "
        f"and {number(best.ratio('max_wait'), 2)} times its longest wait."
    )
    if close := [s.name for s in standings[1:] if not s.against(best).slowdown.side()]:
        text += f" It is not clearly better than {'; '.join(close)}."
    gentle = next((each for each in standings if each.ratio("max_wait") <= 1.5), best)
    if gentle is not best:
        text += (
            f" The best that adds at most half to that wait is {gentle.name}, at "
            f"{interval(gentle.slowdown)}."
        )
    of_fcfs = [each for each in standings if schedulers[each.name].policy == "fcfs"]
    backfills = [each for each in of_fcfs if _question(schedulers[each.name]) == BACKFILL]
    if backfills and backfills[0].slowdown.value < 1:
        name, ratio = backfills[0].name, interval(backfills[0].slowdown)
        text += f" The best backfill for FCFS is {name}, at {ratio}."
    if raised := max(log.raised for log in logs):
        leak = f"That protocol raised up to {percent(raised)} of estimates to the true run time."
        text += f" {bold(leak)} For a fair ranking, set {code('batch.protocol')} to blind."
    return text


def _tables(standings: list[Standing], questions: dict[str, str]) -> list[Block]:
    header = ["scheduler", "slowdown", "verdict", "clear wins"]
    header += ["p99 wait", "max wait", "worst user", "work put off"]
    blocks: list[Block] = []
    for question in _QUESTIONS:
        rows = [_row(s) for s in standings if questions[s.name] == question and s.name != FCFS]
        blocks += [Heading(question), Table(header, rows)] if rows else []
    return blocks


def _row(each: Standing) -> list[str]:
    wins = sum(each.on([log]).slowdown.side() < 0 for log in each.own)
    judged = [verdict(each.slowdown), f"{wins} of {len(each.own)}"]
    put_off = [run["put_off_share"] for run in each.own.values() if "put_off_share" in run]
    return [
        *(each.name, interval(each.slowdown)),
        *(judged if _is_fair(each) else [UNFAIR, NOTHING]),
        *(number(each.ratio(name), 2) for name in ("p99_wait", "max_wait", "worst_user_bsld")),
        f"{fmean(put_off):.1%}" if len(put_off) == len(each.own) else NOTHING,
    ]


def _method(logs: list[Log]) -> str:
    replicates = min(log.replicates for log in logs)
    runs = (
        f"Each is a mean over {counted(replicates, 'replicate')} of the whole log, in "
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
        reason = unranked(log.name) or ("it is synthetic" if log.name in MODELLED else "")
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
                entry.credit if entry else ("built in" if log.name == SYNTHETIC else ""),
                ranks + reason,
                f"{concentrated} of {len(log.runs)}",
            ]
        )
    return Table(("trace", "source", "ranks", "means half made by one user or week"), rows, 3)


def _draw(standings: list[Standing], questions: dict[str, str], figure: Figure) -> None:
    figure.set_figheight(1.4 + 0.23 * len(standings))
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    kinds = [_QUESTIONS.index(questions[each.name]) for each in standings]
    styles = [{"color": COLOURS[n], "marker": MARKERS[n], "label": _QUESTIONS[n]} for n in kinds]
    slowdowns = [(each.name, each.slowdown) for each in standings]
    waits = [(each.name, Interval(each.ratio("max_wait"))) for each in standings]
    draw_rows(left, slowdowns, "Mean bounded slowdown\n÷ that of FCFS with EASY", styles=styles)
    draw_rows(right, waits, "Longest wait\n÷ that of FCFS with EASY", styles=styles)
    legend_above(figure)
