"""GPUs, memory, bounds, reservations and factors, as Slurm treats them."""

import pytest

from schedbench import load_site
from schedbench.slurm.factors import fixed_factors
from schedbench.slurm.model import SiteModel
from tests.slurm.tiny import T0, job, reservation, said, waits, write

MIXED = "NodeName=n1 CPUs=64 RealMemory=8000 Gres=gpu:a100:2,gpu:small:5"
FOURS = "NodeName=n[1-2] CPUs=16 RealMemory=8000 Gres=gpu:a100:4"


def gpus(count, kind="", given=None, **more):
    asked = f"gres/gpu={count}" + f",gres/gpu:{kind}={count}" * bool(kind)
    return job(**{"cpus": 2, "asked": asked, "given": given} | more)


def test_each_type_on_a_node_is_counted_apart(tmp_path):
    assert waits(write(tmp_path, [gpus(1, "a100")] * 3, nodes=MIXED)) == [0, 0, 1000]
    jobs = [gpus(2, "a100"), gpus(4, "small"), gpus(1), gpus(1)]
    assert waits(write(tmp_path, jobs, nodes=MIXED)) == [0, 0, 0, 1000]


@pytest.mark.parametrize(
    ("nodes", "total", "second", "wait"),
    [
        (FOURS, 5, gpus(3, on="n2"), 0),  # four and one
        (FOURS, 6, gpus(2, on="n2"), 0),  # Only four and two fit the record.
        (FOURS, 6, gpus(2, on="n2", wait=1000), 1000),  # three and three
        (
            "NodeName=n1 CPUs=8 Gres=gpu:4\nNodeName=n2 CPUs=8 Gres=gpu:2",
            6,
            gpus(1, wait=1000),
            1000,
        ),
    ],
)
def test_a_total_of_gpus_over_several_nodes(tmp_path, nodes, total, second, wait):
    assert waits(write(tmp_path, [gpus(total, on="n[1-2]"), second], nodes=nodes)) == [0, wait]


def test_a_total_passes_over_nodes_with_too_few_and_is_planned_for(tmp_path):
    nodes, seven = "NodeName=n[1-3] CPUs=16 Gres=gpu:4", gpus(7, on="n[2-3]")
    assert waits(write(tmp_path, [gpus(3), seven], nodes=nodes)) == [0, 0]
    jobs = [gpus(3), gpus(8, on="n[2-3]"), gpus(7, at=5, wait=995, on="n[1-2]")]
    jobs += [gpus(1, at=9, wait=991, minutes=600, on="n3")]
    assert waits(write(tmp_path, jobs, nodes=nodes)) == [0, 0, 995, 991]


def test_a_limit_on_a_type_counts_every_job_but_binds_only_those_that_name_it(tmp_path):
    qos = {"Name": "normal", "MaxTRESPU": "gres/gpu:a100=2"}
    assert waits(write(tmp_path, [gpus(2), gpus(1, "a100"), gpus(1)], nodes=FOURS, qos=qos)) == [
        0,
        1000,
        0,
    ]
    assert waits(write(tmp_path, [gpus(3, "small"), gpus(2, "a100")], nodes=MIXED, qos=qos)) == [
        0,
        0,
    ]


@pytest.mark.parametrize(("flag", "wait"), [("MAX_TRES", 0), ("MAX_TRES_GRES", 1000)])
def test_billing_of_gpus(tmp_path, flag, wait):
    prices, qos = (
        'TRESBillingWeights="CPU=2,GRES/gpu:a100=4"',
        {"Name": "normal", "GrpTRES": "billing=8"},
    )
    folder = write(tmp_path, [gpus(1)] * 2, f"PriorityFlags={flag}", MIXED, prices, qos=qos)
    assert waits(folder) == [0, wait]


def test_a_weight_on_a_type_of_gpu(tmp_path):
    jobs, conf = [gpus(1, "a100"), gpus(1, "small")], "PriorityWeightTRES=GRES/gpu:a100=10.5"
    site = load_site(write(tmp_path, jobs, conf, MIXED))
    assert sum(fixed_factors(SiteModel(site.config, site.jobs))).tolist() == [5.25, 0]


def test_memory_is_what_a_job_got_where_a_default_took_the_place_of_its_request(tmp_path):
    each = job(cpus=1, asked="mem=8000M,gres/gpu=1", given="mem=2000M,gres/gpu=1")
    assert waits(write(tmp_path, [each] * 5, nodes=MIXED)) == [0, 0, 0, 0, 1000]


def test_all_of_a_nodes_memory_as_an_old_slurm_records_it(tmp_path):
    each = job(cpus=1, given="mem=8000M", ReqMem="0n")
    assert waits(write(tmp_path, [each] * 3)) == [0, 0, 1000]


