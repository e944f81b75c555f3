import statistics

import numpy as np
import pytest

from schedbench.dispatch import HOLD, Workload, generate_workload, run_dispatch
from schedbench.errors import SchedbenchError

ONE_JOB = Workload([0], [3], [[0.5]])


def first_fit(clusters, job):
    for cluster, has_room in enumerate(clusters.room):
        if has_room:
            return cluster
    return HOLD


def least_load_in_python(clusters, job):
    loads = np.array([statistics.fmean(use) for use in clusters.use])
    return np.where(clusters.room, loads.round(12), np.inf).argmin() if any(clusters.room) else HOLD


@pytest.mark.parametrize(
    ("function", "name"), [(first_fit, "first-fit"), (least_load_in_python, "least-load")]
)
def test_a_function_can_repeat_a_built_in_rule(function, name):
    workload = generate_workload(steps=150, load=3)
    own, built_in = (run_dispatch(workload, dispatcher=one) for one in (function, name))
    assert own.metrics == built_in.metrics
    assert own.metrics.max_wait > 0
    assert own.cluster.tolist() == built_in.cluster.tolist()


def test_a_function_may_hold_a_job_or_queue_it_and_cannot_change_the_use():
    def choose(clusters, job):
        clusters.use[:] = 0
        return 1 if job.wait >= 10 * job.demand[0] else HOLD

    result = run_dispatch(Workload([0, 0], [9, 1], [[0.5], [0.6]]), dispatcher=choose)
    assert result.start.tolist() == [5, 14]
    assert result.cluster.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda clusters, job: 3, "at step 0, returned 3. Return a cluster from 0 to 2"),
        (lambda clusters, job: 0.5, "returned 0.5"),
        (lambda clusters, job: HOLD, "at step 3, held a job although every cluster is idle"),
        (lambda clusters, job: 1 // int(job.wait), "raised ZeroDivisionError"),
        (lambda clusters: 0, "must take two arguments"),
    ],
)
def test_a_faulty_function_is_explained(function, message):
    with pytest.raises(SchedbenchError, match=message):
        run_dispatch(ONE_JOB, dispatcher=function)
