import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.slurm.fake_slurm import SITES
from tests.traces.samples import SLURM_QUIRKS

FAST = "--phases=5"


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(SITES / "C", "site"))


@pytest.fixture
def ask(cli):
    def ask(*arguments):
        result = cli(*arguments, "--json", FAST)
        assert result.code == 0, result.err
        return json.loads(result.out)

    return ask


def edit(path, old, new, count=1):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new, count))


def test_a_replay_gives_each_jobs_wait_nodes_and_cause(ask):
    answer = ask("replay", "site", "--out=jobs.csv", "--out=page.md")
    jobs, log = pd.read_csv("jobs.csv"), pd.read_csv("site/jobs.txt", sep="|").set_index("JobID")
    assert jobs.recorded_wait.tolist() == (log.Start - log.Eligible)[jobs.job].tolist()
    assert (answer["jobs"], answer["far_off"], answer["not_modelled"]) == (len(log), False, [])
    assert answer["mean_wait"] == pytest.approx(jobs.wait.mean(), abs=0.1)
    assert answer["correlation"] == pytest.approx(jobs.wait.corr(jobs.recorded_wait), abs=1e-4)
    assert sum(answer["why"].values()) == pytest.approx(1)
    assert set(jobs.nodes[jobs.partition == "gpu"]) == {"a1", "a2"}
    assert {"GPUs", "maintenance", "MaxJobsPU of QOS normal"} <= set(jobs.why)
    assert answer["if_nobody_waits"]["mean_error"] == answer["recorded_mean_wait"]
    assert Path("page-replay.svg").is_file()


def test_no_recorded_start_priority_or_reason_reaches_the_replay(ask):
    before, log = (
        ask("replay", "site"),
        pd.read_csv("site/jobs.txt", sep="|", keep_default_na=False),
    )
    log = log.assign(Start=log.Start + 5000, End=log.End + 5000, Priority=1, Reason="Licenses")
    log.to_csv("site/jobs.txt", sep="|", index=False)
    after = ask("replay", "site")
    assert (after["mean_wait"], after["far_off"]) == (before["mean_wait"], True)
    assert list(after["reasons"]) == ["Licenses"]


def test_a_replay_that_is_far_off_gives_no_verdicts_and_says_where_to_look(cli, site):
    shutil.copy(SITES / "B/jobs.txt", site)
    shutil.copy(SITES / "B/slurm.conf", site)
    for name in ("qos", "assoc", "events", "reservations"):
        (site / f"{name}.txt").unlink()
    text = cli("what-if", site, "--vary=load=50%", FAST, "--out=a.md", "--out=a.json").out
    assert json.loads(Path("a.json").read_text())["settings"][1]["verdict"] == "no verdict"
    assert "With no qos.txt" in text
    assert any("QOSMaxJobs" in line and "qos.txt" in line for line in text.splitlines())
    assert all("far off" in figure.read_text() for figure in Path().glob("a-*.svg"))
    assert "gains most" not in text


def test_more_nodes_beat_higher_limits_and_the_lines_to_make_each_are_given(ask):
    changes = [f"--change={SITES / name}" for name in ("C-limit", "C-nodes")]
    base, limits, nodes = ask("what-if", "site", *changes)["settings"]
    assert nodes["mean_wait_high"] < limits["mean_wait_low"] < base["mean_wait"]
    assert nodes["verdict"] == "better"
    assert (
        "sacctmgr modify account where name=phys cluster=fake set GrpTRES=cpu=384"
        in limits["lines"]
    )
    assert "NodeName=s[9-11] CPUs=32 RealMemory=128000 Features=std Weight=1" in nodes["lines"]

    same = "--vary=partition.batch.Nodes=+3", "--vary=partition.gpu.Nodes=150%"
    varied = ask("what-if", "site", *same)["settings"][1]
    assert varied["lines"] == nodes["lines"]
    assert varied["mean_wait"] == pytest.approx(nodes["mean_wait"], rel=0.05)
    assert (varied["notes"], nodes["notes"]) == (
        [],
        [
            "It adds, moves or drops the reservations: upkeep.",
            "Its outages, in events.txt, differ from the site's.",
        ],
    )
    same = "qos.normal.MaxJobsPerUser=20", "qos.normal.MaxTRESPU=cpu=320"
    same += "qos.pgpu.MaxTRESPU=gres/gpu=12", "account.phys.GrpTRES=cpu=384"
    varied = ask("what-if", "site", *(f"--vary={each}" for each in same))["settings"][1]
    assert varied["lines"] == limits["lines"]
    assert varied["mean_wait"] == pytest.approx(limits["mean_wait"], rel=0.05)


