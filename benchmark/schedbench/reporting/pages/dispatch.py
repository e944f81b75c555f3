"""Which dispatcher keeps multi-resource clusters busy and balanced."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

import numpy as np

from schedbench.dispatch.engine import DISPATCHERS
from schedbench.reporting.chapter import Chapter
from schedbench.reporting.figures import Drawing
from schedbench.reporting.markdown import (
    NOTHING,
    document,
    escape,
    interval,
    number,
    table,
    verdict,
)
from schedbench.reporting.pages.dispatch_figures import draw_curves, draw_histories
from schedbench.study.case import Result
from schedbench.study.statistics import Interval, mean_interval
from schedbench.study.suites.dispatch import MEASURES, YARDSTICK

HISTORIES, CURVES = "figures/dispatch-histories.svg", "figures/dispatch-curves.svg"
NEGLIGIBLE = 0.001
RIVALS = ("random", "round-robin", "first-fit", "least-load", "greedy")


class Setting(NamedTuple):
    """Cases that agree on all this saw the same workloads, and so can be paired."""

    clusters: int
    resources: int
    load: float
    steps: int
    workloads: int
    reward_weights: tuple[float, ...]

    @property
    def shape(self) -> str:
        return f"{self.clusters}x{self.resources}"


Field = dict[str, Result]  # by dispatcher
Fields = dict[Setting, Field]


def chapter(results: Sequence[Result]) -> Chapter | None:
    fields = _fields([result for result in results if result.suite == "dispatch"])
    if not fields:
        return None
    every = [result for field in fields.values() for result in field.values()]
    drawn = [result for result in every if "history" in result.values]
    models = list({result.group: result for result in every if result.values.get("curve")}.values())
    answer = _answer(fields)
    page = document(
        "# Dispatch over multi-resource clusters",
        answer,
        _method(fields),
        *_learned(fields),
        *_histories(drawn),
        *_tables(fields),
    )
    files: dict[str, str | Drawing] = {"dispatch.md": page}
    if drawn:
        files[HISTORIES] = partial(draw_histories, drawn)
    if models:
        files |= {CURVES: partial(draw_curves, models), "curves/dispatch.csv": _curves(models)}
    return Chapter(
        question="Which dispatcher keeps clusters busy and balanced?",
        answer=answer,
        files=files,
        metrics={f"dispatch.reward.{name}": mean for name, mean in _means(fields).items()},
    )


def _fields(results: list[Result]) -> Fields:
    places = {name: place for place, name in enumerate(DISPATCHERS)}
    fields: Fields = defaultdict(dict)
    for result in sorted(results, key=lambda r: places.get(r.config["dispatcher"], len(places))):
        config = result.config.copy()
        config["reward_weights"] = tuple(config["reward_weights"])
        fields[Setting(*(config[name] for name in Setting._fields))][config["dispatcher"]] = result
    return dict(sorted(fields.items()))


def _means(fields: Fields, measure: str = "reward") -> dict[str, float]:
    """Of the dispatchers that ran in every setting."""
    return {
        name: fmean(field[name].values[f"mean_{measure}"] for field in fields.values())
        for name in next(iter(fields.values()))
        if all(name in field for field in fields.values())
    }


def _difference(result: Result, other: Result, measure: str) -> Interval:
    ours, theirs = (one.values["by_workload"][measure] for one in (result, other))
    return mean_interval(np.subtract(ours, theirs))


def _answer(fields: Fields) -> str:
    ranked = sorted(_means(fields).items(), key=lambda item: -item[1])
    leaders = ", ".join(f"{escape(name)} {number(mean)}" for name, mean in ranked[:3])
    sentences = []
    if ranked:
        sentences.append(f"The highest mean rewards over all {len(fields)} settings: {leaders}.")
        name, least = min(_means(fields, "imbalance").items(), key=lambda item: item[1])
        sentences.append(f"The lowest imbalance is {escape(name)}'s, {number(least, 2)}.")
    rivals_by_score = defaultdict(list)
    for rival in RIVALS:
        verdicts = Counter(
            verdict(_difference(field["dqn"], field[rival], "reward"), 0, lower_is_better=False)
            for field in fields.values()
            if {"dqn", rival} <= field.keys()
        )
        if verdicts:
            rivals_by_score[verdicts["better"], verdicts["worse"], verdicts.total()].append(rival)
    sentences += [
        f"Against {', '.join(rivals)}, the DQN earns clearly more in {wins} of {total} settings "
        f"and clearly less in {losses or 'none'}."
        for (wins, losses, total), rivals in rivals_by_score.items()
    ]
    return " ".join(sentences)


def _method(fields: Fields) -> str:
    samples = sorted(
        {f"{one.workloads} generated workloads of {one.steps:,} steps" for one in fields}
    )
    rewards = sorted({one.reward_weights for one in fields})
    formulas = (
        f"{use:g} x the sum of the clusters' mean use, less {within:g} x the gaps in use between "
        f"resources within a cluster, less {between:g} x the gaps in mean use between clusters"
        for use, within, between in rewards
    )
    return (
        "A setting is a shape (clusters x resources) and a load. In each, every dispatcher gets "
        f"the same {' or '.join(samples)}. The reward of a step is {'; or '.join(formulas)}. "
        "Brackets hold 95% intervals of the difference, paired by workload."
    )


def _learned(fields: Fields) -> Iterator[str]:
    learned = {setting: field for setting, field in fields.items() if "dqn" in field}
    if not learned:
        return
    yield "## The learned dispatcher"
    yield (
        "How much more reward a step the DQN earns than each rule; clear losses are in bold. "
        "One model for each shape serves all loads. It was trained, and its checkpoint chosen, on "
        "other workloads. The intervals cover the workloads, not the luck of its one training seed."
    )
    rows = [
        (setting.shape, f"{setting.load:g}", *(_lead(field, rival) for rival in RIVALS))
        for setting, field in learned.items()
    ]
    yield table(("shape", "load", *RIVALS), rows, text_columns=2)
    if any(field["dqn"].values["curve"] for field in learned.values()):
        yield f"![Reward on validation workloads during training]({CURVES})"


def _lead(field: Field, rival: str) -> str:
    if rival not in field:
        return NOTHING
    lead = _difference(field["dqn"], field[rival], "reward")
    return ("**{}**" if lead.side(0) < 0 else "{}").format(interval(lead, neutral=0))


def _histories(drawn: list[Result]) -> Iterator[str]:
    if drawn:
        yield "## Use and imbalance over time"
        yield (
            f"The first workload of shape {drawn[0].group} at load {drawn[0].config['load']:g}. "
            "Imbalance is 0 when a cluster's resources are equally used; its axis is a square root."
        )
        yield f"![Each cluster's use and imbalance under each dispatcher]({HISTORIES})"


def _tables(fields: Fields) -> Iterator[str]:
    yield "## Every setting"
    yield (
        f"Each cell has the mean and, below it, the difference from {YARDSTICK}. More reward is "
        "better, and less of the rest. Waits are in steps, and count every job."
    )
    for shape, settings in groupby(fields, key=lambda setting: setting.shape):
        yield f"### Shape {shape}"
        rows = [
            (
                f"{setting.load:g}",
                escape(name),
                *(_cell(fields[setting], name, m) for m in MEASURES),
            )
            for setting in settings
            for name in fields[setting]
        ]
        yield table(("load", "dispatcher", *MEASURES), rows, text_columns=2)


def _cell(field: Field, name: str, measure: str) -> str:
    mean = number(field[name].values[f"mean_{measure}"])
    if name == YARDSTICK or YARDSTICK not in field:
        return mean
    difference = _difference(field[name], field[YARDSTICK], measure)
    negligible = all(abs(end or 0) < NEGLIGIBLE for end in difference)
    below = f"within {NEGLIGIBLE}" if negligible else interval(difference, neutral=0)
    return f"{mean}<br><sub>{below}</sub>"


def _curves(models: list[Result]) -> str:
    rows = (
        f"dqn-{model.group},{point['step']},{point['value']:.5g}\n"
        for model in models
        for point in model.values["curve"]
    )
    return "model,step,value\n" + "".join(rows)
