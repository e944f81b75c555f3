"""The stages, with tiny budgets, from traces to the learning report."""

import shutil

import pytest

from schedbench.traces.swf_writer import write_swf
from schedbench.traces.synthetic import synthetic_trace

PARAMS = """
format_version: 1
traces: [one.swf, two.swf]
learning:
  paper_ppo:
    traces: [one]
    backfills: [none]
    settings: {steps: 500, window_jobs: 32, windows: 2, plays: 2, validation_windows: 1}
  held_out:
    traces: [one]
    seeds: [0, 1]
    settings: &tiny {generations: 2, population: 8, window_jobs: 100}
  transfer:
    train: [one]
    test: [two]
    es: {settings: *tiny}
    zones:
      settings: {steps: 500, window_jobs: 32, windows: 2, plays: 2, validation_windows: 1}
"""
HELD_OUT = "models/standard/one/es-easy-seed0.safetensors"
MODELS = (
    HELD_OUT,
    "models/standard/one/es-easy-seed1.safetensors",
    "models/rlscheduler/one/ppo-none-seed0.safetensors",
    "models/transfer/es-easy-seed0.safetensors",
    "models/zones/ppo-next-release-seed0.safetensors",
)


@pytest.fixture
def study(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SCHEDBENCH_STRICT", raising=False)
    for seed, name in enumerate(("one.swf", "two.swf")):
        write_swf(synthetic_trace(10_000, seed=seed), tmp_path / name)
    (tmp_path / "params.yaml").write_text(PARAMS)
    assert [cli("stage", name).code for name in ("fetch", "reference")] == [0, 0]
    return tmp_path


def test_trained_models_reach_the_report(study, cli):
    assert [cli("stage", "train", model).code for model in MODELS] == [0] * len(MODELS)
    assert cli("record").code == 0
    page = (study / "reports/learning.md").read_text()
    for text in ("one, none | ppo, seed 0", "evolved, seed 1", "Zones + next-release, sjf order"):
        assert text in page


def test_a_missing_trace_leaves_its_summary_and_weights_alone(study, cli):
    def committed():
        files = [*study.glob("references/*"), study / HELD_OUT]
        return {file: file.read_bytes() for file in files}

    assert cli("stage", "train", HELD_OUT).code == 0
    before = committed()
    (study / "one.swf").unlink()
    shutil.rmtree(study / "data")

    assert cli("stage", "fetch").err.count("one.swf") == 1
    assert cli("stage", "reference").code == 0
    assert f"Kept {HELD_OUT}" in cli("stage", "train", HELD_OUT).err
    assert committed() == before

    # Weights from other settings must not pass for up to date.
    (study / "params.yaml").write_text(PARAMS.replace("generations: 2", "generations: 3"))
    assert "Cannot train" in cli("stage", "train", HELD_OUT).err
    assert committed() == before