def test_a_change_that_moves_no_start_is_no_gain(ask):
    shutil.copytree("site", "copy")
    edit("copy/slurm.conf", "MaxTime=15", "MaxTime=15 PreemptMode=OFF State=UP")
    edit("copy/slurm.conf", "GresTypes", "MailProg=/bin/mail PriorityFlags=FAIR_TREE\nGresTypes")
    base, copy = ask("what-if", "site", "--change=copy")["settings"]
    assert (copy["mean_wait"], copy["verdict"]) == (base["mean_wait"], "no clear difference")


def assert_not_judged(cli, options, reason):
    result = cli("what-if", "site", *options, FAST, "--out=a.json")
    setting = json.loads(Path("a.json").read_text())["settings"][1]
    assert (setting["verdict"], setting["lines"]) == ("cannot be judged", [])
    assert (setting["ratio"], setting["mean_wait"], setting["by_user"]) == (None, None, [])
    assert reason in setting["reason"]
    assert not any(each["clear"] for each in setting["by_user"] + setting["by_partition"])
    assert f"cannot be judged. {setting['reason']}" in " ".join(result.out.split())
    assert "The change\n" not in result.out


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        ("slurm.conf", "Gres", "PreemptType=preempt/qos\nGres", "needs a PreemptMode"),
        ("slurm.conf", "Gres", "TopologyPlugin=topology/tree\nGres", "=topology/tree"),
        ("slurm.conf", "=15", "=15 AllowAccounts=bio", "AllowAccounts=bio of partition short"),
        ("slurm.conf", "=15", "=15 State=DOWN", "State=DOWN of partition short"),
        (
            "slurm.conf",
            "WeightAge=2000",
            "WeightAge=0 PriorityWieghtQOS=9",
            "mean PriorityWeightQOS",
        ),
        ("slurm.conf", "bf_continue,", "", "removing bf_continue"),
        ("slurm.conf", "gpu:4", "gpu:4,shard:8", "Gres=shard:8 of some nodes"),
        (
            "slurm.conf",
            "PartitionName",
            "PartitionName=new Nodes=s1\nPartitionName",
            "partition new",
        ),
        ("qos.txt", "|cpu=160|10||", "|cpu=160|10|5|", "MaxSubmitPU=5 of QOS normal"),
        ("qos.txt", "high|", f"new{'|' * 25}\nhigh|", "No recorded job has QOS new"),
    ],
)
def test_an_edit_that_is_not_modelled_cannot_be_judged(cli, file, old, new, reason):
    shutil.copytree("site", "copy")
    edit(f"copy/{file}", old, new)
    assert_not_judged(cli, ["--change=copy"], reason)


def test_nor_can_safe_enforcement_of_a_budget(cli):
    edit("site/qos.txt", "1.000000||", "1.000000||cpu=9000")
    assert_not_judged(cli, ["--vary=AccountingStorageEnforce=safe"], "Enforce=safe")


