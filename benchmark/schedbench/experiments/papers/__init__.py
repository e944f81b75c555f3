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
from schedbench.experiments.papers.referee import HEADER, Review
from schedbench.reporting.document import Table
from schedbench.study.case import Case, Result
from schedbench.study.experiment import Experiment, Part, joined
from schedbench.study.study import Study

PAPERS = [each.name for each in pkgutil.iter_modules(__path__) if each.ispkg]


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
    whole, findings = joined(parts), [part.finding for part in parts if isinstance(part, Review)]
    caption = "Each paper's page has the evidence, and says how each column was measured."
    opening = [Table(HEADER, findings, len(HEADER), caption)] if findings else []
    return replace(whole, blocks=[*opening, *whole.blocks])


EXPERIMENT = Experiment(
    section="reproduction",
    params=tuple[Annotated[str, AfterValidator(_known)], ...],
    suites={name: partial(_cases, name) for name in PAPERS},
    question="Were the papers reproduced?",
    chapter=_chapter,
    place=1,
)
