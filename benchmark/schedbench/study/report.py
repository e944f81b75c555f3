"""Writing reports/ from the latest results of the cases that params.yaml asks for."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from schedbench.console import note
from schedbench.plugins.fingerprint import fingerprint
from schedbench.reporting.document import Alert, Block, Document, Table, bold, code, link
from schedbench.reporting.figures import Drawing, render
from schedbench.reporting.provenance import MADE_WITH
from schedbench.reporting.wording import number
from schedbench.reporting.writers import as_markdown
from schedbench.storage import write_file
from schedbench.study.case import Result, Results
from schedbench.study.experiment import Experiment, Part, experiments
from schedbench.study.gate import departures
from schedbench.study.records import UNRECORDED, current_results, read_results
from schedbench.study.study import Study

Chapters = list[tuple[Experiment, Part]]
# dvc.yaml names these, so they must exist even in a study with no batch results.
_ALWAYS = ("table.tex", "plots/wait-by-width.csv", "plots/slowdown-by-week.csv")
_TABLES = ("table.md", "table.tex")
_PICTURES = 2  # on the front page
_TERMS = (
    f"A job's {bold('slowdown')} is its wait plus its run time, divided by its run time. "
    f"Schedulers are ranked by its mean. {bold('FCFS with EASY')} is the usual scheduler: first "
    f"come, first served, with small jobs let into gaps. A {bold('replicate')} is a copy of a log "
    f"with slightly shifted arrival times, which tells a real gain from luck. A {bold('guard')} "
    "puts any job first that has waited a given time."
)
# A README quotes a report between <!-- reports/NAME --> and <!-- end -->.
_QUOTED = re.compile(r"(<!-- reports/(\S+) -->\n)(.*?)(?=<!-- end -->)", re.DOTALL)


def write_reports(study: Study, drawn: Results | None = None) -> None:
    """Write reports/. Given the results that it shows now, only figures that move are `drawn`."""
    root, results = study.root, current_results(study.root, study.every_case)
    new = [*read_results(root / UNRECORDED).values()]
    files = _files(results, sum(result.key in results for result in new))
    old = {} if drawn is None else files if drawn == results else _files(drawn, 0)
    for name, content in files.items():
        path = root / "reports" / name
        if name in _TABLES and _is_the_users(path):
            note(f"Kept {path}, which schedbench did not write. Move it to get the study's table.")
        elif isinstance(content, str):
            write_file(path, content)
        elif not (path.exists() and name in old and _same(content, old[name])):
            write_file(path, render(content))
    if (readme := root / "README.md").is_file():
        text = readme.read_text("utf-8", "surrogateescape")
        filled = _QUOTED.sub(lambda found: f"{found[1]}{files.get(found[2], found[3])}", text)
        if filled != text:
            write_file(readme, filled.encode("utf-8", "surrogateescape"))
    _write_unrecorded(root, new)
    write_file(root / "unrecorded/metrics.json", str(files["metrics.json"]))  # Format 1 names it.


def _write_unrecorded(root: Path, new: Collection[Result]) -> None:
    rows = sorted((result.suite, result.id, _numbers(result)) for result in new)
    accept = f"{code('schedbench record')} accepts them."
    table = Table(("suite", "case", "measured"), rows, 3, accept)
    page = Document("Cases with no record", [table if rows else "There are none."])
    write_file(root / "unrecorded/README.md", as_markdown(page))


def _is_the_users(path: Path) -> bool:
    """Studies of format 1 had no table, so people may keep one of their own under its name."""
    text = path.read_bytes() if path.is_file() else b""
    return bool(text) and MADE_WITH.encode() not in text


def _same(drawing: Drawing, earlier: Drawing | str) -> bool:
    return drawing is earlier or fingerprint(drawing) == fingerprint(earlier)


def _chapters(results: Iterable[Result]) -> Chapters:
    results = sorted(results, key=lambda result: result.key)
    owned = [(each, [r for r in results if r.suite in each.suites]) for each in experiments()]
    return [
        (each, part)
        for each, own in owned
        if own and (part := each.chapter(own + [r for r in results if r.suite in each.draws_on]))
    ]


def _files(results: Results, unrecorded: int) -> dict[str, str | Drawing]:
    chapters = _chapters(results.values())
    pages: dict[str, Document | str] = {
        "README.md": _front_page(chapters, [*results.values()], unrecorded),
        "metrics.json": _metrics(chapters),
    }
    pages |= dict.fromkeys(_ALWAYS, "")
    for each, part in chapters:
        evidence = part.evidence and f"{bold('Evidence:')} {part.evidence}"
        pages[f"{each.section}.md"] = Document(each.question, [part.answer, evidence, *part.blocks])
        pages |= part.files
    files: dict[str, str | Drawing] = {}
    for path, page in pages.items():
        if isinstance(page, Document):
            files |= {f"figures/{picture.name}.svg": picture.draw for picture in page.pictures}
            folder = "../" * path.count("/") + "figures"
            page = as_markdown(page, {p.name: f"{folder}/{p.name}.svg" for p in page.pictures})
        files[path] = page
    return files


def _front_page(chapters: Chapters, results: list[Result], unrecorded: int) -> Document:
    rows = [
        (bold(link(each.question, f"{each.section}.md")), part.answer, part.evidence)
        for each, part in chapters
    ]
    pictures = [part.picture for _, part in chapters if part.picture][:_PICTURES]
    accept = (
        f"Results with no record yet: {unrecorded:,}. {code('schedbench record')} accepts them."
    )
    blocks = [
        *_warnings(results),
        Alert(accept) if unrecorded else "",
        *(
            (_TERMS, Table(("question", "answer", "evidence"), rows, 3))
            if rows
            else [f"Nothing is measured yet. Run {code('dvc repro')}."]
        ),
        *(block for picture in pictures for block in (f"{picture.caption}.", picture)),
        f"Generated from {len(results):,} results. Each question links to its page.",
    ]
    return Document("Results", blocks)


def _warnings(results: list[Result]) -> Iterator[Block]:
    if wrong := [f"{r.id} ({', '.join(r.contradicts)})" for r in results if r.contradicts]:
        fact = bold(f"{len(wrong)} results contradict values from outside this project")
        yield Alert(f"{fact}, such as {'; '.join(wrong[:10])}.")
    if retrained := [result.id for result in results if result.retrained]:
        yield Alert(
            f"{bold(f'The weights of {len(retrained)} learned cases changed')} since they were "
            f"recorded, and these pages show the new ones: {', '.join(retrained)}."
        )
    if moved := [
        (result.id, str(departures(result.recorded, result)[0]))
        for result in results
        if result.recorded and not result.retrained
    ]:
        fact = bold(f"Results that differ from their records: {len(moved):,}.")
        yield Alert(f"{fact} The pages show the new ones.")
        yield Table(("case", "first difference"), moved, 2)


def _numbers(result: Result) -> str:
    numbers = [(k, v) for k, v in result.values.items() if isinstance(v, int | float)]
    return ", ".join(f"{name} {number(value)}" for name, value in numbers[:8])


def _metrics(chapters: Chapters) -> str:
    metrics = {k: float(f"{v:.5g}") for _, part in chapters for k, v in part.metrics.items()}
    return json.dumps(metrics, indent=2) + "\n"
