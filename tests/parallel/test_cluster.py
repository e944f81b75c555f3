"""A real scheduler and real workers, on loopback, that cannot see the user's files."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from dask import config as dask_config
from distributed import Client, LocalCluster

from schedbench import compare
from schedbench.batch.scorer import load_policy
from schedbench.batch.spec import Multifactor, Scheduler
from schedbench.errors import SchedbenchError
from schedbench.learning.seeds import train_seeds
from schedbench.parallel import cluster, shipping
from schedbench.parallel.sweep import sweep
from schedbench.plugins.fingerprint import release
from schedbench.study.records import RECORDS, read_results
from schedbench.traces.synthetic import synthetic_trace
from tests.parallel.sweeping import (
    SHORT_EVOLUTION,
    SHORT_PPO,
    small_task,
    starts,
    starts_unless_first,
    write_policy,
)

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextmanager
def dask(folder, *arguments):
    command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
    with (folder / "dask.log").open("a") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def running_cluster(folder, workers):
    file = folder / "scheduler.json"
    worker = ("worker", "--scheduler-file", file, "--nthreads", "1", "--no-nanny")
    with ExitStack() as stack:
        stack.enter_context(dask(folder, "scheduler", "--port", "0", "--scheduler-file", file))
        for _ in range(workers):
            stack.enter_context(dask(folder, *worker, "--local-directory", folder))
        with Client(scheduler_file=file, timeout=120, set_as_default=False) as client:
            if workers:
                client.wait_for_workers(workers, timeout=120)
            release.cache_clear()  # The source may have been edited since this process hashed it.
            assert set(client.run(release).values()) <= {release()}
        yield json.loads(file.read_text())["address"]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster"), workers=2) as address:
        yield address


@pytest.fixture
def own_policy(tmp_path):
    yield write_policy(tmp_path)
    sys.modules.pop("weighing", None)


def tasks_for(*policies):
    trace = synthetic_trace(2000)
    configs = [
        Scheduler(policy=load_policy(policy, "standard"), warm_start=True) for policy in policies
    ]
    return [(trace.window(start, 300), c) for start in range(0, 1700, 200) for c in configs]


def process_after_a_pause():
    time.sleep(0.05)
    return os.getpid()


def test_both_workers_take_part(address):
    processes = set(sweep(process_after_a_pause, [()] * 20, dask=address))
    assert len(processes) == 2
    assert os.getpid() not in processes


def test_results_are_the_local_ones_and_each_trace_is_sent_once(address, own_policy, monkeypatch):
    tasks = tasks_for("f1", Multifactor(age=5), load_policy(own_policy, "standard"))
    local, sent = sweep(starts, tasks), []
    for file in os.scandir(os.path.dirname(own_policy)):  # noqa: PTH120
        if file.is_file():
            os.unlink(file)  # noqa: PTH108
    monkeypatch.setattr(cluster, "pack_shared", lambda p: sent.append(p) or shipping.pack_shared(p))
    assert sweep(starts, tasks, dask=address) == local
    assert sent.count(tasks[0][0]._whole) == sent.count(tasks[2][1].policy) == 1


def test_a_call_is_small_and_a_worker_sees_one_policy_and_one_trace(own_policy):
    window, config = tasks_for(load_policy(own_policy, "standard"))[1]
    assert len(shipping.pack((window, config)).content) < 1500
    shipment = shipping.pack((replace(window, run=window.run + 1), config))
    shared = {key: shipping.pack_shared(part) for key, part in shipment.shared.items()}
    (first, one), (second, two) = (shipping.unpack(shipment.content, shared) for _ in range(2))
    assert first._whole is second._whole
    assert one.policy is two.policy
    assert (first.run == window.run + 1).all()
    assert (first.submit == window.submit).all()


def test_record_follows_the_variable(address, own_policy, tmp_path, monkeypatch, cli):
    (tmp_path / "params.yaml").write_text("format_version: 1\nbatch: {schedulers: [mine.py]}\n")
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:
        patch.setenv("SCHEDBENCH_SCHEDULER", address)
        assert "Running on 2 workers" in cli("record").err
    assert ("batch", "synthetic/mine.py/easy") in read_results(tmp_path / RECORDS)
    assert cli("record").out.startswith("4 unchanged.")


@pytest.mark.parametrize(("learner", "settings"), [("es", SHORT_EVOLUTION), ("ppo", SHORT_PPO)])
def test_seeds_train_as_they_do_here(address, learner, settings):
    here = train_seeds(small_task(), learner, settings, [3, 4])
    there = train_seeds(small_task(), learner, settings, [3, 4], dask=address)
    assert [(m.seed, m.digest, m.training) for m in there] == [
        (m.seed, m.digest, m.training) for m in here
    ]
    assert here[0].training["curve"] != here[1].training["curve"]


def test_a_mistake_on_a_worker_comes_back_as_a_message(address):
    with pytest.raises(SchedbenchError, match="Unknown backfill 'eazy'"):
        sweep(starts, [(synthetic_trace(50), Scheduler(backfill="eazy"))], dask=address)


def test_workers_with_other_code_are_refused(address, monkeypatch):
    monkeypatch.setattr(cluster, "release", lambda: "0.0.1+0")
    with pytest.raises(SchedbenchError, match=r"this machine has schedbench 0\.0\.1\+0"):
        sweep(abs, [(1,)], dask=address)


def test_workers_on_another_python_are_refused_before_any_bytecode_runs():
    wanted = re.sub(r"Python [\d.]+", "Python 3.99", cluster._software())
    with pytest.raises(SchedbenchError, match=r"A worker on .* has .* on Python 3\.99"):
        cluster._call(wanted, b"would crash", {})


def test_a_policy_that_draws_random_numbers_gives_the_local_answers(address, tmp_path):
    file = tmp_path / "drawing.py"
    file.write_text(
        "import random\nrandom.seed(4)\ndef score(job, machine): return random.random()"
    )
    tasks = tasks_for(str(file))[:4]
    assert sweep(starts, tasks, dask=address) == sweep(starts, tasks)


def test_every_kind_of_method_gives_the_local_answers(address, tmp_path):
    examples = shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples")
    trace = synthetic_trace(400, load=0.9)
    methods = {
        "predictor": {"estimates": f"{examples}/predictor.py:Predictor(refit_every=100)"},
        "array": {"estimates": trace.run // 2},
        "rule": {"backfill": f"{examples}/relaxed.py", "params": {"slack": 3}},
        "algorithm": {"algorithm": f"{examples}/inspector.py"},
    }
    assert (
        compare(methods, trace, dask=address).to_frame().equals(compare(methods, trace).to_frame())
    )


def test_a_scheduler_that_dies_gets_one_line(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import pathlib, time\ndef score(job, machine):\n"
        "    if machine.now > 1: pathlib.Path('begun').touch(); time.sleep(1)\n    return 0"
    )
    command = [sys.executable, "-c", "from schedbench.cli.main import main; main()", "compare"]
    with running_cluster(tmp_path, workers=1) as address:
        options = ["synthetic", "--only", "--policy=slow.py", f"--dask={address}"]
        process = subprocess.Popen([*command, *options], cwd=tmp_path, stderr=subprocess.PIPE)
        while not (tmp_path / "begun").exists() and process.poll() is None:
            time.sleep(0.1)
    errors = process.communicate(timeout=120)[1].decode()
    assert (process.returncode, "Traceback" in errors) == (1, False), errors
    assert errors.splitlines()[-1].startswith(f"Error: The dask scheduler at {address} stopped")


def test_results_are_the_same_when_a_worker_is_killed(address, tmp_path, monkeypatch):
    """It comes after the other users of `address`, and leaves no worker."""
    tasks, marker = tasks_for("f1", "sjf"), tmp_path / "killed"
    marked = [(*task, str(marker) if index == 9 else "") for index, task in enumerate(tasks)]
    assert sweep(starts_unless_first, marked, dask=address) == sweep(starts, tasks)
    survivors = set(sweep(process_after_a_pause, [()] * 4, dask=address))
    assert len(survivors - {int(marker.read_text())}) == len(survivors) == 1

    marker.unlink()
    monkeypatch.setattr(cluster, "LAST_WORKER_SECONDS", 0)
    monkeypatch.setattr(cluster, "FIRST_WORKER_SECONDS", 0)
    for _when in ("the last dies", "there is none from the start"):
        with pytest.raises(SchedbenchError, match="has no workers"):
            sweep(starts_unless_first, marked, dask=address)


def local_cluster(**options):
    return LocalCluster(
        host="127.0.0.1", dashboard_address="127.0.0.1:0", threads_per_worker=1, **options
    )


def test_an_adaptive_cluster_is_asked_for_a_worker(monkeypatch, capsys):
    monkeypatch.setattr(cluster, "FIRST_WORKER_SECONDS", 0)  # as if it were queued for long
    with local_cluster(n_workers=0) as adaptive:
        adaptive.adapt(minimum=0, maximum=1)
        assert sweep(abs, [(-1,), (-2,)], dask=adaptive.scheduler_address) == [1, 2]
    assert capsys.readouterr().err.count("Waiting up to an hour") == 1


def certificates(folder):
    """Dask's settings, for one certificate that is its own authority."""
    folder.mkdir()
    files = {"cert": str(folder / "cert.pem"), "key": str(folder / "key.pem")}
    command = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-days",
        "1",
        "-subj",
        "/CN=test",
    ]
    command += ["-out", files["cert"], "-keyout", files["key"]]
    subprocess.run(command, check=True, capture_output=True)
    roles = ("scheduler", "worker", "client")
    settings = {f"{role}.{kind}": file for role in roles for kind, file in files.items()}
    settings["ca-file"] = files["cert"]
    return {f"distributed.comm.tls.{name}": file for name, file in settings.items()}


