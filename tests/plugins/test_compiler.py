"""A function gives the same schedule compiled as it does in plain Python."""

import math
import types

import numba
import numpy as np
import pytest

from schedbench import SchedbenchError, load_trace, simulate
from schedbench.batch.lane_proof import serves_oldest_first
from schedbench.batch.simulation import run
from schedbench.batch.spec import Scheduler
from schedbench.console import note_once
from schedbench.dispatch import generate_workload, run_dispatch
from schedbench.plugins.compiler import compile_exactly
from tests.batch.slow_simulator import SlowSimulator

TRACE = load_trace("synthetic").window(0, 500)


def guarded(job, machine):
    try:
        return 1e9 if job.width > 64 else job.ticket / job.width
    except Exception:
        return 0.0


def rescued(job, machine):
    try:
        return math.log(job.width - 1)
    except Exception:
        return 99.0


def powered(job, machine):
    total = 1
    for _ in range(5):
        total *= int(job.estimate)
    return total


DIFFERENT_IN_NUMBA = {
    "try": guarded,
    "domain error": rescued,
    "power": lambda job, machine: int(job.estimate) ** 4 * int(job.width),
    "fields": lambda job, machine: -((job.wait * 999) ** 3) / job.estimate**3 * job.width,
    "in place": powered,
    "pow": lambda job, machine: pow(int(job.estimate), 5),
    "negative power": lambda job, machine: int(job.estimate) ** -1,
    "conversion": lambda job, machine: int(job.estimate**5),
    "floor": lambda job, machine: math.floor(job.estimate**5),
    "round": lambda job, machine: round(job.estimate**5),
    "shift": lambda job, machine: 1 << int(job.width),
    "hash": lambda job, machine: (job.user + 2) * 6364136223846793005 % 1009,
}


@pytest.mark.parametrize("policy", DIFFERENT_IN_NUMBA.values(), ids=DIFFERENT_IN_NUMBA)
def test_the_answer_is_pythons(policy):
    assert (
        simulate(TRACE, policy).start.tolist()
        == SlowSimulator(TRACE, Scheduler(policy=policy), None).run()
    )


