import json
import math

import numpy as np
import pytest

from schedbench import SchedbenchError, load_trace, simulate
from schedbench.batch.lane_proof import ALL_FACTS, facts_read, serves_oldest_first
from schedbench.batch.pool import state
from schedbench.batch.scorer import function_scorer, scorer_for
from schedbench.core.formulas import FORMULAS
from schedbench.core.views import SIGNATURE
from schedbench.plugins.running import run_with


@pytest.fixture(scope="module")
def trace():
    return load_trace("synthetic").window(0, 1500)


def test_a_function_is_treated_as_the_same_built_in(trace, capsys):
    def mine(job, machine):
        stretch = job.wait / job.estimate
        return -(stretch * stretch * stretch) * job.width

    assert np.array_equal(simulate(trace, mine).start, simulate(trace, "wfp3").start)
    assert run_with(mine, SIGNATURE, function_scorer).lanes == scorer_for("wfp3", "standard").lanes
    assert "slowly" not in capsys.readouterr().err


def test_a_function_in_a_file(trace, tmp_path):
    (tmp_path / "my.py").write_text(
        "def short(job, machine, sign=1):\n    return sign * job.estimate"
    )
    start = simulate(trace, f"{tmp_path}/my.py:short").start
    assert np.array_equal(start, simulate(trace, "sjf").start)


def test_code_that_cannot_be_compiled_still_runs_and_says_why(trace, capsys):
    def through_text(job, machine):
        return float(json.dumps(job.estimate))

    assert np.array_equal(simulate(trace, through_text).start, simulate(trace, "sjf").start)
    assert "through_text cannot be compiled and will run slowly" in capsys.readouterr().err


def test_a_changed_variable_is_not_served_the_old_code(trace):
    def weighted(job, machine):
        return job.estimate * share + job.width * (1 - share)

    for share, same in ((1.0, "sjf"), (0.0, "smallest")):  # noqa: B007
        assert np.array_equal(simulate(trace, weighted).start, simulate(trace, same).start)


def raises(job, machine):
    raise ValueError("no good")


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (raises, "raises raised ValueError: no good"),
        (lambda job, machine: 1 / (job.width - 1), "ZeroDivisionError"),
        (lambda job, machine: math.inf - math.inf * job.width, "NaN"),
        (lambda job, machine: job.run, "no attribute 'run'"),
        (lambda job, machine: None, "must return a number"),
        (lambda job: 0, "must take two arguments"),
        ("nowhere.py:score", "There is no file nowhere.py"),
        ("sfj", "Unknown policy 'sfj'"),
    ],
)
def test_a_broken_policy_is_a_clear_error(trace, policy, message):
    with pytest.raises(SchedbenchError, match=message):
        simulate(trace, policy)


def test_facts_read():
    assert facts_read(lambda j, m: j.wait if m.free else j.width) == {"wait", "free", "width"}
    assert facts_read(lambda j, m: j[1]) == ALL_FACTS
    assert facts_read(lambda j, m: raises(j, m)) == ALL_FACTS
    assert facts_read(lambda j, m: sum(j.wait for _ in "ab")) == ALL_FACTS


@pytest.mark.parametrize(
    ("policy", "proved"),
    [
        (lambda j, m: -((j.wait / j.estimate) ** 3) * j.width, True),
        (lambda j, m: j.estimate / (1 + j.wait), True),
        (lambda j, m: j.width - math.log1p(j.wait) - min(j.wait, 60), True),
        (lambda j, m: j.estimate if j.width > m.free else 0, True),
        (lambda j, m: j.estimate * 0.5 ** (j.wait / 86_400), True),
        (lambda j, m: j.estimate * 2 ** (j.wait / 86_400), False),
        (lambda j, m: -(float(j.wait) ** 3) / j.width, True),
        (lambda j, m: j.wait, False),
        (lambda j, m: -j.submit, False),
        (lambda j, m: j.submit * (j.width - 4), False),
        (lambda j, m: -j.wait / (j.width - 4), False),
        (lambda j, m: -((j.wait - 100) ** 2), False),
        (lambda j, m: j.submit % 7, False),
        (lambda j, m: 1 if j.wait == 5 else 0, False),
        (lambda j, m: 1 if j.wait > 5 else 0, False),
        (lambda j, m: math.log(2, 1 + j.submit), False),
        (lambda j, m: j.ticket, False),
    ],
)
def test_oldest_first_is_claimed_only_when_true(policy, proved):
    assert serves_oldest_first(policy) == proved


def test_the_real_formulas_get_the_fast_queue():
    slow = {name for name in FORMULAS if scorer_for(name, "standard").lanes != state.SAME_SHAPE}
    assert slow == {"random", "wfp3-published", "unicep-published"}
