import json
from dataclasses import asdict
from pathlib import Path

import pytest

from schedbench.dispatch import DISPATCHERS, RewardWeights, generate_workload, run_dispatch
from schedbench.kernels.jit import JIT_ENABLED
from schedbench.nets.model_file import load_model

JOBS = "Arrival,Duration,CPU,Memory\n0,2,0.5,0.25\n0,1,0.5,0.5\n"


@pytest.fixture(autouse=True)
def _folder_with_jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("jobs.csv").write_text(JOBS)


def test_json_holds_what_python_gives(cli):
    options = "--clusters 2 --resources 3 --steps 90 --load 2 --seed 4 --weights 1 2 3"
    run = cli("dispatch", "--dispatcher", "random", "--json", *options.split())
    workload = generate_workload(clusters=2, resources=3, steps=90, load=2, seed=4)
    weights = RewardWeights(1, 2, 3)
    result = run_dispatch(workload, clusters=2, dispatcher="random", seed=4, weights=weights)
    assert json.loads(run.out) == asdict(result.metrics)


def test_a_csv_gives_a_table_a_schedule_and_histories(cli):
    run = cli(
        "dispatch", "jobs.csv", "--clusters=1", "--no-exact-fit", "--out=s.csv", "--histories=h.csv"
    )
    assert ["mean_wait", "1.0000"] in [line.split() for line in run.out.splitlines()]
    assert Path("s.csv").read_text().splitlines() == [
        "job,arrival,duration,cluster,start,finish,wait",
        "0,0,2,0,0,2,0",
        "1,0,1,0,2,3,2",
    ]
    header, first, _ = Path("h.csv").read_text().splitlines()
    assert header == "step,cluster,use_1,use_2,mean_use,imbalance"
    assert first.startswith("0,0,0.5,0.25,0.375,0.2222")


def test_an_exact_fit_lets_both_jobs_start(cli):
    run = cli("dispatch", "jobs.csv", "--clusters", 1, "--json")
    assert json.loads(run.out)["max_wait"] == 0


def test_a_function_in_a_file_dispatches(cli):
    Path("my.py").write_text("def choose(clusters, job):\n    return 2\n")
    run = cli("dispatch", "jobs.csv", "--dispatcher", "my.py:choose", "--no-exact-fit", "--json")
    assert json.loads(run.out)["max_wait"] == 2


@pytest.mark.skipif(not JIT_ENABLED, reason="too slow when the network is interpreted")
def test_a_trained_model_is_saved_and_gives_the_same_result_again(cli):
    trained = cli("dispatch", "--train", "m.safetensors", "--train-steps", 24, "--no-dueling")
    assert trained.code == 0
    assert load_model("m.safetensors").training["settings"]["dueling"] is False
    assert cli("dispatch", "--dispatcher", "m.safetensors").out == trained.out


def test_help_names_every_dispatcher(cli):
    assert all(name in cli("dispatch", "--help").out for name in DISPATCHERS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.csv", "Cannot read missing.csv"),
        ("jobs.csv --load 0.5", "generated workload"),
        ("jobs.csv --out ./jobs.csv", "is one of the inputs"),
        ("--no-double", "need --train"),
        ("--train m.safetensors --dispatcher greedy", "Leave out --dispatcher"),
        ("--dispatcher jobs.csv", "not a schedbench model"),
    ],
)
def test_mistakes_are_explained(cli, arguments, message):
    run = cli("dispatch", *arguments.split())
    assert (run.code, run.out) == (1, "")
    assert message in run.err
    assert Path("jobs.csv").read_text() == JOBS


@pytest.mark.parametrize(
    "flags", [["--dispatcher=greedy,random"], ["--dispatcher=greedy", "--dispatcher=random"]]
)
def test_several_dispatchers_side_by_side(cli, flags):
    alone = {
        n: json.loads(cli("dispatch", f"--dispatcher={n}", "--json").out)
        for n in ("greedy", "random")
    }
    assert json.loads(cli("dispatch", *flags, "--json").out) == alone
    assert cli("dispatch", *flags).out.split()[:2] == ["greedy", "random"]
