"""What a site's answers say: the advice, how far to trust it, and why a job waits."""

import json
import shutil

import pytest

from schedbench import SchedbenchError, explain, replay, what_if
from tests.slurm.fake_slurm import SITES
from tests.slurm.tiny import T0, job, said, write

ASSOC = [
    {"Account": "lab", "User": u, "Partition": p} for u, p in (("", ""), ("ann", ""), ("ann", "p"))
]
QOS = {"Name": "normal", "Flags": "NoReserve"}


def data(answer):
    return json.loads(answer.to_json(names=True))


@pytest.mark.parametrize(
    ("change", "lines"),
    {
        "account.lab.Fairshare=20": [
            "sacctmgr modify account where name=lab cluster=c set Fairshare=20"
        ],
        "user.ann.MaxJobs=9": [
            "sacctmgr modify user where name=ann account=lab partition= cluster=c set MaxJobs=9",
            "sacctmgr modify user where name=ann account=lab partition=p cluster=c set MaxJobs=9",
        ],
        "qos.normal.MinPrioThreshold=5": ["sacctmgr modify qos normal set MinPrioThresh=5"],
        "qos.normal.MaxTRESRunMinsPerUser=cpu=900": [
            "sacctmgr modify qos normal set MaxTRESRunMinsPU=cpu=900"
        ],
        "qos.normal.Flags=none": ["sacctmgr modify qos normal set Flags=-1"],
        "defer=no": ["# remove the line SchedulerParameters"],
        "PriorityDecayHalfLife=0": ["PriorityDecayHalfLife=0", "PriorityUsageResetPeriod=NONE"],
        "SelectType=select/linear": ["SelectType=select/linear", "SelectTypeParameters=CR_Memory"],
    }.items(),
)
def test_the_advice_is_what_slurm_takes(tmp_path, change, lines):
    write(tmp_path, [job()], "SchedulerParameters=defer", qos=QOS, assoc=ASSOC)
    setting = data(what_if(tmp_path, dict([change.split("=", 1)]), phases=5))["settings"][1]
    assert setting["lines"] == lines
    assert any("share each QOS" in note for note in setting["notes"]) == change.startswith("qos")


@pytest.mark.parametrize(
    ("conf", "partition", "listed"),
    [
        (
            "PriorityFlags=FAIR_TREE KillWait=30 TaskPlugin=task/cgroup MaxArraySize=9",
            "AllowQos=a",
            [],
        ),
        ("SuspendTime=-1 SuspendProgram=/x MCSParameters=enforced", "", []),
        (
            "SuspendTime=0",
            "OverTimeLimit=UNLIMITED",
            ["OverTimeLimit=UNLIMITED of partition p", "SuspendTime=0"],
        ),
        ("PreemptType=preempt/none", "PreemptMode=REQUEUE GraceTime=9", []),
        ("KillWait=300 NewInSlurm30=yes", "", ["KillWait=300", "NewInSlurm30=(hidden)"]),
        (
            "MCSPlugin=mcs/account",
            "Exclusive=USER",
            ["MCSPlugin=mcs/account", "Exclusive=USER of partition p"],
        ),
        ("PartitionName=q LLN=YES", "LLN=YES", ["LLN=YES of partition q, of partition p"]),
    ],
)
def test_a_setting_is_modelled_or_harmless_or_named(tmp_path, conf, partition, listed):
    assert (
        data(replay(write(tmp_path, [job()], conf, partition=partition), phases=1))["not_modelled"]
        == listed
    )


def test_gpus_that_accounting_does_not_track_are_named_and_not_judged(tmp_path):
    nodes = "NodeName=n[1-2] CPUs=4 Gres=gpu:1"
    assert "AccountingStorageTRES" in said(write(tmp_path, [job()], nodes=nodes, qos=QOS))
    answer = what_if(tmp_path, {"qos.normal.MaxTRESPU": "gres/gpu=1"}, phases=5)
    assert answer.settings[1].verdict == "cannot be judged"
    write(tmp_path, [job()], "AccountingStorageTRES=gres/gpu", nodes)
    assert "AccountingStorageTRES" not in said(tmp_path)


