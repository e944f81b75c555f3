from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from schedbench import SchedbenchError, load_trace, simulate
from schedbench.batch.features.picker import SCALES
from schedbench.nets import model_file
from schedbench.nets.model_file import Model, load_model, save_model
from schedbench.nets.network import Layer

SHORTEST_FIRST = Model(
    (Layer(-np.eye(1, 8, 1, np.float32), np.zeros(1, np.float32)),),
    features="picker-v0",
    protocol="rlscheduler",
    seed=7,
    scales=dict.fromkeys(SCALES, 2.0**22),
    training={"jobs": {"made-up": 10}},
)


@pytest.fixture
def path(tmp_path):
    save_model(SHORTEST_FIRST, tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_a_saved_model_is_a_policy_like_any_other(path):
    loaded, trace = load_model(path), load_trace("synthetic", "rlscheduler").window(0, 200)
    assert (loaded.seed, loaded.training) == (7, SHORTEST_FIRST.training)
    assert np.array_equal(simulate(trace, path).start, simulate(trace, "sjf").start)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-5],
        lambda content: content[:-1] + b"\x01",
        lambda content: b"<html>",
        lambda content: safetensors.numpy.save({"other": np.zeros(1)}),
    ],
)
def test_damage_is_a_clear_error(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(SchedbenchError, match="damaged or is not a schedbench model"):
        load_model(path)


def test_a_later_format_asks_for_an_upgrade(path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(model_file, "FORMAT_VERSION", 99)
        save_model(replace(SHORTEST_FIRST, forecaster=SHORTEST_FIRST.layers), path)
    with pytest.raises(SchedbenchError, match="Upgrade"):
        load_model(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": "dispatch-v0"}, "not a batch scheduling policy"),
        ({"features": "evolved-v0"}, "does not match its features"),
        ({"scales": {}}, "does not match its features"),
        ({"protocol": "standard"}, "trained under protocol standard"),
    ],
)
def test_a_mismatched_model_is_a_clear_error(path, change, message):
    save_model(replace(SHORTEST_FIRST, **change), path)
    with pytest.raises(SchedbenchError, match=f"model.safetensors.*{message}"):
        simulate(load_trace("synthetic", "rlscheduler"), path)
