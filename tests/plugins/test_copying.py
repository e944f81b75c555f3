"""Every run starts from the state that a method had when it was given, and leaves it so."""

import functools
import itertools
import random
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import gymnasium
import numpy as np
import pytest

import schedbench.learning  # noqa: F401
from schedbench import Agent, SchedbenchError, load_trace, place, simulate
from schedbench.dispatch import generate_workload, run_dispatch
from schedbench.plugins.copying import copy_of
from schedbench.plugins.files import load_function
from tests.batch.rewritten import Fifo

TRACE = load_trace("synthetic", "blind").with_load(2).window(0, 200)

# Each defines `count`, which returns 1, 2, 3 and so on.
COUNTERS = {
    "global": "n = 0\ndef count():\n global n\n n += 1\n return n",
    "two functions": "n = 0\ndef add():\n global n\n n += 1\ndef count():\n add()\n return n",
    "default": "def count(seen=[]):\n seen.append(0)\n return len(seen)",
    "keyword": "def count(*, seen=[]):\n seen.append(0)\n return len(seen)",
    "attribute": "def count():\n count.n += 1\n return count.n\ncount.n = 0",
    "shared cell": "def make():\n n = 0\n def add():\n  nonlocal n\n  n += 1\n"
    " return lambda: add() or n\ncount = make()",
    "array": "import numpy\nn = numpy.zeros(1, int)\ndef count():\n n[0] += 1\n return n[0]",
    "bound built-in": "seen = []\nadd = seen.append\ncount = lambda: add(0) or len(seen)",
    "module": "def count():\n helper.add()\n return helper.n",
    "class": "class Base:\n n = 0\n def add(self): Base.n += 1\n"
    "class C(Base):\n def add(self): return super().add() or self.n\ncount = C().add",
    "dataclass": "import dataclasses\n@dataclasses.dataclass(slots=True)\nclass C:\n n: int = 0\n"
    " def __call__(self):\n  self.n += 1\n  return self.n\ncount = C()",
    "cache": "import functools\nseen = []\n@functools.cache\n"
    "def of(n): return seen.append(n) or n + 1\ncount = lambda: of(len(seen))",
    "library's decorator": "import numpy\nseen = []\n@numpy.errstate(all='ignore')\n"
    "def count(): return seen.append(0) or len(seen)",
    "beside a lock": "import threading\nn = {'lock': threading.Lock(), 0: 0}\n"
    "def count():\n with n['lock']:\n  n[0] += 1\n return n[0]",
}


@pytest.mark.parametrize("source", COUNTERS.values(), ids=COUNTERS)
def test_a_copy_goes_on_from_the_same_state_by_itself(source, monkeypatch):
    helper, own = types.ModuleType("helper"), types.ModuleType("own")
    monkeypatch.setitem(sys.modules, "own", own)
    own.__file__, own.helper = __file__, helper
    exec("n = 0\ndef add():\n global n\n n += 1", vars(helper))
    exec(source, vars(own))
    assert own.count() == 1
    for count in (copy_of(own.count), copy_of(own.count), own.count):
        assert [count(), count()] == [2, 3]


def counting():
    calls = itertools.count()
    return lambda modulus: next(calls) ** 2 // 7 % modulus


def in_turn(count, view):
    view.wake_at(view.now + 3600)
    return count(5) and Fifo().decide(view)


def picking(count):
    env = gymnasium.make("schedbench/Zones-v0", traces=TRACE)
    return Agent(lambda _, mask: count(mask.sum()), env)


def predictor(count):
    return type("Predictor", (), {"predict": lambda self, job: count(9973)})


