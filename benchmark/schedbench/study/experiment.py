"""What an experiment gives the study: a section of params.yaml, cases, stages and a chapter."""

import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any

from schedbench.reporting.document import Block, Document, Picture
from schedbench.study.case import Case, Result
from schedbench.study.moves import Move


@dataclass(frozen=True, kw_only=True)
class Part:
    """An answer, generated from the results, and the evidence for it."""

    answer: str  # a plain sentence or two, which the front page repeats
    evidence: str = ""  # how much it rests on, such as "12 logs"
    picture: Picture | None = None  # for the front page
    blocks: Sequence[Block]
    metrics: dict[str, float] = field(default_factory=dict)  # headlines for `dvc metrics`
    files: dict[str, Document | str] = field(default_factory=dict)  # more, by path under reports/


@dataclass(frozen=True, kw_only=True)
class Experiment:
    section: str  # its key in params.yaml, and the name of its page
    params: Any  # the type of that section
    suites: Mapping[str, Callable[..., Iterable[Case]]]  # from the study and the section
    question: str
    chapter: Callable[[list[Result]], Part | None]  # from the results of its suites
    draws_on: Sequence[str] = ()  # other suites, whose results the chapter gets too
    place: int = 100  # on the front page
    stages: Mapping[str, Callable[..., None]] = field(default_factory=dict)  # of the pipeline
    traces: Callable[[Any], Iterable[str]] = lambda _: ()  # that its section names
    # For a review, from the results of its suites before and after: the schedulers that moved,
    # which stand for all its results that have a scheduler; what a reader must know before them;
    # and anything more to say.
    moves: Callable[[list[Result], list[Result]], list[Move]] | None = None
    notes: Callable[[list[Result], list[Result]], Iterable[str]] = lambda _before, _after: ()
    news: Callable[[list[Result], list[Result]], Sequence[Block]] = lambda _before, _after: ()


@cache
def experiments() -> list[Experiment]:
    home = import_module("schedbench.experiments")
    folders = [each.name for each in pkgutil.iter_modules(home.__path__) if each.ispkg]
    found = [import_module(f"{home.__name__}.{name}").EXPERIMENT for name in folders]
    return sorted(found, key=lambda each: each.place)


def joined(parts: Sequence[Part]) -> Part:
    return Part(
        answer=" ".join(filter(None, (part.answer for part in parts))),
        evidence=" ".join(filter(None, (part.evidence for part in parts))),
        blocks=[block for part in parts for block in part.blocks],
        metrics={name: value for part in parts for name, value in part.metrics.items()},
        files={path: file for part in parts for path, file in part.files.items()},
    )
