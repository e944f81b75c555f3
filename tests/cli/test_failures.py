"""Interrupts and full disks, in real processes."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

SCHEDBENCH = [sys.executable, "-c", "from schedbench.cli.main import main; main()"]
FOR_EVER = """
def score(job, machine):
    total = job.width
    while job.wait > 0 and total > 0:
        total = total % 7 + 1
    return total
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("command", ["simulate", "compare"])
def test_ctrl_c_stops_a_compiled_loop_that_would_never_end(command):
    Path("my.py").write_text(FOR_EVER)
    marked = (
        "from schedbench.batch import simulation as s; call = s.call\n"
        "def marking(loop, sim, *more, **how):\n"
        "    if len(sim.start) > 1 and sim.rules.scorer: print('in the loop', flush=True)\n"
        "    return call(loop, sim, *more, **how)\n"
        "s.call = marking\n"
    )
    process = subprocess.Popen(
        [sys.executable, "-c", marked + SCHEDBENCH[2], command, "synthetic", "--policy=my.py"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        assert process.stdout.readline() == "in the loop\n"
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert (process.returncode, errors.splitlines()[-1]) == (130, "Interrupted.")
    assert "Traceback" not in errors
    assert "slowly" not in errors


def with_no_room(*command, room=0, **environment):
    """As on a full disk, no file can grow."""
    return subprocess.run(
        command,
        capture_output=True,
        text=True,
        env=os.environ | environment,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )


def test_a_full_cache_is_named_once_and_done_without():
    Path("toy.py").write_text(
        "from schedbench.kernels.jit import kernel\n@kernel\ndef one(): return 1\n"
        "@kernel\ndef two(): return 2\n"
    )
    script = "import toy; print(toy.one() + toy.two())"
    done = with_no_room(sys.executable, "-c", script, SCHEDBENCH_CACHE_DIR="full")
    assert (done.returncode, done.stdout) == (0, "3\n")
    assert done.stderr.count("Cannot keep compiled code in full: File too large.") == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ("simulate", "synthetic", "--out", "kept.csv"),
        ("convert", "synthetic", "--out", "kept.csv"),
        ("compare", "synthetic", "--jobs=300", "--out", "kept.csv"),
        ("compare", "synthetic", "--jobs=300", "--resume", "journal"),
    ],
)
def test_a_failed_write_names_the_file_and_keeps_the_old_one(arguments):
    Path("kept.csv").write_text("old")
    done = with_no_room(*SCHEDBENCH, *arguments, room=100)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1] == f"Error: Cannot write {arguments[-1]}: File too large."
    assert {file.name for file in Path().iterdir()} <= {"kept.csv", "journal"}
    assert Path("kept.csv").read_text() == "old"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    "arguments", [["traces"], ["what-if", "synthetic", "--jobs=300", "--json"]]
)
def test_results_that_cannot_be_printed_are_an_error(arguments):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*SCHEDBENCH, *arguments], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert done.stderr.endswith(b"Cannot write the standard output: No space left on device.\n")


def test_settings_that_clash_are_named(cli):
    result = cli("train", "synthetic", "--learner=ppo", "--set=windows=64", "--set=plays=64")
    assert result.code == 1
    assert "Cannot set windows=64 and plays=64: windows x plays x window_jobs" in result.err
