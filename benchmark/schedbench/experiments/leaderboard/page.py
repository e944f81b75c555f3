"""Which scheduler leads? The ranking, its picture, and where a new entry lands."""

import json
from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from schedbench.batch.bench import rules
from schedbench.batch.bench.report import HEADER, METHOD, cells, wait_ratio
from schedbench.batch.bench.rules import Row
from schedbench.batch.spec import Scheduler
from schedbench.reporting.document import Block, Document, Heading, Picture, Table, bold, code
from schedbench.reporting.figures import COLOURS, GREY, Figure, label, log_scale
from schedbench.reporting.wording import NOTHING, interval, short_name, verdict
from schedbench.study.case import Result
from schedbench.study.experiment import Part
from schedbench.traces.catalogue import catalogue

HINDSIGHT = "best heuristic in hindsight"
_TOP = ("rank", "entry", "slowdown (95% interval)", "on modern logs", "worst longest wait")
_BY_LOG = 2  # leaders that are shown log by log


class Placed(NamedTuple):
    name: str
    row: Row
    credit: str
    scheduler: Scheduler | None  # None for the yardstick that changes from log to log
    unranked: str  # why


def standings(results: list[Result]) -> tuple[list[Placed], list[Placed]]:
    """The ranked entries, best first, and the unranked. Only logs with a baseline count."""
    grouped: dict[str, dict[str, Result]] = defaultdict(dict)
    for result in results:
        grouped[result.config["name"]][result.config["trace"]] = result
    baseline = {
        result.config["trace"]: result.values
        for result in results
        if result.config.get("scheduler") == rules.BASELINE.described
    }
    every = []
    for name, own in sorted(grouped.items()):
        values = {log: own[log].values for log in rules.LOGS if log in own and log in baseline}
        if not values.keys() & set(rules.ARCHIVE):
            continue
        config = next(iter(own.values())).config
        reasons = [
            "it is picked for each log afterwards" if name == HINDSIGHT else "",
            *(each["unranked"] for each in values.values()),
            f"it has {len(values)} of {len(rules.LOGS)} logs"
            if len(values) < len(rules.LOGS)
            else "",
        ]
        scheduler = Scheduler.from_description(config["scheduler"]) if name != HINDSIGHT else None
        reason = next(filter(None, reasons), "")
        every.append(
            Placed(name, Row(name, values, baseline), config.get("credit", ""), scheduler, reason)
        )
    every.sort(key=lambda each: rules.merit(each.row.figures))
    return [s for s in every if not s.unranked], [s for s in every if s.unranked]


def chapter(results: list[Result]) -> Part | None:
    ranked, others = standings(results)
    if not ranked + others:
        return None
    rows = {each.name: [str(n), each.name, *cells(each.row)] for n, each in enumerate(ranked, 1)}
    blocks: list[Block] = []
    for title, free in (("Starvation-free", True), ("Not starvation-free", False)):
        own = [rows[each.name] for each in ranked if each.row.starvation_free == free]
        blocks += [Heading(title), Table(("rank", "entry", *HEADER), own, 2)] if own else []
    if others:
        table = Table(("entry", *HEADER), [[each.name, *cells(each.row)] for each in others])
        reasons = " ".join(f"{bold(each.name)}: {each.unranked}." for each in others)
        blocks += [Heading("Not ranked"), table, reasons]
    caption = "Each entry's score against its longest wait on its worst log"
    blocks += [
        METHOD,
        Picture("leaderboard", caption, partial(_draw, ranked, others)),
        *_by_log(ranked[:_BY_LOG] + [each for each in others if each.name == HINDSIGHT]),
        Heading("Method and credit"),
        f"The rules are {code(rules.NAME)}: protocol {code(rules.PROTOCOL)}, the last 30% of each "
        f"log, and the mean of {rules.REPLICATES} replicates. The 95% intervals compare the "
        "same weeks within each log, so they speak of these logs only. The yardstick is the best "
        f"of {len(rules.HINDSIGHT)} heuristics on each log. docs/leaderboard.md says how to enter.",
        Table(
            ("entry", "what it runs", "credit"),
            [[s.name, s.scheduler.label, s.credit] for s in ranked + others if s.scheduler],
            3,
        ),
        "The logs are by courtesy of: "
        + "; ".join(f"{short_name(log)}, {catalogue()[log].credit}" for log in rules.LOGS)
        + ".",
    ]
    top = [[row[n] for n in (0, 1, 2, 6, 9)] for row in [*rows.values()][:3]]
    figures = {each.name: each.row.figures for each in ranked}
    entries = [
        {"name": name, "score": rules.merit(each)[1], "starvation_free": each["starvation_free"]}
        for name, each in figures.items()
    ]
    listed = {"format_version": rules.FORMAT_VERSION, "benchmark": rules.NAME, "entries": entries}
    return Part(
        answer=_answer(ranked, others),
        blocks=blocks,
        metrics={f"leaderboard.{name}.score": each["score"] for name, each in figures.items()},
        files={
            "leaderboard.json": json.dumps(listed, indent=1) + "\n",
            "leaderboard-top.md": Document("", [Table(_TOP, top, 2)]),
        },
    )


