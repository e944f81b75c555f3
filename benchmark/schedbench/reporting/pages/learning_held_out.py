"""The evolved policies on the last 30% of each log, against the best heuristic."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from schedbench.arrays import Floats
from schedbench.reporting.chapter import Part
from schedbench.reporting.chart_labels import label
from schedbench.reporting.figures import COLOURS, GREY, log_scale
from schedbench.reporting.labels import counted, scheduler_name, short_name
from schedbench.reporting.markdown import (
    NOTHING,
    document,
    escape,
    hours,
    interval,
    number,
    table,
    verdict,
)
from schedbench.study.case import Result
from schedbench.study.outcome import concentration
from schedbench.study.statistics import combined_ratio, geometric_mean, paired_ratio
from schedbench.study.suites.learning import has_learned
from schedbench.traces.caveats import percent, unranked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TARGET = 0.85


class Contest(NamedTuple):
    trace: str
    seeds: list[Result]
    heuristics: list[Result]

    @property
    def chosen(self) -> Result:
        """The heuristic that one would have picked beforehand."""
        return min(self.heuristics, key=lambda result: result.values["validation_bsld"])

    @property
    def best(self) -> Result:
        """The strongest rival: the best on the test jobs themselves."""
        return min(self.heuristics, key=lambda result: result.values["mean_bsld"])

    def weeks(self, rival: Result) -> tuple[Floats, Floats]:
        """Each week's total slowdown: the mean of the seeds', and the rival's."""
        seeds = np.mean([seed.values["weeks"] for seed in self.seeds], axis=0)
        return seeds, np.array(rival.values["weeks"])


def part(results: list[Result]) -> Part | None:
    every = []
    for trace in sorted({result.config["trace"] for result in results}):
        own = [result for result in results if result.config["trace"] == trace]
        seeds = [result for result in own if "training" in result.config]
        if 0 < len(seeds) < len(own):
            every.append(Contest(trace, seeds, [r for r in own if r not in seeds]))
    if not every:
        return None
    contests = [each for each in every if not unranked(each.trace)] or every
    hindsight = combined_ratio([each.weeks(each.best) for each in contests])
    beforehand = combined_ratio([each.weeks(each.chosen) for each in contests])
    runs = [(seed, each) for each in contests for seed in each.seeds]
    tails = [seed.values["max_wait"] / max(1, each.best.values["max_wait"]) for seed, each in runs]
    kept = sum(tail <= 1 for tail in tails)
    answer = (
        f"On held-out jobs of {counted(len(contests), 'log')}, the evolved policy has "
        f"{interval(hindsight)} times the slowdown of each log's best heuristic in hindsight "
        f"({verdict(hindsight)}), and a longest wait no worse in {kept} of {len(tails)} runs. "
        f"Against the heuristic picked on validation jobs it has {interval(beforehand)}."
    )
    if untrained := sum(not has_learned(seed.values) for seed, _ in runs):
        answer += f" Training kept the untrained network in {untrained} of those runs."
    missed = hindsight.value - TARGET
    slowdown = "**met**" if missed <= 0 else f"**missed** by {missed:.2f}"
    tail = "**met**" if kept == len(tails) else f"**missed**, at worst by {max(tails):.2f} times"
    header = ["trace", "policy", "slowdown", "÷ best in hindsight", "verdict", "÷ picked"]
    text = document(
        "## Held out",
        answer + _spread(contests),
        f"Targets, against the best in hindsight: a ratio of {TARGET} or less: {slowdown}; no "
        f"longer wait in any run: {tail}. The longest wait is {number(geometric_mean(tails), 2)} "
        "times that heuristic's by geometric mean.",
        table(
            [*header, "p99 wait (h)", "max wait (h)", "put off"],
            [row for each in every for row in _rows(each)],
            text_columns=2,
        ),
        *(_concentration(each) for each in every),
        "![Slowdown against longest wait for every policy](figures/learning-held-out.svg)",
        "Each log is split in time: 60% trains, 10% chooses the checkpoint and picks one of "
        f"{len(every[0].heuristics)} heuristics, and the last 30% tests. The evolved policy runs "
        f"as {escape(scheduler_name(every[0].seeds[0].config['scheduler']))}. Intervals compare "
        "the same weeks; the overall ratio averages the seeds of each log and is the geometric "
        "mean over logs. Work is put off if it starts after the last arrival.",
        leak_and_left_out(results, [each.trace for each in contests]),
    )
    return Part(
        answer=answer,
        text=text,
        figures={"figures/learning-held-out.svg": partial(_draw, every)},
        metrics={
            "learning.held_out_ratio": beforehand.value,
            "learning.held_out_hindsight_ratio": hindsight.value,
        },
    )


