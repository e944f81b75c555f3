"""Trial runs. test_against_slow_simulator.py compares them with the slow simulator too."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import schedbench
from schedbench import SchedbenchError, check_schedule, load_trace, save_schedule, simulate
from schedbench.batch.methods import loaded
from schedbench.batch.simulation import run
from schedbench.study.study import Study
from tests.batch.made_up import trace_of, traces
from tests.batch.rewritten import Easy, History, easy

ROOT = Path(__file__).parents[2]
TRIALS = st.sampled_from([1, 3, 10, 2000])


def behind_a_blocked_job(*jobs):
    """One of four processors is idle until time 1,000, and then all are reserved for 100 s."""
    return trace_of([(0, 1000, 3, 1000), (1, 100, 4, 100), *jobs], 4, "blind")


def killed_in(schedule):
    return np.transpose(schedule.killed).tolist()


@pytest.mark.parametrize(
    ("submit", "run_time", "start", "killed"),
    [
        (10, 60, 10, []),
        (10, 61, 1100, [[2, 10, 70]]),
        (970, 30, 970, []),
        (970, 31, 1100, [[2, 970, 1000]]),
    ],
    ids=["finishes", "is killed", "finishes before the reservation", "gives way to it"],
)
def test_a_job_is_tried_once(submit, run_time, start, killed):
    schedule = simulate(behind_a_blocked_job((submit, run_time, 1, 5000)), trial=60)
    assert (schedule.start.tolist(), killed_in(schedule)) == ([0, 1000, start], killed)
    lost = sum(end - begin for _, begin, end in killed)
    assert schedule.wait[2] == start - submit
    assert schedule.waste == {"wasted_share": lost / (3400 + run_time)}
    assert schedule.to_frame().wasted.tolist() == [0, 0, lost]


def test_the_narrowest_is_tried_first_and_then_the_newest():
    jobs = [(0, 1000, 2, 1000), (1, 100, 4, 100), *[(5, 99, n, 5000) for n in (1, 1, 1, 2)]]
    schedule = simulate(trace_of(jobs, 4), trial=60)
    assert killed_in(schedule) == [[2, 65, 125], [3, 5, 65], [4, 5, 65], [5, 125, 185]]


def test_a_policy_and_a_whole_scheduler_are_told_that_a_job_is_not_short():
    trace = behind_a_blocked_job((10, 500, 1, 5000), (20, 500, 4, 5000))

    def untried_first(job, machine):
        return job.submit + 1000 * job.tried

    def decide(view):
        for job in sorted(view.waiting, key=lambda job: untried_first(job, None)):
            if job.width > view.free:
                break
            view.start(job)

    assert simulate(trace, trial=60).start.tolist() == [0, 1000, 1100, 1600]
    for method in ({"policy": untried_first}, {"algorithm": decide}):
        assert simulate(trace, trial=60, **method).start.tolist() == [0, 1000, 1600, 1100]


@pytest.mark.parametrize("backfill", ["easy", "none", "conservative"])
@given(trace=traces(), trial=TRIALS)
def test_trials_that_finish_no_job_delay_none(backfill, trace, trial):
    trace = replace(trace, run=trace.run + trial, estimate=trace.estimate + trial)
    tried, plain = (simulate(trace, backfill=backfill, trial=each) for each in (trial, None))
    assert np.array_equal(tried.start, plain.start)


@pytest.mark.parametrize(
    ("own", "built_in"),
    [
        ({"algorithm": Easy}, {}),
        ({"algorithm": Easy, "estimates": "history"}, {"estimates": "history"}),
        ({"algorithm": Easy, "warm_start": True}, {"warm_start": True}),
        ({"backfill": easy}, {}),
        ({"estimates": History}, {"estimates": "history"}),
    ],
    ids=["scheduler", "predicted", "warm", "rule", "predictor"],
)
@given(whole=traces(), trial=TRIALS)
def test_users_methods_get_the_same_trials(own, built_in, whole, trial):
    trace = whole.window(len(whole) // 4)
    one, other = (simulate(trace, trial=trial, **each) for each in (own, built_in))
    assert (one.start.tolist(), killed_in(one)) == (other.start.tolist(), killed_in(other))


def test_every_entry_of_the_leaderboard_runs_with_trials():
    trace = load_trace("synthetic").window(0, 600).with_load(2)
    entries = Study(ROOT).params.leaderboard.entries
    assert len(entries) > 20
    for entry in entries:
        schedule = run(trace, loaded(replace(entry.scheduler, trial=60), trace, ROOT))
        check_schedule(trace, schedule.start, schedule.killed)
        # That policy leaves no processor idle that a waiting job could use.
        assert (schedule.waste["wasted_share"] > 0) == (entry.label != "smallest")


@pytest.mark.parametrize(
    ("killed", "fault"),
    [
        ([(2, 10, 70), (2, 80, 90)], "Job 3 has more than one trial"),
        ([(2, 10, 10)], "Job 3 has a trial that does not end"),
        ([(2, 10, 110)], "Job 3 is killed on a trial that was long enough"),
        ([(2, 1090, 1110)], "Job 3 starts before its trial has ended"),
        ([(2, 9, 69)], "Job 3 starts at 9, before it is submitted"),
        ([(2, 970, 1030)], "Job 2 overfills the machine at 1000"),
    ],
)
def test_the_checker_finds_an_impossible_trial(killed, fault):
    trace, start = behind_a_blocked_job((10, 100, 1, 5000)), [0, 1000, 1100]
    check_schedule(trace, start, ([2], [10], [70]))
    with pytest.raises(SchedbenchError, match=fault):
        check_schedule(trace, start, np.transpose(killed))


@pytest.mark.parametrize(
    "killed",
    [([3], [1], [2]), ([-1], [1], [2]), ([2], [np.nan], [70]), ([2], [1, 2], [3]), {"row": [2]}, 5],
)
def test_the_checker_refuses_what_is_no_list_of_runs(killed):
    with pytest.raises(SchedbenchError, match="three arrays"):
        check_schedule(behind_a_blocked_job((10, 100, 1, 5000)), [0, 1000, 1100], killed)


def test_a_whole_scheduler_may_wait_for_the_trials_but_no_longer():
    def decide(view):
        assert not any(job.tried for job in view.finished)

    assert simulate(trace_of([(0, 30, 1, 99)], 1), algorithm=decide, trial=60).start[0] == 0
    with pytest.raises(SchedbenchError, match="left 1 jobs waiting at time 60"):
        simulate(trace_of([(0, 61, 1, 99)], 1), algorithm=decide, trial=60)


def test_an_explanation_tells_of_the_jobs_trial():
    trace = behind_a_blocked_job((10, 100, 1, 5000))
    notes = [job.note for job in schedbench.explain(trace, trial=60, worst=2).jobs]
    assert ["killed after 60 s" in note for note in notes] == [True, False]


@pytest.mark.parametrize("predicted", [30, 60])
def test_a_prediction_that_the_trial_outlived_is_raised(predicted):
    def decide(view):
        for job in view.waiting:
            assert job.estimate == (120 if job.tried else predicted)
            if job.tried:
                view.start(job)

    schedule = simulate(
        trace_of([(0, 500, 1, 999)], 1), algorithm=decide, estimates=[predicted], trial=60
    )
    assert schedule.start[0] == 60


def test_a_job_that_finishes_on_trial_frees_its_promised_slot():
    jobs = [(10, 30, 1, 5000), (20, 500, 4, 500)]
    schedule = simulate(behind_a_blocked_job(*jobs), backfill="conservative", trial=60)
    assert schedule.start.tolist() == [0, 1000, 10, 1100]


@pytest.mark.parametrize(
    ("protocol", "options", "fault"),
    [
        ("blind", {"trial": -1}, "trial must be"),
        ("blind", {"trial": True}, "trial must be"),
        ("sc15", {"trial": 60}, "has no trial runs"),
        ("rlscheduler", {"trial": 60}, "has no trial runs"),
        ("blind", {"trial": 60, "starts": [0]}, "no meaning beside starts"),
        ("blind", {"algorithm": lambda view: view.rollout(trial=60)}, "takes no trial"),
    ],
)
def test_trials_with_no_meaning_are_refused(protocol, options, fault):
    with pytest.raises(SchedbenchError, match=fault):
        simulate(trace_of([(0, 1, 1, 1)], 1, protocol), **options)


def test_the_files_of_a_schedule_hold_each_job_once_and_draw_the_killed_runs(tmp_path):
    schedule = simulate(behind_a_blocked_job((10, 100, 1, 5000)), trial=60)
    save_schedule(schedule, evalys=tmp_path / "e.csv", gantt=tmp_path / "g.svg")
    assert pd.read_csv(tmp_path / "e.csv").starting_time.tolist() == [0, 1000, 1100]
    assert (tmp_path / "g.svg").read_text().count("fill: #ff0000") == 1


def test_the_commands_report_the_waste(cli, tmp_path):
    waste = simulate(load_trace("synthetic"), trial=60).waste["wasted_share"]
    printed = json.loads(cli("simulate", "synthetic", "--trial", "60", "--json").out)
    assert printed["wasted_share"] == waste > 0
    compared = schedbench.compare({"tried": {"trial": 60}}, "synthetic", replicates=0)
    assert f"tried, {waste:.2%}" in " ".join(repr(compared).split())
    compared.save(table := tmp_path / "table.tex")
    assert "restart jobs in trial runs: tried" in " ".join(table.read_text().split())
    answer = cli("what-if", "synthetic", "--vary", "trial=60", "--json")
    assert json.loads(answer.out)["settings"][1]["wasted_share"] > 0
