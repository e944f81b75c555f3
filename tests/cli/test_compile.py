"""`schedbench compile`, and the progress of a long run."""

import subprocess
import sys
import time

from schedbench import console

# Every kernel that compiling has not loaded. Those of training and of the papers are left to them.
LEFT = """
import gc, importlib, pkgutil, numba, schedbench
from schedbench.cli.compile import command
command(None)
for module in pkgutil.walk_packages(schedbench.__path__, "schedbench."):
    importlib.import_module(module.name)
kernels = [each for each in gc.get_objects() if isinstance(each, numba.core.dispatcher.Dispatcher)]
own = [each for each in kernels if type(each._cache).__module__ == "schedbench.kernels.jit"]
left_to = ("experiments", "dqn", "ppo", "learning.forecast", "learning.es")
own = [each for each in own if not any(part in each.__module__ for part in left_to)]
print(len(own), *sorted(each.__name__ for each in own if not each.overloads))
"""


def test_it_leaves_no_kernel_to_be_compiled():
    done = subprocess.run([sys.executable, "-c", LEFT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    count, *left = done.stdout.split()
    assert int(count) > 30
    parts_of_their_callers = {"_take", "_release", "_longest_run", "_front_first", "_thinned"}
    assert set(left) <= parts_of_their_callers


def test_an_unknown_part_is_refused(cli):
    assert "Choose from: batch" in cli("compile", "engine").err


def test_only_work_that_lasts_gets_a_bar_and_only_in_a_command(capsys, monkeypatch):
    monkeypatch.setattr(console, "PATIENCE", 0.01)
    with console.watching("Library"):
        time.sleep(0.05)
    with console.watched():
        with console.watching("Brief", 10, lambda: 0):
            pass
        with console.watching("Long", 10, lambda: 5):
            deadline = time.monotonic() + 30
            while not console._bars and time.monotonic() < deadline:
                time.sleep(0.01)
    shown = capsys.readouterr().err
    assert [word in shown for word in ("Library", "Brief", "Long", "50%")] == [0, 0, 1, 1]
