"""Which dispatcher keeps multi-resource clusters busy and balanced."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

import numpy as np

from schedbench.core.statistics import Interval, mean_interval
from schedbench.dispatch.engine import DISPATCHERS
from schedbench.reporting.document import Block, Heading, Picture, Table, bold
from schedbench.reporting.figures import Figure, label, legend_above, panels
from schedbench.reporting.wording import NOTHING, counted, interval, number, verdict
from schedbench.study.case import Result
from schedbench.study.experiment import Part

YARDSTICK = "least-load"  # always run
MEASURES = ("reward", "imbalance", "wait", "slowdown")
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


def chapter(results: list[Result]) -> Part:
    fields = _fields(results)
    every = [result for field in fields.values() for result in field.values()]
    drawn = [result for result in every if result.config["history"]]
    models = list({result.group: result for result in every if result.values.get("curve")}.values())
    return Part(
        answer=_answer(fields),
        evidence=f"{counted(len(fields), 'setting')}, each with "
        f"{min(each.workloads for each in fields)} generated workloads.",
        blocks=[_method(fields), *_learned(fields, models), *_histories(drawn), *_tables(fields)],
        metrics={f"dispatch.reward.{name}": mean for name, mean in _means(fields).items()},
        files={"curves/dispatch.csv": _curves(models)} if models else {},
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
    """The mean of a measure for each dispatcher that ran in every setting."""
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
    if not ranked:
        return "No dispatcher has run in every setting."
    rest = "".join(
        f", {'ahead of' if n == 0 else 'and'} {name} ({number(mean)})"
        for n, (name, mean) in enumerate(ranked[1:3])
    )
    evenest = min(_means(fields, "imbalance").items(), key=lambda item: item[1])[0]
    return (
        f"{bold(ranked[0][0])} earns the highest reward for busy and balanced clusters "
        f"({number(ranked[0][1])}){rest}. Resources are used most evenly under {evenest}."
    )


def _wins(fields: Fields) -> str:
    rivals_by_score = defaultdict(list)
    for rival in RIVALS:
        verdicts = Counter(
            verdict(_difference(field["dqn"], field[rival], "reward"), 0, lower_is_better=False)
            for field in fields.values()
            if {"dqn", rival} <= field.keys()
        )
        if verdicts:
            rivals_by_score[verdicts["better"], verdicts["worse"], verdicts.total()].append(rival)
    sentences = [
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


def _learned(fields: Fields, models: list[Result]) -> Iterator[Block]:
    learned = {setting: field for setting, field in fields.items() if "dqn" in field}
    if not learned:
        return
    yield Heading("The learned dispatcher")
    yield _wins(fields)
    yield (
        "The table shows the DQN's reward for each step less each rule's. Clear losses are bold. "
        "One model for each shape serves all loads. It was trained, and its checkpoint chosen, on "
        "other workloads. The intervals cover the workloads, not the luck of its one training seed."
    )
    rows = [
        (setting.shape, f"{setting.load:g}", *(_lead(field, rival) for rival in RIVALS))
        for setting, field in learned.items()
    ]
    yield Table(("shape", "load", *RIVALS), rows, text_columns=2)
    if models:
        caption = "Reward on validation workloads during training"
        yield Picture("dispatch-curves", caption, partial(draw_curves, models))


def _lead(field: Field, rival: str) -> str:
    if rival not in field:
        return NOTHING
    lead = _difference(field["dqn"], field[rival], "reward")
    return (bold if lead.side(0) < 0 else str)(interval(lead, neutral=0))


def _histories(drawn: list[Result]) -> Iterator[Block]:
    if drawn:
        yield Heading("Use and imbalance over time")
        yield (
            f"The first workload of shape {drawn[0].group} at load {drawn[0].config['load']:g}. "
            "Imbalance is 0 when a cluster's resources are equally used; its axis is a square root."
        )
        caption = "Each cluster's use and imbalance under each dispatcher"
        yield Picture("dispatch-histories", caption, partial(draw_histories, drawn))


def _tables(fields: Fields) -> Iterator[Block]:
    yield Heading("Every setting")
    yield (
        f"The lead is a dispatcher's reward for each step less that of {YARDSTICK}. For imbalance, "
        "wait and slowdown, less is better, and an arrow marks a clear difference from "
        f"{YARDSTICK}. Waits are in steps, and count every job."
    )
    for shape, settings in groupby(fields, key=lambda setting: setting.shape):
        rows = [
            (f"{setting.load:g}", name, *_cells(fields[setting], name))
            for setting in settings
            for name in fields[setting]
        ]
        yield Heading(f"Shape {shape}", 3)
        yield Table(("load", "dispatcher", MEASURES[0], "lead", *MEASURES[1:]), rows, 2)


def _cells(field: Field, name: str) -> list[str]:
    own = field[name]
    means = [number(own.values[f"mean_{measure}"]) for measure in MEASURES]
    if name == YARDSTICK or YARDSTICK not in field:
        return [means[0], NOTHING, *means[1:]]
    lead, *others = (_difference(own, field[YARDSTICK], measure) for measure in MEASURES)
    arrows = [("", " ↑", " ↓")[e.side(0)] if abs(e.value) > NEGLIGIBLE else "" for e in others]
    return [means[0], interval(lead, neutral=0), *map(str.__add__, means[1:], arrows)]


def _curves(models: list[Result]) -> str:
    rows = (
        f"dqn-{model.group},{point['step']},{point['value']:.5g}\n"
        for model in models
        for point in model.values["curve"]
    )
    return "model,step,value\n" + "".join(rows)


def draw_histories(results: Sequence[Result], figure: Figure) -> None:
    """A row for each dispatcher, and a line for each cluster."""
    figure.set_figheight(0.9 + 1.25 * len(results))
    rows = figure.subplots(len(results), 2, sharex=True, sharey="col", squeeze=False)
    for result, (use, imbalance) in zip(results, rows, strict=True):
        history = result.values["history"]
        steps = history["every"] * np.arange(len(history["use"][0]))
        names = [f"cluster {cluster}" for cluster in range(len(history["use"]))]
        use.plot(steps, np.transpose(history["use"]), linewidth=1, label=names)
        imbalance.plot(steps, np.transpose(history["imbalance"]), linewidth=1)
        use.set(ylim=(0, 1), ylabel="mean use")
        imbalance.set(ylabel="imbalance")
        use.set_title(label(result.config["dispatcher"]), loc="left", fontweight="bold")
    # Imbalance is a sum of squares: on a plain axis, the first few jobs would dwarf all the rest.
    imbalance.set_ylim(bottom=0)
    imbalance.set_yscale("function", functions=(lambda y: np.sqrt(np.abs(y)), np.square))
    ticks = [tick for tick in (0, 0.1, 0.5, 1, 2, 5) if tick <= imbalance.get_ylim()[1]]
    imbalance.set_yticks(ticks, map(str, ticks))
    for axes in rows[-1]:
        axes.set(xlabel="step")
    legend_above(figure)


def draw_curves(results: Sequence[Result], figure: Figure) -> None:
    """A panel for each model, with a dot on the checkpoint that was kept."""
    for axes, result in zip(panels(figure, len(results), len(results), 1.8), results, strict=True):
        steps, values = np.transpose([(p["step"], p["value"]) for p in result.values["curve"]])
        axes.plot(steps / 1000, values, marker="o", markevery=[int(values.argmax())])
        axes.set(title=f"dqn, {result.group}", xlabel="thousands of decisions")
    figure.axes[0].set(ylabel="validation reward")