KINDS = {
    "policy": lambda count: {"policy": lambda job, machine: count(9973)},
    "order": lambda count: {"backfill_order": lambda job, machine: count(9973)},
    "rule": lambda count: {"backfill": lambda job, gap: count(13) < 3},
    "predictor": lambda count: {"estimates": lambda job: count(9973)},
    "predictor's class": lambda count: {"estimates": predictor(count)},
    "predictor's object": lambda count: {"estimates": predictor(count)()},
    "algorithm": lambda count: {"algorithm": functools.partial(in_turn, count)},
    "agent": lambda count: {"algorithm": picking(count)},
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("source", [counting, lambda: lambda limit: random.randrange(limit)])
def test_runs_agree_in_turn_and_in_threads(kind, source):
    options, before = KINDS[kind](source()), random.getstate()
    first = simulate(TRACE, **options).start.tolist()
    with ThreadPoolExecutor(3) as pool:
        others = list(pool.map(lambda _: simulate(TRACE, **options).start.tolist(), range(3)))
    assert others == [first] * 3
    assert first != simulate(TRACE).start.tolist()
    assert random.getstate() == before


def test_the_callers_seed_still_decides_the_random_numbers():
    def starts(seed):
        random.seed(seed)
        return simulate(TRACE, lambda job, machine: random.random()).start.tolist()

    assert starts(1) == starts(1) != starts(2)


def test_a_dispatcher_and_a_placement_leave_their_state_alone():
    calls = []
    result = run_dispatch(
        generate_workload(steps=9),
        dispatcher=lambda clusters, job: calls.append(0) or len(calls) % 3,
    )
    nodes = [{"id": name, "rack": name, "domain": 0, "gpus": 2} for name in "ab"]
    place({"ps": 1, "workers": 1, "nodes": nodes}, method=lambda _: calls.append(0) or ["a", "b"])
    assert (result.cluster[:3].tolist(), calls) == ([1, 2, 0], [])


def test_the_methods_of_one_run_share_their_state():
    noted = {}

    def predict(job):
        noted[job.id] = job.request
        return job.request

    schedule = simulate(TRACE, lambda job, machine: noted[job.id], estimates=predict)
    assert (schedule.start.tolist(), noted) == (simulate(TRACE, "sjf").start.tolist(), {})


def test_a_run_that_begins_again_begins_with_fresh_methods():
    def huge(job, gap):
        return int(job.estimate) ** 9 < 2**80

    options = KINDS["policy"](counting())
    expected = simulate(TRACE, backfill=lambda job, gap: huge(job, gap), **options)
    assert simulate(TRACE, backfill=huge, **options).start.tolist() == expected.start.tolist()


def test_a_rollout_goes_on_from_the_state_of_its_run():
    calls = []

    def decide(view):
        if view.waiting:
            before = len(calls)
            view.rollout(lambda job, machine: calls.append(0) or 0)
            assert len(calls) > before
        Fifo().decide(view)

    simulate(TRACE.window(0, 5), algorithm=decide)
    assert calls == []


def test_a_class_on_a_worker_is_copied_too(tmp_path):
    (tmp_path / "my.py").write_text(
        "class Predictor:\n n = 0\n def predict(self, job):\n  Predictor.n += 50\n  return self.n"
    )
    shipped = replace(load_function("my.py", "Predictor", tmp_path), path=None)
    assert [simulate(TRACE, estimates=shipped).predictions[0] for _ in range(2)] == [50, 50]


def test_an_open_file_is_shared_so_a_method_can_write_down_what_it_sees(tmp_path):
    lock = threading.Lock()
    with (tmp_path / "seen").open("w") as file:

        def predict(job):
            with lock:
                print(job.id, file=file)
            return 1

        simulate(TRACE, estimates=predict)
    assert np.loadtxt(tmp_path / "seen").tolist() == TRACE.job_id.tolist()


def test_state_that_has_no_copy_is_refused():
    numbers = (n for n in range(10**6))
    with pytest.raises(SchedbenchError, match=r"own copy of <lambda>.*generator.*FILE\.py:NAME"):
        simulate(TRACE, lambda job, machine: next(numbers))


def test_each_episode_has_its_own_copy_of_a_policy():
    policy = KINDS["policy"](counting())["policy"]
    envs = gymnasium.make_vec("schedbench/Backfill-v0", 2, traces=TRACE, policy=policy)
    seen = [envs.reset(options={"seed": 0})[0].tolist() for _ in range(2)]
    assert seen[0] == seen[1] == [seen[0][0]] * 2