def test_nor_can_a_change_to_a_hidden_value(cli):
    edit("site/slurm.conf", "Gres", "Licenses=matlab:2\nGres")
    shutil.copytree("site", "copy")
    edit("copy/slurm.conf", "matlab:2", "matlab:9")
    assert_not_judged(cli, ["--change=copy"], "does not model Licenses.")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--vary=partition.batch.MaxTime=10", "MaxTime of partition batch rules out"),
        ("--vary=partition.batch.MaxNodes=1", "MaxNodes of partition batch rules out"),
        ("--vary=qos.normal.MaxWall=10", "MaxWall of QOS normal rules out"),
        ("--vary=partition.short.Nodes=2", "No nodes could then hold"),
        ("--vary=partition.batch.OverSubscribe=FORCE:4", "OverSubscribe=FORCE:4"),
        ("--vary=partition.short.Default=YES", "Default=YES of partition short"),
        ("--vary=PriorityFlags=DEPTH_OBLIVIOUS", "PriorityFlags=DEPTH_OBLIVIOUS"),
        ("--vary=PriorityWeightTRES=license/a=5", "license/a=5"),
        ("--vary=SelectTypeParameters=CR_Socket_Memory", "giving out sockets"),
        ("--vary=SelectTypeParameters=CR_Core_Memory+CR_LLN", "CR_LLN"),
        ("--vary=qos.normal.Flags=DenyOnLimit", "Flags=DenyOnLimit of QOS normal"),
        ("--vary=qos.normal.MaxTRESPU=gpu=4", "did you mean gres/gpu?"),
        ("--vary=qos.normal.MaxTRESPU=gres/gpu:a10=4", "No node has GPUs of type a10"),
        ("--vary=qos.normal.MaxTRESPU=cpus=4", "MaxTRESPU=cpus=4"),
        ("--vary=qos.normal.MaxTRESPU=cpu=4", "MaxTRESPU cpu of QOS normal rules out"),
        ("--vary=qos.normal.GrpTRES=node=1", "GrpTRES node of QOS normal rules out"),
        ("--vary=account.ml.GrpTRESRunMins=cpu=99", "cpu of account ml rules out"),
        ("--set=PriorityFlags=INCR_ONLY --vary=load=50%", "PriorityFlags=INCR_ONLY"),
        ("--set=qos.normal.MaxJobsPU=0 --vary=load=50%", "MaxJobsPU of QOS normal rules out"),
        ("--set=SelectType=select/linear --vary=SelectType=select/cons_tres", "share their nodes"),
    ],
)
def test_a_value_that_is_not_modelled_cannot_be_judged(cli, options, reason):
    assert_not_judged(cli, options.split(), reason)


def test_what_a_site_already_has_and_a_limit_that_all_jobs_meet_do_not_stop_a_verdict(ask):
    edit("site/slurm.conf", "Gres", "PreemptType=preempt/qos Prolog=/bin/x KillWait=9\nGres")
    varied = "--vary=partition.batch.Nodes=+3", "--vary=partition.batch.MaxTime=12:00:00"
    assert ask("what-if", "site", *varied)["settings"][1]["verdict"] == "better"


def test_luck_is_no_verdict_where_the_phases_are_all_one_run(cli):
    varied = "--vary=load=100.5%,150%", "--phases=16", "--json"
    base, lucky, busy = json.loads(cli("what-if", SITES / "A", *varied).out)["settings"]
    assert base["mean_wait_high"] > 1.02 * base["mean_wait_low"]
    assert lucky["ratio"] > 1.05
    assert (lucky["verdict"], busy["verdict"]) == ("no clear difference", "worse")


def test_a_policy_and_limits_vary_together_and_resume(ask, cli):
    Path("my.py").write_text("def score(job, machine):\n    return job.estimate")
    options = "what-if", "site", "--vary=policy=my.py:score,sjf", "--vary=limits=100%,none"
    answer = ask(*options, "--resume=journal")
    base, mine, mine_free, sjf, sjf_free = (each["mean_wait"] for each in answer["settings"])
    assert base != mine == sjf != sjf_free == mine_free
    assert ask(*options, "--resume=journal") == answer
    assert "Resuming" in cli(*options, "--resume=journal", FAST).err
    assert ask("replay", "site", "--policy=my.py")["mean_wait"] == mine


