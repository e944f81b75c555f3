"""How fast jobs are dispatched, over a few clusters and over very many."""

import pytest

from schedbench.dispatch import generate_workload, run_dispatch

pytestmark = pytest.mark.speed
LOAD = 0.7
WARM_UP = 300  # steps: the longest job


def timed(benchmark, *, clusters, steps, rounds, **options):
    """The seconds of the best round. Generating the jobs is left out."""
    run_dispatch(generate_workload(steps=1))
    workload = generate_workload(clusters=clusters, steps=steps, load=LOAD)
    options |= {"clusters": clusters}
    result = benchmark.pedantic(run_dispatch, (workload,), options, rounds=rounds)
    assert (result.start >= workload.arrival).all()
    use = result.histories.use[WARM_UP:].mean() if result.histories else result.metrics.mean_use
    assert use == pytest.approx(LOAD, abs=0.05)
    benchmark.extra_info["jobs"] = len(workload)
    return benchmark.stats.stats.min


@pytest.mark.parametrize("histories", [True, False], ids=["histories", "no-histories"])
def test_dispatch_over_3_clusters(benchmark, histories):
    steps = 1_000_000
    seconds = timed(benchmark, clusters=3, steps=steps, rounds=3, histories=histories)
    benchmark.extra_info["steps_per_second"] = round(steps / seconds)


@pytest.mark.parametrize("dispatcher", ["random", "round-robin", "least-load", "greedy"])
def test_dispatch_a_million_jobs_over_1000_clusters(benchmark, dispatcher):
    seconds = timed(benchmark, clusters=1000, steps=2400, rounds=1, dispatcher=dispatcher)
    benchmark.extra_info["seconds"] = round(seconds, 2)
