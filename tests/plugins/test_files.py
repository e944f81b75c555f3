"""Users' files give Python's answers, whatever they import, keep or draw."""

import json
import random
import sys
from pathlib import Path

import pytest

from schedbench import load_trace, simulate
from schedbench.console import note_once

TRACE = load_trace("synthetic").window(0, 800)
COMPARE = ("compare", "synthetic", "--jobs=800", "--only", "--replicates=0", "--json")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    note_once.cache_clear()


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def slowdowns(result):
    assert result.code == 0, result.err
    return {row["policy"]: row["mean_bsld"] for row in json.loads(result.out)["ranking"]}


def by_sign(sign):
    return simulate(TRACE, lambda job, machine: sign * job.estimate).metrics.mean_bsld


IMPORTERS = {
    "name": "from weights import SIGN\ndef score(job, machine): return SIGN * job.estimate",
    "module": "import weights\ndef score(job, machine): return weights.SIGN * job.estimate",
    "late": "def score(job, machine):\n import weights\n return weights.SIGN * job.estimate",
}


@pytest.mark.parametrize("source", IMPORTERS.values(), ids=IMPORTERS)
def test_each_file_gets_its_own_neighbour(cli, source):
    for folder, sign in (("a", 1), ("b", -1)):
        write(f"{folder}/weights.py", f"SIGN = {sign}")
        write(f"{folder}/my.py", source)
    found = slowdowns(cli(*COMPARE, "--policy=a/my.py", "--policy=b/my.py"))
    assert (found["a/my.py"], found["b/my.py"]) == (by_sign(1), by_sign(-1))
    assert "weights" not in sys.modules
    write("a/weights.py", "SIGN =-1")
    assert simulate(TRACE, "a/my.py").metrics.mean_bsld == by_sign(-1)


def test_the_callers_module_of_the_same_name_is_neither_used_nor_lost(monkeypatch):
    write("a/weights.py", "SIGN = 1")
    write("b/weights.py", "SIGN = -1")
    monkeypatch.syspath_prepend(Path("a").resolve())
    import weights

    try:
        assert simulate(TRACE, write("b/my.py", IMPORTERS["name"])).metrics.mean_bsld == by_sign(-1)
        assert sys.modules["weights"] is weights
    finally:
        del sys.modules["weights"]


READERS = {
    "at the top": "S = float(open('sign.txt').read())\ndef sign(): return S",
    "when called": "import functools\nsign = functools.cache(lambda: int(open('sign.txt').read()))",
    "by numpy": "import functools, numpy\n"
    "sign = functools.cache(lambda: numpy.loadtxt('sign.txt').item())",
    "a variable": "import os\ndef sign(): return float(os.getenv('SIGN'))",
}


@pytest.mark.parametrize("reader", READERS.values(), ids=READERS)
def test_a_journal_notices_what_a_policy_reads(cli, monkeypatch, reader):
    write("my.py", f"{reader}\ndef score(job, machine): return sign() * job.estimate")

    def resumed(sign):
        write("sign.txt", str(sign))
        monkeypatch.setenv("SIGN", str(sign))
        result = cli(*COMPARE, "--policy=my.py", "--resume=journal")
        return slowdowns(result)["my.py"], "2 of 2" in result.err

    assert [resumed(1), resumed(1), resumed(-1)] == [
        (by_sign(1), False),
        (by_sign(1), True),
        (by_sign(-1), False),
    ]


def test_random_numbers_are_pythons_own_in_every_run(cli):
    write("my.py", "import random\nrandom.seed(5)\ndef score(job, machine): return random.random()")
    generator, before = random.Random(5), random.getstate()
    expected = simulate(TRACE, lambda job, machine: generator.random()).metrics.mean_bsld
    for _ in range(2):
        assert slowdowns(cli(*COMPARE, "--policy=my.py"))["my.py"] == expected
    assert random.getstate() == before


@pytest.mark.parametrize(
    "source",
    [
        "import numpy\ndef score(job, machine): return numpy.random.rand()",
        "seen = {}\ndef score(job, machine): return -seen.setdefault(job.user, machine.now)",
        "import itertools\nn = itertools.count()\ndef score(job, machine): return next(n) % 7",
    ],
)
def test_no_state_crosses_runs(cli, source):
    alone = simulate(TRACE, write("my.py", source)).metrics.mean_bsld
    result = cli(*COMPARE, "--policy=my.py")
    assert slowdowns(result)["my.py"] == alone
    assert "from run to run" not in result.err


def test_what_cannot_be_repeated_is_named(capsys):
    simulate(TRACE, write("my.py", "import os\ndef score(job, machine): return os.urandom(1)[0]"))
    assert "my.py:score answers differently from run to run" in capsys.readouterr().err
