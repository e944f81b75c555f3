"""From params.yaml through training and measuring to the report's page."""

from dataclasses import replace

import pytest

from schedbench.dispatch import generate_workload, run_dispatch
from schedbench.errors import SchedbenchError
from schedbench.experiments.dispatch.page import chapter
from schedbench.nets.model_file import load_model
from schedbench.study.gate import faults
from schedbench.study.records import result_of
from schedbench.study.study import Study
from tests.experiments.pages import page_of, pictures_of

SECTION = """
  shapes: [2x3]
  loads: [0.6]
  dispatchers: [first-fit, dqn, "my_*.py:choose"]
  workloads: 5
  steps: 40
  dqn: {seed: 3, steps: 48, dueling: false}
"""


def study_in(folder, section):
    (folder / "params.yaml").write_text(f"format_version: 1\ndispatch: {section}")
    return Study(folder)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = study_in(tmp_path_factory.mktemp("study"), SECTION)
    (study.root / "my_*.py").write_text("def choose(clusters, job):\n    return 0\n")
    study.run_stage("dispatch", "2x3")
    return study


@pytest.fixture(scope="module")
def results(study):
    return {
        case.config["dispatcher"]: result_of(case, case.measure(*case.inputs()))
        for case in study.cases["dispatch"]
    }


def test_the_stage_trains_as_params_say(study):
    model = load_model(study.root / "models/dispatch/dqn-2x3.safetensors")
    settings = model.training["settings"]
    assert (model.seed, settings["dueling"], settings["loads"]) == (3, False, [0.6])


def test_workload_n_has_seed_n(results):
    workload = generate_workload(clusters=2, resources=3, steps=40, load=0.6, seed=4)
    expected = run_dispatch(workload, clusters=2, dispatcher="first-fit").metrics.mean_reward
    assert results["first-fit"].values["by_workload"]["reward"][4] == pytest.approx(expected)


@pytest.mark.parametrize(("loss", "passes"), [(0.01, True), (0.1, False)])
def test_retrained_weights_must_stay_near_the_record(study, results, loss, passes):
    case = next(case for case in study.cases["dispatch"] if case.id.endswith("dqn"))
    record = results["dqn"]
    changes = {"weights": "other", "mean_reward": record.values["mean_reward"] - loss}
    measured = replace(record, values=record.values | changes)
    assert (faults(case, measured, record, retrained=True) == []) == passes
    assert faults(case, measured, record)[0].name == "weights"


def test_the_page_shows_a_loss_as_plainly_as_a_win(results):
    def earning(name, rewards):
        values = results[name].values
        by_workload = values["by_workload"] | {"reward": rewards}
        return replace(results[name], values=values | {"by_workload": by_workload})

    rewards = {"first-fit": [1, 2, 3, 4, 5], "dqn": [3, 4, 5, 6, 7], "least-load": [4, 5, 6, 7, 8]}
    page = page_of(chapter([earning(*item) for item in rewards.items()]))
    assert "Against first-fit, the DQN earns clearly more in 1 of 1 settings" in page
    assert "least-load, the DQN earns clearly more in 0 of 1 settings and clearly less in 1" in page
    assert "| 2.0 (2.0 to 2.0) | **-1.0 (-1.0 to -1.0)** |" in page.replace("\xa0", " ")


def test_the_page_has_its_figures_and_copes_with_any_subset(results):
    part = chapter(list(results.values()))
    assert r"my\_\*.py:choose" in page_of(part)
    assert pictures_of(part) == {"dispatch-histories", "dispatch-curves"}
    for result in results.values():
        assert "### Shape 2x3" in page_of(chapter([result]))


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("{shapes: [three]}", "such as 3x2"),
        ("{dispatchers: [best]}", "unknown dispatcher 'best'"),
        ("{dispatchers: [dqn], loads: [0.5], steps: 5}", "schedbench stage dispatch"),
    ],
)
def test_mistakes_are_explained(tmp_path, section, message):
    with pytest.raises(SchedbenchError, match=message):
        study_in(tmp_path, section).cases["dispatch"][-1].inputs()
