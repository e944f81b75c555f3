import numpy as np
import pytest

from schedbench.dispatch import Workload, generate_workload, run_dispatch
from schedbench.errors import SchedbenchError

WARM_UP = 300  # the longest job


@pytest.mark.parametrize("load", [0.5, 0.7, 0.9])
@pytest.mark.parametrize(
    ("clusters", "resources", "steps"), [(3, 2, 6000), (3, 1, 10_000), (4, 5, 2000), (100, 2, 500)]
)
def test_measured_use_meets_the_target(clusters, resources, steps, load):
    workload = generate_workload(clusters=clusters, resources=resources, steps=steps, load=load)
    use = run_dispatch(workload, clusters=clusters, dispatcher="round-robin").histories.use
    assert use[WARM_UP:].mean() == pytest.approx(load, abs=0.05)


def test_jobs_follow_the_model():
    workload = generate_workload(resources=3, steps=8000)
    long = workload.duration >= 200
    assert long.mean() == pytest.approx(0.2, abs=0.02)
    assert set(workload.duration) == {*range(1, 61), *range(200, 301)}
    demand = np.sort(workload.demand)
    assert (demand[:, -1].min(), demand[:, -1].max()) == pytest.approx((0.025, 0.05), abs=1e-4)
    assert (demand[:, :-1].min(), demand[:, :-1].max()) == pytest.approx((0.005, 0.01), abs=1e-4)
    dominant = np.bincount(workload.demand.argmax(1)) / len(workload)
    assert dominant == pytest.approx([1 / 3] * 3, abs=0.02)
    arrivals = np.bincount(workload.arrival)
    assert arrivals.var() == pytest.approx(arrivals.mean(), rel=0.05)  # the mark of a Poisson count


def test_one_seed_gives_one_workload():
    first, again, other = (generate_workload(seed=seed).demand.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_a_workload_keeps_its_own_read_only_copy():
    demand = np.array([[0.1]])
    workload = Workload([0], [1], demand)
    demand[0] = 0.2
    assert workload.demand[0, 0] == 0.1
    assert not workload.demand.flags.writeable


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (([0, -1], [1, 1], [[0.1], [0.1]]), "Job 1: the arrival is -1"),
        (([0], [1.5], [[0.1]]), "Job 0: the duration is 1.5"),
        (([0], [0], [[0.1]]), "Job 0: the duration is 0"),
        (([0], [1], [[0.1, np.nan]]), "resource 2 is nan"),
        (([0], [1], [[1.5]]), "never fit"),
        (([0, 1], [1], [[0.1]]), "one arrival, one duration and one row"),
        (([0], [1], [["much"]]), "needs numbers"),
    ],
)
def test_bad_jobs_are_named(columns, message):
    with pytest.raises(SchedbenchError, match=message):
        Workload(*columns)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"load": 0}, "above 0"),
        ({"load": np.nan}, "above 0"),
        ({"resources": 0}, "resources must be a whole number"),
        ({"steps": 1.5}, "steps must be a whole number"),
        ({"clusters": 10_000, "steps": 10**6}, "Lower the steps"),
    ],
)
def test_bad_generator_settings_are_refused(options, message):
    with pytest.raises(SchedbenchError, match=message):
        generate_workload(**options)
