"""What one question contributes to the reports."""

from dataclasses import dataclass, field

from schedbench.reporting.figures import Drawing


@dataclass(frozen=True, kw_only=True)
class Chapter:
    question: str
    answer: str  # for the front page: a sentence or two of markdown, generated from the results
    files: dict[str, str | Drawing]  # by path under reports/; the first is the chapter's page
    metrics: dict[str, float] = field(default_factory=dict)  # headlines for `dvc metrics`


@dataclass(frozen=True, kw_only=True)
class Part:
    """A section of a chapter's page."""

    answer: str
    text: str
    metrics: dict[str, float]
    figures: dict[str, Drawing] = field(default_factory=dict)
