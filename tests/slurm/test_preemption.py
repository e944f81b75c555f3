"""Preemption, and jobs with several runs, on sites of a few jobs."""

import json

import pytest

from schedbench import replay, what_if
from tests.slurm.tiny import T0, job, write

NODE = "NodeName=n1 CPUs=4 RealMemory=8000\nPartitionName=own Nodes=n1 PriorityTier=2\n"
BY_TIER = "PreemptType=preempt/partition_prio PreemptMode="
BORROWER, OWNER = job(), job(100, run=200, User="bob", Partition="own")
PATIENT = job(100, 900, 200, User="bob", Partition="own")  # as recorded with no preemption


def outcome(folder):
    """Each job's first wait, turnaround and preemptions."""
    frame = replay(folder, phases=1).to_frame()
    return frame[["wait", "turnaround", "preemptions"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("conf", "partition", "borrower", "owners_wait"),
    [
        ("", "", [0, 1000, 0], 900),
        (f"{BY_TIER}REQUEUE", "", [0, 1300, 1], 0),
        (f"{BY_TIER}REQUEUE AuthInfo=cred_expire=300", "", [0, 1401, 1], 0),
        (f"{BY_TIER}REQUEUE JobRequeue=0", "", [0, 100, 1], 0),
        (f"{BY_TIER}REQUEUE", "PreemptMode=OFF", [0, 1000, 0], 900),
        (f"{BY_TIER}REQUEUE", "PreemptMode=CANCEL", [0, 100, 1], 0),
        (f"{BY_TIER}CANCEL", "GraceTime=60", [0, 180, 1], 80),
        (f"{BY_TIER}CANCEL PreemptExemptTime=5", "", [0, 300, 1], 200),
        (f"{BY_TIER}SUSPEND,GANG", "", [0, 1200, 1], 0),
    ],
)
def test_an_owner_takes_its_node_back(tmp_path, conf, partition, borrower, owners_wait):
    site = write(tmp_path, [BORROWER, OWNER], conf, NODE, partition)
    assert outcome(site) == [borrower, [owners_wait, owners_wait + 200, 0]]


def test_a_suspended_job_keeps_its_memory(tmp_path):
    jobs = [each | {"ReqTRES": "cpu=4,node=1,mem=6000M"} for each in (BORROWER, OWNER)]
    assert outcome(write(tmp_path, jobs, f"{BY_TIER}SUSPEND,GANG", NODE))[1][0] == 900


def test_a_job_that_refuses_to_be_requeued_is_cancelled(tmp_path):
    jobs = [BORROWER | {"SubmitLine": "sbatch --no-requeue a.sh"}, OWNER]
    assert outcome(write(tmp_path, jobs, f"{BY_TIER}REQUEUE", NODE))[0] == [0, 100, 1]


@pytest.mark.parametrize(("preempts", "wait"), [("normal", 50), ("other", 900)])
def test_a_qos_preempts_only_those_that_it_lists(tmp_path, preempts, wait):
    qos = [
        {"Name": "normal", "GraceTime": "00:00:30", "PreemptMode": "cancel"},
        {"Name": "other"},
        {"Name": "high", "Preempt": preempts},
    ]
    conf = "PreemptType=preempt/qos PreemptMode=REQUEUE"
    site = write(tmp_path, [BORROWER, job(100, QOS="high")], conf, NODE, qos=qos)
    assert outcome(site)[1][0] == wait


def test_the_runs_of_one_id_are_one_job_whose_preemption_can_be_undone(tmp_path):
    runs = [job(run=100, State="PREEMPTED"), OWNER, job(100, 79, JobID=1, Eligible=T0 + 221)]
    runs[2] |= {"Start": T0 + 300, "End": T0 + 1300}
    site = write(tmp_path, runs, f"{BY_TIER}REQUEUE", NODE)
    answer = json.loads(replay(site, phases=1).to_json())
    for name, value in {"mean_turnaround": 750, "preemptions": 1, "lost_cpu_hours": 1 / 9}.items():
        assert answer[name] == answer[f"recorded_{name}"] == pytest.approx(value)
    assert answer["jobs"] == 2
    off = what_if(site, {"partition.p.PreemptMode": "OFF"}, phases=5)
    after = json.loads(off.to_json())["settings"][1]
    assert (after["mean_turnaround"], after["preemptions"], after["verdict"]) == (1050, 0, "worse")


def test_a_what_if_sends_a_users_jobs_to_another_partition(tmp_path):
    site = write(tmp_path, [BORROWER, job(100, 900, 200, User="bob")], f"{BY_TIER}CANCEL", NODE)
    base, moved = what_if(site, {"user.bob.ToPartition": "own"}, phases=5).settings
    assert (base.mean_wait, moved.mean_wait) == (450, 0)


def test_a_recorded_suspension_counts_as_a_preemption(tmp_path):
    jobs = [BORROWER | {"Suspended": "00:03:20", "End": T0 + 1200}, OWNER]
    answer = json.loads(replay(write(tmp_path, jobs, f"{BY_TIER}SUSPEND,GANG", NODE)).to_json())
    assert answer["preemptions"] == answer["recorded_preemptions"] == 1
    assert answer["mean_turnaround"] == answer["recorded_mean_turnaround"] == 700


def test_shorter_waits_are_no_plain_gain_if_jobs_are_cancelled_for_them(tmp_path):
    site = write(tmp_path, [BORROWER, PATIENT], f"{BY_TIER}REQUEUE", NODE, "PreemptMode=OFF")
    answer = what_if(site, {"partition.p.PreemptMode": "CANCEL"}, phases=5)
    assert answer.settings[1].verdict == "mixed"
    assert "cancels 1 job, against 0" in " ".join(repr(answer).split())


def test_a_borrower_that_starts_as_soon_but_ends_later_is_a_loser(tmp_path):
    site = write(tmp_path, [BORROWER, PATIENT], f"{BY_TIER}REQUEUE", NODE, "PreemptMode=OFF")
    answer = what_if(site, {"partition.p.PreemptMode": "REQUEUE"}, phases=5)
    assert "mean turnaround of partition p goes from 17 min" in " ".join(repr(answer).split())


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("partition.p.GraceTime", "5:00", "GraceTime=300"),
        ("qos.normal.GraceTime", "00:10:00", "set GraceTime=600"),
        ("qos.normal.GraceTime", "60", "as an administrator"),
        ("partition.p.PreemptMode", "SUSPEND", "only if the cluster's PreemptMode has GANG"),
        ("PreemptMode", "OFF", "set PreemptType=preempt/none"),
        ("user.bob.ToPartition", "p", "keep the jobs of account lab out of partition p"),
    ],
)
def test_it_advises_only_what_slurm_would_take(tmp_path, name, value, said):
    conf, qos = f"{BY_TIER}REQUEUE", {"Name": "normal"}
    site = write(tmp_path, [BORROWER, OWNER], conf, NODE, "AllowAccounts=shop", qos=qos)
    assert said in " ".join(repr(what_if(site, {name: value}, phases=5)).split())