def test_settings_that_are_not_modelled_are_listed_by_importance_but_defaults_are_not(ask):
    edit("site/slurm.conf", "bf_continue", "bf_continue,bf_busy_nodes,max_sched_time=2")
    more = "TopologyPlugin=topology/tree\nLicenses= \nCompleteWait=0\n"
    edit("site/slurm.conf", "GresTypes", f"{more}PriorityFlags=MAX_TRES,INCR_ONLY\nGresTypes")
    edit("site/qos.txt", "cpu=160", "cpu=160,license/a=3")
    assert ask("replay", "site")["not_modelled"] == [
        "TopologyPlugin=topology/tree",
        *("PriorityFlags=INCR_ONLY", "MaxTRESPU=license/a=3 of QOS normal", "bf_busy_nodes"),
    ]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "slurm.conf",
            "s[1-8],f",
            "s[1-9],f",
            "slurm.conf, line 31: node s9 is unknown. Give it a",
        ),
        ("slurm.conf", "s[1-8],f", "s[8-1],f", "line 31: Nodes must have rising ranges"),
        ("slurm.conf", "CPUs=32", "CPUs=many", "line 19: CPUs must be a whole number"),
        ("slurm.conf", "CPUs=32", "CPUs 32", "line 19: cannot read"),
        ("slurm.conf", "NodeName=s2", "NodeName=s1", "line 20: 's1' is defined twice"),
        ("slurm.conf", "QOS=pgpu", "QOS=gone", "line 33: QOS 'gone' is unknown. Export qos.txt"),
        ("jobs.txt", "|normal|", "|gold|", "jobs.txt, line 2: QOS 'gold' is unknown. Export"),
        (
            "jobs.txt",
            "|short|",
            "|long|",
            "jobs.txt, line 2: partition must be one of slurm.conf's",
        ),
        ("jobs.txt", "|2000M|1|1|s1|", "|2000M|1|1|s[1|", "jobs.txt, line 2: NodeList must be"),
        ("jobs.txt", "mem=2000M", "mem=lots", "jobs.txt, line 2: ReqTRES must be"),
        ("jobs.txt", "|10|1|1|", "|10|999|999|", "line 2: no nodes of partition short can hold"),
        ("jobs.txt", "|std|", "|std&fat|", "line 3: no nodes of partition batch can hold"),
        ("jobs.txt", "|std|", "|std&(|", "line 3: Constraints must be"),
        ("qos.txt", "cpu=160", "cpu", "qos.txt, line 2: MaxTRESPU must be a list such as"),
        ("qos.txt", "high|100|", "high|", "qos.txt, line 3: expected 26 fields but found 25"),
        ("assoc.txt", "|20|", "|lots|", "assoc.txt, line 4: Share must be"),
        ("reservations.txt", "|NodeName", "|Nodes", "line 1: there is no column NodeName. Add it"),
        ("events.txt", "|a1|1798215944", "|a1|noon", "events.txt, line 3: TimeStart must be"),
    ],
)
def test_a_fault_is_named_with_its_file_line_and_fix(cli, site, file, old, new, message):
    edit(site / file, old, new)
    result = cli("replay", site, FAST)
    assert (result.code, result.out) == (1, "")
    assert message in result.err


@pytest.mark.parametrize("name", ["jobs.txt", "slurm.conf"])
def test_a_missing_file_is_named(cli, site, name):
    (site / name).unlink()
    assert f"There is no {site / name}. " in cli("replay", site).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--vary=PriorityWeightAg=0", "Did you mean PriorityWeightAge?"),
        ("--vary=TopologyPlugin=x", "Cannot vary 'TopologyPlugin' on a site"),
        ("--vary=PreemptType=x", "It takes preempt/none"),
        ("--vary=user.nobody.ToQOS=high", "no job belongs to user nobody"),
        ("--vary=user.hana.ToPartition=x", "the site has no partition 'x'"),
        ("--vary=SelectType=select/lineer", "SelectType is misspelt. It takes select/cons_tres"),
        ("--vary=AccountingStorageEnforce=limit", "AccountingStorageEnforce is misspelt"),
        ("--set=AccountingStorageType=slurmdb", "AccountingStorageType is misspelt"),
        ("--vary=PriorityFlags=MAX_TRES+NO_FAIRTREE", "PriorityFlags is misspelt"),
        ("--vary=partition.gpu.OverSubscribe=EXCLUSIV", "OverSubscribe is misspelt"),
        ("--vary=qos.high.Flags=NoReserv", "Flags is misspelt"),
        ("--vary=PriorityWeightAge=10,000", "no comma between thousands"),
        ("--vary=bf_interval=20000", "to 10800, or -1 (for any other value, Slurm would use 30)"),
        ("--vary=bf_window=0", "In bf_window=0, bf_window must be"),
        ("--vary=qos.gold.MaxJobsPU=1", "qos.txt has no qos 'gold'"),
        ("--vary=qos.normal.MaxJobPU=1", "Did you mean MaxJobsPU?"),
        ("--vary=qos.normal.GrpWall=1", "GrpWall is not modelled"),
        ("--vary=partition.gpu.Nodes=0", "must keep a node"),
        ("--vary=policy=fastest", "Unknown policy"),
        ("--set=age=1,2", "one value"),
        ("--procs=4", "--procs is for a log"),
        ("--change=nowhere", "There is no nowhere/slurm.conf"),
        ("--out=site/../site/jobs.txt", "one of the inputs"),
    ],
)
def test_a_mistaken_change_is_named(cli, options, message):
    result = cli("what-if", "site", *options.split(), FAST)
    assert (result.code, result.out) == (1, "")
    assert message in result.err


