"""One rule at a time, on sites small enough to work out by hand."""

import pytest

from schedbench.slurm.factors import fixed_factors
from schedbench.slurm.folder import load_site
from schedbench.slurm.hosts import host_list, hosts
from schedbench.slurm.model import SiteModel
from schedbench.slurm.resources import constraint
from schedbench.slurm.run import run
from tests.slurm.made_up import AT_ONCE, EPOCH, Job, MadeUp, Node, replayed


@pytest.fixture
def site(tmp_path):
    def write(jobs, nodes=None, conf="", **files):
        nodes = nodes or [Node("a1", 4), Node("a2", 4)]
        MadeUp(nodes, jobs, conf=f"SchedulerParameters={AT_ONCE}\n{conf}").write(tmp_path)
        for name, text in files.items():
            (tmp_path / f"{name}.txt").write_text(text)
        return tmp_path

    return write


def starts(folder):
    return [start for start, _ in replayed(folder)]


def finished(folder):
    site = load_site(folder)
    model = SiteModel(site.config, site.jobs)
    return model, run(model).site


@pytest.mark.parametrize(
    ("qos", "expected"),
    [
        ("GrpJobs\nnormal|2", [0, 0, 100]),
        ("MaxJobsPA\nnormal|1", [0, 100, 0]),
        ("GrpTRES\nnormal|mem=0.5G", [0, 0, 100]),
        ("GrpTRES\nnormal|billing=1", [0, 100, 200]),
        ("GrpTRES\nnormal|node=1", [0, 0, 0]),  # They share one.
        ("GrpTRESRunMins\nnormal|cpu=179", [0, 0, 60]),  # By then two have 118 minutes left.
        ("MaxTRESPU\nnormal|cpu=0", [0, 0, 0]),  # They did run, so each may alone.
    ],
)
def test_limits(site, qos, expected):
    jobs = [Job(0, 100, memory=250, user=user) for user in ("ann", "bob", "cy")]
    assert starts(site(jobs, qos=f"Name|{qos}")) == expected


def test_limits_bind_only_when_they_are_enforced(site):
    jobs, qos = [Job(0, 100), Job(0, 100)], "Name|MaxJobsPU\nnormal|1"
    assert starts(site(jobs, qos=qos)) == [0, 100]
    assert starts(site(jobs, qos=qos, conf="AccountingStorageEnforce=associations")) == [0, 0]


@pytest.mark.parametrize(("flags", "expected"), [("", [0, 0, 100]), ("OverPartQOS", [0, 100, 200])])
def test_the_first_level_to_define_a_limit_wins(site, flags, expected):
    folder = site(
        [Job(0, 100, partition="side")] * 3,
        conf="PartitionName=side Nodes=ALL QOS=part",
        qos=f"Name|MaxJobsPU|Flags\nnormal|1|{flags}\npart|2|",
        assoc="Account|User|MaxJobs\nlab|ann|3",
    )
    assert starts(folder) == expected


def test_an_accounts_cap_binds_those_below_it(site):
    assoc = (
        "Account|User|Par Name|GrpJobs\nall||root|1\nlab||all|\nshop||all|\nlab|ann||\nshop|cy||"
    )
    assert starts(site([Job(0, 100), Job(0, 100, user="cy")], assoc=assoc)) == [0, 100]


def test_a_job_that_was_cancelled_blocks_until_then_and_never_runs(site):
    first, small = Job(0, 500, 4), Job(20, 10, 4, minutes=600)
    assert starts(site([first, Job(10, 90, 8, 2, cancelled=True), small])) == [0, 100]
    assert starts(site([first, Job(10, 90, 4, cancelled=True), small])) == [0, 20]


def test_a_job_that_waits_for_ever_at_a_limit_delays_nobody(site):
    jobs = [
        Job(0, 500, 4, user="cy"),
        Job(10, 900, 8, 2, cancelled=True),
        Job(20, 9, 4, minutes=600),
    ]
    assert starts(site(jobs, qos="Name|MaxTRESPU\nnormal|cpu=6")) == [0, 20]


def test_a_job_in_a_reservation_runs_on_its_nodes_and_others_keep_off(site):
    folder = site(
        [Job(0, 100, 4), Job(0, 100, 4), Job(0, 100, 4)],
        reservations=f"Name|NodeName|TimeStart|TimeEnd\nclass|a1|{EPOCH}|{EPOCH + 999}",
    )
    header, *rows = (folder / "jobs.txt").read_text().splitlines()
    (folder / "jobs.txt").write_text(
        f"{header}|Reservation\n{rows[0]}|\n{rows[1]}|\n{rows[2]}|class"
    )
    assert replayed(folder) == [(0, {"a2": 4}), (100, {"a2": 4}), (0, {"a1": 4})]


