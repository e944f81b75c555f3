"""Do the learned policies hold up?"""

import csv
import io
from functools import partial
from typing import TYPE_CHECKING

from schedbench.reporting.chapter import Chapter
from schedbench.reporting.chart_labels import label
from schedbench.reporting.figures import COLOURS, Drawing, log_scale
from schedbench.reporting.labels import short_name
from schedbench.reporting.markdown import document
from schedbench.reporting.pages import learning_held_out, learning_paper, learning_transfer
from schedbench.study.case import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

QUESTION = "Do the learned policies hold up?"
_EXPERIMENTS = {
    "paper": learning_paper,
    "held-out": learning_held_out,
    "transfer": learning_transfer,
}
Curves = dict[str, dict[str, list[tuple[int, float]]]]  # by panel, then by model


def chapter(results: list[Result]) -> Chapter | None:
    own = [result for result in results if result.suite == "learning"]
    parts = [
        part
        for experiment, module in _EXPERIMENTS.items()
        if (part := module.part([result for result in own if result.group == experiment]))
    ]
    if not parts:
        return None
    curves = _curves(own)
    page = document(
        f"# {QUESTION}",
        "Every seed that is recorded is shown. Slowdown is the mean bounded slowdown, and ranges "
        "in brackets are 95% intervals. A model marked *untrained* did no better on validation "
        "jobs than the network that it began as, and so still is that network.",
        *(part.text for part in parts),
        "## Learning curves",
        "![The objective on validation jobs during training](figures/learning-curves.svg)",
        "The objective on validation jobs, as a share of its value before training. PPO starts "
        "from random weights, and evolution from a linear score that is already a fair policy. The "
        "model tested is the best point of its curve, with evolution's tail term counted in.",
    )
    files: dict[str, str | Drawing] = {"learning.md": page}
    files |= {path: file for part in parts for path, file in part.figures.items()}
    files["figures/learning-curves.svg"] = partial(_draw, curves)
    files |= {f"curves/{panel.replace(', ', '-')}.csv": _csv(own) for panel, own in curves.items()}
    answers = [part.answer for part in parts]
    if any(r.values.get("caveats", {}).get("raised_estimate_share") for r in own):
        answers.append(
            "Held-out and unseen jobs ran under protocol `standard`, which tells every policy some "
            "true run times; the page gives the shares."
        )
    return Chapter(
        question=QUESTION,
        answer=" ".join(answers),
        files=files,
        metrics={name: value for part in parts for name, value in part.metrics.items()},
    )


def _curves(results: list[Result]) -> Curves:
    curves: Curves = {}
    for result in results:
        if (training := result.config.get("training")) and result.values["curve"]:
            trained_on = "+".join(map(short_name, training["traces"]))
            model = f"{trained_on}/{training['rules']['backfill']}/seed{training['seed']}"
            panel = f"{result.group}, {result.config['scheduler']['policy']}"
            curves.setdefault(panel, {})[model] = result.values["curve"]
    return curves


def _csv(models: dict[str, list[tuple[int, float]]]) -> str:
    text = io.StringIO()
    rows = [(f"models/{model}", *point) for model, curve in models.items() for point in curve]
    csv.writer(text, lineterminator="\n").writerows([("model", "step", "value"), *rows])
    return text.getvalue()


def _draw(curves: Curves, figure: "Figure") -> None:
    from matplotlib.ticker import EngFormatter

    rows = max(1, -(-len(curves) // 3))
    figure.set_figheight(0.7 + 2.4 * rows)
    names = sorted({model.split("/")[0] for models in curves.values() for model in models})
    handles = {}
    for index, (panel, models) in enumerate(curves.items()):
        axes = figure.add_subplot(rows, min(3, len(curves)), index + 1)
        for model, curve in models.items():
            trace, backfill, _ = model.split("/")
            colour = names.index(trace)
            (line,) = axes.plot(
                [step for step, _ in curve],
                [value / (curve[0][1] or 1) for _, value in curve],
                color=COLOURS[colour % len(COLOURS)],
                marker="" if colour < len(COLOURS) else ".",
                linestyle="--" if backfill == "none" else "-",
                linewidth=1.2,
            )
            handles[label(trace, 1.1) if "+" not in trace else "several logs"] = line
        axes.set(title=panel, xlabel="generations" if panel.endswith("es") else "steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        log_scale(axes.yaxis)
    title = "Trained on (dashed: no backfill)"
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=5, title=title)
