"""The site engine beside its slow twin, a checker, and the pool engine."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schedbench import simulate
from schedbench.steering.method import SiteMethod
from tests.batch.made_up import trace_of, traces
from tests.slurm.made_up import AT_ONCE, Job, MadeUp, Node, busy_site, replayed
from tests.slurm.slow_lender import Life, SlowLender, check_lives, lending_site, lives_in
from tests.slurm.slow_slurm import SlowSlurm, check
from tests.slurm.slow_steering import SlowSteering


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@pytest.mark.parametrize("seed", range(60))
def test_it_is_the_slow_slurm_and_breaks_no_rule(folder, seed):
    site = busy_site(seed)

    results = replayed(site.write(folder))

    check(site, results)
    assert results == SlowSlurm(site).run()


def by_wait_and_crowd(job, machine):
    return job.estimate * job.width / (60 + job.wait) + job.width % (
        machine.waiting + machine.running
    )


def a_part_of_the_request(job):
    return job.request * (job.width % 4) // 4


@pytest.mark.parametrize("seed", range(36))
def test_a_policy_and_a_predictor_act_as_in_the_slow_slurm(folder, seed):
    policy = by_wait_and_crowd if seed % 3 else None
    predict, period = a_part_of_the_request if seed % 3 < 2 else None, (60, 120)[seed % 2]
    site = busy_site(seed)

    method = SiteMethod.of({"policy": policy, "estimates": predict, "period": period})
    results = replayed(site.write(folder), method)

    assert results == SlowSteering(site, policy, predict, period).run()


@pytest.mark.parametrize("seed", range(40))
def test_it_preempts_and_follows_parents_as_the_slow_lender_does(folder, seed):
    site = lending_site(seed, backfills=False)
    assert lives_in(site.write(folder)) == SlowLender(site).run()
    site = lending_site(seed, backfills=True)
    check_lives(site, lives_in(site.write(folder)))


@pytest.mark.parametrize("second", [Life(8, 17, 0), Life(9, 200, 1)])
def test_the_checker_sees_an_early_child_and_a_preempted_owner(second):
    site = MadeUp([], [Job(0, 9), Job(0, 9, partition="own", after=("afterany", 1))])
    check_lives(site, [Life(0, 9, 0), Life(9, 18, 0)])
    with pytest.raises(AssertionError):
        check_lives(site, [Life(0, 9, 0), second])


def test_the_checker_sees_an_overfilled_node_and_a_broken_limit():
    site = MadeUp(
        [Node("a", 2), Node("b", 2)], [Job(0, 9, 2), Job(0, 9, 2)], limits={"user_jobs": 2}
    )
    check(site, [(0, {"a": 2}), (0, {"b": 2})])
    with pytest.raises(AssertionError):
        check(site, [(0, {"a": 2}), (8, {"a": 2})])
    site.limits = {"user_jobs": 1}
    with pytest.raises(AssertionError):
        check(site, [(0, {"a": 2}), (0, {"b": 2})])


@settings(max_examples=40)
@given(traces(), st.booleans())
def test_a_site_that_is_one_pool_has_the_pool_engines_starts(folder, trace, backfills):
    """Jobs spread over many nodes, or else share one. A claim then closes it, as `shadow` does."""
    minutes, submit = -(-trace.estimate // 60), trace.submit - trace.submit[0]
    rows = zip(
        submit.tolist(), trace.run.tolist(), trace.width.tolist(), minutes.tolist(), strict=True
    )
    jobs = [
        Job(at, run, width, int(backfills or width == 1), limit) for at, run, width, limit in rows
    ]
    nodes = (
        [Node("n", trace.procs)]
        if backfills
        else [Node(f"n{n}", 2) for n in range(trace.procs // 2)]
    )
    conf = f"SchedulerParameters={AT_ONCE},sched_interval=2000000000,"
    conf += "bf_job_part_count_reserve=1,bf_window=43200"
    conf += "\nPriorityCalcPeriod=9000-0" + "\nSchedulerType=sched/builtin" * (not backfills)
    pool = trace_of([(j.submit, j.run, j.cpus, 60 * j.minutes) for j in jobs], trace.procs)

    results = replayed(MadeUp(nodes, jobs, conf=conf).write(folder))

    expected = simulate(pool, "fcfs", "shadow" if backfills else "none")
    assert [start for start, _ in results] == expected.start.tolist()
