"""`compare` by another metric and by groups of jobs, and `tune` under the starvation rule."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import schedbench
from schedbench import SchedbenchError, compare, simulate
from schedbench.traces.synthetic import synthetic_trace

TRACE = synthetic_trace(8000, seed=2)
KINDS = ("width", "run", "user", "week")


def test_groups_have_the_waits_of_their_own_jobs():
    result = compare({"saf": "saf"}, TRACE, replicates=0, by=KINDS)
    own, base = (simulate(TRACE, policy).to_frame() for policy in ("saf", "fcfs"))
    for kind in KINDS:
        groups = result.to_frame(by=kind)
        assert groups.jobs.sum() == len(TRACE)
        assert (groups.jobs * groups.mean_wait).sum() == pytest.approx(own.wait.sum())
    serial = result.to_frame(by="width").iloc[0]
    assert (serial.group, serial.mean_wait) == ("1", pytest.approx(own.wait[own.width == 1].mean()))
    ratio = own.bsld[own.width == 1].mean() / base.bsld[base.width == 1].mean()
    assert serial.slowdown_ratio_low < serial.slowdown_ratio == pytest.approx(ratio)


def test_a_job_stays_in_its_group_when_a_replicate_reorders_the_jobs(tmp_path):
    result = compare({"saf": "saf"}, TRACE, replicates=3, by=["width", "week"])
    frames = [simulate(TRACE.shaken(seed), "saf").to_frame() for seed in range(3)]
    widths = result.to_frame(by="width")
    assert widths.mean_wait[0] == pytest.approx(
        np.mean([f.wait[f.width == 1].mean() for f in frames])
    )
    assert (widths.wait_ratio.iloc[0] < 1, widths.wait_ratio.iloc[-1] > 1) == (True, True)
    assert result.to_frame(by="week").wait_ratio_low.notna().all()
    assert tmp_path / "a-groups.svg" in result.save(tmp_path / "a.md")
    with pytest.raises(SchedbenchError, match="no groups by user"):
        result.to_frame(by="user")


@pytest.mark.parametrize("metric", ["mean_wait", "p95_wait", "utilization"])
def test_another_metric_ranks_and_gets_an_interval(metric):
    rows = compare({"none": {"backfill": "none"}}, TRACE, metric=metric, replicates=3).to_frame()
    assert (rows.label[0], rows.verdict[1]) == ("fcfs", "worse")
    assert rows.low[1] < rows.ratio[1] == pytest.approx(rows[metric][1] / rows[metric][0])


def test_the_command_names_its_inputs_and_its_mistakes(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my.py").write_text(code := "def score(job, machine):\n    return job.estimate\n")
    flags = "synthetic", "--jobs=900", "--only", "--policy=my.py:score", "--replicates=0"
    data = json.loads(cli("compare", *flags, "--by=width,run", "--json", "--out=a.tex").out)
    digest = hashlib.sha256(code.encode()).hexdigest()
    assert (data["schedbench"], data["inputs"]) == (schedbench.__version__, {"my.py": digest})
    assert digest[:12] in Path("a.tex").read_text()
    assert {each["by"] for each in data["groups"]} == {"width", "run"}
    assert "Choose from: width, run, user, week" in cli("compare", *flags, "--by=size").err
    assert "Unknown metric 'jobs'" in cli("compare", *flags, "--metric=jobs").err


def test_tuning_keeps_to_the_starvation_rule(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my.py").write_text(
        "def score(job, machine, ageing=1.0):\n"
        "    return job.estimate * job.width - ageing * job.wait\n"
    )
    flags = "synthetic", "--policy=my.py:score", "--replicates=0", "--baseline=sjf", "--json"

    def tuned(*more):
        return json.loads(cli("tune", *flags, "--param=ageing=0,1000", *more).out)

    assert tuned()["params"] == {"ageing": 0}
    kept = tuned("--starvation-free")
    assert (kept["params"], kept["starving"]) == ({"ageing": 1000}, ["ageing=0"])
    refused = cli("tune", *flags, "--param=ageing=0", "--starvation-free")
    assert "No candidate is starvation-free on the train part" in refused.err
