"""The packing engine beside its slow twin and its checker, and `schedbench pack`."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import schedbench
from schedbench import SchedbenchError
from schedbench.learning.packing.settings import PackingSettings
from schedbench.learning.packing.train import train_packing
from schedbench.packing.arrivals import arrivals_of, generator
from schedbench.packing.checking import check_packing
from schedbench.packing.reading import load_pods
from schedbench.packing.run import BUILT_IN, PAPERS, load_policy, run
from schedbench.packing.workload import PodList
from tests.packing import slow_packing

PODS = """name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec
a,4000,1024,1,500,
b,8000,2048,2,1000,x|y
"""
NODES = "sn,cpu_milli,memory_mib,gpu,model\nn1,64000,65536,4,x\nn2,32000,65536,2,z\n"


def small(pods, nodes=12):
    whole = load_pods("synthetic")
    return PodList("small", whole.pods[:pods], whole.nodes[:nodes])


@pytest.fixture
def own(tmp_path, monkeypatch):
    def pack(pods=PODS, nodes=NODES, policy="fgd", **options):
        Path("pods.csv").write_text(pods)
        Path("nodes.csv").write_text(nodes)
        return schedbench.pack("pods.csv", policy, nodes="nodes.csv", **options)

    monkeypatch.chdir(tmp_path)
    return pack


@pytest.mark.parametrize("policy", PAPERS[:5])
@pytest.mark.parametrize(("seed", "pods", "kept"), [(0, 40, 2**24), (1, 700, 2**24), (2, 90, 30)])
def test_it_is_the_slow_twin(policy, seed, pods, kept, monkeypatch):
    monkeypatch.setattr("schedbench.packing.run._KEPT_SCORES", kept)
    workload = small(pods)
    packed = run(workload, load_policy(policy), seed)
    expected = slow_packing.pack(workload, arrivals_of(workload, seed), policy)
    assert [*zip(packed.nodes.tolist(), packed.gpus.tolist(), strict=True)] == expected


@pytest.mark.parametrize("policy", BUILT_IN)
def test_every_policy_keeps_the_rules(policy):
    check_packing(run(load_pods("synthetic"), load_policy(policy), 3))


@pytest.mark.parametrize("policy", PAPERS)
def test_the_papers_policies_place_half_the_capacity(policy):
    packed = run(load_pods("synthetic"), load_policy(policy), 3)
    assert packed.allocation[50] == pytest.approx(50, abs=1)


def test_the_checker_sees_each_fault():
    packed = run(small(100), load_policy("fgd"), 0)
    first = np.arange(len(packed.nodes)) == 0
    faults = {
        "although it fitted": {"nodes": np.where(first, -1, packed.nodes)},
        "too few GPUs": {"gpus": 0 * packed.gpus},
        "overfilled": {"nodes": np.where(packed.nodes == 2, 3, packed.nodes)},
    }
    for message, changes in faults.items():
        with pytest.raises(SchedbenchError, match=message):
            check_packing(replace(packed, **changes))


@pytest.mark.parametrize(("seed", "draw"), [(42, 3440579354231278675), (51, 3893522058333705853)])
def test_the_first_draw_is_gos(seed, draw):
    ring = generator(seed).tolist()
    assert (ring[0] + ring[607 - 273]) % 2**63 == draw


def test_a_long_list_is_thinned_to_the_last_demand():
    workload = PodList("long", 5 * small(700).pods, small(700).nodes)
    pods = arrivals_of(workload, 0).pods
    assert len(set(pods.tolist())) == len(pods)
    assert 1.15 < workload.demands[workload.kind_of[pods]].sum() / workload.capacity <= 1.3


def test_a_users_function_is_ranked_with_the_others():
    def best_fit(pod, node):
        cpu, gpu = (
            node.free_cpu_milli - pod.cpu_milli,
            node.free_gpu_milli - pod.num_gpu * pod.gpu_milli,
        )
        return (1 - (0.5 * (cpu / 128000) + 0.5 * (gpu / 8000))) * 100 // 1

    answer = schedbench.pack("synthetic", best_fit, seed=range(5))

    curves = {each.policy: each.allocation for each in answer.policies}
    assert len(curves) == len(BUILT_IN) + 1
    assert answer.allocation == curves["bestfit"] != curves["fgd"]
    assert all(each.low < each.unallocated < each.high for each in answer.policies)


def test_the_command_prints_the_curve_and_writes_files(cli, tmp_path):
    files = (f"--out={tmp_path}/a.{kind}" for kind in ("md", "csv", "png"))
    result = cli("pack", "synthetic", "--policy=fgd", "--seed=42", "--json", *files)
    assert (
        json.loads(result.out)["allocation"]
        == schedbench.pack("synthetic", "fgd", seed=42).allocation
    )
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 1 + 131


def test_pods_that_no_node_could_hold_are_counted(own):
    answer = own(PODS + "huge,1000,1,8,1000,\nrare,1000,1,1,1000,q\n")
    assert answer.too_large == 2
    assert "huge, rare" in (text := " ".join(repr(answer).split()))
    assert "that no node has: q, y." in text
    assert np.all(np.diff(answer.allocation) >= 0)


def test_a_spreadsheets_file_reads_as_a_clean_one(own):
    saved = "\ufeff" + PODS.replace(",", ";").replace("4000", "4.000").replace("\n", "\r\n\r\n")
    typed = PODS.replace("8000", "8e+03").replace("x|y", "X | y")
    assert own(saved).allocation == own(typed).allocation == own().allocation


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("c,much,1,1,500,", "cpu_milli must be a whole number"),
        ("c,1.234e+00,1,1,500,", "cpu_milli must be a whole number"),
        ("c,1,-1,1,500,", "memory_mib must be"),
        ("c,1,1,1,1500,", "from 0 to 1,000"),
        ("c,1,1,1,0,", "gpu_milli must be from 1"),
        ("c,1,1,0,500,", "num_gpu must be 1"),
        ("c,1,1", "expected 6 fields"),
    ],
)
def test_a_bad_row_is_named(own, row, problem):
    with pytest.raises(SchedbenchError, match=f"pods.csv, line 4: .*{problem}"):
        own(PODS + row)


def test_a_policys_mistakes_are_named(own):
    with pytest.raises(SchedbenchError, match=r"score NaN for [ab]"):
        own(policy=lambda pod, node: np.nan, only=True, seed=0)
    with pytest.raises(SchedbenchError, match="ZeroDivisionError"):
        own(policy=lambda pod, node: 1 / (node.gpus - 2), only=True, seed=0)


def test_training_repeats_itself():
    settings = PackingSettings(
        generations=4, population=8, windows=1, validations=2, validation_seeds=2
    )
    first, second = (train_packing([small(200, 30)], settings, 0) for _ in range(2))
    assert first.digest == second.digest
    assert len({point["value"] for point in first.training["curve"]}) > 1


def test_an_empty_cluster_has_its_fragmentation_before_the_first_pod(own):
    # The pod b cannot use the node n2, which has a third of the GPUs.
    assert own().fragmentation[0] == pytest.approx(100 / 6, abs=1e-5)


def test_the_widest_pods_that_are_dropped_are_counted():
    pods = load_pods("synthetic")
    packed = run(pods, load_policy("random"), 0)
    rows = [pods.pods[each] for each in packed.pods]
    demands = np.cumsum([pod.num_gpu * pod.gpu_milli for pod in rows]) / pods.capacity
    every = zip(rows, demands, packed.nodes, strict=True)
    dropped = [node < 0 for pod, demand, node in every if pod.num_gpu == 8 and demand <= 1.005]
    assert 0 < packed.wide_dropped == pytest.approx(100 * np.mean(dropped))


def test_a_table_in_memory_is_refused():
    with pytest.raises(SchedbenchError, match="a name or a CSV file, not a list"):
        schedbench.pack([1])
