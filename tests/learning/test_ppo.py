import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from pydantic import ValidationError

from schedbench import SchedbenchError, load_trace, simulate
from schedbench.batch.spec import Scheduler
from schedbench.learning.checkpoint import Checkpoint
from schedbench.learning.ppo.learner import PPOSettings
from schedbench.learning.ppo.train import train_ppo
from schedbench.learning.references import window_references
from schedbench.learning.task import held_out_task, paper_task
from schedbench.nets.model_file import load_model, save_model
from tests.learning.playing import crowded, trace_of, with_run

ZONES_RULES = {"backfill": "next-release", "selection": "commit"}
RULES = {"rlscheduler": {}, "standard": ZONES_RULES}
TINY = PPOSettings(
    steps=1200, window_jobs=32, windows=2, plays=3, minibatch=64, validations=4, validation_jobs=32
)
both = pytest.mark.parametrize("protocol", RULES)


def task_on(trace, objective="mean_bsld", seed=0):
    return held_out_task([trace], Scheduler(**RULES[trace.protocol]), objective, seed)


@both
def test_it_beats_its_untrained_self_and_fcfs_on_unseen_jobs(protocol):
    trace = load_trace("synthetic", protocol).window(0, 5000)
    rules = {"backfill": "none", "selection": "commit"}  # Nothing makes up for a bad pick.
    settings = PPOSettings(
        steps=20_000, window_jobs=128, windows=2, plays=4, minibatch=128, validations=3
    )
    model = train_ppo(held_out_task([trace], Scheduler(**rules), "mean_bsld", 0), settings)
    assert model.training["chosen"] < 0.7 * model.training["untrained"]
    ours, fcfs = (
        simulate(trace.part("test"), policy, **rules).metrics.mean_bsld
        for policy in (model, "fcfs")
    )
    assert ours < 0.5 * fcfs


@pytest.mark.parametrize(
    ("protocol", "shapes"),
    [("rlscheduler", [(32, 8), (16, 32), (8, 16), (1, 8)]), ("standard", [(128, 20), (1, 128)])],
)
@pytest.mark.parametrize(
    ("objective", "best"), [("mean_wait", min), ("max_wait", min), ("utilization", max)]
)
def test_the_file_holds_the_best_validated_network(tmp_path, protocol, shapes, objective, best):
    trace = crowded(protocol, 0, jobs=320)
    save_model(train_ppo(task_on(trace, objective), TINY), tmp_path / "ppo.safetensors")
    model = load_model(tmp_path / "ppo.safetensors")
    curve = [point["value"] for point in model.training["curve"]]
    metrics = simulate(trace.part("validation"), model, **RULES[protocol]).metrics
    assert [layer.weight.shape for layer in model.layers] == shapes
    assert len(curve) == 5
    assert model.training["chosen"] == best(curve) == pytest.approx(getattr(metrics, objective))


@both
def test_one_seed_gives_one_result(protocol):
    trace = crowded(protocol, 0, jobs=320)
    first, again, other = (train_ppo(task_on(trace, seed=seed), TINY) for seed in (1, 1, 2))
    assert (first.digest, first.training) == (again.digest, again.training)
    assert first.digest != other.digest


@both
def test_a_killed_run_resumes_to_the_same_weights(protocol, tmp_path, monkeypatch):
    task, path = task_on(crowded(protocol, 0, jobs=320)), tmp_path / "run.checkpoint"
    save, saved = Checkpoint.save, []

    def save_and_die(store, arrays, facts, last=2):
        save(store, arrays, facts)
        saved.append({name: array.copy() for name, array in arrays.items()})
        if len(saved) == last:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_die)
    with pytest.raises(KeyboardInterrupt):
        train_ppo(task, TINY, checkpoint=path)
    resumed = train_ppo(task, TINY, checkpoint=path)
    assert len(saved) == TINY.validations
    assert not path.exists()
    unbroken = train_ppo(task, TINY)
    assert (resumed.digest, resumed.training) == (unbroken.digest, unbroken.training)
    np.testing.assert_equal(saved[TINY.validations - 1], saved[-1])


def test_only_an_in_sample_task_takes_scales_from_the_whole_log():
    trace = with_run(crowded("rlscheduler", 0, jobs=320), 319, 9999)
    in_sample = paper_task(trace.window(0, 200), Scheduler(), "mean_bsld", 0)
    assert train_ppo(in_sample, TINY).scales["run"] == 9999
    assert train_ppo(task_on(trace), TINY).scales["run"] == trace.run[:192].max()


def test_it_uses_the_references_that_it_is_given():
    task = task_on(crowded("rlscheduler", 0, jobs=320))
    table = window_references(task.train[0], task.config, TINY.window_jobs)
    assert train_ppo(task, TINY, references=table).digest == train_ppo(task, TINY).digest
    with pytest.raises(SchedbenchError, match="No window"):
        train_ppo(task, TINY.model_copy(update={"filtering": True}), references=table + 150)


@both
def test_a_log_that_never_offers_a_choice_still_gives_a_model(protocol):
    trace = trace_of(protocol, 4, *[(100 * n, 10, 1, 10) for n in range(40)])
    assert train_ppo(task_on(trace), TINY).training["chosen"] == pytest.approx(1)


def test_tasks_with_no_environment_are_refused():
    task = task_on(crowded("rlscheduler", 0))
    sc15 = held_out_task([load_trace("synthetic", "sc15")], Scheduler(), "mean_bsld", 0)
    for refused in (replace(task, train=task.train * 2), sc15):
        with pytest.raises(SchedbenchError, match="PPO trains on one trace"):
            train_ppo(refused, TINY)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_it_trains_on_cuda_where_there_is_one():
    torch.cuda.reset_accumulated_memory_stats()
    train_ppo(task_on(crowded("rlscheduler", 0)), TINY)
    assert torch.cuda.memory_stats()["allocation.all.allocated"] > 100


@pytest.mark.parametrize(
    "fields", [{"stepz": 5}, {"plays": 1}, {"hidden": []}, {"clip": "nan"}, {"window_jobs": 8192}]
)
def test_bad_settings_are_refused(fields):
    with pytest.raises(ValidationError):
        PPOSettings(**fields)


def test_settings_need_no_torch():
    code = "import sys, schedbench.learning.ppo.learner; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
