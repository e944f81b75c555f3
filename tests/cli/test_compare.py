import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from schedbench import load_trace, simulate
from schedbench.traces.swf_writer import write_swf
from tests.traces.samples import THREE_JOBS, job, swf

WINDOW = ("synthetic", "--jobs", 2000)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my.py").write_text("def score(job, machine):\n    return job.estimate\n")
    Path("log.swf").write_text(THREE_JOBS)


def ranking(result):
    assert result.code == 0, result.err
    return {row["policy"]: row for row in json.loads(result.out)["ranking"]}


def test_policies_are_ranked_by_what_simulate_gives(cli):
    flags = "--policy=my.py:score", "--baseline=sjf", "--replicates=0", "--json"
    rows = ranking(cli("compare", *WINDOW, *flags))
    trace = load_trace("synthetic").window(0, 2000)
    for policy, row in rows.items():
        assert simulate(trace, policy).metrics.as_dict().items() <= row.items()
        assert row["ratio"] == pytest.approx(row["mean_bsld"] / rows["sjf"]["mean_bsld"])
    slowdowns = [row["mean_bsld"] for row in rows.values()]
    assert (len(rows), slowdowns) == (8, sorted(slowdowns))
    verdicts = [rows[policy]["verdict"] for policy in ("sjf", "my.py:score", "fcfs")]
    assert verdicts == ["baseline", "no clear difference", "worse"]


def test_traces_combine_by_geometric_mean_even_with_one_name(cli):
    for folder, start in (("a", 0), ("b", 3000)):
        write_swf(load_trace("synthetic").window(start, 1000), f"{folder}/log.swf")
    result = cli("compare", "a/log.swf", "b/log.swf", "--policy=f2", "--only", "--json")
    first, second = (
        next(row for row in rows if row["policy"] == "f2")
        for rows in json.loads(result.out)["traces"].values()
    )
    for name in ("ratio", "mean_bsld", "p99_wait"):
        assert ranking(result)["f2"][name] == pytest.approx((first[name] * second[name]) ** 0.5)


def test_a_tiny_or_idle_trace_gets_no_interval(cli):
    Path("idle.swf").write_text(swf(job(1)))
    result = cli("compare", "log.swf", "idle.swf", "--json", "--out=chart.png")
    assert (ranking(result)["sjf"]["ratio_low"], ranking(result)["sjf"]["jobs"]) == (None, 4)
    assert "too little data" in cli("compare", "idle.swf").out


def test_files_agree_with_stdout_and_a_resumed_run_with_both(cli):
    command = ("compare", *WINDOW, "--only", "--policy=f1", "--json", "--resume=journal")
    first = cli(*command, "--out=a.json", "--out=a.csv", "--out=new/a b.md")
    assert Path("a.json").read_text() == first.out
    rows = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert {row["policy"]: float(row["ratio"]) for row in rows} == {
        policy: row["ratio"] for policy, row in ranking(first).items()
    }
    assert "(a%20b-ranking.svg)" in Path("new/a b.md").read_text()
    assert Path("new/a b-ranking.svg").is_file()
    again = cli(*command)
    assert (again.out, "2 of 2" in again.err) == (first.out, True)


def test_exact_estimates_are_labelled(cli):
    assert "oracle" in cli("compare", "log.swf", "--only", "--estimates=exact").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out=log.swf"], "one of the inputs"),
        (["--policy=my.py:score", "--resume=my.py"], "one of the inputs"),
        (["--out=a.csv", "--resume=a.csv"], "two outputs"),
        (["--out=a.csv", "--out=a.docx"], "end its name in .md"),
        (["--out=."], "is a folder"),
        (["--out=a.csv", "--policy=my.py:scor"], "has no function 'scor'"),
        (["--out=a.csv", "--baseline=best"], "Unknown policy 'best'"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(cli, options, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = cli("compare", "log.swf", *options)
    assert (result.code, result.out, message in result.err) == (1, "", True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_one_file_that_cannot_be_written_leaves_none(cli):
    assert cli("compare", "log.swf", "--only", "--out=a.csv", "--out=my.py/a.json").code == 1
    assert sorted(path.name for path in Path().iterdir()) == ["log.swf", "my.py"]


def test_only_a_chart_needs_an_extra():
    script = """
import sys
sys.modules.update(dict.fromkeys(["matplotlib", "torch", "dvc", "dask", "pytest", "gymnasium"]))
from schedbench.cli.main import main
for command in ("compare", "what-if"):
    for out in ("a.md", "a.png"):
        try:
            main([command, "log.swf", "--out", out])
        except SystemExit as stop:
            print("exit", stop.code)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    exits = [line for line in result.stdout.splitlines() if line.startswith("exit")]
    assert exits == ["exit 0", "exit 1"] * 2, result.stderr
    assert "'plot' extra" in result.stderr
    assert "![" not in Path("a.md").read_text("utf-8")
