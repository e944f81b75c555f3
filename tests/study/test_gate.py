"""The suites, run as people run them, in a small study of their own."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from schedbench import load_trace, simulate
from schedbench.study import recording
from schedbench.study.case import Case, Expected
from schedbench.study.gate import faults
from schedbench.study.records import result_of
from schedbench.study.study import Study
from schedbench.traces.swf_writer import write_swf
from schedbench.traces.synthetic import synthetic_trace

SUITES = Path(__file__).parents[2] / "suites"
PARAMS = "format_version: 2\ntraces: [one.swf, two.swf]\nbatch: {replicates: 2, schedulers: [%s]}"


@pytest.fixture
def study(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SCHEDBENCH_STRICT", raising=False)
    (tmp_path / "suites").mkdir()
    for name in ("conftest.py", "test_batch.py"):
        shutil.copy(SUITES / name, tmp_path / "suites")
    for seed, name in enumerate(("one.swf", "two.swf")):
        write_swf(synthetic_trace(600, seed=seed), tmp_path / name)
    (tmp_path / "params.yaml").write_text(PARAMS % "f1")
    assert cli("record").out.startswith("8 new.")
    return tmp_path


def run_suites(*arguments, **environment):
    command = [sys.executable, "-m", "pytest", "suites/", "--benchmark-only", "-q", *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def committed(study):
    files = [*study.glob("reports/**/*.*"), *study.glob("suites/recorded/**/*.json")]
    return {file: file.read_bytes() for file in files}


def test_a_changed_record_turns_the_suite_red_until_it_is_recorded_again(study, cli):
    before, file = committed(study), study / "suites/recorded/batch/one.json"
    records = json.loads(file.read_text())
    values = records["cases"]["one/f1/easy"]["values"]
    true, values["total_wait"] = values["total_wait"], values["total_wait"] + 1
    file.write_text(tampered := json.dumps(records))

    code, output = run_suites()
    assert code == 1
    assert f"total_wait: recorded {true + 1}, measured {true}, difference -1" in output
    assert file.read_text() == tampered
    assert "one/f1/easy" in (study / "reports/README.md").read_text()

    assert run_suites("-k", "two")[0] == 0
    assert "one/f1/easy" in (study / "reports/README.md").read_text()

    assert "1 changed" in cli("record").out
    assert committed(study) == before


def test_a_run_of_some_cases_redraws_only_the_figures_that_move(study):
    file = study / "suites/recorded/batch/one.json"
    records = json.loads(file.read_text())
    records["cases"]["one/f1/easy"]["values"]["outcome"]["max_wait"] *= 2
    file.write_text(json.dumps(records))
    for figure in (figures := sorted(study.glob("reports/figures/*"))):
        figure.write_text("old")

    def redrawn(keyword):
        run_suites("-k", keyword)
        return [figure.stem for figure in figures if figure.read_text() != "old"]

    assert redrawn("two") == []
    assert redrawn("one and f1") == ["batch", "trace-one"]


def test_new_cases_change_no_record_and_missing_traces_no_report(study):
    before = committed(study)
    (study / "params.yaml").write_text(PARAMS % "f1, saf")
    (study / "two.swf").unlink()

    code, output = run_suites("--benchmark-json", "timings.json")  # as the pipeline does
    assert code == 0
    assert len(json.loads((study / "timings.json").read_text())["benchmarks"]) == 5
    assert "Checked 4 recorded results" in output
    assert "Could not check 4 recorded results" in output
    assert "new: one/saf/easy" in output
    assert "one/saf/easy" in (study / "unrecorded/README.md").read_text()
    assert "Results with no record yet: 1." in (study / "reports/README.md").read_text()
    assert all(file.read_bytes() == before[file] for file in study.glob("suites/recorded/*/*"))

    code, output = run_suites(SCHEDBENCH_STRICT="1")
    assert code == 1
    assert "6 failed" in output  # and the two new cases

    (study / "params.yaml").write_text(PARAMS % "f1")
    assert run_suites("-k", "one")[0] == 0
    assert committed(study) == before


def test_a_test_that_would_be_skipped_in_silence_is_rejected(study):
    (study / "suites/test_plain.py").write_text("def test_plain():\n    assert False")
    code, output = run_suites()
    assert code != 0
    assert "test_plain does not use the benchmark fixture" in output


CASE = Case(suite="s", group="g", id="i", config={}, measure=dict)


def test_an_outside_value_fails_even_with_no_record():
    case = replace(CASE, expected={"mean": Expected(1.0, 0.01)})
    assert faults(case, result_of(case, {"mean": 1.009}), None) == []
    assert faults(case, result_of(case, {"mean": 1.011}), None) != []


def edits(value):
    """Every way of changing one number or text in a value, or of leaving one out."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            del (without := value.copy())[key]
            yield without
            for edited in edits(value[key]):
                (changed := value.copy())[key] = edited
                yield changed
    else:
        yield value + "!" if isinstance(value, str) else value * 1.0001 + 1e-6


