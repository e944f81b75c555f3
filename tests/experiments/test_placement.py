import json
from dataclasses import replace

import pytest

from schedbench.errors import SchedbenchError
from schedbench.experiments.placement.page import chapter
from schedbench.study.gate import faults
from schedbench.study.records import result_of
from schedbench.study.study import Study
from tests.experiments.pages import page_of, pictures_of
from tests.placement.plain import cluster

MIXED = {"ps": 2, "workers": 3, "nodes": 8, "racks": 4, "domains": 2, "mixed": True}
SECTION = {
    "seeds": 2,
    "instances": ["job.json", {"name": "a|$b$", "generate": MIXED, "load_weight": 5}],
    "variants": [{"population": 4, "local_search": False}],
    "variants_on": ["job"],
}


def cases(folder, **changes):
    job = {"nodes": cluster(1, 0, 1, 1, 2, 1), "ps": 1, "workers": 2}
    (folder / "job.json").write_text(json.dumps(job))
    params = {"format_version": 1, "placement": SECTION | changes}
    (folder / "params.yaml").write_text(json.dumps(params))
    return {case.id: case for case in Study(folder).cases["placement"]}


def measure(case):
    return result_of(case, case.measure(*case.inputs()))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return [measure(case) for case in cases(tmp_path_factory.mktemp("study")).values()]


def test_the_page_gives_gaps_to_the_optimum_or_to_the_best_found(results):
    proven, unproven = page_of(chapter(results)).split("## Where no optimum is known")
    assert "| job | 1 | 700% |" in proven
    assert r"| a\|\$b\$ |" in unproven
    assert "| ga | population: 4, local_search: false |" in unproven
    assert len(pictures_of(chapter(results))) == 2


def test_the_page_copes_with_any_one_result(results):
    for result in results:
        assert (chapter([result]) is not None) == bool(result.values.get("costs"))


def test_a_record_of_an_earlier_instance_with_the_same_name_is_left_out(results):
    exact = next(result for result in results if result.id == "job/exact")
    config = exact.config | {"instance": {"name": "job", "path": "old.json"}}
    stale = replace(exact, config=config, values={"costs": [99]})
    assert chapter([stale, *results, stale]).answer == chapter(results).answer


@pytest.mark.parametrize(("optimum", "wrong"), [(1, False), (2, True)])
def test_exact_is_held_to_the_known_optimum(tmp_path, optimum, wrong):
    (tmp_path / "suites/expected").mkdir(parents=True)
    (tmp_path / "suites/expected/placement.csv").write_text(f"instance,optimum\njob,{optimum}\n")
    case = cases(tmp_path)["job/exact"]
    assert bool(faults(case, measure(case), None)) == wrong


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"methods": ["greedy"]}, "Unknown method 'greedy'"),
        ({"instances": ["job.json", "old/job.json"]}, "2 instances are called job"),
        ({"instances": [{"name": "job"}]}, "either path or generate"),
        ({"variants_on": ["other"]}, "'other', which is not among"),
        ({"variants": [{"mutation": 0.5}]}, "mutation: there is no such setting"),
        ({"variants": [{"mutation_rate": 5}]}, "mutation_rate should be from 0 to 1"),
    ],
)
def test_mistakes_in_params_are_named(tmp_path, changes, cause):
    with pytest.raises(SchedbenchError, match=cause):
        cases(tmp_path, **changes)