@pytest.mark.parametrize(
    ("partition", "tables", "stuck", "wait"),
    [
        ("", {}, {}, 800),
        ("MaxTime=100", {}, {}, 0),
        ("MaxTime=100", {"qos": {"Name": "normal", "Flags": "PartitionTimeLimit"}}, {}, 800),
        ("MaxNodes=1", {}, {}, 0),
        ("", {"qos": {"Name": "normal", "MaxWall": "01:40:00"}}, {}, 0),
        ("", {"qos": {"Name": "normal", "MaxTRES": "cpu=6"}}, {}, 0),
        ("", {"qos": {"Name": "normal", "MaxTRESMins": "cpu=500"}}, {}, 0),
        ("", {"assoc": {"Account": "lab", "User": "", "MaxTRES": "node=1"}}, {}, 0),
        ("", {}, {"Reason": "AssocMaxWallDurationPerJobLimit"}, 0),
        ("", {}, {"Reason": "QOSMaxCpuPerUserLimit"}, 800),
        ("", {}, {"Partition": "gone"}, 0),
        ("MaxTime=100", {}, {"Start": T0 + 900}, 0),  # as older Slurms record a cancellation
        ("", {}, {"Start": T0 + 900, "State": "REVOKED"}, 800),
    ],
)
def test_a_job_that_can_never_start_holds_nobody_up(tmp_path, partition, tables, stuck, wait):
    wide = job(5, None, 895, 8, "n[1-2]", minutes=120, **stuck)
    jobs = [job(), wide, job(100, wait, on="n2", minutes=90)]
    assert waits(write(tmp_path, jobs, partition=partition, **tables)) == [0, wait]


@pytest.mark.parametrize(
    ("qos", "assoc", "wait"),
    [
        ({}, {"GrpTRESRunMins": "cpu=400"}, 1000),
        ({"UsageFactor": 0.5}, {"GrpTRESRunMins": "cpu=400"}, 0),
        ({"UsageFactor": 0.5}, {"GrpTRESRunMins": "cpu=240"}, 1000),
        ({"UsageFactor": 0.5, "Flags": "UsageFactorSafe"}, {"GrpTRESRunMins": "cpu=240"}, 0),
        ({"MaxJobsPA": 9}, {"MaxJobs": 1}, 0),
        ({"LimitFactor": "2.000000"}, {"GrpTRES": "cpu=4"}, 0),
        ({"Flags": "Relative", "MaxTRESPU": "cpu=50"}, {}, 1000),
        ({"Flags": "Relative", "MaxTRESPU": "mem=20"}, {}, 1000),
        ({"Flags": "Relative", "MaxTRESPU": "mem=25"}, {}, 0),
    ],
)
def test_what_a_qos_does_to_limits(tmp_path, qos, assoc, wait):
    qos, assoc = {"Name": "normal"} | qos, {"Account": "lab", "User": "ann"} | assoc
    jobs = [job(asked="mem=2000M"), job(on="n2", asked="mem=2000M")]
    assert waits(write(tmp_path, jobs, qos=qos, assoc=assoc)) == [0, wait]


def test_a_reservation_of_cores_leaves_the_others_open_and_keeps_its_jobs_to_its_own(tmp_path):
    inside = job(cpus=1, Reservation="r", run=100)
    jobs = [job(cpus=2), job(cpus=1, wait=1000), inside, inside, inside]
    kept = reservation(0, 9000, TRES="cpu=2")
    assert waits(write(tmp_path, jobs, nodes="NodeName=n1 CPUs=4", reservations=kept)) == [
        0,
        1000,
        0,
        0,
        100,
    ]


def test_a_job_that_needs_the_reserved_cores_is_planned_for_their_return(tmp_path):
    jobs = [job(0, 900), job(5, 1895, cpus=1), job(9, cpus=1, run=50, minutes=1)]
    kept = reservation(0, 900, TRES="cpu=2")
    conf = "SchedulerParameters=sched_interval=-1,bf_resolution=1"  # It alone ignores the plan.
    write(tmp_path, jobs, conf, "NodeName=n1 CPUs=4", reservations=kept)
    assert waits(tmp_path) == [900, 1895, 21]


@pytest.mark.parametrize(("flags", "expected"), [("FLEX", [0, 0]), ("SPEC_NODES", [50, 1050])])
def test_the_jobs_of_a_flex_reservation_may_run_outside_it(tmp_path, flags, expected):
    jobs, kept = [job(Reservation="r")] * 2, reservation(50, 9000, "n2", Flags=flags)
    assert waits(write(tmp_path, jobs, reservations=kept)) == expected


def test_a_flex_job_takes_the_reserved_nodes_first(tmp_path):
    jobs, kept = [job(on="n2", Reservation="r"), job(5)], reservation(0, 9000, "n2", Flags="FLEX")
    assert waits(write(tmp_path, jobs, reservations=kept)) == [0, 0]


def test_a_reservation_is_unknown_until_the_last_start_that_ignored_it(tmp_path):
    jobs = [job(cpus=1), job(100, cpus=1), job(300, 600, cpus=1)]
    kept = reservation(500, 900, "n[1-2]", Flags="MAINT,IGNORE_JOBS")
    assert waits(write(tmp_path, jobs, reservations=kept)) == [0, 0, 600]
    del kept["Flags"]
    assert waits(write(tmp_path, jobs, reservations=kept)) == [900, 800, 600]
    assert "as if the reservation 'r' did not exist yet" in said(tmp_path)


def test_a_node_that_ran_jobs_is_in_use_whatever_its_state(tmp_path):
    nodes = "NodeName=n[1-3] CPUs=4 State=FUTURE"
    assert waits(write(tmp_path, [job(), job(on="n2"), job(wait=1000)], nodes=nodes)) == [
        0,
        0,
        1000,
    ]
    assert "State=FUTURE for n[1-2], but jobs ran there" in said(tmp_path)