@pytest.mark.parametrize(
    ("conf", "expected"),
    [
        ("", [0, 100]),
        ("SelectTypeParameters=CR_Core", [0, 0]),
        ("SelectTypeParameters=CR_Core\nSelectType=select/linear", [0, 100]),
    ],
)
def test_what_a_node_is_shared_by(site, conf, expected):
    assert starts(site([Job(0, 100, memory=600)] * 2, [Node("a", 4)], conf)) == expected


def test_a_job_with_no_memory_of_its_own_takes_all_of_any_node(site):
    """sacct then shows the largest node's memory as asked for."""
    rows = [
        f"{n}|{EPOCH}|{EPOCH}|100|1|1|cpu=1,mem=9G|cpu=1,mem={got}"
        for n, got in enumerate(["1000M", "9G", "9G"], 1)
    ]
    log = "\n".join(["JobID|Submit|Start|ElapsedRaw|NCPUS|NNodes|ReqTRES|AllocTRES", *rows])
    folder = site([], [Node("a", 4), Node("b", 4, 9216)])
    (folder / "jobs.txt").write_text(log)
    assert replayed(folder) == [(0, {"a": 1}), (0, {"b": 1}), (100, {"a": 1})]


@pytest.mark.parametrize(
    ("conf", "expected"),
    [
        ("PriorityWeightJobSize=1000", (1 / 2 + 2 / 8) / 2 * 1000),
        ("PriorityWeightJobSize=1000\nPriorityFavorSmall=yes", 625),
        ("PriorityWeightJobSize=1200\nPriorityFlags=SMALL_RELATIVE_TO_TIME", 1200 * 4 / 60 / 8),
        ("PriorityWeightQOS=1000", 250),
        ("PriorityWeightQOS=2\nPriorityFlags=NO_NORMAL_ALL", 20),
        ("PriorityWeightPartition=1000\nPartitionName=other Nodes=a1 PriorityJobFactor=5", 200),
        ("PriorityWeightTRES=CPU=1000,Mem=100", 1000 * 2 / 8 + 100 * 200 / 2000),
        ("PriorityWeightQOS=1000\nPriorityType=priority/basic", 0),
    ],
)
def test_the_fixed_factors_of_priority(site, conf, expected):
    folder = site([Job(0, 9, 2, memory=100)], conf=conf, qos="Name|Priority\nnormal|10\nhigh|40")
    assert sum(fixed_factors(finished(folder)[0]))[0] == pytest.approx(expected)


def test_classic_fair_share_and_billing(site):
    conf = (
        "PriorityWeightFairshare=1\nPriorityFlags=NO_FAIR_TREE,MAX_TRES\nPriorityDecayHalfLife=0\n"
    )
    conf += 'PartitionName=side Nodes=ALL TRESBillingWeights="CPU=1,Mem=10.24G"'
    jobs = [Job(0, 60, memory=300, partition="side"), Job(0, 60, user="cy"), Job(120, 9)]
    model, state = finished(site(jobs, conf=conf))
    ann, cy = (state.associations[job["association"]] for job in model.jobs[:2])
    assert (ann["usage"], cy["usage"]) == (180, 60)
    # Her account has three quarters of the shares and of the usage, and she a third of its shares.
    assert ann["factor"] == pytest.approx(2 ** (-0.75 / 0.25))


def test_all_the_waiting_is_put_down_to_its_causes(site):
    nodes = [Node("a1", 4, gpus=1), Node("a2", 4, gpus=1)]
    busy = {
        "GPUS": [Job(0, 100, 2, 2, gpus=1), Job(0, 9, gpus=1)],
        "MEMORY": [Job(0, 100, 2, 2, memory=900), Job(0, 9, memory=200)],
        "WHOLE_NODES": [Job(0, 100, 2, 2), Job(0, 9, 4)],
        "CPUS": [Job(0, 100, 8, 2), Job(0, 9)],
    }
    for cause, jobs in busy.items():
        model, state = finished(site(jobs, nodes))
        assert {model.limits.causes[n]: s for n, s in enumerate(state.waited[0]) if s} == {
            cause: 100
        }


@pytest.mark.parametrize("text", ["n1", "n[08-11,13],gpu", "a[1-2],b7,a9", "r1n[9-10],r2n[9-10]"])
def test_a_list_of_hosts_reads_back(text):
    assert host_list(hosts(text)) == text


def test_ranges_multiply_and_keep_their_zeros():
    assert hosts("r[1-2]n[09-10]") == ["r1n09", "r1n10", "r2n09", "r2n10"]


@pytest.mark.parametrize(
    ("text", "met"),
    {"a&b": False, "a|b": True, "(b|a)&IB": True, "[a|b]&c": False, "[a*2&b*1]": True}.items(),
)
def test_constraints(text, met):
    assert constraint(text)({"a", "ib"}) == met
