"""Real against simulated, site by site."""

from functools import partial

import numpy as np

from schedbench.reporting.document import Block, Heading, Picture, Table
from schedbench.reporting.figures import COLOURS, GREY, Figure, label, panels
from schedbench.reporting.wording import NOTHING, counted, number
from schedbench.slurm.replay_report import CAUSES
from schedbench.study.case import Result
from schedbench.study.experiment import Part

ACROSS = 6


def chapter(results: list[Result]) -> Part:
    replays, predictions = (
        [r for r in results if r.group == g] for g in ("replays", "predictions")
    )
    answers: list[str] = []
    blocks: list[Block] = [
        "Every site is replayed by the same rules, with nothing fitted to it. A replayed wait is "
        "a mean over many replays, each with Slurm's timers at another offset. Its spread is the "
        "middle 80% of those replays. Times are in seconds."
    ]
    metrics = {}
    if replays:
        metrics["sites.worst_error"] = worst = max(abs(_error(result)) for result in replays)
        lowest = min(result.values["correlation"] or 0 for result in replays)
        answers.append(
            f"On {counted(len(replays), 'site')} the mean wait is within {worst:.0%} of Slurm's, "
            f"and the jobs' waits correlate at {lowest:.2f} or more."
        )
        header = ["site", "waits most for", "jobs", "Slurm", "replay (spread)", "error"]
        header += ["correlation", "error for each job"]
        blocks += [
            Heading("Replays"),
            Table(header, [*map(_replay_row, replays)], 2, _NOBODY),
            Picture("sites", "Recorded against replayed waits", partial(_draw, replays)),
        ]
    if predictions:
        metrics["sites.worst_prediction"] = worst = max(abs(_error(each)) for each in predictions)
        answers.append(
            f"{counted(len(predictions), 'real change')} had their mean wait predicted within "
            f"{worst:.0%}."
        )
        rows = [
            [*result.config.values(), number(result.values["recorded_before"]), *_waits(result)]
            for result in predictions
        ]
        caption = "Each prediction replays the base site's jobs under the other site's settings."
        titles = ("base", "changed to", "Slurm before", "Slurm after", "predicted (spread)")
        blocks += [Heading("Predictions"), Table((*titles, "error"), rows, 2, caption)]
    return Part(answer=" ".join(answers), blocks=blocks, metrics=metrics)


_NOBODY = (
    "The table gives mean waits. For scale, predicting no waiting at all would give an error for "
    "each job equal to the mean wait in the Slurm column."
)


def _error(result: Result) -> float:
    return float(result.values["mean_wait"] / max(1, result.values["recorded_mean_wait"]) - 1)


def _waits(result: Result) -> list[str]:
    values = result.values
    low, high = map(number, values["spread"])
    replayed = f"{number(values['mean_wait'])} ({low} to {high})"
    return [number(values["recorded_mean_wait"]), replayed, f"{_error(result):+.0%}"]


def _replay_row(result: Result) -> list[str]:
    values = result.values
    cause = max(values["why"], key=values["why"].get, default=NOTHING)
    return [
        *(result.id, CAUSES.get(cause, cause), f"{values['jobs']:,}", *_waits(result)),
        *(number(values["correlation"], 2), number(values["mean_error"])),
    ]


def _draw(replays: list[Result], figure: Figure) -> None:
    for axes, result in zip(panels(figure, len(replays), ACROSS, 1.5), replays, strict=True):
        recorded, replayed = np.transpose(result.values["points"]) / 60
        top = 1.05 * max(1, *recorded, *replayed)
        axes.plot([0, top], [0, top], color=GREY, linewidth=0.8)
        axes.plot(recorded, replayed, ".", color=COLOURS[0], markersize=3.5, alpha=0.7)
        axes.set(xlim=(0, top), ylim=(0, top), title=label(result.id, 1.1))
        axes.locator_params(nbins=3)
    figure.supxlabel("Wait under Slurm, in minutes, for a sample of each site's jobs")
    figure.supylabel("Wait in the replay")
