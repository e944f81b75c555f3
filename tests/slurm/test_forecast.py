"""`schedbench forecast`."""

import json
import shutil

import pytest

from schedbench import SchedbenchError, forecast, replay
from schedbench.slurm.forecast import starts_at
from schedbench.slurm.present import present_of
from tests.slurm.fake_slurm import SITES, put_on_path
from tests.slurm.tiny import T0, job, write

NODE, NOW = "NodeName=n1 CPUs=4\n", 60_000
PAST = [job(1000 * n, run=600) for n in range(40)]  # Each used a sixth of its limit.
RUNNING = job(NOW - 100, run=100, End="Unknown", State="RUNNING")


def waiting(**more):
    return job(NOW - 50, None, End="Unknown", State="PENDING", User="bob", **more)


def site_with(folder, *jobs, now=NOW, **more):
    window = {"Start": T0, "End": T0 + now}
    return write(folder, [*PAST, *jobs], nodes=NODE, window=window, **more)


def test_a_job_starts_when_the_one_in_its_way_usually_ends_and_not_at_its_limit(tmp_path):
    answer = forecast(site_with(tmp_path, RUNNING, waiting()))
    (only,) = answer.jobs
    assert (answer.now, only.job, only.user, only.why) == (T0 + NOW, "42", "bob", "CPUs")
    assert answer.now + 300 < only.low < answer.now + 500 < only.high < answer.now + 1000
    assert only.start == pytest.approx(answer.now + 500, abs=60)
    assert "bob" in repr(answer)
    assert "job 42" in answer.save(tmp_path / "a.svg")[0].read_text()
    assert "bob" not in answer.to_json()


def test_nothing_that_happened_later_is_used(tmp_path):
    later = job(NOW - 100, run=3000), job(NOW - 50, 2950, User="bob"), job(NOW + 5)
    events = {"NodeName": "n1", "TimeStart": T0 + NOW + 9, "TimeEnd": T0 + NOW + 9000}
    whole = site_with(tmp_path / "whole", *later, now=2 * NOW, events=events)
    cut = [*starts_at(present_of(whole, now=T0 + NOW)).values()]
    assert cut == forecast(site_with(tmp_path / "then", RUNNING, waiting())).jobs


def test_each_waiting_task_of_an_array_gets_a_start_under_its_throttle(tmp_path):
    site = site_with(tmp_path, waiting(JobID="50_[1,3-7:2%2]", cpus=1))
    jobs = {each.job: each for each in forecast(site, job=50).jobs}
    assert sorted(jobs) == ["50_1", "50_3", "50_5", "50_7"]
    assert [jobs[f"50_{n}"].start > T0 + NOW + 300 for n in (1, 3, 5, 7)] == [0, 0, 1, 1]
    assert jobs["50_7"].why == "its array's limit on running tasks"
    with pytest.raises(SchedbenchError, match="takes up to 100,000"):
        forecast(site_with(tmp_path, waiting(JobID="50_[1-999999999]")))


def test_a_job_that_cannot_start_gets_its_reason_and_no_time(tmp_path):
    site = site_with(tmp_path, waiting(minutes=600), partition="MaxTime=100")
    (only,) = forecast(site).jobs
    assert (only.start, only.low, only.high) == (None, None, None)
    assert "MaxTime" in only.why


def test_a_node_that_is_down_is_not_expected_back(tmp_path):
    events = {"NodeName": "n1", "TimeStart": T0 + NOW - 99, "TimeEnd": "Unknown"}
    (only,) = forecast(site_with(tmp_path, waiting(), events=events)).jobs
    assert (only.start, only.why) == (None, "maintenance")


@pytest.mark.parametrize(
    ("option", "code", "said"),
    [
        ("--job=41", 1, "is running already"),
        ("--job=1", 1, "has ended already"),
        ("--job=99", 1, "There is no job '99'"),
        ("--user=eve", 1, "has no job here"),
        ("--user=ann", 0, "No job of ann"),
        ("--user=bob", 0, "Job 42 should start in about 8"),
        ("--user=bobb", 1, "Did you mean bob?"),
        ("--user=2", 0, "Job 42 should start"),
        ("--user=ann --job=42", 1, "another user's"),
        ("--timezone=Europe/Oslo", 0, "CEST"),
    ],
)
def test_it_says_what_became_of_those_asked_for(cli, tmp_path, option, code, said):
    result = cli("forecast", site_with(tmp_path, RUNNING, waiting()), *option.split())
    assert (result.code, said in " ".join((result.out + result.err).split())) == (code, True)


def test_with_no_folder_it_asks_the_cluster_and_leaves_nothing(cli, tmp_path, monkeypatch):
    shutil.copytree(SITES / "M-live3", site := tmp_path / "site")
    for name in ("events", "reservations"):
        (site / f"{name}.txt").touch()
    calls = put_on_path(tmp_path / "bin", monkeypatch, site)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "bin"))
    monkeypatch.setattr("schedbench.slurm.present.window_in", lambda *_: (0, 1798335674))
    before = {*calls.parent.iterdir(), calls}
    assert len(json.loads(cli("forecast", "--json").out)["jobs"]) == 9
    assert {*calls.parent.iterdir()} == before
    assert (
        calls.read_text().count("sacct ") == 2
    )  # It needs no earlier jobs, as sshare has the usage.


def test_a_log_with_no_ends_has_turnarounds_but_gets_no_forecast(tmp_path):
    jobs = [{k: v for k, v in each.items() if k != "End"} for each in (*PAST, RUNNING, waiting())]
    site = write(tmp_path, jobs, nodes=NODE)
    assert json.loads(replay(site, phases=1).to_json())["mean_turnaround"] == 600
    with pytest.raises(SchedbenchError, match="has no column End"):
        forecast(site)