def test_a_constraint_may_hold_the_delimiter(ask):
    before = ask("replay", "site")["mean_wait"]
    edit("site/jobs.txt", "|std|", "|std|none|", -1)
    assert ask("replay", "site")["mean_wait"] == before
    edit("site/jobs.txt", "|std|none|", "|none|fat|std|", -1)
    assert ask("replay", "site")["mean_wait"] != before


def test_defaults_includes_threads_and_node_sets_describe_the_same_site(ask, site):
    before, lines = ask("replay", site), (site / "slurm.conf").read_text().splitlines()
    (site / "nodes.conf").write_text(
        "NodeName=DEFAULT Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=128000\n"
        "nodename=s[5-8],s[1-4] Feature=std # the usual\n"
        "NodeName=f[1,2] RealMemory=512000 \\\n Features=fat Weight=5\n"
        "NodeName=a[1-2] Procs=24 CoresPerSocket=6 RealMemory=192000 Gres=gpu:a100:4(S:0-1)\n"
        "NodeSet=usual Feature=std\n"
    )
    rest = "\n".join(line for line in lines if not line.startswith("NodeName"))
    (site / "slurm.conf").write_text(f"Include nodes.conf\n{rest.replace('s[1-8]', 'usual')}")
    assert ask("replay", site) == before


def test_an_export_with_every_quirk_is_replayed(ask, site):
    shutil.rmtree(site)
    site.mkdir()
    shutil.copy(SLURM_QUIRKS.with_name("slurm_22.txt"), site / "jobs.txt")
    conf = "NodeName=n[1-4] CPUs=8\n" + "".join(
        f"PartitionName={p} Nodes=ALL\n" for p in ("main", "inf", "scav")
    )
    (site / "slurm.conf").write_text(conf)
    answer = ask("replay", site, "--out=jobs.csv")
    jobs = pd.read_csv("jobs.csv").job.tolist()
    assert (answer["jobs"], answer["never_started"]) == (33, 3)
    assert (jobs.count("12"), "24+1" in jobs, "20" in jobs) == (1, True, False)
    assert answer["recorded_preemptions"] == 2  # One was requeued, and one suspended.


def test_a_log_of_a_site_points_to_the_site_replay_and_gets_no_verdict_when_far_off(cli):
    result = cli("what-if", SITES / "B/jobs.txt", "--procs=208", "--vary=age=0", "--out=a.json")
    answer = json.loads(Path("a.json").read_text())
    assert "schedbench export-site" in " ".join(result.out.split())
    assert (answer["replay"]["far_off"], answer["settings"][1]["verdict"]) == (True, "no verdict")
    assert {each["group"] for each in answer["replay"]["by_partition"]} == {"cpu", "gpu"}
    assert "QOSMaxJobsPerUserLimit" in answer["replay"]["reasons"]
    assert (
        "export-site" not in cli("what-if", SITES / "A/jobs.txt", "--procs=64", "--vary=age=0").out
    )