def test_tls_works_with_dasks_settings_and_each_mistake_names_them(tmp_path):
    right, strange = certificates(tmp_path / "right"), certificates(tmp_path / "strange")
    mistakes = {
        "needs certificates": dict.fromkeys(right),
        "Cannot read dask's certificates": {"distributed.comm.tls.client.key": str(tmp_path / "x")},
        "accepts this machine's certificate": strange,
    }
    with dask_config.set(right), local_cluster(n_workers=1, protocol="tls") as encrypted:
        assert sweep(abs, [(-1,)], dask=encrypted.scheduler_address) == [1]
        for message, settings in mistakes.items():
            named = pytest.raises(SchedbenchError, match=f"{message}.*distributed.comm.tls")
            with dask_config.set(settings), named:
                sweep(abs, [(-1,)], dask=encrypted.scheduler_address)
        refused = pytest.raises(SchedbenchError, match="requires encryption")
        with dask_config.set({"distributed.comm.require-encryption": True}), refused:
            sweep(abs, [(-1,)], dask=encrypted.scheduler_address.replace("tls", "tcp"))


def test_a_closed_port_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(SchedbenchError, match=f"No dask scheduler answers at {address}"):
            sweep(abs, [(1,)], dask=address)


@pytest.mark.parametrize("address", ["127.0.0.1:port", "http://127.0.0.1:1"])
def test_a_mistyped_address_is_named(address):
    with pytest.raises(SchedbenchError, match="such as tcp://HOST:8786"):
        sweep(abs, [(1,)], dask=address)


def test_offline_forbids_another_machine(monkeypatch):
    monkeypatch.setattr(cluster, "Client", lambda *_, **__: pytest.fail("It tried to connect."))
    with pytest.raises(SchedbenchError, match="SCHEDBENCH_OFFLINE forbids"):
        sweep(abs, [(1,)], dask="tcp://head.invalid:8786")
