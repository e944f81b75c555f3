"""Which policy and backfill win, and at what cost in tail wait?"""

from functools import partial
from statistics import fmean

from schedbench.batch.comparison.outcome import privileges
from schedbench.batch.spec import Scheduler
from schedbench.core.standings import Standing
from schedbench.core.statistics import Interval, geometric_mean
from schedbench.experiments.batch.exports import is_fair, plot_files, table_files
from schedbench.experiments.batch.following import stable_keys
from schedbench.experiments.batch.logs import MODELLED, Log, logs_of, ranking_logs, standings_of
from schedbench.experiments.batch.trace_page import page_path, trace_page
from schedbench.reporting.document import Block, Heading, Picture, Table, bold, code, link
from schedbench.reporting.figures import COLOURS, MARKERS, Figure, label, legend_above
from schedbench.reporting.ratios import draw_rows
from schedbench.reporting.wording import (
    NOTHING,
    UNFAIR,
    counted,
    interval,
    less_or_more,
    number,
    short_name,
    span,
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


def chapter(results: list[Result]) -> Part | None:
    every = logs_of(results)
    if not (ranked := ranking_logs(every)):
        return None
    standings = [*standings_of(ranked).values()]
    schedulers = {name: each for log in ranked for name, each in log.schedulers.items()}
    questions = {name: _question(each) for name, each in schedulers.items()}
    fair = [each for each in standings if is_fair(each) and not schedulers[each.name].is_oracle]
    everywhere = [each for each in fair if len(each.own) == len(ranked)]
    baseline, logs = ranked[0].baseline_words, [log for log in every if log.baseline in log.runs]
    picture = Picture(
        "batch",
        "Each scheduler's slowdown and longest wait",
        partial(_draw, standings, questions, baseline),
    )
    blocks = [
        picture,
        _columns(baseline),
        *_tables([each for each in standings if each.name != ranked[0].baseline], questions),
        *(Heading("Method"), _method(ranked), Heading("Traces"), _traces(logs, ranked)),
    ]
    metrics, keys = {}, stable_keys(schedulers)
    for each in sorted(standings, key=lambda each: keys[each.name]):
        slowdowns, key = [run["mean_bsld"] for run in each.own.values()], keys[each.name]
        metrics[f"batch.{key}.slowdown"] = geometric_mean(slowdowns)
        metrics[f"batch.{key}.slowdown_ratio"] = each.slowdown.value
        metrics[f"batch.{key}.max_wait_ratio"] = each.ratio("max_wait")
    pages = {page_path(log.name): trace_page(log) for log in every}
    jobs = sum(next(iter(log.runs.values()))["jobs"] for log in ranked)
    return Part(
        answer=_answer(everywhere, schedulers, ranked) + privileges(schedulers),
        evidence=f"{counted(len(standings), 'scheduler')} on {_scope(ranked)} with {jobs:,} jobs.",
        picture=picture,
        blocks=blocks,
        metrics=metrics,
        files={**pages, **table_files(ranked, standings), **plot_files(ranked)},
    )


def _scope(logs: list[Log]) -> str:
    return counted(len(logs), "synthetic workload" if logs[0].name in MODELLED else "real log")


def _answer(standings: list[Standing], schedulers: dict[str, Scheduler], logs: list[Log]) -> str:
    if not standings:
        return (
            "The baseline was trained on these jobs, so there is no fair test. Set split to test."
        )
    best, baseline = standings[0], logs[0].baseline_words
    tied = [each for each in standings if each is best or not each.against(best).slowdown.side()]
    better = [each for each in standings if each.slowdown.side() < 0]
    tied = [each for each in better if each in tied] or better[:1]
    if not tied:
        text = f"No scheduler is clearly better than {baseline}."
    elif len(tied) == 1:
        (best,) = tied
        text = (
            f"{bold(best.name)} wins, with {less_or_more(best.slowdown.value)} slowdown than "
            f"{baseline}, and {number(best.ratio('max_wait'), 2)} times its longest wait."
        )
    else:
        gains = sorted(1 - each.slowdown.value for each in tied)
        gentle, *_, harsh = sorted(tied, key=lambda each: each.ratio("max_wait"))
        low, high = (number(each.ratio("max_wait"), 2) for each in (gentle, harsh))
        text = (
            f"{len(tied)} schedulers tie, led by {bold(tied[0].name)}. They have "
            f"{span(f'{gains[0]:.0%}', f'{gains[-1]:.0%}')} less slowdown than {baseline}, and "
            f"{span(low, high)} times its longest wait."
        ) + ("" if gentle is tied[0] else f" Of them, {gentle.name} keeps that wait shortest.")
    of_fcfs = [each for each in standings if schedulers[each.name].policy == "fcfs"]
    backfills = [each for each in of_fcfs if _question(schedulers[each.name]) == BACKFILL]
    if backfills and backfills[0].slowdown.side() < 0 and backfills[0] not in tied:
        gain = less_or_more(backfills[0].slowdown.value)
        text += f" Better backfilling alone ({backfills[0].name}) gives {gain}."
    if raised := max(log.raised for log in logs):
        leak = f"The protocol raised up to {percent(raised)} of estimates to the true run time."
        text += f" {bold(leak)} For a fair ranking, set {code('batch.protocol')} to blind."
    return text


def _columns(baseline: str) -> str:
    return (
        f"In these tables, the slowdown and the waits are ratios to {baseline}, so lower is "
        "better. The range is a 95% interval, and a clear win is a log on which the interval lies "
        "below 1. Worst user is the highest slowdown of any user. Work is put off if it starts "
        "after the last arrival. The same figures are in "
        f"{link('a table for a paper', 'table.md')}."
    )


def _tables(standings: list[Standing], questions: dict[str, str]) -> list[Block]:
    header = ["scheduler", "slowdown", "verdict on slowdown", "clear wins"]
    header += ["p99 wait", "longest wait", "worst user", "work put off"]
    blocks: list[Block] = []
    for question in _QUESTIONS:
        rows = [_row(s) for s in standings if questions[s.name] == question]
        blocks += [Heading(question), Table(header, rows)] if rows else []
    return blocks


def _row(each: Standing) -> list[str]:
    wins = sum(each.on([log]).slowdown.side() < 0 for log in each.own)
    judged = [verdict(each.slowdown), f"{wins} of {len(each.own)}"]
    put_off = [run["put_off_share"] for run in each.own.values() if "put_off_share" in run]
    return [
        *(each.name, interval(each.slowdown)),
        *(judged if is_fair(each) else [UNFAIR, NOTHING]),
        *(number(each.ratio(name), 2) for name in ("p99_wait", "max_wait", "worst_user_bsld")),
        f"{fmean(put_off):.1%}" if len(put_off) == len(each.own) else NOTHING,
    ]


def _method(logs: list[Log]) -> str:
    replicates = min(log.replicates for log in logs)
    runs = (
        f"Each is a mean over {counted(replicates, 'replicate')} of the log, in "
        "which a tenth of the submit times move by up to a minute."
        if replicates
        else f"Each log is run once. {code('batch.replicates')} would test for luck."
    )
    return (
        f"Each scheduler runs on {logs[0].part_words} of each log, under protocol "
        f"{code(logs[0].protocol)}. The figures are geometric means over {_scope(logs)}. {runs} "
        f"The interval compares the same weeks within each log, as {code('schedbench compare')} "
        "does, so it speaks of these logs only. Schedulers tie if they are not clearly worse than "
        "the best. The best is named after seeing these results, and the intervals do not allow "
        "for that choice."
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
    caption = (
        "A log counts if it is in the figures above. The last column counts the schedulers under "
        "which one user or one week makes over half of the mean slowdown."
    )
    return Table(("trace", "source", "counts", "concentrated"), rows, 3, caption)


def _draw(
    standings: list[Standing], questions: dict[str, str], baseline: str, figure: Figure
) -> None:
    figure.set_figheight(1.4 + 0.23 * len(standings))
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    kinds = [_QUESTIONS.index(questions[each.name]) for each in standings]
    styles = [{"color": COLOURS[n], "marker": MARKERS[n], "label": _QUESTIONS[n]} for n in kinds]
    slowdowns = [(each.name, each.slowdown) for each in standings]
    waits = [(each.name, Interval(each.ratio("max_wait"))) for each in standings]
    draw_rows(left, slowdowns, f"Slowdown\n÷ that of {label(baseline, 1.5)}", styles=styles)
    draw_rows(right, waits, f"Longest wait\n÷ that of {label(baseline, 1.5)}", styles=styles)
    legend_above(figure)
