"""Results that other people published, or that other programs gave.

Each folder here is a suite of its name, with `cases(study)` and `part(results)`.
"""

import pkgutil
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Annotated

from pydantic import AfterValidator

from schedbench.errors import check_choice
from schedbench.experiments.papers.referee import HEADER, Review, draw_survival
from schedbench.reporting.document import Picture, Table, bold
from schedbench.reporting.wording import counted
from schedbench.study.case import Case, Result
from schedbench.study.experiment import Experiment, Part, joined
from schedbench.study.study import Study

PAPERS = [each.name for each in pkgutil.iter_modules(__path__) if each.ispkg]
_MOSTLY = 0.99  # of the numbers must match
_COLUMNS = (
    "A claim holds if the gain recurs in nine of ten replicates with shifted arrivals. It is "
    "unsteady if it recurs in over half, and luck otherwise. Later jobs are those that the paper "
    "did not use. The longest wait is that of the paper's method. Each paper's page has the "
    "evidence."
)


def agreement(programs: dict[str, list[Result]]) -> Table:
    """How many of each program's cases matched it, when they were last measured."""
    rows = [
        (name, str(len(cases)), str(sum(not case.contradicts for case in cases)))
        for name, cases in programs.items()
        if cases
    ]
    caption = "Total waits and start times must be equal to the second."
    return Table(("program", "cases", "agree"), rows, caption=caption)


def _known(name: str) -> str:
    check_choice("reproduction", name, PAPERS)
    return name


def _cases(name: str, study: Study, chosen: tuple[str, ...]) -> Iterable[Case]:
    return import_module(f"{__name__}.{name}").cases(study) if name in chosen else ()


def _chapter(results: list[Result]) -> Part:
    own = {name: [result for result in results if result.suite == name] for name in PAPERS}
    parts = [import_module(f"{__name__}.{name}").part(own[name]) for name in own if own[name]]
    whole, reviews = joined(parts), [part for part in parts if isinstance(part, Review)]
    if not reviews:
        return replace(whole, answer=whole.evidence, evidence="")
    matched, numbers = map(sum, zip(*(each.matched for each in reviews), strict=True))
    tested = [each for each in reviews if each.survival]
    caption = (
        "Each paper's gain with shifted arrivals: it holds if it recurs in nine replicates of ten, "
        "is unsteady in over half, and is luck otherwise"
    )
    picture = Picture("claims", caption, partial(draw_survival, tested)) if tested else None
    table = Table(HEADER, [each.finding for each in reviews], len(HEADER), _COLUMNS)
    counts = f"{counted(len(reviews), 'paper')}. We match {matched:,} of their {numbers:,} numbers."
    return replace(
        whole,
        answer=_answer(matched / max(1, numbers), tested),
        evidence=f"{counts} {whole.evidence}".strip(),
        picture=picture,
        blocks=[picture or "", table, *whole.blocks],
    )


def _answer(matched: float, tested: list[Review]) -> str:
    numbers = "The numbers reproduce" if matched >= _MOSTLY else "Not all the numbers reproduce"
    claims = ", ".join(
        f"{each.paper}'s holds in {each.survival.count('holds')} of {len(each.survival)} "
        f"{each.unit}"
        for each in tested
    )
    every = all(word == "holds" for each in tested for word in each.survival)
    survive = f"{'Every' if every else 'Not every'} claim survives small shifts in arrival times"
    return f"{numbers}. {bold(survive)}: {claims}." if tested else f"{numbers}."


EXPERIMENT = Experiment(
    section="reproduction",
    params=tuple[Annotated[str, AfterValidator(_known)], ...],
    suites={name: partial(_cases, name) for name in PAPERS},
    question="Were the papers reproduced?",
    chapter=_chapter,
    place=1,
)
