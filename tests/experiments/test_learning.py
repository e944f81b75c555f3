"""The stages, with tiny budgets, from traces to the learning report."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from schedbench import load_trace, simulate
from schedbench.learning.es.learner import first_genome, layers_of
from schedbench.nets.model_file import Model, load_model, save_model
from schedbench.study.gate import faults
from schedbench.study.records import RECORDS, read_results, result_of
from schedbench.study.study import Study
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


def test_under_blind_the_untrained_network_and_the_best_heuristic_are_rivals(study, cli):
    blind = "    protocol: blind\n    replicates: 2\n"
    params = PARAMS.partition("    zones:")[0].replace("seeds: [0, 1]\n", f"seeds: [0]\n{blind}")
    (study / "params.yaml").write_text(params + blind)
    for folder in ("one", "transfer"):
        assert cli("stage", "train", f"models/blind/{folder}/es-easy-seed0.safetensors").code == 0
    assert [cli("record", "-k", trial).code for trial in ("held-out", "transfer")] == [0, 0]

    page = (study / "reports/learning.md").read_text()
    rivals = ("evolved, untrained", "evolved + easy, untrained", "| best heuristic in hindsight")
    assert all(text in page for text in (*rivals, "2 replicates"))
    assert "standard" not in page
    first = Model(layers_of(first_genome(4, backfills=True)), "evolved-v0", "blind", 0)
    test = load_trace("one.swf", "blind").part("test")
    slowdowns = [simulate(test.shaken(seed), first).metrics.mean_bsld for seed in range(2)]
    record = read_results(study / RECORDS)["learning", "held-out/one/es/easy/untrained"]
    assert record.values["mean_bsld"] == pytest.approx(sum(slowdowns) / 2)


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


def verdicts(study, name):
    """The faults of one learned case: if the pipeline has just trained its model, and if not."""
    case = next(case for case in Study(study).cases["learning"] if case.id == name)
    result = result_of(case, case.measure(*case.inputs()))
    record = read_results(study / RECORDS)["learning", name]
    return [" ".join(map(str, faults(case, result, record, just))) for just in (True, False)]


def test_other_weights_do_not_pass_for_the_recorded_ones(study, cli):
    for model in MODELS[:2]:
        assert cli("stage", "train", model).code == 0
    trained = load_model(HELD_OUT)
    nudged = (trained.layers[0]._replace(bias=trained.layers[0].bias + 1e-6), trained.layers[1])
    trained = replace(trained, layers=nudged, training=trained.training | {"chosen_step": 2})
    trained.layers[0].weight[2, 0] += 1e-6  # It has learned, however little.
    save_model(trained, HELD_OUT)
    assert cli("record", "-k", "held-out").code == 0
    name = "held-out/one/es/easy/seed0"
    assert verdicts(study, name) == ["", ""]

    def with_model(model):
        save_model(model, HELD_OUT)
        retrained, swapped = verdicts(study, name)
        assert "weights: recorded" in swapped
        return retrained

    last = trained.layers[1]
    assert (
        with_model(replace(trained, layers=(nudged[0], last._replace(bias=last.bias + 1e-9)))) == ""
    )
    untrained = layers_of(first_genome(4, backfills=True))
    assert "learned: retrained weights must reach" in with_model(replace(trained, layers=untrained))
    assert "seed: params.yaml asks for 0, its file says 1" in with_model(load_model(MODELS[1]))
    assert "another training" in cli("record", "-k", "held-out").err


def test_retrained_weights_must_hold_the_tail_and_an_untrained_model_is_marked(study, cli):
    assert [cli("stage", "train", model).code for model in MODELS[:2]] == [0, 0]
    untrained = layers_of(first_genome(4, backfills=True))
    save_model(replace(load_model(HELD_OUT), layers=untrained), HELD_OUT)
    assert cli("record", "-k", "held-out").code == 0
    page = (study / "reports/learning.md").read_text()
    assert all(
        t in page for t in ("seed 0 (untrained)", "best in hindsight", "picked on validation")
    )

    case = Study(study).cases["learning"][0]
    record = read_results(study / RECORDS)["learning", case.id]
    for name in ("max_wait", "p99_wait"):
        values = record.values | {"weights": "new", name: 2 * record.values[name]}
        found = faults(case, replace(record, values=values), record, retrained=True)
        assert [each.name for each in found] == [name]


def test_the_suites_excuse_other_weights_only_where_the_stage_has_just_made_them(study, cli):
    def suites():
        command = [sys.executable, "-m", "pytest", "suites", "-q", "-k", "held-out"]
        lax = os.environ | {"SCHEDBENCH_STRICT": ""}
        return subprocess.run(command, env=lax, capture_output=True, text=True)

    (study / "suites").mkdir(exist_ok=True)
    for name in ("conftest.py", "test_learning.py"):
        shutil.copy(Path(__file__).parents[2] / "suites" / name, study / "suites")
    assert [cli("stage", "train", model).code for model in MODELS[:2]] == [0, 0]
    first, last = (model := load_model(HELD_OUT)).layers
    of_another_cpu = replace(model, layers=(first, last._replace(bias=last.bias + 1e-6)))
    save_model(of_another_cpu, HELD_OUT)
    assert cli("record", "-k", "held-out").code == 0

    assert cli("stage", "train", HELD_OUT).code == 0
    done = suites()
    assert (done.returncode, f"retrained: {HELD_OUT}" in done.stdout) == (0, True), done.stdout

    save_model(replace(model, layers=(first, last._replace(bias=last.bias + 2e-6))), HELD_OUT)
    done = suites()
    assert (done.returncode, "weights: recorded" in done.stdout) == (1, True), done.stdout
