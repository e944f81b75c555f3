import json

import pytest

from schedbench.errors import SchedbenchError
from schedbench.placement import generate_instance, load_instance, place
from tests.placement.plain import cluster

GOOD = {"nodes": cluster(3, 3), "ps": 1, "workers": 2}


def with_node(**fields):
    return GOOD | {"nodes": [GOOD["nodes"][0], GOOD["nodes"][1] | fields]}


def with_tasks(*tasks):
    return {"nodes": GOOD["nodes"], "tasks": [{"role": "worker"} | task for task in tasks]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([], "the instance should be an object"),
        ({"ps": 1, "workers": 1}, "the instance is missing the field 'nodes'"),
        (GOOD | {"nodes": []}, "has 0 nodes"),
        (GOOD | {"nodes": 3}, "nodes should be a list, not 3"),
        (GOOD | {"version": 2}, "version should be 1"),
        (GOOD | {"workers": None}, "either the two counts"),
        (GOOD | {"tasks": [{"role": "ps"}]}, "either the two counts"),
        (GOOD | {"ps": 0, "workers": 0}, "has 0 tasks"),
        (GOOD | {"ps": 10**12}, "give from 1 to 10,000 tasks"),
        (GOOD | {"ps": 5}, "does not fit: it needs 7 GPUs, and the nodes have 6 free"),
        (GOOD | {"costs": {"rack": -1}}, r"costs\.rack should be greater"),
        (GOOD | {"costs": {"cluster": 9}}, "unknown field 'cluster'.*cross_domain"),
        (GOOD | {"load_weight": float("nan")}, "load_weight should"),
        (with_node(id="n0"), "node id 'n0' repeated"),
        (with_node(id="a\nb"), r"nodes\[1\]\.id should be one line"),
        (with_node(domain="d1"), "rack 'r0' in two domains, 'd0' and 'd1'"),
        (with_node(gpus=1.5), r"nodes\[1\]\.gpus should be a valid integer"),
        (with_node(gpus=True), "should be a number, not True"),
        (with_node(gpu=1), r"nodes\[1\] has the unknown field 'gpu'"),
        (with_node(gpus_used=4), "gpus_used 4, above its gpus 3"),
        (with_node(cpus_used=4), "cpus_used but no cpus"),
        (with_node(bandwidth=0), "no bandwidth"),
        (with_tasks({"role": "chief"}), "should be 'ps' or 'worker', not 'chief'"),
        (with_tasks({"id": 1}, {"id": "1"}), "task id '1' repeated"),
        (with_tasks({"id": "big", "gpus": 4}), "task 'big' needs 4 GPUs, and no one node"),
        (with_tasks(*[{"gpus": 2}] * 3), "does not fit in any way that was tried"),
    ],
)
def test_a_bad_instance_gets_its_cause_named(content, cause):
    with pytest.raises(SchedbenchError, match=cause):
        place(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not valid JSON"),
        (b'{"ps": 1,\n"workers" 2}', "line 2"),
        (b'{"ps": 1, "ps": 2}', "'ps' is given twice"),
        (b'{"name": "caf\xe9"}', "not UTF-8"),
        (b"[" * 100_000, "not valid JSON"),
        (b"{}", r"job\.json: the instance is missing"),
    ],
    ids=["empty", "syntax", "repeated field", "encoding", "nesting", "no fields"],
)
def test_a_bad_file_gets_its_cause_named(tmp_path, content, cause):
    (tmp_path / "job.json").write_bytes(content)
    with pytest.raises(SchedbenchError, match=cause):
        load_instance(tmp_path / "job.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    typed = with_node(id="nœud", rack=" r0 ", gpus="3")
    text = json.dumps(typed, indent=1, ensure_ascii=False)
    (tmp_path / "job.json").write_text(text, encoding, newline="\r\n")
    assert load_instance(tmp_path / "job.json") == load_instance(with_node(id="nœud"))


def test_tasks_keep_their_ids_or_are_numbered_by_role():
    placement = place(with_tasks({}, {"id": 7}, {"role": "ps"}, {}), method="first-fit")
    assert [assigned.task for assigned in placement.assignment] == ["worker0", 7, "ps0", "worker2"]


@pytest.mark.parametrize("mixed", [False, True])
def test_generated_instances_have_their_shape_and_can_be_saved(mixed):
    shape = {"ps": 3, "workers": 5, "nodes": 40, "racks": 9, "domains": 4, "mixed": mixed}
    instance = generate_instance(**shape, max_gpus=2)
    assert [task.role for task in instance.job()] == ["ps"] * 3 + ["worker"] * 5
    for field, count in {"id": 40, "rack": 9, "domain": 4}.items():
        assert len({getattr(node, field) for node in instance.nodes}) == count
    assert {node.gpus - node.gpus_used for node in instance.nodes} == {0, 1, 2}
    assert load_instance(json.loads(instance.model_dump_json())) == instance
    assert generate_instance(**shape, max_gpus=2) == instance
    assert generate_instance(**shape, max_gpus=2, seed=1) != instance


def test_the_generator_refuses_more_racks_than_nodes():
    with pytest.raises(SchedbenchError, match="racks <= nodes"):
        generate_instance(ps=1, workers=1, nodes=2, racks=3, domains=1)