def test_every_recorded_value_is_checked(study):
    Path("bare.csv").write_text("submit,run,width\n0,60,4\n5,90,4\n9,30,1\n")
    Path("params.yaml").write_text(
        PARAMS.replace("two.swf", "{name: b, path: bare.csv, procs: 4}") % ""
    )
    tried = []
    for case in Study(study).every_case:
        measured = result_of(case, case.measure(*case.inputs()))
        assert faults(case, measured, measured) == []
        assert faults(case, measured, replace(measured, group="other"))
        tried += [
            faults(case, measured, replace(measured, values=v)) for v in edits(measured.values)
        ]
    assert len(tried) > 200
    assert all(tried)
    assert any(found[0].name == "warnings[0]" for found in tried)


@pytest.mark.parametrize(
    ("weights", "mean", "retrained", "passes"),
    [
        ("old", 10.0, False, True),
        ("old", 10.001, False, False),
        ("new", 10.0, False, False),
        ("new", 14.0, True, True),
        ("new", 16.0, True, False),
    ],
)
def test_only_weights_that_were_just_trained_may_differ(weights, mean, retrained, passes):
    case = replace(CASE, band=lambda values: {"mean": (None, 1.5 * values["mean"])})
    record = result_of(case, {"weights": "old", "mean": 10.0})
    measured = result_of(case, {"weights": weights, "mean": mean})
    assert (faults(case, measured, record, retrained) == []) == passes


STRICT = {"SCHEDBENCH_STRICT": "1"}


def test_strict_mode_passes_a_sound_study_and_wants_a_record_for_every_case(study):
    assert run_suites(**STRICT)[0] == 0
    (study / "params.yaml").write_text(PARAMS % "f1, saf")
    code, output = run_suites(**STRICT)
    assert (code, "one/saf/easy has no record" in output) == (1, True)
    assert run_suites("-k", "f1", **STRICT)[0] == 0


def test_records_under_another_key_check_nothing_and_so_fail(study):
    for file in study.glob("suites/recorded/batch/*.json"):
        file.write_text(file.read_text().replace('"config": {', '"config": {"added": 1, '))
    code, output = run_suites()
    assert (code, "no case claimed 8 records" in output) == (1, True)
    assert run_suites("-k", "f1")[0] == 1


@pytest.mark.parametrize("loss", ["scheduler", "section", "test"])
def test_a_record_that_nothing_checks_fails(study, cli, loss):
    if loss == "test":
        test = study / "suites/test_batch.py"
        test.write_text(test.read_text().replace('"batch"', '"placement"'))
    else:
        (study / "params.yaml").write_text(
            PARAMS % "" if loss == "scheduler" else "format_version: 2"
        )
    code, output = run_suites()
    assert (code, "unclaimed: batch/one/f1/easy" in output) == (1, True)
    assert output.splitlines()[-1].startswith("1 failed")
    if loss == "scheduler":
        assert run_suites("-k", "sjf", **STRICT)[0] == 0
        assert "2 no longer in params.yaml" in cli("record").out
    if loss != "test":
        assert cli("record", "--prune").code == 0
        assert run_suites()[0] == 0


