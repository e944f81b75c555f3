"""What commit d183091 stored still opens whole."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from schedbench import check_schedule, load_trace, simulate
from schedbench.nets.model_file import load_model

V1 = Path(__file__).with_name("v1")
EVOLUTION = "generations=6 population=8 window_jobs=100 validations=2"
PPO = "steps=600 window_jobs=32 windows=2 plays=2 validations=2 hidden=[4] device=cpu"


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(V1, tmp_path / "v1"))


def stored(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*.json")}


def test_a_study_passes_its_own_suites_in_strict_mode_untouched(cli, monkeypatch):
    """That is params.yaml, the records, the models of every learner and the test file."""
    monkeypatch.chdir("study")
    before = stored("suites")
    command = [sys.executable, "-m", "pytest", "suites/", "--benchmark-only", "-q"]
    strict = os.environ | {"SCHEDBENCH_STRICT": "1"}
    done = subprocess.run(command, env=strict, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Checked 33 recorded results, of which 0 failed." in done.stdout
    assert stored("suites") == before
    assert "policies.py:score" in Path("reports/batch.md").read_text("utf-8")
    assert "differ from their records" not in Path("reports/README.md").read_text("utf-8")
    assert cli("record").out.startswith("33 unchanged.")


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
    options = [f"--set={each}" for each in settings.split()]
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
        ("compare", "--policy=study/policies.py"),
        # The first what-if wrongly reserved beyond Slurm's bf_window.
        ("what-if", "--vary=load=120%", "--set=horizon=all"),
        ("simulate",),
        ("summary",),
    ],
    ids=lambda command: command[0],
)
def test_json_keeps_its_keys_and_values(cli, command):
    result = cli(command[0], "log.swf.gz", *command[1:], "--json")
    assert_holds(json.loads(Path(f"{command[0]}.json").read_text()), json.loads(result.out))


@pytest.mark.parametrize(("folder", "count"), [("standard", 15), ("transfer", 1), ("zones", 1)])
def test_the_released_models_stay_where_they_were(folder, count):
    paths = sorted((Path(__file__).parents[2] / "models" / folder).rglob("*.safetensors"))
    trace = load_trace("synthetic", "blind").window(0, 200)
    assert len(paths) == count
    for path in paths:
        check_schedule(trace, simulate(trace, path).start)
