"""Learned policies on the last 30% of each log, against the best heuristics."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from schedbench.batch.comparison.outcome import concentration
from schedbench.core.standings import Standing
from schedbench.core.statistics import geometric_mean, paired_ratio
from schedbench.experiments.learning.runs import Run, has_learned, rules_of_test
from schedbench.reporting.document import Block, Heading, Picture, Table
from schedbench.reporting.figures import (
    COLOURS,
    GREY,
    Figure,
    label,
    legend_above,
    log_scale,
    panels,
)
from schedbench.reporting.wording import (
    NOTHING,
    counted,
    hours,
    interval,
    less_or_more,
    number,
    short_name,
    verdict,
)
from schedbench.study.experiment import Part
from schedbench.traces.caveats import unranked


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


def _standing(contests: list[Contest], rival: Callable[[Contest], Run]) -> Standing:
    """The mean of each log's seeds, against one rival on each log."""
    weeks = {c.trace: np.mean([seed.values["weeks"] for seed in c.seeds], axis=0) for c in contests}
    own = {log: {"weeks": each} for log, each in weeks.items()}
    return Standing("", own, {each.trace: rival(each).values for each in contests})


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
    to_best, to_chosen = (_standing(contests, attrgetter(name)) for name in ("best", "chosen"))
    hindsight, beforehand = to_best.slowdown, to_chosen.slowdown
    runs = [(seed, each) for each in contests for seed in each.seeds]
    tails = [seed.values["max_wait"] / max(1, each.best.values["max_wait"]) for seed, each in runs]
    kept = sum(tail <= 1 for tail in tails)
    figures = (
        f"On held-out jobs of {counted(len(contests), 'log')}, the {model.title} policy has "
        f"{interval(hindsight)} times the slowdown of each log's best heuristic in hindsight "
        f"({verdict(hindsight)}), and a longest wait no worse in {kept} of {len(tails)} runs. "
        f"Against the heuristic picked on validation jobs it has {interval(beforehand)}."
    )
    if all(each.untrained for each in contests):
        gain = _standing(contests, lambda each: each.untrained[0]).slowdown
        figures += f" Against its own untrained network it has {interval(gain)} ({verdict(gain)})."
    if untrained := sum(not has_learned(seed.values) for seed, _ in runs):
        figures += f" Training kept the untrained network in {untrained} of those runs."
    header = ["trace", "policy", "slowdown", "÷ best in hindsight", "verdict", "÷ picked"]
    header += ["p99 wait (h)", "max wait (h)", "put off"]
    caption = "Slowdown against longest wait for every policy"
    blocks: list[Block] = [
        Heading(f"Held out: the {model.title} policy"),
        figures,
        f"The {model.title} policy's longest wait is "
        f"{number(geometric_mean([max(each, 1e-9) for each in tails]), 2)} times that of the "
        f"best heuristic in hindsight by geometric mean, and {max(tails):.2f} times at worst.",
        _spread(to_best, "the best heuristic's"),
        _spread(to_chosen, "that of the heuristic picked on validation jobs"),
        Picture(f"learning-held-out-{suffix}".rstrip("-"), caption, partial(_draw, every)),
        "Each log is split in time: 60% trains, 10% chooses the checkpoint and picks one of "
        f"{len(every[0].heuristics)} heuristics, and the last 30% tests. The learned policy runs "
        f"as {model.scheduler.label}. The table divides its slowdown by that of the heuristic that "
        "is best on the test jobs, and by that of the picked one. Intervals compare the same "
        "weeks. Work is put off if it starts after the last arrival.",
        Table(header, [row for each in every for row in _rows(each)], text_columns=2),
        *map(_concentration, every),
        "The overall ratios average the seeds of each log, and are geometric means over the logs.",
        rules_of_test([each.best for each in every], [each.trace for each in contests]),
    ]
    key = f"learning.held_out_{suffix}".rstrip("_")
    metrics = {f"{key}_ratio": beforehand.value, f"{key}_hindsight_ratio": hindsight.value}
    lead = (
        f"has {less_or_more(hindsight.value)} slowdown than"
        if hindsight.side()
        else "is level with"
    )
    answer = (
        f"A network trained on one log (the {model.title} policy) {lead} the best simple rule on "
        "that log's later jobs."
    )
    evidence = f"{counted(len(runs), 'model')} on the last 30% of {counted(len(contests), 'log')}."
    return Part(answer=answer, evidence=evidence, blocks=blocks, metrics=metrics)


def _spread(standing: Standing, rival: str) -> str:
    """A geometric mean can rest on one log, so say how much it does."""
    ranked = sorted((standing.on([log]).slowdown.value, short_name(log)) for log in standing.own)
    if len(ranked) < 3:
        return ""
    (low, best), (high, worst) = ranked[0], ranked[-1]
    return (
        f"Its slowdown ranges from {low:.2f} times {rival} ({best}) to {high:.2f} times ({worst}). "
        f"Without {best}, the geometric mean is {geometric_mean([r for r, _ in ranked[1:]]):.2f}."
    )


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


def _draw(contests: list[Contest], figure: Figure) -> None:
    for axes, contest in zip(panels(figure, len(contests), 3, 2.5), contests, strict=True):
        groups = (
            ("heuristics", contest.heuristics, GREY, "."),
            ("picked on validation", [contest.chosen], COLOURS[1], "s"),
            ("best in hindsight", [contest.best], COLOURS[2], "P"),
            ("untrained", contest.untrained, COLOURS[3], "v"),
            (f"{contest.seeds[0].title}, each seed", contest.seeds, COLOURS[0], "^"),
        )
        for name, runs, colour, marker in (group for group in groups if group[1]):
            waits = [max(1, run.values["max_wait"]) / 3600 for run in runs]
            slowdowns = [run.values["mean_bsld"] for run in runs]
            axes.scatter(waits, slowdowns, color=colour, marker=marker, label=name)
        axes.set_title(label(short_name(contest.trace), 2))
        log_scale(axes.xaxis)
        log_scale(axes.yaxis)
    figure.supxlabel("Longest wait (hours)")
    figure.supylabel("Mean bounded slowdown")
    legend_above(figure)