def test_small_whole_numbers_stay_compiled(capsys):
    def by_hours(job, machine):
        return int(job.estimate // 3600) ** 2 * int(job.width) + (job.user << 2) + round(job.width)

    expected = SlowSimulator(TRACE, Scheduler(policy=by_hours), None).run()
    assert simulate(TRACE, by_hours).start.tolist() == expected
    assert "slowly" not in capsys.readouterr().err


RAISE_IN_PYTHON = {
    "log": lambda job, machine: math.log(job.width - 1),
    "hidden by max": lambda job, machine: max(math.log10(job.width - 1), -5.0),
    "hidden by a divisor": lambda job, machine: 1 / (1 + math.exp(job.estimate)),
    "hidden by a test": lambda job, machine: 1 if math.sqrt(8 - job.width) < 2 else 0,
    "arc cosine": lambda job, machine: min(1.0, math.acos(job.width)),
    "gamma": lambda job, machine: math.gamma(job.estimate),
    "power": lambda job, machine: 10.0**job.estimate,
    "constant power": lambda job, machine: (1e200 * job.width) ** 2,
    "pow": lambda job, machine: math.pow(job.width - 1, -0.5),
    "complex": lambda job, machine: (8.0 - job.width) ** 0.5,
    "too large for a float": lambda job, machine: 2 ** int(job.estimate),
}


@pytest.mark.parametrize("policy", RAISE_IN_PYTHON.values(), ids=RAISE_IN_PYTHON)
def test_the_error_is_pythons(policy, capsys):
    note_once.cache_clear()
    errors = []
    for shortcuts in (True, False):
        with pytest.raises(SchedbenchError, match=r"<lambda>.*on job \d+") as error:
            run(TRACE, Scheduler(policy=policy), shortcuts=shortcuts)
        errors.append(str(error.value))
    assert errors[0] == errors[1]
    assert "cannot be compiled" not in capsys.readouterr().err


def test_a_rule_and_a_dispatcher_raise_as_python_does():
    with pytest.raises(SchedbenchError, match="math domain error"):
        simulate(TRACE, backfill=lambda job, gap: math.log(0 * gap.extra) < 1)
    with pytest.raises(SchedbenchError, match="math domain error"):
        run_dispatch(generate_workload(steps=9), dispatcher=lambda _, job: math.log(job.wait) > 1)


def test_an_infinite_score_that_is_meant_never_leaves_compiled_code(capsys):
    def wide_last(job, machine):
        size = math.inf if job.width > 32 else float(job.estimate)
        return -math.inf if job.width == 2 else math.log(size) + size**2

    expected = SlowSimulator(TRACE, Scheduler(policy=wide_last), None).run()
    assert simulate(TRACE, wide_last).start.tolist() == expected
    assert "slowly" not in capsys.readouterr().err


def test_a_whole_power_of_a_fraction_is_pythons_to_the_last_bit():
    compiled = compile_exactly(lambda a, b: a**b, numba.float64(numba.float64, numba.int64))
    assert [compiled(1.001, n) for n in range(500)] == [1.001**n for n in range(500)]


def test_a_dispatcher_that_overflows_midway_starts_again():
    workload = generate_workload(steps=100)

    def wrapping(clusters, job):
        return int(clusters.use.sum() * 100) ** 20 % 3

    def in_python(clusters, job):
        return wrapping(clusters, job)

    first, second = (run_dispatch(workload, dispatcher=each) for each in (wrapping, in_python))
    assert first.cluster.tolist() == second.cluster.tolist()


SIGNS, TABLE, SETTINGS = (1.0, 0.0), (np.ones(5000),), types.ModuleType("settings")
FROZEN = {
    "comprehension": lambda job, machine: sum([SIGNS[i] * job.estimate for i in range(2)]),
    "inner function": lambda job, machine: (lambda: SIGNS[0])() * job.estimate,
    "array in a tuple": lambda job, machine: TABLE[0][2500] * job.estimate,
    "module": lambda job, machine: SETTINGS.sign * job.estimate,
}


@pytest.mark.parametrize("policy", FROZEN.values(), ids=FROZEN)
def test_a_changed_value_is_never_served_the_old_code(policy, monkeypatch):
    for sign in (1.0, -1.0):
        monkeypatch.setitem(globals(), "SIGNS", (sign, 0.0))
        TABLE[0][2500] = SETTINGS.sign = sign
        expected = simulate(TRACE, lambda job, machine, sign=sign: sign * job.estimate)
        assert np.array_equal(simulate(TRACE, policy).start, expected.start)


def bare(job, machine):
    try:
        return 0.0 if job.wait < 0 else job.wait
    except:  # noqa: E722
        return 0.0


@pytest.mark.parametrize(
    "policy",
    [
        guarded,
        bare,
        lambda job, machine: bare(job, machine),
        lambda job, machine, helper=bare: helper(job, machine),
        lambda job, machine: job.wait if isinstance(job.wait, float) else 0.0,
        lambda job, machine: getattr(job, "ticket", 0.0),
        lambda job, machine: job.wait if np.isscalar(job.wait) else 0.0,
        lambda job, machine: job.wait if f"{job.wait}" < "9" else 0.0,
    ],
)
def test_the_lane_proof_cannot_be_fooled(policy):
    assert not serves_oldest_first(policy)


def test_the_note_gives_the_reason_and_the_line_in_plain_text(tmp_path, capsys):
    note_once.cache_clear()
    file = tmp_path / "my.py"
    file.write_text("TABLE = {1: 2}\n\ndef score(job, machine):\n    return TABLE.get(job.user, 0)")
    simulate(TRACE, str(file))
    [note] = [line for line in capsys.readouterr().err.splitlines() if "slowly" in line]
    assert note.startswith("my.py:score cannot be compiled")
    assert "'TABLE'" in note
    assert note.endswith("(line 4).")
    assert "\x1b" not in note
