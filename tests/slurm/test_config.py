"""Whatever Slurm accepts as its configuration loads, and means what it does to Slurm."""

import pytest

from schedbench import SchedbenchError, load_site
from schedbench.slurm.config import nodes_of
from schedbench.slurm.hardware import Hardware, cpus_of
from schedbench.slurm.rules import values_of
from tests.slurm.tiny import T0, job, reservation, said, waits, write


@pytest.mark.parametrize(
    ("line", "cpus"),
    {
        "Boards=2 Sockets=2 CoresPerSocket=2": 4,
        "Boards=2 SocketsPerBoard=2 Sockets=9 CoresPerSocket=2": 8,
        "CPUs=12 Boards=2 CoresPerSocket=8": 16,
        "CPUs=12 Sockets=2 CoresPerSocket=8": 16,
        "CPUs=12 ThreadsPerCore=2": 12,
        "Procs=16 CPUs=32": 32,
        "CPUs=8 CpuSpecList=0-1": 6,
        "CPUs+=8 CpuSpecList=0-6:2": 4,
        "Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 CpuSpecList=0,1,2": 4,
        "CPUs=8 Sockets=1 CoresPerSocket=8 ThreadsPerCore=2 CoreSpecCount=2": 6,
        "Sockets=1 CoresPerSocket=8 ThreadsPerCore=2 CoreSpecCount=2": 12,
        "CPUs=0x10 RealMemory=8k Weight=UNLIMITED": 16,
    }.items(),
)
def test_cpus_are_counted_as_slurm_does(tmp_path, line, cpus):
    site = load_site(write(tmp_path, [job()], nodes=f"NodeName=n1 {line}"))
    assert (cpus_of(site.config.nodes["n1"]), waits(tmp_path)) == (cpus, [0])
    assert ("matches neither" in said(tmp_path)) == line.startswith(("CPUs=12 B", "CPUs=12 S"))


def test_cpus_of_a_default_line_beat_procs(tmp_path):
    nodes = "NodeName=DEFAULT CPUs=8\nNodeName=n1 Procs=2"
    assert cpus_of(load_site(write(tmp_path, [job()], nodes=nodes)).config.nodes["n1"]) == 8


@pytest.mark.parametrize(
    "line",
    [
        'AuthInfo="ttl=600","cred_expire=300"',
        "PriorityWeightTRES=CPU=-10,Mem=.05G,GRES/gpu=2e4",
        "PriorityFavorSmall=down PriorityWeightAge=1k",
        "PartitionName=long MaxTime=999999-0",
        "DownNodes=gone State=DRAIN",
        "PriorityWeightTRES=CPU=1,License/matlab@flex=3",
        "Include /dev/null",
        "Prolog=/a\\\\#comment x",
        "PartitionName=escaped Nodes=n\\[1-2\\] MaxTime=7-",
        "NodeName=g1 Gres=gpu:a100:1K,bandwidth:lustre:no_consume:4G",
        'PartitionName=none Nodes=" " PriorityTier=65535',
        'PartitionName=spaced Nodes="n1 n2" TRESBillingWeights="CPU=1, Mem=0.25GB"',
    ],
)
def test_a_line_that_slurm_accepts_loads(tmp_path, line):
    assert waits(write(tmp_path, [job()], line)) == [0]


@pytest.mark.parametrize(
    ("sets", "nodes", "expected"),
    [
        ("NodeSet=s Nodes=ALL", "s", ["m1", "n1"]),
        ("", "feature{IB}", ["m1"]),
        ("NodeSet=gpu:a Nodes=m1\nNodeSet=default Nodes=n1", "gpu:a,default", ["m1", "n1"]),
        ("Prolog=/a\\\\", "m1", ["m1"]),
        ("NodeSet=s Nodes=feature{ib}", "s,n1", ["m1", "n1"]),
        ("MaxNodeCount=9", "n1,cloud[1-2]", ["n1"]),
    ],
)
def test_a_partitions_nodes(tmp_path, sets, nodes, expected):
    lines = f"NodeName=n1 CPUs=4\nNodeName=m1 Features=ib\n{sets}\nPartitionName=q Nodes={nodes}"
    assert nodes_of(load_site(write(tmp_path, [job()], nodes=lines)).config, "q") == expected


def test_an_include_starts_from_the_folder_of_slurm_conf_at_any_depth(tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "d/a.conf").write_text("Include d/b.conf\nInclude d/c.conf\nInclude d/c.conf")
    (tmp_path / "d/b.conf").write_text("NodeName=n1 CPUs=4")
    (tmp_path / "d/c.conf").write_text("PriorityWeightAge=1")
    assert waits(write(tmp_path, [job()], nodes="Include /etc/slurm/d/a.conf")) == [0]
    (tmp_path / "d/c.conf").write_text("Include d/a.conf")
    with pytest.raises(SchedbenchError, match="included again"):
        load_site(tmp_path)


