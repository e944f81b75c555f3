"""The evolved policies on the last 30% of each log, against the best heuristic."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from schedbench.arrays import Floats
from schedbench.reporting.chapter import Part
from schedbench.reporting.figures import COLOURS, GREY, log_scale
from schedbench.reporting.labels import scheduler_name, short_name
from schedbench.reporting.markdown import document, escape, hours, interval, number, table, verdict
from schedbench.study.case import Result
from schedbench.study.statistics import combined_ratio, geometric_mean, paired_ratio

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TARGET = 0.85


class Contest(NamedTuple):
    trace: str
    seeds: list[Result]
    heuristics: list[Result]

    @property
    def rival(self) -> Result:
        return min(self.heuristics, key=lambda result: result.values["validation_bsld"])

    @property
    def weeks(self) -> tuple[Floats, Floats]:
        """Each week's total slowdown: the mean of the seeds', and the rival's."""
        seeds = np.mean([seed.values["weeks"] for seed in self.seeds], axis=0)
        return seeds, np.array(self.rival.values["weeks"])


def part(results: list[Result]) -> Part | None:
    contests = []
    for trace in sorted({result.config["trace"] for result in results}):
        own = [result for result in results if result.config["trace"] == trace]
        seeds = [result for result in own if "training" in result.config]
        if 0 < len(seeds) < len(own):
            contests.append(Contest(trace, seeds, [r for r in own if r not in seeds]))
    if not contests:
        return None
    ratio = combined_ratio([each.weeks for each in contests])
    tails = [
        seed.values["max_wait"] / max(1, each.rival.values["max_wait"])
        for each in contests
        for seed in each.seeds
    ]
    kept = sum(tail <= 1 for tail in tails)
    answer = (
        f"On held-out jobs of {len(contests)} logs the evolved policy has {interval(ratio)} times "
        f"the best heuristic's slowdown ({verdict(ratio)}), and a longest wait no worse in {kept} "
        f"of {len(tails)} runs."
    ) + _spread(contests)
    slowdown = "**met**" if ratio.value <= TARGET else f"**missed** by {ratio.value - TARGET:.2f}"
    tail = "**met**" if kept == len(tails) else f"**missed**, at worst by {max(tails):.2f} times"
    header = (
        "trace",
        "policy",
        "slowdown",
        "÷ heuristic",
        "verdict",
        "p99 wait (h)",
        "max wait (h)",
    )
    text = document(
        "## Held out",
        answer,
        f"Targets: a ratio of {TARGET} or less: {slowdown}; no longer wait in any run: {tail}. The "
        f"longest wait is {number(geometric_mean(tails), 2)} times the heuristic's by geometric "
        "mean.",
        table(header, [row for each in contests for row in _rows(each)], text_columns=2),
        "![Slowdown against longest wait for every policy](figures/learning-held-out.svg)",
        "Protocol `standard`. Each log is split in time: 60% trains, 10% chooses the checkpoint "
        f"and the best of {len(contests[0].heuristics)} heuristics, and the last 30% tests. The "
        "evolved policy runs as "
        f"{escape(scheduler_name(contests[0].seeds[0].config['scheduler']))}. Intervals resample "
        "weeks; the overall ratio averages the seeds of each log and is the geometric mean over "
        "logs.",
    )
    return Part(
        answer=answer,
        text=text,
        figures={"figures/learning-held-out.svg": partial(_draw, contests)},
        metrics={"learning.held_out_ratio": ratio.value},
    )


def _spread(contests: list[Contest]) -> str:
    """A geometric mean can rest on one log, so say how much it does."""
    ranked = sorted((paired_ratio(*each.weeks).value, each.trace) for each in contests)
    if len(ranked) < 3:
        return ""
    (low, best), (high, worst) = ranked[0], ranked[-1]
    return (
        f" The ratio runs from {low:.2f} on {escape(short_name(best))} to {high:.2f} on "
        f"{escape(short_name(worst))}, and without the first it is "
        f"{geometric_mean([ratio for ratio, _ in ranked[1:]]):.2f}."
    )


def _rows(contest: Contest) -> list[list[str]]:
    def row(trace: str, name: str, result: Result, *comparison: str) -> list[str]:
        waits = (hours(result.values[metric]) for metric in ("p99_wait", "max_wait"))
        return [
            escape(trace),
            escape(name),
            number(result.values["mean_bsld"]),
            *comparison,
            *waits,
        ]

    rival = contest.rival
    rows = [
        row(short_name(contest.trace), scheduler_name(rival.config["scheduler"]), rival, "", "")
    ]
    for seed in contest.seeds:
        ratio = paired_ratio(seed.values["weeks"], rival.values["weeks"])
        name = f"evolved, seed {seed.config['training']['seed']}"
        rows.append(row("", name, seed, interval(ratio), verdict(ratio)))
    return rows


def _draw(contests: list[Contest], figure: "Figure") -> None:
    rows = -(-len(contests) // 3)
    figure.set_figheight(0.9 + 2.5 * rows)
    for index, contest in enumerate(contests):
        axes = figure.add_subplot(rows, min(3, len(contests)), index + 1)
        groups = (
            ("heuristics", contest.heuristics, GREY, "."),
            ("best on validation", [contest.rival], COLOURS[1], "s"),
            ("evolved, each seed", contest.seeds, COLOURS[0], "^"),
        )
        for label, results, colour, marker in groups:
            axes.scatter(
                [max(1, result.values["max_wait"]) / 3600 for result in results],
                [result.values["mean_bsld"] for result in results],
                color=colour,
                marker=marker,
                label=None if index else label,
            )
        axes.set_title(short_name(contest.trace))
        log_scale(axes.xaxis)
        log_scale(axes.yaxis)
    figure.supxlabel("Longest wait (hours)", fontsize=10)
    figure.supylabel("Mean bounded slowdown", fontsize=10)
    figure.legend(loc="outside upper center", ncols=3)
