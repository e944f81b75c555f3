"""A training stage goes stale when code that decides its weights changes."""

from pathlib import Path

import grimp
import pytest

from schedbench.study.params import read_yaml

ROOT = Path(__file__).parents[2]
PACKAGE = "benchmark/schedbench/"
STAGES = {
    name: stage.get("do", stage)
    for name, stage in read_yaml((ROOT / "dvc.yaml").read_bytes())["stages"].items()
    if name.startswith("train-")
}
EXCEPTIONS = {
    # They are exact, and the records hold them: a change that matters turns the suites red.
    "the engine": ("batch/", "packing/", "nets/", "plugins/", "kernels/", "core/"),
    "the jobs, whose summary in references/ the stage depends on": ("traces/",),
    "no arithmetic": (
        "__init__.py", "arrays.py", "console.py", "errors.py", "host.py", "storage.py",
        "learning/checkpoint.py", "learning/learners.py", "learning/__init__.py",
    ),
}  # fmt: skip
NOT_ENGINE = ("batch/stepper.py",)  # It shapes the episodes.
FEATURES = {"train-paper-ppo": "picker", "train-zones": "zones", "train-dispatch": None}
FEATURES |= {"train-forecast": "forecast/view", "train-packing": None}


def files_imported_by(folder):
    graph = grimp.build_graph("schedbench", exclude_type_checking_imports=True, cache_dir=None)
    learner = "schedbench." + folder.replace("/", ".")
    modules = graph.find_upstream_modules(learner, as_package=True)
    paths = [Path(*module.split(".")[1:]) for module in modules]
    return {f"{p / '__init__' if (ROOT / PACKAGE / p).is_dir() else p}.py" for p in paths}


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_depends_on_all_that_its_learner_imports(name):
    deps = [dep.removeprefix(PACKAGE) for dep in STAGES[name]["deps"] if dep.startswith(PACKAGE)]
    assert all((ROOT / PACKAGE / dep).exists() for dep in deps)
    excepted = tuple(prefix for prefixes in EXCEPTIONS.values() for prefix in prefixes)

    needed = {
        file
        for file in files_imported_by(deps[0])  # The learner's folder is listed first.
        if file in NOT_ENGINE or not file.startswith(excepted)
    }
    if features := FEATURES.get(name, "evolved"):
        needed.add(f"batch/features/{features}.py")

    assert {file for file in needed if not any(Path(file).is_relative_to(d) for d in deps)} == set()


def test_a_new_metric_makes_no_training_stale():
    deps = {Path(dep) for stage in STAGES.values() for dep in stage["deps"]}
    assert not any(Path(PACKAGE, "core/metrics.py").is_relative_to(dep) for dep in deps)