@pytest.mark.parametrize(
    ("options", "name", "value", "note"),
    [
        (
            "bf_window=86400",
            "bf_window",
            1440,
            "bf_window=86400 on line 4 of slurm.conf, and uses 1440",
        ),
        ("bf_interval=20000", "bf_interval", 30, "uses 30"),
        ("bf_interval=60s", "bf_interval", 60, "uses 60"),
        ("bf_window=7days", "bf_window", 7, "uses 7"),
        ('"bf_continue bf_window=100"', "bf_window", 100, ""),
        ("bf_resolution=soon", "bf_resolution", 60, "uses 60"),
        ("default_queue_depth=-5", "default_queue_depth", 100, "uses 100"),
        ("bf_window=2,880", "bf_window", 2, "drops the ,880"),
        ("defer=no", "defer", True, "on wherever it stands"),
        ("bf_window=5,bf_window=9", "bf_window", 5, ""),
    ],
)
def test_an_option_that_slurm_does_not_take_as_written(tmp_path, options, name, value, note):
    config = load_site(write(tmp_path, [job()], f"SchedulerParameters={options}")).config
    assert values_of(config.settings, config.parameters)[name] == value
    assert note in said(tmp_path)


def test_with_no_main_scheduler_backfill_starts_every_job(tmp_path):
    options = "SchedulerParameters=sched_interval=-1"
    assert waits(write(tmp_path, [job(), job(7, on="n2")], options)) == [0, 23]
    with pytest.raises(SchedbenchError, match="no job would ever start"):
        waits(write(tmp_path, [job()], f"{options},bf_interval=-1"))


@pytest.mark.parametrize("keys", ["Exclusive=NODE", "Shared=EXCLUSIVE", "OverSubscribe=EXCLUSIVE"])
def test_whole_nodes_in_every_spelling(tmp_path, keys):
    assert waits(write(tmp_path, [job(cpus=1)] * 3, partition=keys)) == [0, 0, 1000]


@pytest.mark.parametrize(
    ("state", "wait"),
    {"FUTR": 500, "BOOT^": 500, "DOWN~": 500, "IDLE*": 500, "IDLE~": 0, "MAINT": 0}.items(),
)
def test_which_events_are_outages(tmp_path, state, wait):
    event = reservation(-60, 500, "n[1-2]", State=state)
    assert waits(write(tmp_path, [job(0, wait)], events=event)) == [wait]


@pytest.mark.parametrize("file", ["events", "reservations"])
def test_a_node_that_has_left_slurm_conf_is_noted(tmp_path, file):
    write(tmp_path, [job(0, 500)], **{file: reservation(-60, 500, "old7,n[1-2]")})
    assert waits(tmp_path) == [500]
    assert f"{file}.txt names 1 node that slurm.conf does not have, such as old7" in said(tmp_path)


def test_two_clocks_are_noted(tmp_path):
    times = {"TimeStart": "2025-06-15T10:00:00", "TimeEnd": "2025-06-15T11:06:40"}
    write(tmp_path, [job()], reservations=reservation(0, 0, "n[1-2]") | times)
    assert "times of reservations.txt name no time zone" in said(tmp_path)
    assert load_site(tmp_path, "America/Chicago").config.absences[0].end == T0 + 3600


@pytest.mark.parametrize(
    ("nodes", "tables", "message"),
    [
        ("MaxNodeCount=9", {}, "dynamic.*scontrol show nodes"),
        ("NodeName=n[1-150000]\nNodeName=m[1-60000]", {}, "limit of 200,000 nodes"),
        (
            "NodeName=n1 CPUs=4",
            {"assoc": [{"Cluster": c, "Account": "lab", "User": ""} for c in "ab"]},
            "assoc.txt has rows of the clusters 'a', 'b'. Name one as ClusterName",
        ),
    ],
)
def test_what_cannot_be_loaded_says_why(tmp_path, nodes, tables, message):
    with pytest.raises(SchedbenchError, match=message):
        load_site(write(tmp_path, [job()], nodes=nodes, **tables))


def test_the_older_key_priority_overrides_its_successors(tmp_path):
    write(tmp_path, [job()], "PartitionName=DEFAULT Priority=9", partition="PriorityTier=2")
    partition = Hardware(load_site(tmp_path).config).partitions["p"]
    assert (partition.tier, partition.factor) == (9, 9)
