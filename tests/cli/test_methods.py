"""`compare --row`, `tune` and `check`, and the examples as cases of a study."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import pytest

from schedbench import load_trace, simulate
from schedbench.batch.comparison import contest as comparison
from schedbench.traces.swf_writer import write_swf

EXAMPLES = Path(__file__).parents[2] / "examples"

ONCE = ("--replicates=0", "--json")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "examples"))
    write_swf(load_trace("synthetic").with_load(2).window(0, 1000), "log.swf")


def answer(result):
    assert result.code == 0, result.err
    return json.loads(result.out)


def test_rows_have_labels_options_and_the_shared_flags(cli):
    rows = "a=b: c: backfill=relaxed.py:backfill(slack=2), policy=f1", "plain:"
    flags = "--only", "--baseline=plain", "--estimates=history", "--split=test", "--load=110%"
    found = answer(cli("compare", "log.swf", *(f"--row={row}" for row in rows), *flags, *ONCE))
    jobs = load_trace("log.swf").part("test").with_load(1.1)
    own = simulate(jobs, "f1", "relaxed.py:backfill(slack=2)", estimates="history")
    slowdowns = {row["policy"]: row["mean_bsld"] for row in found["ranking"]}
    plain = simulate(jobs, estimates="history")
    assert slowdowns == {"a=b: c": own.metrics.mean_bsld, "plain": plain.metrics.mean_bsld}


def test_each_example_is_one_entry_of_a_study_and_the_agent_is_ranked(cli, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["agent.py", "256"])
    runpy.run_path("agent.py", run_name="__main__")
    Path("params.yaml").write_text(
        """
        format_version: 1
        traces: [{name: busy, path: log.swf}]
        batch:
          schedulers:
            - {estimates: predictor.py:Predictor, params: {refit_every: 100}}
            - {backfill: relaxed.py:backfill, params: {slack: 1.2}}
            - {algorithm: inspector.py:Algorithm}
            - {algorithm: agent.py:agent}
        """
    )
    assert cli("record").out.startswith("7 new.")
    page = Path("reports/traces/busy.md").read_text("utf-8")
    assert "fcfs + relaxed.py:backfill, slack 1.2" in page
    assert "predictor.py:Predictor, refit every 100 |" in page.partition("mean accuracy")[2]
    whole = Path("reports/batch.md").read_text("utf-8").partition("Which whole scheduler?")[2]
    assert "inspector.py:Algorithm" in whole
    assert "agent.py:agent" in whole

    command = "compare", "synthetic", "--jobs=300", "--row=mine: algorithm=agent.py:agent", "--json"
    found = answer(cli(*command))
    assert len(found["ranking"]) == 8
    assert "mine: It was trained on 300 of these 300 jobs" in found["caveats"][-1]


def test_a_study_runs_on_a_variant_of_a_trace(cli):
    traces = "[log.swf, {name: busier, of: log, load: 1.5, shake: 3}]"
    Path("params.yaml").write_text(f"format_version: 1\ntraces: {traces}\nbatch: {{}}")
    assert cli("record").code == 0
    record = json.loads(Path("suites/recorded/batch/busier.json").read_text())["cases"]
    expected = simulate(load_trace("log.swf").shaken(3).with_load(1.5)).metrics.total_wait
    assert record["busier/fcfs/easy"]["values"]["total_wait"] == expected


def test_tuning_chooses_on_validation_and_runs_only_its_choice_on_the_test_part(cli, monkeypatch):
    runs, measure = [], comparison._measure
    monkeypatch.setattr(
        comparison, "_measure", lambda *task: runs.append(task[0]._offset) or measure(*task)
    )
    Path("p.py").write_text(
        "class P:\n def __init__(s, k=1): s.k = k\n def predict(s, j): return j.request / s.k"
    )
    found = answer(cli("tune", "log.swf", "--estimates=p.py:P", "--param=k=1,2,3,5,8,13,21", *ONCE))
    assert [runs.count(first) for first in (0, 600, 700)] == [8, 6, 3]

    def slowdown(part, k):
        return simulate(
            load_trace("log.swf").part(part), estimates=f"p.py:P(k={k})"
        ).metrics.mean_bsld

    finalists = sorted([1, 2, 3, 5, 8, 13, 21], key=lambda k: slowdown("train", k))[:5]
    best = min(finalists, key=lambda k: slowdown("validation", k))
    tuned = next(row for row in found["ranking"] if row["policy"] == "tuned")
    assert (found["params"], tuned["mean_bsld"]) == ({"k": best}, slowdown("test", best))


@pytest.mark.parametrize(
    ("code", "kind", "failed"),
    [
        ("def f(job, machine): return job.estimate", "policy", []),
        ("def f(job, room): return job.width <= room.extra", "backfill", []),
        (
            "import os\ndef f(job): return os.urandom(1)[0] * 100",
            "estimates",
            ["deterministic", "compiled", "afresh"],
        ),
        (
            "class f:\n n = []\n def predict(s, job):\n  s.n.append(1)\n  return len(s.n)",
            "estimates",
            ["compiled"],
        ),
    ],
)
def test_check(cli, code, kind, failed):
    Path("m.py").write_text(code)
    result = cli("check", "m.py:f", "--trace=log.swf")
    title, *lines = result.out.splitlines()
    noes = [line for line in lines if "  no" in line]
    assert (f"as {kind}" in title, len(lines), result.code) == (True, 4, int(len(failed) > 1))
    assert all(word in line for word, line in zip(failed, noes, strict=True))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", "log.swf", "--row=policy=sjf"], "Cannot read the row"),
        (["compare", "log.swf", "--row=a: depth=x"], "depth must be a whole number"),
        (["compare", "log.swf", "--row=a:", "--row=a:"], "Two rows have one label"),
        (["compare", "log.swf", "--row=a: backfill=relaxed.py", "--out=relaxed.py"], "inputs"),
        (["compare", "log.swf", "--load=1.2"], "must be a percentage"),
        (["tune", "log.swf"], "nothing to tune"),
        (["tune", "log.swf", "--backfill=relaxed.py", "--param=slak=1,2"], "There are: slack"),
        (["train", "log.swf", "--backfill=relaxed.py"], "Training takes only the names"),
    ],
)
def test_a_mistake_is_named(cli, arguments, message):
    result = cli(*arguments)
    assert (result.code, message in result.err) == (1, True), result.err


def test_a_parameter_that_is_named_twice_gets_both_lists_and_a_barred_log_is_named(cli):
    Path("p.py").write_text("def score(job, machine, k=1.0): return job.estimate - k * job.wait")
    flags = "--policy=p.py", "--param=k=7", "--param=k=0..1", *ONCE
    found = answer(cli("tune", "log.swf", *flags))
    assert {*found["candidates"]} == {f"k={k}" for k in (7, 0.0, 0.25, 0.5, 0.75, 1.0)}
    assert "barred from the leaderboard" in found["caveats"][0]
