"""A program written against commit d183091 keeps working."""

import json
import pkgutil
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import schedbench.learning  # noqa: F401
from tests.compatibility.surface import describe, flags, public_paths

ROOT = Path(__file__).parents[2]
RELEASED = json.loads(Path(__file__).with_name("v1").joinpath("surface.json").read_text())


def assert_takes_the_same(old, new):
    """Positions stay, names and defaults stay, and whatever is new is optional."""
    by_position = [each for each in old if each[1].startswith("POSITIONAL")]
    assert new[: len(by_position)] == by_position
    defaults = {name: default for name, _, default in new}
    assert all(defaults.pop(name, "gone") == default for name, _, default in old)
    assert None not in defaults.values()


@pytest.mark.parametrize(("path", "old"), RELEASED["names"].items(), ids=RELEASED["names"])
def test_a_public_name_keeps_its_arguments_and_members(path, old):
    new = describe(pkgutil.resolve_name(path))
    assert new.get("value") == old.get("value")
    assert set(old.get("members", ())) <= set(new.get("members", ()))
    assert_takes_the_same(old.get("arguments", []), new.get("arguments", []))
    for name, arguments in old.get("methods", {}).items():
        assert_takes_the_same(arguments, new["methods"][name])


@pytest.mark.parametrize(("command", "old"), RELEASED["flags"].items(), ids=RELEASED["flags"])
def test_a_command_keeps_its_flags_and_their_defaults(command, old):
    new = flags()[command]
    for flag, (_, _, repeats, *_) in old.items():  # A flag may become repeatable.
        new[flag][2] &= repeats
    assert {flag: new.get(flag) for flag in old} == old
    assert not any(required for flag, (required, *_) in new.items() if flag not in old)


SHARED = {"jobs": 8, "rows": 4, "estimates": "exact", "objective": "mean_wait", "warm_start": True}
ENVIRONMENTS = {
    "JobPicker-v0": SHARED
    | {"trace": "synthetic", "backfill": "shadow", "skip": True, "shuffle": True}
    | {"critic_view": True, "filtering": (0, 2), "references": np.ones(29_993), "scales": None},
    "Zones-v0": SHARED
    | {"traces": ["synthetic"], "zones": 2, "backfill": "easy", "backfill_order": "sjf"}
    | {"reference": "window", "scales": {"run": 100}},
    "Dispatch-v0": {"clusters": 2, "resources": 3, "steps": 9, "load": 0.5, "workload": None}
    | {"weights": (1, 1, 1), "exact_fit": True},
}


@pytest.mark.parametrize(("name", "options"), ENVIRONMENTS.items(), ids=ENVIRONMENTS)
def test_an_environment_keeps_its_options(name, options):
    env = gymnasium.make(f"schedbench/{name}", **options)
    env.reset(seed=0)
    assert env.step(int(env.unwrapped.action_masks().argmax()))[0] in env.observation_space


def test_the_records_keep_their_keys():
    released = json.loads(Path(__file__).with_name("v1").joinpath("record_keys.json").read_text())
    for suite, parts in released.items():
        files = ROOT.glob(f"suites/recorded/{suite}/*.json")
        cases = [case for file in files for case in json.loads(file.read_text())["cases"].values()]
        for part, keys in parts.items():
            assert set(keys) <= {key for case in cases for key in case[part]}, (suite, part)


def test_the_docs_list_every_public_name_and_show_no_other_path():
    listed = (ROOT / "docs/python.md").read_text("utf-8")
    for path in public_paths():
        assert f"`{path}`" in listed or f"`{path.rpartition('.')[2]}`" in listed, path
    for page in ROOT.glob("docs/*.md"):
        text = re.sub(r"from (schedbench\S*) import ", r"\1.", page.read_text("utf-8"))
        assert set(re.findall(r"schedbench(?:\.\w+){3,}", text)) <= set(public_paths()), page
