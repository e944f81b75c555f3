"""`schedbench steer`, against stand-ins for Slurm's commands."""

import json
import os
import signal
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import pytest

CONFIG = {"ClusterName": "c", "PriorityType": "priority/multifactor", "PriorityWeightAge": 5000}
STEER = "steer", "--state=found.json", "--rate=1000"
BRIEFLY = *STEER, "--apply", "--period=1"
BEFORE = {"1": 0, "2": 0, "3": 77, "4_[1-9]": 0, "5": 0, "6": 0}


def job(number, minutes, **more):
    usual = {"name": str(number), "state": "PENDING", "user": "ann", "cpus": 1, "factor": 0}
    return {"id": number, "minutes": minutes, "age": 100 - number} | usual | more


def write(**changes):
    jobs = [job(1, 5, state="RUNNING"), job(2, 30), job(3, 20, factor=77)]
    jobs += [
        job(4, 40, name="4_[1-9]", tasks=[f"4_{n}" for n in range(1, 10)]),
        job(5, 1, held=True),
        job(6, 10),
    ]
    cluster = {"config": CONFIG, "jobs": jobs} | changes
    Path("next.json").write_text(json.dumps(cluster))
    Path("next.json").replace("cluster.json")


def jobs():
    return json.loads(Path("cluster.json").read_text())["jobs"]


def factors():
    return {each["name"]: each["factor"] for each in jobs()}


def updates():
    calls = map(json.loads, Path("calls").read_text().splitlines())
    return [(when, *words[2:]) for when, *words in calls if words[:2] == ["scontrol", "update"]]


def named():
    return [name.removeprefix("JobId=") for _, name, _ in updates()]


@pytest.fixture(autouse=True)
def cluster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put_cluster_on_path(tmp_path, monkeypatch)


def put_cluster_on_path(tmp_path, monkeypatch):
    for name in ("scontrol", "squeue", "sprio", "sinfo", "sacct"):
        stand_in = Path(__file__).with_name("stand_in.py")
        Path(name).write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{stand_in}" {name} "$@"\n')
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    write()


