"""Which scheduler leads? The ranking, its picture, and where a new entry lands."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from schedbench.batch.bench import rules
from schedbench.batch.bench.report import HEADER, cells, columns_of, header_of, wait_ratio
from schedbench.batch.bench.rules import Row
from schedbench.batch.spec import Scheduler
from schedbench.core.standings import Outcome, Standing
from schedbench.core.statistics import Interval
from schedbench.experiments.batch.following import have_moved, moves_between
from schedbench.reporting.document import Block, Document, Heading, Picture, Table, bold, code
from schedbench.reporting.figures import COLOURS, GREY, Figure, legend_above, log_scale
from schedbench.reporting.point_names import name_points
from schedbench.reporting.wording import NOTHING, interval, less_or_more, short_name, verdict
from schedbench.study.case import Result
from schedbench.study.experiment import Part
from schedbench.study.moves import Move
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
        config = next(iter(own.values())).config
        scheduler = Scheduler.from_description(config["scheduler"]) if name != HINDSIGHT else None
        on_track = not scheduler or rules.track_of(scheduler) == config["benchmark"]
        if not (on_track and values.keys() & set(rules.ARCHIVE)):
            continue
        reasons = [
            "it is picked for each log afterwards" if name == HINDSIGHT else "",
            *(each["unranked"] for each in values.values()),
            f"it has {len(values)} of {len(rules.LOGS)} logs"
            if len(values) < len(rules.LOGS)
            else "",
        ]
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
    part = ranking("leaderboard", rules.NAME, ranked, others)
    top = [
        [str(n), each.name, *(cells(each.row)[column] for column in (0, 4, 7))]
        for n, each in enumerate(ranked[:3], 1)
    ]
    method = (
        f"The rules are {code(rules.NAME)}: protocol {code(rules.PROTOCOL)}, the last 30% of each "
        f"log, and the mean of {rules.REPLICATES} replicates. The 95% intervals compare the "
        "same weeks within each log, so they speak of these logs only. The yardstick is the best "
        f"of {len(rules.HINDSIGHT)} heuristics on each log. docs/leaderboard.md says how to enter."
    )
    return replace(
        part,
        blocks=[*part.blocks, *credit(method, ranked + others)],
        files=part.files | {"leaderboard-top.md": Document("", [Table(_TOP, top, 2)])},
    )


def ranking(page: str, track: str, ranked: list[Placed], others: list[Placed]) -> Part:
    """What the pages of both tracks have."""
    rows = {each.name: [str(n), each.name, *cells(each.row)] for n, each in enumerate(ranked, 1)}
    caption = (
        "The leaderboard: slowdown against longest wait, without the example entries"
        if track == rules.NAME
        else "The entries with trial runs: slowdown against longest wait"
    )
    picture, header = Picture(page, caption, partial(_draw, ranked, others)), header_of(track)
    blocks: list[Block] = [picture, Heading("The ranking"), columns_of(track)]
    for title, free in (("Starvation-free", True), ("Not starvation-free", False)):
        own = [rows[each.name] for each in ranked if each.row.starvation_free == free]
        blocks += [Heading(title, 3), Table(("rank", "entry", *header), own, 2)] if own else []
    if others:
        table = Table(("entry", *header), [[each.name, *cells(each.row)] for each in others])
        reasons = " ".join(f"{bold(each.name)}: {each.unranked}." for each in others)
        blocks += [Heading("Not ranked", 3), table, reasons]
    blocks += [
        *_margins(ranked, others),
        *_by_log(ranked[:_BY_LOG] + [each for each in others if each.name == HINDSIGHT]),
    ]
    figures = {each.name: each.row.figures for each in ranked}
    entries = [
        {"name": name, "score": rules.merit(each)[1], "starvation_free": each["starvation_free"]}
        for name, each in figures.items()
    ]
    listed = {"format_version": rules.FORMAT_VERSION, "benchmark": track, "entries": entries}
    return Part(
        answer=_answer(ranked, others),
        evidence=f"{len(ranked)} ranked entries, each on the last 30% of "
        f"{len((ranked + others)[0].row.own)} real logs, in {rules.REPLICATES} replicates.",
        picture=picture,
        blocks=blocks,
        metrics={f"{page}.{name}.score": each["score"] for name, each in figures.items()},
        files={f"{page}.json": json.dumps(listed, indent=1) + "\n"},
    )


def credit(method: str, entries: list[Placed]) -> list[Block]:
    rows = [[each.name, each.scheduler.label, each.credit] for each in entries if each.scheduler]
    logs = "; ".join(f"{short_name(log)}, {catalogue()[log].credit}" for log in rules.LOGS)
    return [
        Heading("Method and credit"),
        method,
        Table(("entry", "what it runs", "credit"), rows, 3),
        f"The logs are by courtesy of: {logs}.",
    ]


def _answer(ranked: list[Placed], others: list[Placed]) -> str:
    if not ranked:
        return f"No entry can be ranked: that takes all {len(rules.LOGS)} logs of {rules.NAME}."
    first = ranked[0]
    text = (
        f"{bold(first.name)} leads, with {less_or_more(first.row.figures['score'])} slowdown than "
        f"FCFS with EASY. On no log is its longest wait over "
        f"{wait_ratio(first.row.worst('max_wait')[0])} times FCFS's."
    )
    for name, margin in _leads(ranked, others).items():
        if name == HINDSIGHT:
            lead = (
                f"has {less_or_more(margin.value)} slowdown than"
                if margin.side()
                else "is level with"
            )
            text += f" It {lead} the best simple rule for each log."
        elif name == f"{first.name}, untrained" and margin.side() < 0:
            text += f" Training took {1 - margin.value:.0%} off the slowdown of its hand-set start."
    told = [s.scheduler for s in others if s.scheduler and s.scheduler.is_oracle]
    if told and first.scheduler and replace(first.scheduler, estimates="exact") not in told:
        text += f" It has not been run on true run times: add it with {code('estimates: exact')}."
    return text


def _leads(ranked: list[Placed], others: list[Placed]) -> dict[str, Interval]:
    """The leader's slowdown divided by that of each of its strongest rivals."""
    strongest = sorted(ranked[1:], key=lambda each: each.row.figures["score"])[:1]
    rivals = [each for each in others if each.name == HINDSIGHT] + ranked[1:2] + strongest
    return {
        rival.name: margin
        for rival in rivals
        if ranked
        and len(rival.row.own) == len(rules.LOGS)
        and (margin := ranked[0].row.against(rival.row).interval())
    }


