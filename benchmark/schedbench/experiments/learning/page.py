"""Do the learned policies hold up? The three trials, and the learning curves."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from schedbench.experiments.learning import held_out, paper, transfer
from schedbench.experiments.learning.runs import Run
from schedbench.learning.learners import learners
from schedbench.reporting.document import Heading, Picture, code
from schedbench.reporting.figures import COLOURS, TICKS_NEAR_ONE, Figure, label, panels
from schedbench.reporting.wording import short_name
from schedbench.reporting.writers import as_csv
from schedbench.study.case import Result
from schedbench.study.experiment import Part, joined

_TRIALS = {"held-out": held_out.parts, "transfer": transfer.parts, "paper": paper.parts}
_TICKS = (0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 100)


class _Trained(NamedTuple):
    traces: tuple[str, ...]
    backfill: str
    seed: int


Curves = dict[_Trained, list[tuple[int, float]]]
Trials = dict[tuple[str, str], Curves]  # by trial and learner


def chapter(results: list[Result]) -> Part | None:
    runs = [Run.of(result) for result in results]
    parts = [
        part for trial, of in _TRIALS.items() for part in of([r for r in runs if r.trial == trial])
    ]
    if not parts:
        return None
    trials: Trials = {}
    for run in runs:
        if run.learner and run.values["curve"]:
            traces, rules, seed = (run.training[key] for key in ("traces", "rules", "seed"))
            model = _Trained(tuple(map(short_name, traces)), rules["backfill"], seed)
            trials.setdefault((run.trial, run.learner), {})[model] = run.values["curve"]
    whole = joined(parts)
    leak = (
        f" Held-out and unseen jobs ran under protocol {code('standard')}, which tells every "
        "policy some true run times; the page gives the shares."
    )
    blocks = [
        "Every seed that is recorded is shown. Slowdown is the mean bounded slowdown, and ranges "
        "in brackets are 95% intervals. A model marked untrained did no better on validation jobs "
        "than the network that it began as, and so still is that network.",
        *whole.blocks,
        Heading("Learning curves"),
        Picture("learning-curves", "The objective during training", partial(_draw, trials)),
        "The objective on validation jobs, as a share of its value before training. PPO starts "
        "from random weights, and evolution from a linear score that is already a fair policy. The "
        "model tested is the best point of its curve, with evolution's tail term counted in.",
    ]
    return replace(
        whole,
        answer=whole.answer + (leak if any(run.raised for run in runs) else ""),
        blocks=blocks,
        files={f"curves/{'-'.join(key)}.csv": _csv(curves) for key, curves in trials.items()},
    )


def _csv(curves: Curves) -> str:
    rows = [
        {"model": f"models/{'+'.join(traces)}/{backfill}/seed{seed}", "step": step, "value": value}
        for (traces, backfill, seed), curve in curves.items()
        for step, value in curve
    ]
    return as_csv(rows)


def _draw(trials: Trials, figure: Figure) -> None:
    from matplotlib.ticker import EngFormatter

    logs = sorted({model.traces for curves in trials.values() for model in curves})
    handles = {}
    grid = panels(figure, len(trials), 3, 2.4)
    for axes, ((trial, learner), curves) in zip(grid, trials.items(), strict=True):
        axes.set_yscale("log")
        for (traces, backfill, _), curve in curves.items():
            colour, name = logs.index(traces), "several logs" if traces[1:] else traces[0]
            (handles[label(name, 1.1)],) = axes.plot(
                [step for step, _ in curve],
                [value / (curve[0][1] or 1) for _, value in curve],
                color=COLOURS[colour % len(COLOURS)],
                marker="" if colour < len(COLOURS) else ".",
                linestyle="--" if backfill == "none" else "-",
                linewidth=1.2,
            )
        steps = learners()[learner].steps if learner in learners() else "steps"
        axes.set(title=f"{trial}, {learner}", xlabel=steps)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        # The axis runs from tick to tick, so that a rise above 1 can be read too.
        low, high = axes.dataLim.intervaly
        ticks = TICKS_NEAR_ONE if 0.3 <= low <= high <= 3 else _TICKS
        first = max((n for n, tick in enumerate(ticks) if tick < low), default=0)
        shown = ticks[first : sum(tick <= high for tick in ticks) + 1]
        axes.set_yticks(shown, [f"{tick:g}" for tick in shown])
        axes.minorticks_off()
    figure.supylabel("Objective ÷ its value before training")
    title = "Trained on (dashed: no backfill)"
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=5, title=title)
