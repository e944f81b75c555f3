"""The suites, run as people run them, in a small study of their own."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from schedbench.study.case import Case, Expected
from schedbench.study.gate import faults
from schedbench.study.records import result_of
from schedbench.traces.swf_writer import write_swf
from schedbench.traces.synthetic import synthetic_trace

SUITES = Path(__file__).parents[2] / "suites"
PARAMS = "format_version: 1\ntraces: [one.swf, two.swf]\nbatch: {schedulers: [%s]}"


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


def test_new_cases_and_missing_traces_change_nothing_committed(study):
    before = committed(study)
    (study / "params.yaml").write_text(PARAMS % "f1, saf")
    (study / "two.swf").unlink()

    code, output = run_suites()
    assert code == 0
    assert "Checked 4 recorded results" in output
    assert "Could not check 4 recorded results" in output
    assert "new: one/saf/easy" in output
    assert "one/saf/easy" in (study / "unrecorded/README.md").read_text()
    assert committed(study) == before

    code, output = run_suites(SCHEDBENCH_STRICT="1")
    assert code == 1
    assert "4 failed" in output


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


@pytest.mark.parametrize(
    ("weights", "mean", "passes"),
    [("old", 10.0, True), ("old", 10.001, False), ("new", 14.0, True), ("new", 16.0, False)],
)
def test_the_same_weights_must_be_exact_and_new_ones_within_the_band(weights, mean, passes):
    case = replace(CASE, band=lambda values: {"mean": (None, 1.5 * values["mean"])})
    record = result_of(case, {"weights": "old", "mean": 10.0})
    assert (
        faults(case, result_of(case, {"weights": weights, "mean": mean}), record) == []
    ) == passes
