"""Real against simulated, site by site."""

from functools import partial

import numpy as np

from schedbench.experiments.sites.forecast_page import forecast_answer, forecast_blocks, total
from schedbench.reporting.document import Block, Heading, Picture, Table
from schedbench.reporting.figures import COLOURS, GREY, Figure, label, panels
from schedbench.reporting.wording import NOTHING, counted, number, span
from schedbench.slurm.replay_report import CAUSES
from schedbench.study.case import Result
from schedbench.study.experiment import Part

ACROSS, SMALL = 6, 5000  # panels, and jobs


def chapter(results: list[Result]) -> Part:
    replays, predictions, forecasts = (
        [r for r in results if r.group == g] for g in ("replays", "predictions", "forecasts")
    )
    answers, evidence = list[str](), list[str]()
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
            f"The replay's mean wait is within {worst:.0%} of Slurm's, and its waits job by job "
            f"correlate with Slurm's at {lowest:.2f} or more."
        )
        jobs = sorted(result.values["jobs"] for result in replays)
        runs = counted(len(replays), "small Slurm run" if jobs[-1] < SMALL else "Slurm run")
        evidence.append(f"{runs} of {span(f'{jobs[0]:,}', f'{jobs[-1]:,}')} jobs.")
        header = ["site", "waits most for", "jobs", "Slurm", "replay (spread)", "error"]
        header += ["correlation", "error for each job"]
        blocks += [
            Heading("Replays"),
            Table(header, [*map(_replay_row, replays)], 2, _NOBODY),
            Picture("sites", "Recorded against replayed waits", partial(_draw, replays)),
        ]
    if predictions:
        metrics["sites.worst_prediction"] = worst = max(abs(_error(each)) for each in predictions)
        answers.append(f"It predicted the mean wait after a change of settings within {worst:.0%}.")
        evidence.append(
            f"{counted(len(predictions), 'change')} of settings, each also run on Slurm."
        )
        rows = [
            [*result.config.values(), number(result.values["recorded_before"]), *_waits(result)]
            for result in predictions
        ]
        caption = "Each prediction replays the base site's jobs under the other site's settings."
        titles = ("base", "changed to", "Slurm before", "Slurm after", "predicted (spread)")
        blocks += [Heading("Predictions"), Table((*titles, "error"), rows, 2, caption)]
    if whole := [each for each in replays + predictions if "preemptions" in each.values]:
        worst = max(abs(_error(each, "mean_turnaround")) for each in whole)
        answers.append(f"With preemption or workflows, the mean turnaround is within {worst:.0%}.")
        blocks += [
            Heading("Preemption and workflows"),
            Table(_WHOLE, [*map(_whole_row, whole)], 1, _TURNAROUND),
        ]
    if forecasts:
        metrics["sites.forecast_error"] = total(forecasts, "error")
        answers.append(forecast_answer(forecasts))
        evidence.append(f"{counted(sum(each.values['jobs'] for each in forecasts), 'forecast')}.")
        blocks += forecast_blocks(forecasts)
    return Part(
        answer=" ".join(answers), evidence=" ".join(evidence), blocks=blocks, metrics=metrics
    )


_NOBODY = (
    "The Slurm and replay columns are mean waits, and the error is that of the mean. The last "
    "column is how far one job's wait is off on average. For scale, predicting no waiting at all "
    "would make that equal to the Slurm column."
)


_WHOLE = (
    "site",
    "turnaround\nin Slurm",
    "turnaround\nin the replay",
    "error",
    "preemptions\nin Slurm",
    "preemptions\nin the replay",
)
_TURNAROUND = (
    "The waits above are those for a job's first run. Its turnaround is the time from its "
    "submission to its last end, and these are means. A row with two sites is a prediction. "
    "Slurm's log counts a job once, however often it was suspended."
)


def _error(result: Result, name: str = "mean_wait") -> float:
    return float(result.values[name] / max(1, result.values[f"recorded_{name}"]) - 1)


def _whole_row(result: Result) -> list[str]:
    turnarounds, preemptions = (
        [f"{result.values[key]:,.0f}" for key in (f"recorded_{name}", name)]
        for name in ("mean_turnaround", "preemptions")
    )
    error = f"{_error(result, 'mean_turnaround'):+.0%}"
    return [" to ".join(result.config.values()), *turnarounds, error, *preemptions]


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
