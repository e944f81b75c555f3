"""Learned policies on the last 30% of each log, against the best heuristics."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from schedbench.arrays import Floats
from schedbench.batch.comparison.outcome import concentration
from schedbench.core.statistics import combined_ratio, geometric_mean, paired_ratio
from schedbench.experiments.learning.runs import Run, has_learned, rules_of_test
from schedbench.reporting.document import Block, Heading, Picture, Table, bold
from schedbench.reporting.figures import COLOURS, GREY, label, log_scale
from schedbench.reporting.wording import (
    NOTHING,
    counted,
    hours,
    interval,
    number,
    short_name,
    verdict,
)
from schedbench.study.experiment import Part
from schedbench.traces.caveats import unranked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TARGET = 0.85


class Contest(NamedTuple):
    trace: str
    seeds: list[Run]
    heuristics: list[Run]
    untrained: list[Run]  # one, or none

    @property
    def chosen(self) -> Run:
        """The heuristic that one would have picked beforehand."""
        return min(self.heuristics, key=lambda run: run.values["validation_bsld"])

    @property
    def best(self) -> Run:
        """The strongest rival: the best on the test jobs themselves."""
        return min(self.heuristics, key=lambda run: run.values["mean_bsld"])

    @property
    def named(self) -> dict[str, Run]:
        best, chosen = self.best.scheduler.label, self.chosen.scheduler.label
        rivals = {f"{best} (best in hindsight)": self.best, f"{chosen} (picked)": self.chosen}
        if best == chosen:
            rivals = {f"{best} (best in hindsight, and picked)": self.best}
        rivals |= {f"{run.title}, untrained": run for run in self.untrained}
        return rivals | {f"{run.title}, {run.seed}": run for run in self.seeds}

    def weeks(self, rival: Run) -> tuple[Floats, Floats]:
        """Each week's total slowdown: the mean of the seeds', and the rival's."""
        seeds = np.mean([seed.values["weeks"] for seed in self.seeds], axis=0)
        return seeds, np.array(rival.values["weeks"])


def parts(runs: list[Run]) -> Iterator[Part]:
    for learner in sorted({run.learner for run in runs if run.learner}):
        contests = []
        for trace in sorted({run.trace for run in runs}):
            own = [run for run in runs if run.trace == trace]
            seeds = [run for run in own if run.learner == learner]
            heuristics = [run for run in own if not (run.learner or run.untrained)]
            before = [run for run in own if run.untrained and run.scheduler.policy == learner]
            contests.append(Contest(trace, seeds, heuristics, before))
        if contests := [each for each in contests if each.seeds and each.heuristics]:
            yield _part(contests, "" if learner == "es" else learner)


def _part(every: list[Contest], suffix: str) -> Part:
    contests, model = [c for c in every if not unranked(c.trace)] or every, every[0].seeds[0]
    hindsight = combined_ratio([each.weeks(each.best) for each in contests])
    beforehand = combined_ratio([each.weeks(each.chosen) for each in contests])
    runs = [(seed, each) for each in contests for seed in each.seeds]
    tails = [seed.values["max_wait"] / max(1, each.best.values["max_wait"]) for seed, each in runs]
    kept = sum(tail <= 1 for tail in tails)
    answer = (
        f"On held-out jobs of {counted(len(contests), 'log')}, the {model.title} policy has "
        f"{interval(hindsight)} times the slowdown of each log's best heuristic in hindsight "
        f"({verdict(hindsight)}), and a longest wait no worse in {kept} of {len(tails)} runs. "
        f"Against the heuristic picked on validation jobs it has {interval(beforehand)}."
    )
    if all(each.untrained for each in contests):
        gain = combined_ratio([each.weeks(each.untrained[0]) for each in contests])
        answer += f" Against its own untrained network it has {interval(gain)} ({verdict(gain)})."
    if untrained := sum(not has_learned(seed.values) for seed, _ in runs):
        answer += f" Training kept the untrained network in {untrained} of those runs."
    met, missed, gap = bold("met"), bold("missed"), hindsight.value - TARGET
    slowdown = met if gap <= 0 else f"{missed} by {gap:.2f}"
    tail = met if kept == len(tails) else f"{missed}, at worst by {max(tails):.2f} times"
    header = ["trace", "policy", "slowdown", "÷ best in hindsight", "verdict", "÷ picked"]
    header += ["p99 wait (h)", "max wait (h)", "put off"]
    caption = "Slowdown against longest wait for every policy"
    blocks: list[Block] = [
        Heading(f"Held out: the {model.title} policy"),
        f"Targets, against the best in hindsight: a ratio of {TARGET} or less: {slowdown}; no "
        f"longer wait in any run: {tail}. The longest wait is "
        f"{number(geometric_mean([max(each, 1e-9) for each in tails]), 2)} times that heuristic's "
        f"by geometric mean. {_spread(contests)}",
        Table(header, [row for each in every for row in _rows(each)], text_columns=2),
        *map(_concentration, every),
        Picture(f"learning-held-out-{suffix}".rstrip("-"), caption, partial(_draw, every)),
        "Each log is split in time: 60% trains, 10% chooses the checkpoint and picks one of "
        f"{len(every[0].heuristics)} heuristics, and the last 30% tests. The learned policy runs "
        f"as {model.scheduler.label}. Intervals compare the same weeks; the overall ratio averages "
        "the seeds of each log and is the geometric mean over logs. Work is put off if it starts "
        "after the last arrival.",
        rules_of_test([each.best for each in every], [each.trace for each in contests]),
    ]
    key = f"learning.held_out_{suffix}".rstrip("_")
    metrics = {f"{key}_ratio": beforehand.value, f"{key}_hindsight_ratio": hindsight.value}
    return Part(answer=answer, blocks=blocks, metrics=metrics)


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
            f" {words}, the ratio runs from {low:.2f} on {short_name(best)} to {high:.2f} "
            f"on {short_name(worst)}, and without the first it is "
            f"{geometric_mean([ratio for ratio, _ in ranked[1:]]):.2f}."
        )
    return text


def _concentration(contest: Contest) -> str:
    outcomes = {name: run.values.get("outcome", {}) for name, run in contest.named.items()}
    sentences = " ".join(concentration(outcomes))
    return sentences and f"{short_name(contest.trace)}: {sentences}"


def _rows(contest: Contest) -> list[list[str]]:
    rows: list[list[str]] = []
    for name, run in contest.named.items():
        values, comparison = run.values, ["", "", ""]
        if run in contest.seeds + contest.untrained:
            best, picked = (
                paired_ratio(values["weeks"], rival.values["weeks"])
                for rival in (contest.best, contest.chosen)
            )
            comparison = [interval(best), verdict(best), interval(picked)]
        rows.append(
            [
                *("" if rows else short_name(contest.trace), name),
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
            ("untrained", contest.untrained, COLOURS[3], "v"),
            (f"{contest.seeds[0].title}, each seed", contest.seeds, COLOURS[0], "^"),
        )
        for name, runs, colour, marker in (group for group in groups if group[1]):
            axes.scatter(
                [max(1, run.values["max_wait"]) / 3600 for run in runs],
                [run.values["mean_bsld"] for run in runs],
                color=colour,
                marker=marker,
                label=None if index else name,
            )
        axes.set_title(label(short_name(contest.trace), 2))
        log_scale(axes.xaxis)
        log_scale(axes.yaxis)
    figure.supxlabel("Longest wait (hours)", fontsize=10)
    figure.supylabel("Mean bounded slowdown", fontsize=10)
    figure.legend(loc="outside upper center", ncols=5, columnspacing=1, handletextpad=0.2)