def leak_and_left_out(results: list[Result], combined: list[str]) -> str:
    """What protocol `standard` gave away, and which logs may not rank."""
    raised = {
        result.config["trace"]: result.values["caveats"]["raised_estimate_share"]
        for result in results
        if "caveats" in result.values
    }
    shares = [f"{percent(raised[trace])} on {short_name(trace)}" for trace in sorted(raised)]
    sentences = [
        "These runs are under protocol `standard`, which raises some estimates to the true run "
        "time, for the learned policies and their rivals alike"
        + escape(f": {', '.join(shares)}." if shares else ".")
    ]
    for trace in sorted({result.config["trace"] for result in results} - {*combined}):
        if reason := unranked(trace):
            sentences.append(f"{escape(short_name(trace))} is in no combined figure: {reason}.")
    return " ".join(sentences)


def _spread(contests: list[Contest]) -> str:
    """A geometric mean can rest on one log, so say how much it does."""
    if len(contests) < 3:
        return ""
    text = ""
    for rival, words in (("best", "In hindsight"), ("chosen", "Against the one picked")):
        ranked = sorted(
            (paired_ratio(*c.weeks(getattr(c, rival))).value, c.trace) for c in contests
        )
        (low, best), (high, worst) = ranked[0], ranked[-1]
        text += (
            f" {words}, the ratio runs from {low:.2f} on {escape(short_name(best))} to {high:.2f} "
            f"on {escape(short_name(worst))}, and without the first it is "
            f"{geometric_mean([ratio for ratio, _ in ranked[1:]]):.2f}."
        )
    return text


def _named(contest: Contest) -> dict[str, Result]:
    best, chosen = (scheduler_name(r.config["scheduler"]) for r in (contest.best, contest.chosen))
    named = {f"{best} (best in hindsight)": contest.best, f"{chosen} (picked)": contest.chosen}
    if best == chosen:
        named = {f"{best} (best in hindsight, and picked)": contest.best}
    for seed in contest.seeds:
        mark = "" if has_learned(seed.values) else " (untrained)"
        named[f"evolved, seed {seed.config['training']['seed']}{mark}"] = seed
    return named


def _concentration(contest: Contest) -> str:
    outcomes = {name: result.values.get("outcome", {}) for name, result in _named(contest).items()}
    sentences = " ".join(concentration(outcomes))
    return sentences and escape(f"{short_name(contest.trace)}: {sentences}")


def _rows(contest: Contest) -> list[list[str]]:
    rows: list[list[str]] = []
    for name, result in _named(contest).items():
        values, comparison = result.values, ["", "", ""]
        if result in contest.seeds:
            best, picked = (
                paired_ratio(values["weeks"], rival.values["weeks"])
                for rival in (contest.best, contest.chosen)
            )
            comparison = [interval(best), verdict(best), interval(picked)]
        rows.append(
            [
                *("" if rows else escape(short_name(contest.trace)), escape(name)),
                *(number(values["mean_bsld"]), *comparison),
                *(hours(values[metric]) for metric in ("p99_wait", "max_wait")),
                f"{values['outcome']['put_off_share']:.1%}" if "outcome" in values else NOTHING,
            ]
        )
    return rows


def _draw(contests: list[Contest], figure: "Figure") -> None:
    rows = -(-len(contests) // 3)
    figure.set_figheight(0.9 + 2.5 * rows)
    for index, contest in enumerate(contests):
        axes = figure.add_subplot(rows, min(3, len(contests)), index + 1)
        groups = (
            ("heuristics", contest.heuristics, GREY, "."),
            ("picked on validation", [contest.chosen], COLOURS[1], "s"),
            ("best in hindsight", [contest.best], COLOURS[2], "P"),
            ("evolved, each seed", contest.seeds, COLOURS[0], "^"),
        )
        for name, results, colour, marker in groups:
            axes.scatter(
                [max(1, result.values["max_wait"]) / 3600 for result in results],
                [result.values["mean_bsld"] for result in results],
                color=colour,
                marker=marker,
                label=None if index else name,
            )
        axes.set_title(label(short_name(contest.trace), 2))
        log_scale(axes.xaxis)
        log_scale(axes.yaxis)
    figure.supxlabel("Longest wait (hours)", fontsize=10)
    figure.supylabel("Mean bounded slowdown", fontsize=10)
    figure.legend(loc="outside upper center", ncols=4)
