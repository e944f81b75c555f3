"""The names and options that the user docs show keep working."""

import pkgutil
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import schedbench.dispatch
import schedbench.learning
import schedbench.placement

ROOT = Path(__file__).parents[2]
BY_PATH = (
    "schedbench.learning.dqn.train_dqn",
    "schedbench.learning.dqn_settings.DqnSettings",
    "schedbench.learning.references.window_references",
    "schedbench.reporting.placement_drawing.draw_placement",
    "schedbench.traces.swf_writer.write_swf",
    "schedbench.traces.synthetic.synthetic_trace",
)


def public_paths():
    paths = [f"schedbench.{name}" for name in schedbench.__all__]
    for module in (schedbench.dispatch, schedbench.placement):
        paths += [f"{module.__name__}.{name}" for name in module.__all__]
    return [*paths, *BY_PATH]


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


def test_the_names_of_the_last_release_are_still_there():
    released = (
        "Agent Comparison Gap Job Machine Multifactor SchedbenchError Schedule Trace check_schedule"
        " compare load_trace place save_network save_schedule simulate trace_from_frame"
    )
    assert {f"schedbench.{name}" for name in released.split()} <= {*public_paths()}
    assert all(pkgutil.resolve_name(path) is not None for path in public_paths())


def test_the_docs_list_every_public_name_and_show_no_other_path():
    listed = (ROOT / "docs/python.md").read_text("utf-8")
    for path in public_paths():
        assert f"`{path}`" in listed or f"`{path.rpartition('.')[2]}`" in listed, path
    for page in ROOT.glob("docs/*.md"):
        text = re.sub(r"from (schedbench\S*) import ", r"\1.", page.read_text("utf-8"))
        assert set(re.findall(r"schedbench(?:\.\w+){3,}", text)) <= set(public_paths()), page
