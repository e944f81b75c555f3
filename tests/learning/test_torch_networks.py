import numpy as np
import pytest
import torch

from schedbench.errors import SchedbenchError
from schedbench.learning.torch_networks import choose_device, export_layers, mlp, seeded_torch


def test_exported_layers_are_a_copy_that_gives_the_same_outputs():
    network, inputs = mlp([3, 5, 2]), np.float32([1, -2, 3])
    expected = network(torch.from_numpy(inputs)).detach()
    hidden, head = export_layers(network)
    network[0].weight.data.zero_()
    outputs = head.weight @ np.maximum(hidden.weight @ inputs + hidden.bias, 0) + head.bias
    np.testing.assert_allclose(outputs, expected, atol=1e-6)


def test_seeding_repeats_and_leaves_the_caller_as_it_was():
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    draws = []
    for seed in (1, 1, 2):
        with seeded_torch(seed):
            draws.append(torch.rand(1).item())
    assert draws[0] == draws[1] != draws[2]
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads


def test_cuda_is_taken_when_present_and_refused_when_absent(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert [choose_device(name).type for name in ("auto", "cpu")] == ["cuda", "cpu"]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device().type == "cpu"
    with pytest.raises(SchedbenchError, match="no CUDA device"):
        choose_device("cuda")
