"""Protocol `blind`, shaken replicates, and what every output must say of its trace."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from schedbench import SchedbenchError, load_trace, simulate, trace_from_frame
from schedbench.learning.es.learner import first_genome, layers_of
from schedbench.nets.model_file import Model
from schedbench.traces.caveats import caveat_figures, caveats

ORACLE = "--protocol=standard"
JOBS = pd.DataFrame(
    {
        "submit": [0, 1, 2, 3, 4],
        "run": [100, 500, 30, 900, 10],
        "width": [1, 2, 1, 9, 1],
        "estimate": [200, 300, -1, 900, 10],
    }
)


def test_a_job_is_cut_at_its_request_and_no_request_is_the_longest_kept_run():
    trace = trace_from_frame(JOBS, procs=4, protocol="blind")
    assert trace.estimate.tolist() == [200, 300, 500, 10]
    assert trace.run.tolist() == [100, 300, 30, 10]
    assert (trace.cleaning["changed_run_cut"], trace.cleaning["changed_estimate_longest"]) == (1, 1)
    assert "Cutting jobs off removed 35% of the work." in caveats(trace)  # 400 of 1,140
    assert "The jobs that are too wide held 88% of the work." in caveats(trace)  # 8,100 of 9,240
    assert "raised" not in caveats(trace)


def test_predicting_one_second_is_no_oracle():
    frame = simulate(load_trace("synthetic").window(0, 2000)).to_frame().assign(estimate=1)
    told = {p: trace_from_frame(frame, procs=256, protocol=p) for p in ("standard", "blind")}
    assert np.array_equal(told["standard"].estimate, frame["run"])
    assert "raised 99" in caveats(told["standard"]) or "raised over 99" in caveats(told["standard"])
    assert set(told["blind"].estimate) == {1}


@pytest.mark.parametrize("backfill", ["easy", "conservative"])
def test_with_no_overrun_it_schedules_as_standard_does(backfill):
    blind, standard = (load_trace("synthetic", p).window(0, 2000) for p in ("blind", "standard"))
    assert np.array_equal(*(simulate(each, backfill=backfill).start for each in (blind, standard)))


@pytest.mark.parametrize(("trained", "used"), [("standard", "blind"), ("blind", "standard")])
def test_models_move_between_standard_and_blind_only(trained, used):
    model = Model(layers_of(first_genome(0, backfills=True)), "evolved-v0", trained, 0)
    starts = [
        simulate(load_trace("synthetic", p).window(0, 500), model).start for p in (trained, used)
    ]
    assert np.array_equal(*starts)
    with pytest.raises(SchedbenchError, match=f"trained under protocol {trained}"):
        simulate(load_trace("synthetic", "sc15"), model)


def test_shaking_moves_a_seeded_tenth_by_up_to_a_minute():
    trace = load_trace("synthetic")
    trace = replace(trace, submit=trace.submit + 100)
    one = trace.shaken(1)
    back = np.argsort(one.job_id)
    shifts = one.submit[back] - trace.submit
    assert (shifts.min(), shifts.max()) == (-60, 60)
    assert np.mean(shifts != 0) == pytest.approx(0.1, abs=0.002)
    assert np.array_equal(one.run[back], trace.run)
    assert (np.diff(one.submit) >= 0).all()
    assert np.array_equal(trace.window(50, 100).shaken(1).submit, one.submit[50:150])
    assert not np.array_equal(trace.shaken(2).submit, one.submit)


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"{n} {job.submit} 0 {job.run} {job.width} -1 -1 {job.width} {job.estimate}" + " -1" * 9
        for n, job in enumerate(JOBS.itertuples(), 1)
    ]
    Path("log.swf").write_text("\n".join(["; MaxProcs: 4", *rows]))
    return "log.swf"


def says_it_all(text):
    if text.startswith("<?xml"):  # Letters are drawn as shapes, each line after a comment.
        text = " ".join(re.findall("<!-- (.*) -->", text))
    words = " ".join(text.replace("\\", "").split())
    return all(
        sentence in words
        for sentence in (
            "wider than the machine (1)",
            "75% of estimates are the true run time",
            "raised 50% of estimates to the true run time",
        )
    )


@pytest.mark.parametrize("command", ["compare", "what-if"])
def test_every_saved_answer_says_what_the_console_does(cli, log, command):
    outputs = (f"--out=a.{kind}" for kind in ("md", "tex", "json", "svg", "csv"))
    result = cli(command, log, ORACLE, *outputs)
    assert says_it_all(result.err)
    assert says_it_all(result.out)
    for file in set(Path().glob("a*")) - {Path("a.csv")}:
        assert says_it_all(file.read_text("utf-8")), file
    row = pd.read_csv("a.csv").iloc[0]
    assert (row["dropped_jobs"], row["raised_estimate_share"]) == (1, 0.5)


def test_a_schedules_files_say_so_too(cli, log):
    result = cli(
        "simulate", log, ORACLE, "--json", "--gantt=g.svg", "--timeline=t.svg", "--swf=s.swf"
    )
    summary = cli("summary", log, ORACLE, "--json", "--figure=f.svg")
    for printed in (result, summary):
        facts = json.loads(printed.out)
        assert (facts["dropped_jobs"], facts["raised_estimate_share"]) == (1, 0.5)
    for name in ("g.svg", "t.svg", "s.swf", "f.svg"):
        assert says_it_all(Path(name).read_text("utf-8")), name


def test_a_title_above_the_header_is_no_dropped_job(tmp_path):
    (path := tmp_path / "jobs.csv").write_text("Our jobs\nsubmit,run,width\n0,10,1\n5,0,1\n")
    assert caveat_figures(load_trace(path, procs=4))["dropped_jobs"] == 1
