"""Which policy and backfill win, and at what cost in tail wait?"""

from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from schedbench.reporting.chapter import Chapter
from schedbench.reporting.figures import COLOURS, GREY, Drawing, log_scale
from schedbench.reporting.labels import scheduler_name, short_name
from schedbench.reporting.markdown import document, escape, interval, number, table, verdict
from schedbench.reporting.pages.trace import FCFS, page_path, trace_files
from schedbench.study.case import Result
from schedbench.study.statistics import Interval, across_traces, geometric_mean
from schedbench.traces.catalogue import catalogue
from schedbench.traces.synthetic import SYNTHETIC

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ORDER, BACKFILL, ESTIMATES = "Which order?", "Which backfill?", "What do better estimates buy?"
_MODELLED = (SYNTHETIC, "lublin_256", "lublin_256_new2")


class Standing(NamedTuple):
    """One scheduler over many traces, as ratios to FCFS with EASY."""

    name: str
    question: str
    oracle: bool
    traces: int
    wins: int
    slowdown: Interval
    p99_wait: float
    max_wait: float
    worst_user: float


def chapter(results: list[Result]) -> Chapter | None:
    by_trace: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        if result.suite == "batch":
            by_trace[result.config["trace"]].append(result)
    logs = [trace for trace in by_trace if trace not in _MODELLED]
    standings = _standings([by_trace[trace] for trace in logs or by_trace])
    if not standings:
        return None
    count = len(logs or by_trace)
    scope = f"{count} {'real log' if logs else 'synthetic workload'}{'s' * (count != 1)}"
    answer = _answer([each for each in standings if each.traces == count] or standings, scope)
    files: dict[str, str | Drawing] = {
        "batch.md": _page(answer, scope, standings, by_trace),
        "figures/batch.svg": partial(_draw, standings),
    }
    for trace, own in by_trace.items():
        files |= trace_files(trace, own)
    best = min((each for each in standings if not each.oracle), key=lambda s: s.slowdown.value)
    metrics = {
        "batch.best_slowdown_ratio": best.slowdown.value,
        "batch.its_max_wait_ratio": best.max_wait,
    }
    return Chapter(
        question="Which policy and backfill win?", answer=answer, files=files, metrics=metrics
    )


def _standings(traces: list[list[Result]]) -> list[Standing]:
    pairs: dict[str, list[tuple[Result, Result]]] = defaultdict(list)
    for results in traces:
        runs = {
            scheduler_name(r.config["scheduler"]): r for r in results if "scheduler" in r.config
        }
        for name, result in runs.items() if FCFS in runs else ():
            pairs[name].append((result, runs[FCFS]))
    standings = [_standing(name, own) for name, own in pairs.items()]
    return sorted(standings, key=lambda each: (each.slowdown.value, each.name))


def _standing(name: str, pairs: list[tuple[Result, Result]]) -> Standing:
    def ratios(metric: str) -> list[float]:
        return [max(1, own.values[metric]) / max(1, base.values[metric]) for own, base in pairs]

    weekly = [Interval(*own.values["ratio_to_fcfs"]) for own, _ in pairs]
    described = pairs[0][0].config["scheduler"]
    return Standing(
        name,
        _question(described),
        described.get("estimates") == "exact",
        len(pairs),
        sum(each.side() < 0 for each in weekly),
        across_traces(ratios("mean_bsld")) if len(pairs) > 1 else weekly[0],
        *(geometric_mean(ratios(metric)) for metric in ("p99_wait", "max_wait", "worst_user_bsld")),
    )


def _question(described: dict[str, Any]) -> str:
    if "estimates" in described:
        return ESTIMATES
    about_order = described.keys() <= {"policy", "backfill", "weights", "starvation_limit", "seed"}
    return ORDER if about_order and described["backfill"] == "easy" else BACKFILL


