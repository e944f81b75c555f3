"""An export that begins on a busy machine."""

import shutil

import pandas as pd
import pytest

from schedbench import SchedbenchError, load_site, replay, what_if
from tests.slurm.fake_slurm import SITES
from tests.slurm.tiny import T0, job, said, waits, write

WINDOW = {"Start": T0 + 5000, "End": T0 + 9000}
FAIR = "PriorityWeightFairshare=10000 PriorityDecayHalfLife=60"
BOTH = job(0, 4000, 3600, 8, "n[1-2]", minutes=90)


def test_a_running_job_keeps_its_nodes_and_counts_against_limits_but_in_no_figure(tmp_path):
    nodes = "NodeName=n1 CPUs=4\nNodeName=n2 CPUs=4 Features=big"
    jobs = [job(0, 4000, 3600, on="n2"), job(5000, Constraints="big", User="bob"), job(5000)]
    qos = {"Name": "normal", "MaxJobsPU": 1}
    assert waits(write(tmp_path, jobs, nodes=nodes, window=WINDOW, qos=qos)) == [2600, 2600]


def test_running_jobs_are_shared_out_as_they_must_have_been(tmp_path):
    jobs = [job(0, 9, 6000, 5, "n[1-2]"), job(9, 0, 7000, 3), job(5000, cpus=1, run=9)]
    assert waits(write(tmp_path, jobs, window=WINDOW)) == [1009]


def test_a_waiting_job_queues_with_its_age_and_is_not_placed_by_its_record(tmp_path):
    wide = {"cpus": 8, "on": "n[1-2]"}
    jobs = [BOTH, job(100, 8500, **wide), job(5000, 2600, QOS="high", **wide)]
    qos = [{"Name": "normal", "Priority": 0}, {"Name": "high", "Priority": 1}]
    conf = "PriorityWeightAge=1000 PriorityMaxAge=200 PriorityWeightQOS=300"
    assert waits(write(tmp_path, jobs, conf, window=WINDOW, qos=qos)) == [3600]


@pytest.mark.parametrize("source", ["earlier jobs", "sshare", "nothing"])
def test_usage_comes_from_earlier_jobs_or_from_sshare(tmp_path, source):
    wide = {"cpus": 8, "on": "n[1-2]"}
    jobs = [BOTH | {"User": "cy"}, job(5000, 3600, **wide), job(5001, 2599, User="bob", **wide)]
    jobs += [job(0, 0, 4000, **wide)] * (source == "earlier jobs")
    shares = [
        {"Account": "lab", "User": u, "RawUsage": n} for u, n in (("ann", 20_000), ("bob", 0))
    ]
    tables = {"sshare": shares} if source == "sshare" else {}
    write(tmp_path, jobs, FAIR, window=WINDOW, **tables)
    assert waits(tmp_path) == ([2600, 3599] if source == "nothing" else [3600, 2599])
    assert ("There is no sshare.txt" in said(tmp_path)) == (source == "nothing")


def test_usage_at_the_start_is_what_slurm_had():
    """The expected values are those of sshare at the start of that run's window."""
    usage = {user: amount for (_, user, _), amount in load_site(SITES / "M").jobs.usage.items()}
    real = {"dag": 313_823, "eva": 300_995, "gus": 139_793, "ada": 5666, "bert": 4861}
    assert {user: usage[user] for user in real} == pytest.approx(real, rel=0.03)


def test_the_start_is_inferred_from_a_wait_that_nothing_explains(tmp_path):
    assert waits(write(tmp_path, [BOTH, job(5000, 2600)])) == [2600]
    assert "There is no window.txt, so the window's start is inferred" in said(tmp_path)
    assert waits(write(tmp_path, [job(0, 9, 7600, 8, "n[1-2]"), job(5000, 2609)])) == [0, 2600]


def test_the_inferred_start_of_a_real_export(tmp_path):
    shutil.copytree(SITES / "M", tmp_path, dirs_exist_ok=True)
    true = load_site(tmp_path).jobs.window[0]
    (tmp_path / "window.txt").unlink()
    assert load_site(tmp_path).jobs.window[0] == pytest.approx(true, abs=60)


@pytest.mark.parametrize("name", ["A-default", "B", "C", "E"])
def test_a_window_cut_from_the_middle_of_a_real_run(tmp_path, name):
    shutil.copytree(SITES / name, tmp_path, dirs_exist_ok=True)
    log = pd.read_csv(tmp_path / "jobs.txt", sep="|", keep_default_na=False)
    start, end = (2 * log.Submit.min() + log.Submit.max()) // 3, log.Submit.max()
    log[pd.to_numeric(log.End, errors="coerce").fillna(end) >= start].to_csv(
        tmp_path / "jobs.txt", sep="|", index=False
    )
    (tmp_path / "window.txt").write_text(f"Start|End\n{start}|{end}\n")
    answer = replay(tmp_path, phases=16)
    assert answer.mean_wait == pytest.approx(answer.recorded_mean_wait, rel=0.15)
    assert answer.correlation >= 0.75


def test_another_load_moves_only_the_windows_own_jobs(tmp_path):
    write(tmp_path, [BOTH, job(7000, 600)], window=WINDOW)
    assert [each.mean_wait for each in what_if(tmp_path, {"load": "200%"}).settings] == [600, 1600]


@pytest.mark.parametrize(
    ("window", "message"),
    [
        ({"Start": T0 + 9, "End": T0}, "line 2: Start and End must be times"),
        ({"Start": "noon", "End": T0}, "line 2: Start must be a time"),
        ({"From": 9, "End": 99}, "line 1: there is no column Start"),
        ([WINDOW, WINDOW | {"End": T0 + 9999}], "line 3: this is a second window"),
    ],
)
def test_a_bad_window_is_named(tmp_path, window, message):
    with pytest.raises(SchedbenchError, match=f"window.txt, {message}"):
        load_site(write(tmp_path, [BOTH, job(5000)], window=window))


def test_a_window_that_holds_no_job_is_ignored_and_every_answer_opens_with_that(tmp_path):
    write(tmp_path, [job()], window={"Start": 9, "End": 99})
    assert waits(tmp_path) == [0]
    assert "No job that ran became eligible in the period of window.txt" in said(tmp_path)[:200]
