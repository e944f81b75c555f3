import warnings

import numpy as np
import pytest
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import Bbox

from schedbench.console import note_once
from schedbench.reporting.figures import label, render
from schedbench.study.report import write_reports
from schedbench.study.study import Study


@pytest.fixture
def study(tmp_path, cli, monkeypatch):
    """One scheduler's name is as long as names get."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / f"{'W' * 120}.py").write_text("def score(job, machine): return job.width")
    (tmp_path / "params.yaml").write_text(
        "format_version: 1\nbatch: {schedulers: [{policy: multifactor, weights: {age: 1}}, "
        f"{'W' * 120}.py]}}"
    )
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert cli("record").code == 0
    return tmp_path


def figures(study):
    return {file.name: file.read_bytes() for file in study.glob("reports/figures/*")}


@pytest.mark.parametrize("error", [2e-16, -1e-13, 1e-10])
def test_figures_do_not_hang_on_the_last_bits_of_their_layout(study, monkeypatch, error):
    before, solve = figures(study), ConstrainedLayoutEngine.execute

    def on_another_cpu(engine, figure):
        solve(engine, figure)
        for axes in figure.axes:
            axes.set_position(Bbox(axes.get_position(True).get_points() * (1 + error)))
            axes.set_in_layout(True)

    monkeypatch.setattr(ConstrainedLayoutEngine, "execute", on_another_cpu)
    for file in study.glob("reports/figures/*"):
        file.unlink()
    write_reports(Study(study))
    assert len(before) == 2
    assert figures(study) == before


def test_nor_on_those_of_their_data():
    values = np.random.RandomState(0).lognormal(size=(2, 300))

    def drawn(error):
        return render(lambda figure: figure.subplots(2)[0].scatter(*values * (1 + error)))

    assert drawn(0) == drawn(1e-15) != drawn(1)


def test_signs_that_the_font_lacks_get_one_note_and_no_warning(capsys):
    note_once.cache_clear()
    with warnings.catch_warnings(action="error"):
        for suffix, name in {".png": "方法", ".svg": "विधि", ".pdf": "วิธี"}.items():
            render(lambda figure, name=name: figure.suptitle(label(name)), suffix)
    (line,) = capsys.readouterr().err.splitlines()
    assert "font lacks some signs" in line


def test_a_long_name_keeps_both_its_ends():
    short = label("first/" + "x" * 200 + "/last")
    assert (short[:6], short[-5:], len(short) < 50) == ("first/", "/last", True)