def _margins(ranked: list[Placed], others: list[Placed]) -> list[Block]:
    rows = [(name, interval(m), verdict(m)) for name, m in _leads(ranked, others).items()]
    table = Table(("rival", "the leader's slowdown ÷ the rival's", "verdict on the leader"), rows)
    return [Heading("The leader against its rivals"), table] if rows else []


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
            *([picks.get(log, {}).get("best", NOTHING)] if picks else []),
        ]
        for log in rules.LOGS
    ]
    header = ("log", *(each.name for each in shown), *(["that heuristic"] if picks else []))
    caption = "Each cell has the slowdown with its 95% interval, and then the longest wait."
    return [Heading("Log by log"), Table(header, rows, 1, f"{caption} Both are ratios to FCFS.")]


def moves(before: list[Result], after: list[Result], suite: str = "leaderboard") -> list[Move]:
    old, new = ({s.name: s for s in chain(*standings(side))} for side in (before, after))
    schedulers = [{k: s.scheduler for k, s in side.items() if s.scheduler} for side in (old, new)]

    def scored(side: dict[str, Placed]) -> dict[str, Standing]:
        return {k: _with_samples(s.row.on(rules.ARCHIVE)) for k, s in side.items() if s.scheduler}

    def differs(was: str, name: str) -> bool:
        then, now = old[was].row.own, new[name].row.own
        return any(have_moved(then[log], now[log]) for log in then if log in now)

    return moves_between(suite, (schedulers[0], schedulers[1]), scored(old), scored(new), differs)


def _with_samples(row: Row) -> Standing:
    def sampled(side: Mapping[str, Outcome]) -> dict[str, Outcome]:
        columns = {log: zip(*each["replicates"], strict=True) for log, each in side.items()}
        return {
            log: side[log] | {"samples": dict(zip(rules.MEASURES, each, strict=False))}
            for log, each in columns.items()
        }

    return Standing(row.name, sampled(row.own), sampled(row.baseline))


def news(before: list[Result], after: list[Result]) -> list[Block]:
    """The part of a review that gives the places of the entries that changed or are new."""
    changed = [move.name for move in moves(before, after) if move.after]

    def places(results: list[Result]) -> tuple[int, dict[str, list[str]]]:
        ranked, others = standings(results)
        listed = [*enumerate(ranked, 1), *((f"none: {each.unranked}", each) for each in others)]
        return len(ranked), {
            each.name: [
                *(str(rank), "yes" if each.row.starvation_free else "no"),
                *(cells(each.row)[HEADER.index(c)] for c in ("score", "worst longest wait")),
            ]
            for rank, each in listed
        }

    (_, old), (count, new) = places(before), places(after)
    rows = [
        [
            name,
            *(b if a == b else f"{a} → {b}" for a, b in zip(old.get(name, row), row, strict=True)),
        ]
        for name, row in new.items()
        if name in changed
    ]
    header = ("entry", "rank", "starvation-free", "score", "worst longest wait")
    track = " with trial runs" if any(r.config["benchmark"] == rules.TRIALS for r in after) else ""
    heading = Heading(f"Among the {count} ranked entries{track}", 3)
    return [heading, Table(header, rows, 3)] if rows else []


def _draw(ranked: list[Placed], others: list[Placed], figure: Figure) -> None:
    figure.set_figheight(5.4)
    axes, points = figure.add_subplot(), {}
    kinds = (
        ("starvation-free", COLOURS[0]),
        ("not starvation-free", COLOURS[1]),
        ("not ranked", GREY),
    )
    for each in ranked + others:
        if each.scheduler and "examples/" in each.scheduler.id:
            continue
        kind, colour = kinds[2 if each.unranked else not each.row.starvation_free]
        points[each.name] = each.row.worst("max_wait")[0], each.row.figures["score"]
        axes.plot(*points[each.name], "o", color=colour, markersize=5, label=kind)
    axes.axvline(rules.STARVATION, color=GREY, linestyle="--", linewidth=1)
    axes.set_xlabel("Longest wait on the worst log ÷ FCFS's (starvation-free up to the line)")
    tried = any(each.scheduler and each.scheduler.trial for each in ranked + others)
    axes.set_ylabel(f"Score: slowdown ÷ FCFS's{' without trials' * tried} (lower is better)")
    axes.set_xlim(0.55, 2.2 * max(rules.STARVATION, *(wait for wait, _ in points.values())))
    log_scale(axes.xaxis)
    log_scale(axes.yaxis)
    name_points(axes, points, (7.6, 4.5))
    legend_above(figure)
