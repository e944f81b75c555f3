import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from schedbench import SchedbenchError, load_trace, simulate
from schedbench.batch.features.evolved import FEATURES
from schedbench.batch.spec import Scheduler
from schedbench.kernels.jit import JIT_ENABLED
from schedbench.learning.es import train as evolution
from schedbench.learning.es.learner import EvolutionSettings, first_genome, layers_of
from schedbench.learning.es.search import Search
from schedbench.learning.es.train import train_evolution
from schedbench.learning.task import held_out_task, paper_task
from schedbench.nets.model_file import load_model, save_model

pytestmark = pytest.mark.skipif(not JIT_ENABLED, reason="too slow when the engine is interpreted")

BRIEF = EvolutionSettings(generations=6, population=8, windows=2, window_jobs=200, validations=3)


@pytest.fixture(scope="module")
def log():
    return load_trace("synthetic").window(0, 5000)


@pytest.fixture
def task(log):
    return held_out_task([log], Scheduler(), "mean_bsld", seed=0)


@pytest.fixture
def windows_run(monkeypatch):
    """Every window that the learner simulates."""
    windows, run = [], evolution.run

    def recording(window, config):
        windows.append(window)
        return run(window, config)

    monkeypatch.setattr(evolution, "run", recording)
    return windows


def outcome(model):
    return model.digest, model.training


@pytest.mark.parametrize(("objective", "sign"), [("max_wait", -1), ("utilization", 1)])
def test_it_learns_what_the_first_policy_is_bad_at(log, objective, sign):
    task = held_out_task([log], Scheduler(backfill="none"), objective, seed=0)
    settings = EvolutionSettings(
        generations=60, population=16, window_jobs=300, learning_rate=1, tail_weight=0
    )
    trained = train_evolution(task, settings)
    untrained = replace(trained, layers=layers_of(first_genome(settings.hidden, backfills=False)))
    after, before = (
        getattr(simulate(log.part("test"), model, "none").metrics, objective)
        for model in (trained, untrained)
    )
    assert sign * (after / before - 1) > 0.02


def test_the_saved_model_is_the_best_of_the_curve_on_validation(task, tmp_path):
    save_model(train_evolution(task, BRIEF.model_copy(update={"tail_weight": 0})), tmp_path / "m")
    model = load_model(tmp_path / "m")
    curve = {point["step"]: point["value"] for point in model.training["curve"]}
    assert list(curve) == [0, 2, 4, 6]
    value = simulate(task.validation[0], model).metrics.mean_bsld
    assert value == pytest.approx(min(curve.values()))
    assert model.training["chosen"] == curve[model.training["chosen_step"]] == min(curve.values())
    assert model.training["untrained"] == curve[0]


def test_one_seed_gives_one_result_on_any_number_of_cores(task, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    alone = outcome(train_evolution(task, BRIEF))
    monkeypatch.setattr(os, "cpu_count", lambda: 5)
    assert outcome(train_evolution(task, BRIEF)) == alone
    assert outcome(train_evolution(replace(task, seed=1), BRIEF)) != alone


def test_an_interrupted_run_resumes_to_the_same_result(task, tmp_path, monkeypatch, windows_run):
    whole, work = outcome(train_evolution(task, BRIEF)), len(windows_run)
    checkpoint, draw = tmp_path / "checkpoint", Search._windows

    def interrupted(search, generation, *more):
        if generation == 5:
            raise KeyboardInterrupt
        return draw(search, generation, *more)

    with monkeypatch.context() as patch:
        patch.setattr(Search, "_windows", interrupted)
        with pytest.raises(KeyboardInterrupt):
            train_evolution(task, BRIEF, checkpoint=checkpoint)
    windows_run.clear()
    assert outcome(train_evolution(task, BRIEF, checkpoint=checkpoint)) == whole
    assert len(windows_run) == work - 4 * (BRIEF.population + BRIEF.draws) * BRIEF.windows
    assert not checkpoint.exists()


def test_it_trains_on_every_log_and_never_meets_a_test_job(log, windows_run):
    logs = [log, replace(log, name="other")]
    train_evolution(held_out_task(logs, Scheduler(), "mean_bsld", seed=0), BRIEF)
    training = [window for window in windows_run if len(window) == BRIEF.window_jobs]
    assert {window.name for window in training} == {log.name, "other"}
    assert max(window.job_id[-1] for window in training) < log.part("validation").job_id[0]
    assert max(window.job_id[-1] for window in windows_run) < log.part("test").job_id[0]


def test_the_papers_windows_are_never_drawn(windows_run, monkeypatch):
    monkeypatch.setattr(evolution, "PAPER_STARTS", (1, 3))
    log = load_trace("synthetic", "rlscheduler").window(0, BRIEF.window_jobs + 4)
    train_evolution(paper_task(log, Scheduler(), "mean_bsld", seed=0), BRIEF)
    assert {window._offset for window in windows_run} == {0, 2, 4}


def test_a_genome_is_a_linear_score_plus_units_that_add_and_subtract():
    rng = np.random.default_rng(0)
    genome, inputs = rng.standard_normal(3 * FEATURES + 2), rng.standard_normal(FEATURES)
    first, last = layers_of(genome)
    units = np.maximum(genome[FEATURES:].reshape(2, -1) @ np.append(1, inputs), 0)
    score = last.weight @ np.maximum(first.weight @ inputs + first.bias, 0) + last.bias
    assert score[0] == pytest.approx(genome[:FEATURES] @ inputs + units[0] - units[1], abs=1e-5)


def test_an_unknown_objective_or_setting_is_refused(task):
    with pytest.raises(SchedbenchError, match="Unknown objective 'speed'"):
        train_evolution(replace(task, objective="speed"), BRIEF)
    with pytest.raises(ValidationError, match="seconds"):
        EvolutionSettings(seconds=60)


def test_the_settings_need_neither_cma_nor_torch():
    code = "import sys, schedbench.learning.es.learner; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"cma", "torch"} & set(modules)