@pytest.fixture
def half_wrong(tmp_path):
    """Partition p replays exactly. In q, the replay has a wait that the log does not."""
    jobs = [job(wait=1000 * (n // 2), on=f"n{n % 2 + 1}") for n in range(12)]
    jobs += [job(on="m1", Partition="q", User="bob", run=600)] * 2
    nodes = "NodeName=n[1-2],m1 CPUs=4\nPartitionName=q Nodes=m1"
    return write(tmp_path, jobs, nodes=nodes, partition="Nodes=n[1-2]")


def test_a_verdict_is_withheld_only_where_the_replay_is_far_off(half_wrong):
    answer = what_if(
        half_wrong,
        {"partition.p.Nodes": "+2", "partition.q.Nodes": "+1"},
        separately=True,
        phases=5,
    )
    _, sound, doubtful = data(answer)["settings"]
    assert (sound["verdict"], doubtful["verdict"]) == ("better", "no verdict")
    assert "far off for partition q" in doubtful["reason"]
    assert [(each["verdict"], each["clear"]) for each in doubtful["by_partition"]] == [
        *(("no clear difference", False), ("no verdict", False))
    ]
    assert "overfill partition q: they used 8 CPUs at once" in " ".join(repr(answer).split())


@pytest.mark.parametrize(
    ("column", "lead"),
    [
        ({}, "No job ever ran on n2 of partition p"),
        ({"NodeList": ""}, "at least 1 node (4 of 8 CPUs) stood idle"),
    ],
)
def test_jobs_that_waited_beside_an_idle_node_are_a_lead(tmp_path, column, lead):
    answer = data(replay(write(tmp_path, [job(**column), job(wait=1000, **column)]), phases=1))
    assert lead in answer["leads"][0]
    assert "--nodelist, --exclude, --nice" in answer["leads"][-1]


def test_a_close_replay_has_no_leads_and_a_set_base_does_not_make_it_far_off(tmp_path):
    write(
        tmp_path,
        [job(wait=1000 * n, cpus=1) for n in range(4)],
        qos={"Name": "normal", "MaxJobsPU": 1},
    )
    answer = what_if(
        tmp_path, {"qos.normal.MaxJobsPU": 4}, base={"qos.normal.MaxJobsPU": 2}, phases=5
    )
    assert [(each.verdict, each.mean_wait) for each in answer.settings] == [
        ("baseline", 500),
        ("better", 0),
    ]
    assert data(answer)["replay"]["leads"] == []


def test_no_reason_column_is_claimed_missing_when_nothing_waited(tmp_path):
    assert "Reason" not in said(write(tmp_path, [job()] * 3))


def test_a_what_if_opens_with_its_answer(tmp_path):
    changes = {"partition.gpu.Nodes": "+1", "load": "50%", "user.dag.MaxJobs": 1}
    answer = what_if(SITES / "C", changes, separately=True, phases=8)
    answer.save(tmp_path / "page.md")
    _, advice, losers, hours, *rest = (tmp_path / "page.md").read_text().split("\n\n")
    assert advice.startswith("**Add 1 node to partition gpu (partition.gpu.Nodes=+1).** The mean")
    assert (losers[:14], hours[:14]) == ("**Who loses:**", "**CPU-hours:**")
    assert next(each for each in rest if each.startswith("#")) == "## How far to trust this"
    base, more, lighter, _ = data(answer)["settings"]
    assert more["offered_cpu_hours"] / base["offered_cpu_hours"] == pytest.approx(392 / 368)
    assert more["offered_gpu_hours"] / base["offered_gpu_hours"] == pytest.approx(3 / 2)
    assert lighter["offered_cpu_hours"] == base["offered_cpu_hours"]
    assert lighter["cpu_hours"] / base["cpu_hours"] == pytest.approx(0.5, rel=0.02)


def test_the_opening_names_who_loses_and_a_limit_that_cannot_bind(tmp_path):
    def opening(site, change):
        text = " ".join(repr(what_if(site, change, phases=8)).split())
        return text.partition("What was tried")[0]

    assert "The mean wait of dag (user 6) goes from" in opening(
        SITES / "C", {"user.dag.GrpJobs": 1}
    )
    write(tmp_path, [job()], qos={"Name": "normal", "MaxJobsPU": 5}, assoc=ASSOC)
    assert "MaxJobs of user ann binds no job" in opening(tmp_path, {"user.ann.MaxJobs": 1})
    assert "With load=50%, waits are shorter. The mean" in opening(SITES / "C", {"load": "50%"})


def test_an_accounts_limit_reaches_the_users_on_whose_rows_sacctmgr_repeats_it(tmp_path):
    write(tmp_path, [job(), job(wait=1000)], assoc=[each | {"MaxJobs": 1} for each in ASSOC])
    _, setting = data(what_if(tmp_path, {"account.lab.MaxJobs": 2}, phases=5))["settings"]
    assert (setting["mean_wait"], len(setting["lines"])) == (0, 1)


def test_a_jobs_wait_is_split_into_its_causes(tmp_path):
    jobs = [
        job(cpus=1, run=300),
        job(User="bob", on="n2", run=900),
        job(wait=300, cpus=8, on="n[1-2]", JobID="7_2"),
    ]
    jobs += [job(10, User="cy", cpus=1, run=20, minutes=1)]
    write(tmp_path, jobs, qos={"Name": "normal", "MaxJobsPU": 1})
    (found,) = explain(tmp_path, job="7_2", phases=1).jobs
    assert (found.job, found.wait, found.recorded_wait) == ("7_2", 900, 300)
    assert found.why == {"CPUs": 600, "MaxJobsPU of QOS normal": 300}
    assert [each.job for each in found.overtaken_by] == [4]


def test_a_job_that_never_started_or_came_before_the_window(tmp_path):
    jobs = [
        job(0, 0, 6000, 8, "n[1-2]"),
        job(4000, 2000),
        job(5000, 1000),
        job(5000, None, minutes=999),
    ]
    write(tmp_path, jobs, partition="MaxTime=100", window={"Start": T0 + 5000, "End": T0 + 9000})
    early, stuck = explain(tmp_path, job=[2, 4], phases=1).jobs
    assert early.why == {"CPUs": 1000, "the window to begin": 1000}
    assert (stuck.why, stuck.started) == ({"MaxTime of partition p": 1000}, False)
    with pytest.raises(SchedbenchError, match="started before the window"):
        explain(tmp_path, job=1)
    with pytest.raises(SchedbenchError, match="has no job '9'"):
        explain(tmp_path, job=9)


def test_a_users_waits_agree_with_the_replay(cli, tmp_path):
    site = shutil.copytree(SITES / "C", tmp_path / "site")
    result = cli("explain", site, "--user=hana", "--phases=4", "--json", f"--out={tmp_path}/a.md")
    answer, frame = json.loads(result.out), replay(site, phases=4).to_frame()
    own = frame[frame.user == "hana"].set_index("job").wait
    assert (
        answer["user"]["wait"]
        == sum(answer["user"]["why"].values())
        == pytest.approx(own.sum(), rel=1e-3)
    )
    assert [each["wait"] for each in answer["jobs"]] == pytest.approx(
        own.nlargest(3).tolist(), abs=1
    )
    assert all(sum(each["why"].values()) == each["wait"] for each in answer["jobs"])
    assert "hana" not in result.out + (tmp_path / "a.md").read_text()
    assert "Did you mean hana?" in cli("explain", site, "--user=hanna").err
    assert "jobs is for a log" in cli("explain", site, "--jobs=9").err


def test_a_jobs_file_names_the_columns_that_it_lacks(tmp_path):
    write(tmp_path, [job()])
    (tmp_path / "jobs.txt").write_text("ReqCPUS|Submit|State\n4|2025-03-10T09:00:00|COMPLETED\n")
    with pytest.raises(SchedbenchError, match="missing: JobID or JobIDRaw; Start; ElapsedRaw or"):
        replay(tmp_path)


def test_a_missing_file_that_the_jobs_show_to_matter_is_a_lead_even_in_a_close_replay(tmp_path):
    write(tmp_path, [job(Reason="QOSMaxGRESPerUser"), job(on="n2", Reservation="class")])
    answer = data(replay(tmp_path, phases=1))
    assert (answer["far_off"], [lead[:20] for lead in answer["leads"]]) == (
        False,
        ["There is no qos.txt,", "1 job ran in reserva"],
    )


def test_a_new_node_in_no_partition_is_named(tmp_path):
    site = write(tmp_path / "site", [job()], partition="Nodes=n[1-2]")
    copy = write(tmp_path / "copy", [job()], "NodeName=n3 CPUs=4", partition="Nodes=n[1-2]")
    assert (
        "No partition has n3"
        in data(what_if(site, copies=[copy], phases=5))["settings"][1]["notes"][0]
    )