def _answer(ranked: list[Placed], others: list[Placed]) -> str:
    if not ranked:
        return f"No entry can be ranked: that takes all {len(rules.LOGS)} logs of {rules.NAME}."
    first, *rest = ranked
    score, (worst, log) = first.row.interval(), first.row.worst("max_wait")
    assert score
    text = (
        f"On {code(rules.NAME)}, {first.name} ranks first of {len(ranked)}, with "
        f"{interval(score)} times the slowdown of FCFS with EASY, and at most {wait_ratio(worst)} "
        f"times its longest wait ({short_name(log)})."
    )
    strongest = sorted(rest, key=lambda each: each.row.figures["score"])[:1]
    rivals = {each.name: each for each in rest[:1] + strongest}
    rivals |= {f"each log's {HINDSIGHT}": each for each in others if each.name == HINDSIGHT}
    margins = [
        f"{interval(margin)} times that of {name} ({verdict(margin)})"
        for name, rival in rivals.items()
        if len(rival.row.own) == len(rules.LOGS)
        and (margin := first.row.against(rival.row).interval())
    ]
    text += f" Its slowdown is {'; '.join(margins)}." if margins else ""
    told = [s.scheduler for s in others if s.scheduler and s.scheduler.is_oracle]
    if told and first.scheduler and replace(first.scheduler, estimates="exact") not in told:
        text += f" It has not been run on true run times: add it with {code('estimates: exact')}."
    return text


def _by_log(shown: list[Placed]) -> list[Block]:
    def cell(standing: Placed, log: str) -> str:
        if not (slowdown := standing.row.interval([log])):
            return NOTHING
        return f"{interval(slowdown)}, {wait_ratio(standing.row.score([log], 'max_wait') or 0)}"

    picks = next((each.row.own for each in shown if each.name == HINDSIGHT), {})
    rows = [
        [
            short_name(log) + ("" if log in rules.FAMILIAR else " (unseen)"),
            *(cell(each, log) for each in shown),
            picks.get(log, {}).get("best", NOTHING),
        ]
        for log in rules.LOGS
    ]
    header = ("log", *(each.name for each in shown), "which is")
    return [Heading("Log by log"), Table(header, rows, 1, "Slowdown, and then longest wait:")]


def news(before: list[Result], after: list[Result]) -> list[Block]:
    """The part of a review that lists new entries and those that moved, with their places."""

    def places(results: list[Result]) -> dict[str, list[str]]:
        ranked, others = standings(results)
        listed = [*enumerate(ranked, 1), *((f"none: {each.unranked}", each) for each in others)]
        return {
            each.name: [
                *(str(rank), each.name, "yes" if each.row.starvation_free else "no"),
                *(
                    cells(each.row)[HEADER.index(c)]
                    for c in ("score", "modern", "worst longest wait")
                ),
            ]
            for rank, each in listed
        }

    old, new = places(before), places(after)
    rows = [
        [*row[:2], old[name][0] if name in old else "new", *row[2:]]
        for name, row in new.items()
        if old.get(name, row[:1])[1:] != row[1:]
    ]
    header = ("rank", "entry", "was", "starvation-free", "score", "modern", "longest wait")
    return (
        [Heading(f"On the leaderboard, of {len(new)}", 3), Table(header, rows, 4)] if rows else []
    )


def _draw(ranked: list[Placed], others: list[Placed], figure: Figure) -> None:
    figure.set_figheight(max(4.6, 0.8 + 0.2 * len(ranked + others)))
    axes = figure.add_subplot()
    marks = [*map(str, range(1, len(ranked) + 1)), *(chr(65 + n % 26) for n in range(len(others)))]
    drawn: list[tuple[float, float]] = []
    for mark, each in zip(marks, ranked + others, strict=True):
        score, wait = each.row.interval(), each.row.worst("max_wait")[0]
        assert score
        colour = GREY if each.unranked else COLOURS[not each.row.starvation_free]
        if score.low and score.high:
            axes.plot([wait, wait], [score.low, score.high], color=colour, linewidth=1, alpha=0.5)
        name = f"{mark}  {label(each.name, 2.3)}"
        axes.plot(wait, score.value, "o", color=colour, markersize=5, label=name)
        crowded = any(1 / 1.2 < wait / x < 1.2 and 0.96 < score.value / y < 1.04 for x, y in drawn)
        place, side = ((-4, 2), "right") if crowded else ((4, 2), "left")
        axes.annotate(mark, (wait, score.value), place, textcoords="offset points", ha=side, size=8)
        drawn.append((wait, score.value))
    axes.axvline(rules.STARVATION, color=GREY, linestyle="--", linewidth=1)
    axes.set_xlabel("Longest wait on the worst log ÷ FCFS's (starvation-free up to the line)")
    axes.set_ylabel("Score: mean bounded slowdown ÷ FCFS's")
    log_scale(axes.xaxis)
    log_scale(axes.yaxis)
    figure.legend(loc="outside right center", fontsize=9, labelspacing=0.35, handletextpad=0.1)