def test_xdist_changes_no_verdict(study):
    assert "Checked 8 recorded results, of which 0 failed." in run_suites("-n", "2")[1]
    (study / "params.yaml").write_text(PARAMS % "")
    code, output = run_suites("-n", "2")
    assert (code, "no case claimed 2 records" in output) == (1, True)


def test_a_record_that_is_made_while_another_run_measures_is_kept(study, cli, monkeypatch):
    (study / "params.yaml").write_text(PARAMS % "f1, saf, wfp3")
    measure = recording._measure

    def overtaken(cases):
        monkeypatch.setattr(recording, "_measure", measure)
        recording.record(Study(study), "wfp3")
        return measure(cases)

    monkeypatch.setattr(recording, "_measure", overtaken)
    assert cli("record", "-k", "saf").out.startswith("2 new.")
    assert "Checked 12 recorded results" in run_suites(**STRICT)[1]


def test_traces_whose_names_differ_only_in_odd_signs_get_their_own_files(study, cli):
    names = ["Альфа", "Омега", "main 2025", "main_2025"]
    traces = ", ".join(f"{{name: {name}, path: one.swf}}" for name in names)
    (study / "params.yaml").write_text(PARAMS.replace("one.swf, two.swf", traces) % "", "utf-8")
    assert cli("record", "--prune").code == run_suites()[0] == 0
    links = dict(
        re.findall(r"\[(.+?)\]\((traces/.+?)\)", Path("reports/batch.md").read_text("utf-8"))
    )
    titles = {
        name: Path("reports", links[name]).read_text("utf-8").split("\n")[0] for name in names
    }
    assert titles == {name: f"# {name}" for name in names}


def test_a_damaged_trace_fails_and_one_with_no_checksum_needs_no_record(study, cli, monkeypatch):
    where = {"SCHEDBENCH_TRACE_DIR": str(study)}
    shutil.copy("one.swf", "ANL-Intrepid-2009-1.swf")
    (study / "params.yaml").write_text(
        PARAMS.replace("two.swf", "two.swf, ANL-Intrepid-2009-1") % "f1"
    )
    assert run_suites(**STRICT, **where)[0] == 0

    shutil.copy("one.swf", "lublin_256.swf")
    (study / "params.yaml").write_text(PARAMS.replace("two.swf", "two.swf, lublin_256") % "f1")
    code, output = run_suites(**where)
    assert (code, "lublin_256 is damaged" in output) == (1, True)
    assert "traces are missing" not in output
    monkeypatch.setenv("SCHEDBENCH_TRACE_DIR", str(study))
    assert cli("stage", "fetch").code == cli("record").code == 1


def test_the_report_counts_the_outside_checks_that_fail(study, cli):
    folder = study / "suites/expected"
    folder.mkdir()
    metrics = simulate(load_trace("one.swf", "standard")).metrics
    row = f"one,fcfs,easy,priority,600,%d,{metrics.max_wait},{metrics.mean_bsld:.6f}"
    table = "trace,policy,backfill,backfill_order,jobs,total_wait,max_wait,mean_bsld\n" + row
    (folder / "whole_logs.csv").write_text(table % metrics.total_wait)
    (study / "params.yaml").write_text(PARAMS % "f1" + "\nreproduction: [simulators]")
    (study / "suites/test_simulators.py").write_text(
        "import pytest\n@pytest.mark.suite('simulators')\n"
        "def test_simulators(case, benchmark, assert_recorded): assert_recorded(case)"
    )
    assert cli("record").code == 0

    for error, agree in ((1, 0), (0, 1)):
        (folder / "whole_logs.csv").write_text(table % (metrics.total_wait + error))
        assert run_suites("-k", "simulators")[0] == error
        assert f"whole logs | 1 | {agree} |" in (study / "reports/reproduction.md").read_text()
        assert ("contradict" in (study / "reports/README.md").read_text()) == bool(error)