@pytest.fixture
def steering():
    """A `steer` of its own process, once its first round is done."""
    command = [sys.executable, "-c", "from schedbench.cli.main import main; main()"]
    command += [*STEER, "--apply", "--policy=sjf"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        assert all(process.stdout.readline() for _ in range(4))
        yield process
        process.kill()


def policy_that(*lines):
    """It orders by time limit, and runs these lines as it scores job 2, with `round` from 1 on."""
    head = "import json, pathlib\nround = 0\ndef score(job, machine):\n    global round\n"
    head += "    if job.id == 2:\n        round += 1\n"
    body = "".join(f"        {line}\n" for line in lines)
    Path("my.py").write_text(f"{head}{body}    return job.request\n")
    return "--policy=my.py"


def edit(place, **changes):
    """A line for a policy, which changes a job after steer has read it."""
    load = "c = json.loads((p := pathlib.Path('cluster.json')).read_text())"
    return f"{load}; c['jobs'][{place}].update({changes}); p.write_text(json.dumps(c))"


@pytest.mark.parametrize("method", ["--policy=sjf", "--policy=learned", "--algorithm=lookahead"])
def test_without_apply_it_only_prints(cli, method):
    result = cli(*STEER, method)
    assert result.code == 0
    assert result.out.count("(not applied)") == 4
    assert not updates()
    assert not [*Path().glob("found*")]


def test_it_orders_the_waiting_jobs_once_and_puts_back_what_it_found(cli):
    result = cli(*BRIEFLY, "--policy=sjf", "--rounds=2", "--rate=10")

    assert named()[:4] == ["6", "3", "2", "4_[1-9]"]
    levels = [int(factor.partition("=")[2]) for *_, factor in updates()[:4]]
    assert all(high - low > 5000 for high, low in pairwise([*levels, 0]))
    assert len(updates()) == len(result.out.splitlines()) == 8
    assert updates()[3][0] - updates()[0][0] > 0.1
    assert (result.code, factors()) == (0, BEFORE)
    assert not Path("found.json").exists()


def test_a_round_makes_no_more_updates_than_the_rate_allows(cli):
    assert cli(*STEER, "--policy=sjf", "--period=1", "--rate=2").out.count("SiteFactor") == 2


def test_a_model_learns_from_the_jobs_that_have_ended(cli):
    def first(short_user):
        now, lengths = int(time.time()), {"ann": 3000, "bob": 3000} | {short_user: 5}
        history = [
            f"{n}|{n}|{n}|COMPLETED|{user}|lab|main|{t}|{t}|{t + lengths[user]}|01:00:00|1|cpu=1"
            for n, user in enumerate(["ann", "bob"] * 20, 100)
            for t in [now - 90_000 + 500 * n]
        ]
        write(jobs=[job(1, 60), job(2, 60, user="bob")], history=history)
        return cli(*STEER, "--policy=learned").out.split()[2]

    assert (first("ann"), first("bob")) == ("1:", "2:")


@pytest.mark.parametrize(
    "setting", [{"PriorityType": "priority/basic"}, {"PrioritySiteFactorPlugin": "site_factor/x"}]
)
def test_a_slurm_that_would_not_keep_the_factor_is_refused(cli, setting):
    write(config=CONFIG | setting)
    result = cli(*BRIEFLY, "--policy=sjf")
    assert (result.code, updates()) == (1, [])
    assert next(iter(setting)) in result.err


def test_someone_who_is_no_operator_is_told_so_and_leaves_nothing(cli):
    write(denied=True)
    result = cli(*BRIEFLY, "--policy=sjf")
    assert (result.code, len(updates())) == (1, 1)
    assert "only an operator" in result.err
    assert not Path("found.json").exists()


@pytest.mark.parametrize("fault", ["down", "hung"])
def test_it_outlasts_a_controller_that_does_not_answer(cli, fault, monkeypatch):
    monkeypatch.setattr("schedbench.steering.controller.PATIENCE", 3)
    policy = policy_that(f"if round == 1: pathlib.Path('{fault}').touch()")
    sleep = time.sleep

    def recovering(seconds):
        if updates():
            Path(fault).unlink(missing_ok=True)
        sleep(seconds)

    monkeypatch.setattr(
        "schedbench.steering.live.time",
        type("", (), {"sleep": recovering, "monotonic": time.monotonic}),
    )
    result = cli(*BRIEFLY, policy, "--rounds=2")

    assert "next round will try again" in result.err
    assert named()[:5] == ["6", "6", "3", "2", "4_[1-9]"]
    assert (result.code, factors()) == (0, BEFORE)


def test_if_the_controller_is_away_at_the_end_one_command_puts_all_back(cli):
    policy = policy_that("if round == 2: pathlib.Path('down').touch()")
    result = cli(*BRIEFLY, policy, "--rounds=2")
    assert result.code == 1
    assert factors() != BEFORE
    Path("down").unlink()
    assert cli(*result.err.partition("run: schedbench")[2].split()).code == 0
    assert factors() == BEFORE


@pytest.mark.parametrize(
    "change", [{"state": "RUNNING"}, {"state": "COMPLETED", "error": "Job has already finished"}]
)
def test_a_job_may_start_or_end_between_reading_and_writing(cli, change):
    result = cli(*BRIEFLY, policy_that(f"if round == 1: {edit(5, **change)}"), "--rounds=1")
    assert named()[:4] == ["6", "3", "2", "4_[1-9]"]
    assert (result.code, factors()) == (0, BEFORE)


def test_a_job_that_cannot_be_put_back_holds_up_no_other(cli):
    result = cli(*BRIEFLY, policy_that(f"if round == 2: {edit(1, error='No')}"), "--rounds=2")
    assert (result.code, factors() | {"2": 0}) == (1, BEFORE)
    assert json.loads(Path("found.json").read_text())["found"] == {"2": 0}


def test_an_operators_own_change_stands(cli):
    result = cli(*BRIEFLY, policy_that(f"if round == 2: {edit(2, factor=-9)}"), "--rounds=3")
    assert (result.code, factors()) == (0, BEFORE | {"3": -9})


@pytest.mark.parametrize("round", [0, 2])
def test_one_task_of_an_array_may_have_a_factor_of_its_own(cli, round):
    write(
        jobs=[
            job(7, 5, name="4_1", array=4, factor=9 * (not round)),
            job(2, 30),
            job(4, 5, name="4_2"),
        ]
    )
    result = cli(*BRIEFLY, policy_that(f"if round == {round}: {edit(0, factor=9)}"), "--rounds=3")
    assert (result.code, factors()) == (0, {"4_1": 9, "2": 0, "4_2": 0})


def test_a_policy_that_raises_ends_it_with_all_put_back(cli):
    result = cli(*BRIEFLY, policy_that("if round == 2: raise KeyError('oops')"))
    assert (result.code, len(updates()), factors()) == (1, 8, BEFORE)
    assert "oops" in result.err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_with_all_put_back(steering, stop):
    steering.stdout.close()  # Even its log is gone.
    steering.send_signal(stop)
    steering.wait()
    assert (len(updates()), factors()) == (8, BEFORE)


def test_after_a_kill_one_command_puts_all_back(steering, cli):
    assert "Another steer is running" in cli(*BRIEFLY, "--policy=sjf").err
    assert "work of another steer" in cli(*BRIEFLY, "--policy=sjf", "--state=other.json").err
    steering.kill()
    steering.wait()
    left = factors()
    assert cli(*STEER, "--restore").code == 0
    assert factors() == left != BEFORE
    assert cli(*STEER, "--restore", "--apply").code == 0
    assert factors() == BEFORE


def test_a_new_steer_takes_over_from_one_that_was_killed(steering, cli):
    steering.kill()
    steering.wait()
    assert cli(*BRIEFLY, "--policy=fcfs", "--rounds=1").code == 0
    assert factors() == BEFORE


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("notes", "not a file that steer wrote"),
        ('{"format_version": 2, "cluster": "c"}', "has format 2"),
        ('{"format_version": 1, "cluster": "d", "found": {}}', "of the cluster d"),
    ],
)
def test_another_file_is_never_overwritten(cli, text, problem):
    Path("found.json").write_text(text)
    assert problem in cli(*BRIEFLY, "--policy=sjf").err
    assert Path("found.json").read_text() == text
