import math
import os
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from schedbench.batch.spec import Multifactor, Scheduler
from schedbench.errors import SchedbenchError
from schedbench.nets.model_file import Model
from schedbench.nets.network import Layer
from schedbench.parallel.sweep import open_workers, sweep
from schedbench.plugins.fingerprint import fingerprint
from schedbench.traces.synthetic import synthetic_trace
from tests.parallel.sweeping import starts, write_policy


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "sweep.jsonl"


def logged_square(number, log):
    if Path(f"{log}-fail-at-{number}").exists():
        raise KeyboardInterrupt
    with open(log, "a") as file:  # noqa: PTH123
        print(number, file=file)
    return number * number


def echo(value):
    return value


def test_answers_come_in_the_order_of_the_tasks():
    trace = synthetic_trace(400)
    tasks = [(trace.window(0, jobs), Scheduler(policy="sjf")) for jobs in (400, 5, 200, 1)]
    assert sweep(starts, tasks) == [starts(*task) for task in tasks]
    assert sweep(starts, []) == []


def test_local_threads_keep_to_the_cores_that_the_process_may_use(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2}, raising=False)
    together = threading.Barrier(4, timeout=20)
    with open_workers() as workers:
        names = workers.threads.map(lambda _: (together.wait(), threading.get_ident()), range(8))
        assert len({name for _, name in names}) == 3 + 1  # and one to spare


def test_an_interrupted_sweep_redoes_no_finished_case(journal, tmp_path):
    log, failure = tmp_path / "log", tmp_path / "log-fail-at-6"
    tasks = [(number, str(log)) for number in range(12)]
    failure.touch()
    with pytest.raises(KeyboardInterrupt):
        sweep(logged_square, tasks, resume=journal)
    assert 6 <= len(log.read_text().split()) < 12
    failure.unlink()
    assert sweep(logged_square, tasks[::-1], resume=journal) == [n * n for n in range(11, -1, -1)]
    assert sorted(map(int, log.read_text().split())) == list(range(12))


def test_a_torn_last_line_costs_only_its_own_case(journal, tmp_path):
    log = tmp_path / "log"
    tasks = [(number, str(log)) for number in range(3)]
    sweep(logged_square, tasks, resume=journal)
    journal.write_bytes(journal.read_bytes()[:-4])
    for _ in range(2):
        assert sweep(logged_square, tasks, resume=journal) == [0, 1, 4]
        assert len(log.read_text().split()) == 4


def test_a_resumed_answer_is_the_same_as_a_fresh_one(journal):
    answer = {1: (0.1 + 0.2, -math.inf), "tuple": [None, True, "é"], "a": np.float32([[0.1, 2]])}
    assert sweep(echo, [(answer,)], resume=journal)[0] is answer
    [resumed] = sweep(echo, [(answer,)], resume=journal)
    assert resumed is not answer
    assert repr(resumed) == repr(answer)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"job,start\n1,0", "not a sweep's journal"),
        (b'{"key": "a", "answer": 1}\n', "not a sweep's journal"),
        (b"[1]", "not a sweep's journal"),
        (b"\x1f\x8b\xff\x00" * 999, "not a sweep's journal"),
        (b'{"schedbench_journal": 2}', "Upgrade"),
    ],
)
def test_another_file_is_left_alone(journal, content, message):
    journal.write_bytes(content)
    with pytest.raises(SchedbenchError, match=message):
        sweep(echo, [(1,)], resume=journal)
    assert journal.read_bytes() == content


def test_a_journal_serves_another_process_until_the_policys_neighbour_changes(journal, tmp_path):
    script = """if True:
        import sys
        from schedbench.batch.scorer import load_policy
        from schedbench.batch.spec import Scheduler
        from schedbench.parallel.sweep import sweep

        def weight(config, names):
            return config.policy.function.__globals__["weighing"].WIDTH

        scheduler = Scheduler(policy=load_policy(sys.argv[1], "standard"))
        print(sweep(weight, [(scheduler, set("abcdef"))], resume=sys.argv[2]))
    """

    def run(width):
        command = [sys.executable, "-B", "-c", script, write_policy(tmp_path, width), journal]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        return done.stdout.strip(), "Resuming: 1 of 1" in done.stderr

    assert [run(1), run(1), run(2)] == [("[1]", False), ("[1]", True), ("[2]", False)]


IMPORTS = """
import re, numba, numpy as np
from dataclasses import dataclass
from functools import partial
"""
POLICIES = {
    "constant": "def score(job, machine): return job.width * {}",
    "global": "W = {}\ndef score(job, machine): return job.width * W",
    "array": "W = np.arange(5000.0); W[2500] = {}\ndef score(job, machine): return W[job.user]",
    "default": "def score(job, machine, w={}): return w",
    "closure": "score = (lambda w: lambda job, machine: w)({})",
    "nested": "W = {}\ndef score(job, machine): return sum(W for _ in range(2))",
    "helper": "@numba.njit\ndef w(n): return w(n - 1) if n else {}\nscore = lambda j, m: w(1)",
    "partial": "score = partial(lambda job, machine, w: w, w={})",
    "attribute": "class P:\n def __call__(s, j, m): return s.w\nscore = P(); score.w = {}",
    "method": "class P:\n def __call__(s, j, m): return {}\nscore = P()",
    "bound": "class P:\n def f(s, j, m): return s.w\np = P(); p.w = {}; score = p.f",
    "dataclass": "@dataclass\nclass P:\n w: int\n def f(s, j, m): return s.w\nscore = P({}).f",
    "pattern": "R = re.compile('{}')\ndef score(job, machine): return np.log(R.groups)",
    "generator": "R = np.random.default_rng({})\ndef score(job, machine): return R.random()",
}


@pytest.mark.parametrize("source", POLICIES.values(), ids=POLICIES)
def test_a_policy_is_known_by_its_code_and_values(source):
    def key(value, above=""):
        names = {"__name__": "__main__"}
        exec(IMPORTS + above + source.format(value), names)
        return fingerprint(Scheduler(policy=names["score"]))

    assert key(1) == key(1, above="# A remark.\nunused = 3\n") != key(2)


def test_whatever_can_change_an_answer_changes_the_key():
    trace = synthetic_trace(300)
    window, earlier = trace.window(100, 50), trace.run.copy()
    earlier[99] += 1
    layers = [(Layer(np.float32([[weight]]), np.float32([0])),) for weight in (1, 2)]
    different = [
        *(trace, window, trace.window(101, 50), replace(trace, procs=999)),
        replace(window, estimate=window.estimate + 1),
        replace(trace, run=earlier).window(100, 50),
        *(
            Scheduler(),
            Scheduler(seed=1),
            Scheduler(policy=Multifactor()),
            Scheduler(policy=Multifactor(age=1)),
        ),
        *(Model(each, "evolved-v0", "standard", 0) for each in layers),
        *(1, 1.0, True, "1", ["a", "b"], ["ab"], math.log, math.log2),
    ]
    assert len(set(map(fingerprint, different))) == len(different)
    assert fingerprint(window) == fingerprint(synthetic_trace(300).window(50).window(50, 50))


def test_what_cannot_be_looked_into_is_never_taken_for_known():
    lock = threading.Lock()
    assert fingerprint(lock) != fingerprint(lock)


def test_what_cannot_be_kept_is_refused(journal):
    with pytest.raises(SchedbenchError, match="cannot keep a Scheduler"):
        sweep(echo, [(Scheduler(),)], resume=journal)
