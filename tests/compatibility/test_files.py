"""What earlier releases stored still opens whole."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from schedbench import compare, load_trace
from schedbench.nets.model_file import load_model
from schedbench.study.records import RECORDS, read_results
from schedbench.study.study import Study

V1 = Path(__file__).with_name("v1")
EVOLUTION = "generations=6 population=8 window_jobs=100 validations=2"
PPO = "steps=600 window_jobs=32 windows=2 plays=2 validations=2 hidden=[4] device=cpu"


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(V1, tmp_path / "v1"))


def stored(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*.json")}


def run_suites():
    command = [sys.executable, "-m", "pytest", "suites/", "--benchmark-only", "-q"]
    strict = os.environ | {"SCHEDBENCH_STRICT": "1"}
    done = subprocess.run(command, env=strict, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(("folder", "count"), [("study", 33), ("later-study", 19)])
def test_a_study_passes_its_own_suites_in_strict_mode_untouched(cli, monkeypatch, folder, count):
    """That is params.yaml, the records, the models of every learner and the test file."""
    monkeypatch.chdir(folder)
    before, passed = stored("suites"), f"Checked {count} recorded results, of which 0 failed."
    assert passed in run_suites()
    assert stored("suites") == before
    assert "policies.py:score" in Path("reports/batch.md").read_text("utf-8")
    assert "differ from their records" not in Path("reports/README.md").read_text("utf-8")

    assert cli("record", "-k", "least-load").out.startswith("1 unchanged.")
    assert passed in run_suites()  # Now the files are of format 2, with most cases as they were.
    assert cli("record").out.startswith(f"{count} unchanged.")
    assert not any(record.excused for record in read_results(Path(RECORDS)).values())


def test_a_study_that_names_no_protocol_is_still_under_standard():
    params = Study(Path("study")).params
    sections = (params.batch, params.learning.held_out, params.learning.transfer)
    assert {(each.protocol, each.replicates) for each in sections} == {("standard", 0)}
    assert not params.dispatch.exact_fit


def test_a_model_still_says_how_many_jobs_it_saw():
    trace = load_trace("log.swf.gz")
    result = compare({"old": "study/models/transfer/es-easy-seed0.safetensors"}, trace, split="all")
    assert f"trained on {len(trace.part('train')):,} of these" in repr(result)


def test_the_reference_summaries_are_still_the_stages_own(cli, monkeypatch):
    monkeypatch.chdir("study")
    before = stored("references")
    assert [cli("stage", name).code for name in ("fetch", "reference")] == [0, 0]
    assert stored("references") == before


def test_a_journal_is_added_to_and_loses_nothing(cli):
    before = Path("compare.journal").read_text()
    result = cli("compare", "log.swf.gz", "--resume=compare.journal")
    after = Path("compare.journal").read_text()
    assert (result.code, after.startswith(before), len(after) > len(before)) == (0, True, True)


@pytest.mark.parametrize(("learner", "settings"), [("es", EVOLUTION), ("ppo", PPO)])
def test_a_checkpoint_resumes(cli, learner, settings):
    options = ["--protocol=standard", *(f"--set={each}" for each in settings.split())]
    result = cli(
        "train", "log.swf.gz", f"--learner={learner}", f"--out={learner}.safetensors", *options
    )
    assert (result.code, f"Resuming from {learner}.checkpoint" in result.err) == (0, True)
    if learner == "es":
        old, new = (load_model(folder / "es.safetensors") for folder in (V1, Path()))
        assert new.layers[0].weight == pytest.approx(old.layers[0].weight, abs=1e-5)


# The first intervals were too narrow, so only their keys are promised.
CORRECTED = {"ratio_low", "ratio_high", "change_low", "change_high", "verdict"}


def assert_holds(old, new, key=None):
    if isinstance(old, dict):
        for name, value in old.items():
            assert_holds(value, new[name], name)
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_holds(*pair)
    elif key not in CORRECTED:
        assert new == (pytest.approx(old, rel=1e-9) if isinstance(old, float) else old), key


@pytest.mark.parametrize(
    "command",
    [
        ("compare", "--policy=study/policies.py", "--replicates=0"),
        # The first what-if wrongly reserved beyond Slurm's bf_window.
        ("what-if", "--vary=load=120%", "--set=horizon=all"),
        ("simulate",),
        ("summary",),
    ],
    ids=lambda command: command[0],
)
def test_json_keeps_its_keys_and_values(cli, command):
    result = cli(command[0], "log.swf.gz", *command[1:], "--protocol=standard", "--json")
    assert_holds(json.loads(Path(f"{command[0]}.json").read_text()), json.loads(result.out))