def _answer(standings: list[Standing], scope: str) -> str:
    real = [each for each in standings if not each.oracle]
    best = real[0]
    text = (
        f"Over {scope}, {escape(best.name)} has the lowest mean bounded slowdown, "
        f"{interval(best.slowdown)} times that of FCFS with EASY, and {number(best.max_wait, 2)} "
        "times its longest wait."
    )
    if best.max_wait > 1.5 and (gentle := next((s for s in real if s.max_wait <= 1.5), None)):
        text += (
            f" The best that adds at most half to that wait is {escape(gentle.name)}, at "
            f"{interval(gentle.slowdown)}."
        )
    backfills = [s for s in real if s.question == BACKFILL and s.name.startswith("fcfs")]
    if backfills:
        name, ratio = escape(backfills[0].name), interval(backfills[0].slowdown)
        text += f" The best backfill for FCFS is {name}, at {ratio}."
    return text


def _page(
    answer: str, scope: str, standings: list[Standing], by_trace: dict[str, list[Result]]
) -> str:
    blocks = ["# Which policy and backfill win?", answer]
    blocks.append("![Slowdown and longest wait of each scheduler](figures/batch.svg)")
    header = (
        "scheduler",
        "slowdown",
        "verdict",
        "clear wins",
        "p99 wait",
        "max wait",
        "worst user",
    )
    for question in (ORDER, BACKFILL, ESTIMATES):
        rows = [
            [
                *(escape(each.name), interval(each.slowdown), verdict(each.slowdown)),
                f"{each.wins} of {each.traces}",
                *(number(ratio, 2) for ratio in (each.p99_wait, each.max_wait, each.worst_user)),
            ]
            for each in standings
            if each.question == question and each.name != FCFS
        ]
        blocks += [f"## {question}", table(header, rows)] if rows else []
    return document(
        *blocks,
        "## Method",
        f"Every number is a ratio to FCFS with EASY on the same jobs, as a geometric mean over "
        f"{scope}; lower is better. Whole logs are run under protocol `standard`. The interval "
        "resamples the logs, and so needs five of them; for a single log it resamples weeks. A "
        "clear win is a log on which the 95% interval over weeks lies below 1. The best scheduler "
        "is named after seeing these results, and the intervals do not allow for that choice.",
        "## Traces",
        table(("trace", "source"), [_link(trace) for trace in sorted(by_trace, key=str.lower)], 2),
    )


def _link(trace: str) -> tuple[str, str]:
    entry = catalogue().get(trace)
    source = escape(entry.credit) if entry else ""
    if trace in _MODELLED:
        source = f"synthetic: {source or 'built in'}"
    return f"[{escape(short_name(trace))}]({page_path(trace)})", source


def _draw(standings: list[Standing], figure: "Figure") -> None:
    figure.set_figheight(1.4 + 0.23 * len(standings))
    slowdown, wait = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    for index, question in enumerate((ORDER, BACKFILL, ESTIMATES)):
        own = {row: each for row, each in enumerate(standings) if each.question == question}
        style = {"color": COLOURS[index], "marker": "osD"[index], "linestyle": "", "markersize": 5}
        slowdown.plot([s.slowdown.value for s in own.values()], list(own), label=question, **style)
        wait.plot([s.max_wait for s in own.values()], list(own), **style)
        for row, each in own.items():
            if each.slowdown.low is not None:
                slowdown.plot(each.slowdown[1:], [row, row], color=COLOURS[index])
    slowdown.set_yticks(range(len(standings)), [each.name for each in standings])
    slowdown.set_ylim(len(standings) - 0.5, -0.5)
    for axes, label in ((slowdown, "Mean bounded slowdown"), (wait, "Longest wait")):
        axes.axvline(1, color=GREY)
        axes.set_xlabel(f"{label}\n(ratio to FCFS with EASY)")
        log_scale(axes.xaxis)
    figure.legend(loc="outside upper center", ncols=3)
