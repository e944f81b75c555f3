"""Writing reports/ from the committed results, and unrecorded/ from the rest."""

import json
from collections.abc import Collection, Iterable
from importlib import import_module
from pathlib import Path

from schedbench.reporting.chapter import Chapter
from schedbench.reporting.figures import render
from schedbench.reporting.markdown import document, escape, number, table
from schedbench.reporting.pages import PAGES
from schedbench.storage import write_file
from schedbench.study.case import Result
from schedbench.study.gate import binding, differences
from schedbench.study.records import latest_results


def write_reports(root: Path) -> None:
    results = list(latest_results(root).values())
    chapters = _chapters(results)
    files = {path: content for chapter in chapters for path, content in chapter.files.items()}
    files |= {"README.md": _front_page(chapters, results), "metrics.json": _metrics(chapters)}
    for path, content in files.items():
        write_file(
            root / "reports" / path, content if isinstance(content, str) else render(content)
        )


def write_unrecorded(root: Path, new: Collection[Result], current: Iterable[Result]) -> None:
    """The new cases, and the headline metrics of all the cases that params.yaml now asks for."""
    rows = [(result.suite, escape(result.id), _numbers(result)) for result in new]
    page = document(
        "# Cases with no record",
        "`schedbench record` accepts them into the reports." if rows else "There are none.",
        table(("suite", "case", "measured"), sorted(rows), text_columns=3) if rows else "",
    )
    write_file(root / "unrecorded/README.md", page)
    write_file(root / "unrecorded/metrics.json", _metrics(_chapters(list(current))))


def _chapters(results: list[Result]) -> list[Chapter]:
    results = sorted(results, key=lambda result: result.key)
    modules = [import_module(f"schedbench.reporting.pages.{name}") for name in PAGES]
    return [chapter for module in modules if (chapter := module.chapter(results))]


def _front_page(chapters: list[Chapter], results: list[Result]) -> str:
    answers = [
        f"**[{chapter.question}]({next(iter(chapter.files))})** {chapter.answer}"
        for chapter in chapters
    ]
    return document(
        "# Results",
        *_warnings(results),
        *answers or ["Nothing is recorded yet. Run `schedbench record`."],
        f"Generated from {len(results):,} results. Ranges in brackets are 95% intervals.",
    )


def _warnings(results: list[Result]) -> Iterable[str]:
    if wrong := [result for result in results if result.contradicts]:
        names = [f"{escape(r.id)} ({', '.join(r.contradicts)})" for r in wrong[:10]]
        yield (
            f"> **{len(wrong)} results contradict values from outside this project**, such as "
            f"{'; '.join(names)}."
        )
    if retrained := [escape(result.id) for result in results if result.retrained]:
        yield (
            f"> **The weights of {len(retrained)} learned cases changed** since they were "
            f"recorded, and these pages show the new ones: {', '.join(retrained)}."
        )
    moved = [result for result in results if result.recorded and not result.retrained]
    if moved:
        yield f"> **{len(moved)} results differ from their records.** The pages show the new ones."
        rows = [
            (
                escape(result.id),
                escape(next(differences(binding(result.recorded or {}), result.values), "")),
            )
            for result in moved
        ]
        yield table(("case", "first difference"), rows, text_columns=2)


def _numbers(result: Result) -> str:
    numbers = [(k, v) for k, v in result.values.items() if isinstance(v, int | float)]
    return ", ".join(f"{name} {number(value)}" for name, value in numbers[:8])


def _metrics(chapters: list[Chapter]) -> str:
    metrics = {name: value for chapter in chapters for name, value in chapter.metrics.items()}
    return (
        json.dumps({name: float(f"{value:.5g}") for name, value in metrics.items()}, indent=2)
        + "\n"
    )
