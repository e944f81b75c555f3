"""The forecasts' part of the sites report."""

from functools import partial

import numpy as np

from schedbench.experiments.sites.forecasts import CUTS, WIDTHS
from schedbench.reporting.document import Block, Heading, Picture, Table
from schedbench.reporting.figures import COLOURS, GREY, Figure
from schedbench.reporting.wording import NOTHING, number
from schedbench.study.case import Result

_USUAL = WIDTHS.index(0.8)
_ERRORS = ("error", "error_of_constant", "error_of_now", "error_of_squeue")
_TITLES = (
    "site",
    "jobs",
    "forecast",
    "best\nconstant",
    "now",
    "squeue\n--start",
    "inside the\n80% range",
)
_METHOD = (
    "A forecast sees a site only as it stood at one moment, and says when each waiting job will "
    f"start. A log is cut at {CUTS} evenly spaced moments, unless exports were made while the site "
    "ran. Only such live exports have Slurm's own estimates, from squeue --start."
)
_CAPTION = (
    "The four middle columns are mean errors of the start, in seconds. The best constant gives "
    "every job of a site the median of the real times left, which only hindsight knows. The guess "
    "now is that every job starts at once. squeue is scored on the jobs for which it gave a time."
)


def total(results: list[Result], name: str) -> float:
    """The mean over all their jobs."""
    return float(
        np.average([r.values[name] for r in results], weights=[r.values["jobs"] for r in results])
    )


def inside(results: list[Result]) -> list[float]:
    """The share of real starts within each of the ranges."""
    jobs = sum(each.values["jobs"] for each in results)
    return [*np.sum([each.values["inside"] for each in results], axis=0) / jobs]


def forecast_answer(results: list[Result]) -> str:
    ratio = total(results, "error") / max(1, total(results, "error_of_constant"))
    return (
        f"A forecast of a job's start has {ratio:.0%} of the error of the best constant guess, "
        f"and {inside(results)[_USUAL]:.0%} of starts fall in its 80% range."
    )


def forecast_blocks(results: list[Result]) -> list[Block]:
    rows = [_row(each.config["site"], [each]) for each in results]
    return [
        Heading("Forecasts"),
        _METHOD,
        Table(_TITLES, [*rows, _row("all", results)], 1, _CAPTION),
        Picture("forecasts", "How often a start falls in its range", partial(_draw, results)),
    ]


def _row(name: str, results: list[Result]) -> list[str]:
    errors = (
        number(total(results, key)) if all(key in r.values for r in results) else NOTHING
        for key in _ERRORS
    )
    jobs = sum(each.values["jobs"] for each in results)
    return [name, f"{jobs:,}", *errors, f"{inside(results)[_USUAL]:.0%}"]


def _draw(results: list[Result], figure: Figure) -> None:
    axes, stated = figure.subplots(), 100 * np.array(WIDTHS)
    axes.plot([0, 100], [0, 100], "--", color=GREY, linewidth=0.8, label="as often as stated")
    for place, each in enumerate(results):
        name = "one site" if not place else None
        axes.plot(stated, 100 * np.array(inside([each])), color=COLOURS[0], alpha=0.25, label=name)
    axes.plot(stated, 100 * np.array(inside(results)), "o-", color=COLOURS[1], label="all sites")
    axes.set(xlim=(0, 100), ylim=(0, 100), xlabel="The range's stated chance, in %")
    axes.set_ylabel("Real starts inside it, in %")
    axes.legend(loc="upper left")
