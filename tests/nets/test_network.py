from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from schedbench.kernels.jit import kernel
from schedbench.nets.network import Layer, forward, pack, rough_log2


@kernel
def _forward(network, rows):
    forward(network, rows)


@kernel
def _rough_log2(value):
    return rough_log2(value)


def in_order(layers, values):
    """Each product rounded to float32, and added in the order of the inputs."""
    for depth, (weight, bias) in enumerate(layers):
        inputs = np.maximum(values, 0) if depth else values
        values = np.repeat(bias[:, None], inputs.shape[1], axis=1)
        for column, source in zip(weight.T, inputs, strict=True):
            values += np.outer(column, source)
    return values


@given(st.lists(st.integers(1, 20), min_size=2, max_size=5), st.integers(1, 50), st.integers(0, 20))
def test_forward_gives_the_same_bits_as_numpy(sizes, rows, unused_rows):
    rng = np.random.default_rng([*sizes, rows])
    layers = [
        Layer(rng.standard_normal((after, before), "f4"), rng.standard_normal(after, "f4"))
        for before, after in pairwise(sizes)
    ]
    inputs = rng.standard_normal((sizes[0], rows), "f4")
    network = pack(layers, rows + unused_rows)
    network.units[:] = np.nan
    network.units[: sizes[0], :rows] = inputs
    _forward(network, rows)
    assert np.array_equal(network.units[-sizes[-1] :, :rows], in_order(layers, inputs))


@given(st.integers(-10, 10**10))
def test_rough_log2_is_near_the_logarithm(value):
    assert abs(_rough_log2(value) - np.log2(max(value, 1))) < 0.09
