"""The docs' pages, each followed from top to bottom in an empty folder."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from schedbench.traces.catalogue import catalogue
from tests.slurm.fake_slurm import put_on_path
from tests.steering.test_steer import put_cluster_on_path
from tests.traces.samples import SLURM_QUIRKS

ROOT = Path(__file__).parents[1]
FILES = {"yaml": "params.yaml", "json": "job.json", "csv": "jobs.csv"}
BRIEFLY = {"train": "--set=generations=2", "--train": "--train-steps=500"}
PYTEST = [sys.executable, "-m", "pytest", "suites/", "--benchmark-only"]


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        program, *arguments = shlex.split(line.replace("$LOGS", "synthetic"), comments=True)
        if program.startswith("LOGS="):
            assert set(program.removeprefix("LOGS=").split()) <= set(catalogue())
        elif program == "schedbench":
            result = cli(*arguments, *(flag for word, flag in BRIEFLY.items() if word in arguments))
            assert result.code == 0, (line, result.err)
        elif "sacct" in arguments:
            shutil.copy(SLURM_QUIRKS, arguments[-1])
        elif program in ("cp", "sed"):
            subprocess.run([program, *arguments], check=True)
        elif program == "pytest":
            assert arguments == PYTEST[3:]
            subprocess.run(PYTEST, check=True)
        else:
            script, _, target = arguments
            Path(target).write_bytes(subprocess.check_output([sys.executable, script]))

    def follow(page):
        text, names = (ROOT / page).read_text("utf-8"), {}
        for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
            if language == "sh":
                for line in code.replace("\\\n", "").splitlines():
                    run(line)
            elif language in FILES and not code.startswith("- "):
                Path(FILES[language]).write_text(code)
            elif code.startswith("def score"):
                Path("my.py").write_text(code)
            elif language == "python":
                exec(code, names)

    return follow


def test_a_researchers_policy_ends_up_recorded_reported_and_tested(follow):
    follow("docs/your-policy.md")
    policy = Path("my.py")
    assert policy.read_text() == (ROOT / "examples" / "my.py").read_text()
    assert all(Path(name).stat().st_size for name in ("ranking.pdf", "gantt.svg", "mine.swf"))
    assert Path("ranking.tex").read_text("utf-8").count("begin{tabular}") == 1
    assert any("my.py:score" in page.read_text("utf-8") for page in Path("reports").rglob("*.md"))

    policy.write_text(policy.read_text().replace("0.5", "0.4"))
    checked = subprocess.run(PYTEST, capture_output=True, text=True)
    assert checked.returncode == 1
    assert "my.py:score/easy has changed" in checked.stdout


def test_an_administrators_site_and_log_end_up_in_reports(follow, tmp_path, monkeypatch):
    put_on_path(tmp_path / "bin", monkeypatch)
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)
    follow("docs/your-cluster.md")
    assert "sacctmgr modify qos normal" in Path("limits.md").read_text("utf-8")
    page = Path("what-if.md").read_text("utf-8")
    assert page.index("where the log recorded") < page.index("fair_share=1000 procs=160 load=120%")
    figures = re.findall(r"!\[.*\]\((.*)\)", page)
    assert len(figures) == 3
    assert all(Path(name).is_file() for name in figures)


def test_a_policy_is_tried_on_a_site_and_then_on_a_cluster(follow, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "suites/sites/C", "site")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    put_cluster_on_path(tmp_path, monkeypatch)
    follow("docs/steering.md")
    assert "sprio" in Path("calls").read_text()


@pytest.mark.parametrize("page", ["learning", "placement", "packing", "dispatch", "logs", "python"])
def test_the_examples_of_a_reference_page_run(follow, page, tmp_path, monkeypatch):
    monkeypatch.setenv("SCHEDBENCH_TRACE_DIR", str(tmp_path))
    Path("jobs.csv").write_text("queued,runtime,nodes,limit,owner\n0,60,1,5,ann")
    follow(f"docs/{page}.md")
