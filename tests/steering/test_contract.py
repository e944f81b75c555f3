"""Every kind of method, on a log and on a site."""

from pathlib import Path

import numpy as np
import pytest

import schedbench
from schedbench import Job, Machine, SchedbenchError
from tests.slurm import tiny
from tests.slurm.fake_slurm import SITES

ROOT = Path(__file__).parents[2]
OWN = """
def score(job, machine):
    return job.estimate * job.width / (60 + job.wait)

class Predictor:
    last = {}
    def predict(self, job):
        return self.last.get(job.user, job.request)
    def observe(self, job, run):
        self.last[job.user] = run

def raising(job, machine):
    return 1 / (job.width - 4)

def nonsense(job, machine):
    return float("nan")

class Failing:
    def predict(self, job):
        raise ValueError("no idea")
"""
KINDS = {
    "formula": {"policy": "sjf"},
    "random": {"policy": "random", "seed": 3},
    "function": {"policy": "own.py:score"},
    "learned": {"policy": "learned"},
    "evolved": {"policy": str(ROOT / "models/blind/transfer/es-easy-seed0.safetensors")},
    "zones": {"policy": str(ROOT / "models/blind/zones/ppo-next-release-seed0.safetensors")},
    "look-ahead": {"algorithm": "lookahead"},
    "guard": {"starvation_limit": 600},
    "history": {"estimates": "history"},
    "gaussier": {"estimates": "gaussier"},
    "predictor": {"estimates": "own.py:Predictor"},
    "predictions": {"estimates": "predictions.csv"},
    "both": {"policy": "learned", "estimates": "own.py:Predictor"},
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.py").write_text(OWN)
    rows = "".join(f"{job},{60 + job % 500}\n" for job in range(2000))
    Path("predictions.csv").write_text(f"job_id,prediction\n{rows}")


@pytest.fixture(scope="module", params=["log", "B", "P", "W"])
def waits(request):
    """B has limits, P requeues, and W has workflows and lists of partitions."""
    if request.param == "log":
        trace = schedbench.load_trace("synthetic").window(0, 600)
        return lambda **options: (
            schedbench.simulate(
                trace,
                **{"policy": "multifactor"} | options if "algorithm" not in options else options,
            ).wait
        )
    site = schedbench.load_site(SITES / request.param)
    return lambda **options: schedbench.replay(site, phases=1, **options).to_frame().wait.to_numpy()


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_moves_jobs_and_repeats_itself(waits, kind):
    own = waits(**KINDS[kind])
    assert own.min() >= 0
    assert np.array_equal(own, waits(**KINDS[kind]))
    assert not np.array_equal(own, waits())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policy": "own.py:raising"}, r"ZeroDivisionError.*own.py.*on job \d+"),
        ({"policy": "own.py:nonsense"}, r"gave job \d+ the score NaN"),
        ({"estimates": "own.py:Failing"}, r"no idea.*on job \d+"),
        ({"policy": "fastest"}, "Unknown policy"),
    ],
)
def test_a_methods_mistake_names_the_job(waits, options, message):
    with pytest.raises(SchedbenchError, match=message):
        waits(**options)


def test_methods_see_the_same_types(waits):
    def check(seen, kind):
        assert {name: type(each) for name, each in seen._asdict().items()} == kind.__annotations__

    def score(job, machine):
        check(job, Job)
        check(machine, Machine)
        assert 0 <= machine.free <= machine.procs >= job.width
        assert machine.now - job.submit in (job.wait, job.wait - 1)
        return job.width

    def predict(job):
        check(job, Job)
        return job.request // 2

    assert waits(policy=score, estimates=predict).any()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"estimates": "exact"}, "no real scheduler knows"),
        ({"backfill": "conservative"}, "no hook replaces"),
        ({"backfill": "own.py:score"}, "no hook replaces"),
        ({"backfill_order": "sjf"}, "order of their priority"),
        ({"selection": "commit"}, "commits to no job"),
        ({"estimates": "history", "correction": "doubling"}, "own rule"),
        ({"algorithm": "own.py:Predictor"}, "can only be given an order"),
        ({"starts": [1, 2]}, "Slurm decides"),
        ({"policy": schedbench.Multifactor()}, "has its own"),
        ({"policy": next(ROOT.glob("models/rlscheduler/synthetic/ppo*"))}, "protocol rlscheduler"),
    ],
)
def test_what_slurm_could_not_do_is_refused(options, reason):
    with pytest.raises(SchedbenchError, match=f"^Slurm cannot run .*{reason}"):
        schedbench.replay(SITES / "B", **options)


def test_a_methods_effect_is_not_called_an_error():
    answer = schedbench.replay(SITES / "A-default", "sjf", phases=1)
    assert answer.mean_wait < 0.7 * answer.recorded_mean_wait
    assert not answer.far_off
    assert "far off" not in repr(answer)


def test_an_order_takes_hold_only_in_a_round(tmp_path):
    """The rounds are at 0, 60 and so on. The short job comes after one, and waits for the next."""

    def waits(at, **options):
        jobs = [tiny.job(0, run=100, cpus=8, on="n[1-2]"), tiny.job(1, cpus=8, on="n[1-2]")]
        jobs.append(tiny.job(at, run=10, minutes=1, cpus=8, on="n[1-2]"))
        site = tiny.write(tmp_path / "site", jobs)
        return schedbench.replay(site, "sjf", phases=1, **options).to_frame().wait.tolist()

    assert waits(59) == [0, 109, 41]
    assert waits(61) == [0, 99, 1039]
    assert waits(61, period=30) == [0, 109, 39]


def test_a_predictor_hears_of_each_run_once_it_has_ended(tmp_path):
    class Last:
        run = None

        def predict(self, job):
            assert self.run == {1: None, 2: None, 3: None, 4: 100}[job.id]
            return 1

        def observe(self, job, run):
            assert job.id == 1
            self.run = run

    jobs = [tiny.job(0, run=100), tiny.job(1), tiny.job(50, None, 10), tiny.job(150)]
    site = tiny.write(tmp_path / "site", jobs)
    assert schedbench.replay(site, estimates=Last, phases=1).mean_wait == 0


def test_a_job_may_be_requeued_any_number_of_times(tmp_path):
    owners = [tiny.job(300 * n, run=10, cpus=8, on="n[1-2]", Partition="own") for n in range(1, 9)]
    conf = "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE"
    scavengers = [tiny.job(0, run=5000, cpus=1, minutes=99)] * 8
    site = tiny.write(
        tmp_path / "site",
        scavengers + owners,
        conf,
        partition="\nPartitionName=own Nodes=ALL PriorityTier=5",
    )
    assert schedbench.replay(site, "learned", phases=1).to_frame().preemptions.sum() == 64


@pytest.mark.parametrize("source", ["synthetic", SITES / "A-default"])
def test_a_what_if_varies_the_policy_and_the_estimates(source):
    few = {"jobs": 1500} if source == "synthetic" else {"phases": 5}
    vary = {"policy": ["learned", "own.py:score"], "estimates": "own.py:Predictor"}

    answer = schedbench.what_if(source, vary, separately=True, **few)

    assert len({each.mean_wait for each in answer.settings}) == 4
    if source != "synthetic":
        said = " ".join(repr(answer).split())
        assert "schedbench steer --policy learned --apply" in said
        assert "PriorityType=priority/multifactor" in said
        assert "time_min_as_soft_limit" in said
