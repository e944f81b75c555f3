from dataclasses import replace

import numpy as np
import pytest

from schedbench.dispatch import Workload, generate_workload, run_dispatch
from schedbench.dispatch.learned import FEATURES, feature_count
from schedbench.errors import SchedbenchError
from schedbench.nets.model_file import Model, save_model
from schedbench.nets.network import Layer


def constant_model(*values):
    """Fixed values for three clusters of two resources, the least used first, and for holding."""
    layer = Layer(np.zeros((4, feature_count(3, 2)), np.float32), np.float32(values))
    return Model((layer,), FEATURES, "dispatch", seed=0)


def test_outputs_stand_for_clusters_with_room_from_the_least_used_up():
    workload = generate_workload(steps=150, load=3)
    learned = run_dispatch(workload, dispatcher=constant_model(3, 2, 1, 0))
    assert learned.cluster.tolist() == run_dispatch(workload).cluster.tolist()


def test_a_model_that_always_holds_still_finishes():
    workload = Workload([0, 0], [2, 2], [[0.1, 0.1]] * 2, steps=5)
    assert run_dispatch(workload, dispatcher=constant_model(0, 0, 0, 1)).start.tolist() == [5, 7]


def test_the_name_dqn_finds_the_model_for_the_shape(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    workload, model = generate_workload(steps=30), constant_model(0, 0, 1, 0)
    with pytest.raises(SchedbenchError, match=r"--train models/dispatch/dqn-3x2\.safetensors"):
        run_dispatch(workload, dispatcher="dqn")
    save_model(model, "models/dispatch/dqn-3x2.safetensors")
    assert set(run_dispatch(workload, dispatcher="dqn").cluster) == {2}


def test_a_model_for_something_else_is_refused():
    model = constant_model(0, 0, 0, 0)
    with pytest.raises(SchedbenchError, match="for 3 clusters of 2 resources, not 1 of 4"):
        run_dispatch(generate_workload(resources=4, steps=5), clusters=1, dispatcher=model)
    with pytest.raises(SchedbenchError, match="reads the features 'picker-v0'"):
        run_dispatch(generate_workload(steps=5), dispatcher=replace(model, features="picker-v0"))
