import json
import shlex
from pathlib import Path

import pytest

from schedbench import load_trace, simulate
from schedbench.kernels.jit import JIT_ENABLED
from schedbench.nets.model_file import load_model

BRIEF = {
    "es": "--set generations=2 --set population=8",
    "ppo": "--set steps=500 --set windows=2 --set window_jobs=64 --set hidden=[4]",
}
trains = pytest.mark.skipif(not JIT_ENABLED, reason="too slow when the engine is interpreted")


@pytest.fixture(autouse=True)
def _folder_with_a_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    jobs = load_trace("synthetic").window(0, 600)
    rows = zip(
        jobs.job_id, jobs.submit, jobs.run, jobs.width, jobs.estimate, jobs.user, strict=True
    )
    line = "{0} {1} -1 {2} {3} -1 -1 {3} {4} -1 1 {5} -1 -1 -1 -1 -1 -1\n"
    Path("my log.swf").write_text("; MaxProcs: 256\n" + "".join(line.format(*row) for row in rows))


def rows_of(output):
    return {words[0]: words[1:] for words in map(str.split, output.splitlines()) if words}


@trains
@pytest.mark.parametrize(
    ("learner", "options"),
    [
        ("es", "--estimates history --starvation-limit 9000 --procs 300"),
        ("es", "--protocol rlscheduler --backfill shadow"),
        ("ppo", "--backfill-order random --seed 3"),
    ],
)
def test_the_printed_command_repeats_the_printed_result(cli, learner, options):
    run = cli("train", "my log.swf", "--learner", learner, *f"{options} {BRIEF[learner]}".split())
    assert run.code == 0
    assert load_model("model.safetensors").training["learner"] == learner
    assert sorted(path.name for path in Path().iterdir()) == ["model.safetensors", "my log.swf"]
    again = json.loads(cli(*shlex.split(run.out.strip().splitlines()[-1])[1:], "--json").out)
    assert again["jobs"] == 180
    assert rows_of(run.out)["learned"][0] == f"{again['mean_bsld']:,.3f}"


@trains
def test_each_log_is_tested_beside_sjf_and_fcfs(cli):
    Path("other.swf").write_text("".join(Path("my log.swf").read_text().splitlines(True)[:401]))
    run = cli("train", "my log.swf", "other.swf", "--objective", "mean_wait", *BRIEF["es"].split())
    assert run.out.count("schedbench simulate") == 2
    for policy in ("sjf", "fcfs"):
        metrics = simulate(load_trace("other.swf").window(280), policy).metrics
        assert rows_of(run.out)[policy][0] == f"{metrics.mean_wait:,.3f}"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--learner dqn", "Choose from: es, forecast, ppo"),
        ("--objective jobs", "Unknown objective 'jobs'"),
        ("--set steps=5", "Unknown es setting 'steps'"),
        ("--set generations=0", "Cannot set generations to 0"),
        ("--set generations=[", "Cannot set generations to '['"),
        ("--out log.swf", "ends in .safetensors"),
        ("--backfill conservative", "takes only fcfs"),
    ],
)
def test_a_mistake_is_named_before_any_training(cli, options, cause):
    run = cli("train", "my log.swf", *options.split())
    assert run.code == 1
    assert cause in run.err
    assert "Evolving" not in run.err


@trains
def test_of_several_seeds_the_best_on_validation_is_kept(cli):
    run = cli("train", "synthetic", "--seed", 2, "--seeds", 3, *BRIEF["es"].split())
    assert run.code == 0
    models = [load_model(f"model-seed{seed}.safetensors") for seed in (2, 3, 4)]
    assert len({model.training["chosen"] for model in models}) > 1
    best = min(models, key=lambda model: model.training["chosen"])
    assert load_model("model.safetensors").digest == best.digest


def test_an_earlier_model_is_not_replaced_unless_it_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (earlier := tmp_path / "model.safetensors").write_text("hours of training")
    result = cli("train", "synthetic")
    assert (result.code, "Name the model's file with --out" in result.err) == (1, True)
    assert earlier.read_text() == "hours of training"
