import csv
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from schedbench.reporting.document import Document, Table
from schedbench.reporting.writers import as_csv, as_latex, as_markdown, as_text

NAMES = [
    "[red]a[/red]", "*a* | `b`", "<b>&amp;", "\\input{x}", "$a_b^c$ 5% #1 ~", "=1+1", "-a--b",
    "@größe", '"a", b',
]  # fmt: skip


def document(names):
    table = Table(["user", "mean\nwait"], [[name, "1"] for name in names], caption=names[0])
    records = [{"user": name, "change": -1} for name in names]
    return Document("Users", [table], records=lambda: records)


def test_names_are_plain_text_in_markdown():
    tokens = MarkdownIt().enable("table").parse(as_markdown(document(NAMES)))
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert set(NAMES) <= {child.content for child in inline}


def test_names_are_plain_and_aligned_in_the_terminal():
    text = as_text(document([*NAMES, "a\x1b[2J\nb"]))
    assert all(name in text for name in NAMES)
    assert "\x1b" not in text
    assert len({len(line) for line in text.split("\n\n")[-1].splitlines()}) == 1


def test_names_are_no_formulas_in_csv_and_numbers_stay_numbers():
    rows = list(csv.DictReader(as_csv([*document(NAMES).records()]).splitlines()))
    assert [row["user"] for row in rows] == ["'" * (name[0] in "=-@") + name for name in NAMES]
    assert {row["change"] for row in rows} == {"-1"}


def test_names_are_escaped_in_latex():
    assert r"\textbackslash{}input\{x\} & 1 \\" in as_latex(document(NAMES))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_with_no_package(tmp_path):
    page = (
        r"\documentclass{article}\begin{document}" + as_latex(document(NAMES)) + r"\end{document}"
    )
    (tmp_path / "page.tex").write_text(page, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "page.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
