"""An entry of the leaderboard, as `schedbench bench` and the leaderboard's page show it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from schedbench.batch.bench import rules
from schedbench.batch.bench.rules import Row
from schedbench.reporting.document import Document, Items, Picture, Table
from schedbench.reporting.figures import Figure, label
from schedbench.reporting.ratios import ROW_HEIGHT, draw_ratios
from schedbench.reporting.wording import NOTHING, interval, number, short_name

HEADER = (
    "score", "familiar", "unseen", "outside", "modern",
    "p99 wait", "longest wait", "worst longest wait", "worst user", "accuracy",
)  # fmt: skip
COLUMNS = (
    "Every figure but the accuracy is a ratio to FCFS with EASY, so lower is better.",
    f"The score is the ratio of slowdowns over {len(rules.ARCHIVE)} archive logs, with its 95% "
    f"interval. An entry may learn from the first 70% of the {len(rules.FAMILIAR)} familiar ones, "
    f"and from none of the {len(rules.UNSEEN)} unseen ones. The {len(rules.MODERN)} modern logs "
    "are unseen too.",
    "The outside score is from the first 70% of the unseen logs, and counts for no rank. If it is "
    "far above the unseen score, the entry may have been tuned to the test jobs.",
    "The p99 wait and the longest wait are geometric means over the archive logs. The worst "
    "longest wait is the highest ratio on any one log. An entry is starvation-free if that is at "
    f"most {rules.STARVATION}, and such entries rank first. A guard in an entry's name puts any "
    "job first that has waited so long.",
    "Worst user is the highest slowdown of any user. Accuracy is that of an entry's predictions of "
    "run times: the smaller of the prediction and the run time, divided by the larger.",
)
_WASTED = (
    "Wasted is the work of the trials that were killed, as a share of the jobs' own work, on the "
    "log where it is highest."
)
_NEIGHBOURS = 2  # on either side
_ratio = partial(number, digits=2)


def header_of(track: str) -> tuple[str, ...]:
    return (*HEADER, *_waste_title(track))


def columns_of(track: str) -> Items:
    return Items([*COLUMNS, _WASTED] if track == rules.TRIALS else COLUMNS)


def _waste_title(track: str) -> list[str]:
    return ["wasted"] if track == rules.TRIALS else []


def _waste(share: float | None) -> list[str]:
    return [] if share is None else [f"{share:.2%}"]


def cells(row: Row) -> list[str]:
    """An entry's row of the leaderboard, in the order of its track's header."""
    score, (worst, log) = row.interval(), row.worst("max_wait")
    return [
        interval(score) if score else NOTHING,
        *(_ratio(row.score(logs)) for logs in (rules.FAMILIAR, rules.UNSEEN)),
        *(_ratio(row.outside_score), _ratio(row.score(rules.MODERN))),
        *(_ratio(row.score(metric=measure)) for measure in ("p99_wait", "max_wait")),
        f"{wait_ratio(worst)} {short_name(log)}" if worst != 1 else _ratio(worst),
        _ratio(row.score(metric="worst_user_bsld")),
        _accuracy(row.accuracy()),
        *_waste(row.wasted()),
    ]


def wait_ratio(ratio: float) -> str:
    """A ratio of waits, with enough digits to show which side of the limit it is on."""
    texts = (number(ratio, digits) for digits in range(2, 18))
    limit = rules.STARVATION
    return next(text for text in texts if (float(text.replace(",", "")) > limit) == (ratio > limit))


def _accuracy(share: float | None) -> str:
    return NOTHING if share is None else f"{share:.0%}"


def bench_document(track: str, row: Row, microseconds: float) -> Document:
    name, figures, entries = row.name, row.figures, rules.recorded_entries(track)
    breach = next(filter(None, (each["unranked"] for each in row.own.values())), "")
    missing = [log for log in rules.LOGS if log not in row.own]
    if missing and not breach:
        breach = f"{', '.join(map(short_name, missing))} could not be had (see `schedbench traces`)"
    rank = None if breach else 1 + sum(rules.merit(e) < rules.merit(figures) for e in entries)
    by_log = [
        [
            short_name(log),
            interval(slowdown),
            _ratio(row.score([log], "p99_wait")),
            wait_ratio(row.score([log], "max_wait") or 0),
            _ratio(row.score([log], "worst_user_bsld")),
            _accuracy(row.accuracy([log])),
            *_waste(row.wasted([log])),
        ]
        for log in rules.LOGS
        if (slowdown := row.interval([log]))
    ]
    free = "is starvation-free" if row.starvation_free else "is not starvation-free"
    standing = (
        f"It {free}, and would rank {rank} among the {len(entries)} recorded entries of {track}."
        if rank
        else f"On these logs it {free}. It has no rank: {breach}."
    )
    header = ("log", "slowdown", "p99 wait", "longest wait", "worst user", "accuracy")
    draw = partial(_draw, track, row)
    return Document(
        f"{name} on {track}",
        [
            Table(
                [*header, *_waste_title(track)],
                by_log,
                1,
                f"{name} on each log, as ratios to FCFS with EASY.",
            ),
            Picture("logs", "The entry's slowdown on each log", draw),
            Table(header_of(track), [cells(row)], 0, f"The row of {name} on {track}."),
            f"{standing} It took {number(microseconds)} microseconds of CPU time for each job.",
            _among(name, figures, rank, entries) if rank else "",
            columns_of(track),
        ],
        figure=draw,
        data={"format_version": rules.FORMAT_VERSION, "benchmark": track, "name": name}
        | {"rank": rank, "entries": len(entries), "unranked_because": breach or None}
        | figures
        | {"missing": missing, "cpu_microseconds_per_job": microseconds},
        records=lambda: [{"log": log} | each for log, each in figures["logs"].items()],
    )


def _among(name: str, own: dict[str, Any], rank: int, entries: Sequence[dict[str, Any]]) -> Table:
    listed = [*entries[: rank - 1], own | {"name": f"{name} (new)"}, *entries[rank - 1 :]]
    rows = [
        [str(n), each["name"], "yes" if each["starvation_free"] else "no", number(each["score"])]
        for n, each in enumerate(listed, 1)
        if n == 1 or abs(n - rank) <= _NEIGHBOURS
    ]
    caption = "The leader, and the entries next to this one."
    return Table(("rank", "entry", "starvation-free", "score"), rows, 3, caption)


def _draw(track: str, row: Row, figure: Figure) -> None:
    ratios = {short_name(log): ratio for log in rules.LOGS if (ratio := row.interval([log]))}
    figure.set_figheight(1.6 + ROW_HEIGHT * len(ratios))
    draw_ratios(axes := figure.add_subplot(), [*ratios.items()], "FCFS with EASY")
    axes.set_title(f"{label(row.name, 4)} on {track}")
