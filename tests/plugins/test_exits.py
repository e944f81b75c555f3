"""A method that calls sys.exit() gets an error, whatever its kind."""

from pathlib import Path

import pytest

from schedbench import SchedbenchError, place
from schedbench.dispatch import generate_workload, run_dispatch
from schedbench.placement import generate_instance
from schedbench.plugins.files import load_function

METHODS = """
import sys

def two(first, second): sys.exit()
def compiled(first, second): raise SystemExit
def one(argument): sys.exit(0)

class Made:
    def __init__(self): sys.exit("no more")

class Observes:
    def predict(self, job): return 1
    def observe(self, job, run): sys.exit()

def agent():
    import gymnasium, schedbench, schedbench.learning
    return schedbench.Agent(two, gymnasium.make("schedbench/Zones-v0"))
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my.py").write_text(METHODS)
    Path("script.py").write_text("import sys\nsys.exit()")


@pytest.mark.parametrize(
    "flag",
    [
        *(f"--{role}=my.py:two" for role in ("policy", "backfill", "backfill-order")),
        *(f"--estimates=my.py:{name}" for name in ("one", "Made", "Observes")),
        *(f"--algorithm=my.py:{name}" for name in ("one", "Made", "agent")),
        "--policy=my.py:compiled",
        "--policy=script.py",
    ],
)
def test_a_command_fails_and_names_the_line(cli, flag):
    result = cli("simulate", "synthetic", "--jobs=500", flag)
    assert (result.code, result.out) == (1, "")
    assert "would end the whole program" in result.err
    assert ".py, line " in result.err


def test_in_placement_and_dispatch():
    instance = generate_instance(ps=1, workers=2, nodes=8, racks=2, domains=1)
    with pytest.raises(SchedbenchError, match=r"sys.exit\(0\).*my.py, line 6"):
        place(instance, method="my.py:one")
    with pytest.raises(SchedbenchError, match=r"sys.exit\(\).*my.py, line 4"):
        run_dispatch(generate_workload(steps=10), dispatcher=load_function("my.py", "two"))
