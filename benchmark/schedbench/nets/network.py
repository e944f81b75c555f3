"""A ReLU network as plain arrays, evaluated inside kernels."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from schedbench.arrays import Floats32, Ints
from schedbench.kernels.jit import inlined, piece
from schedbench.nets.vector import BLOCK, fire


class Layer(NamedTuple):
    weight: Floats32  # (outputs, inputs), as torch stores it
    bias: Floats32


class Network(NamedTuple):
    """Weights, and the scratch space to evaluate them. One thread at a time may use it."""

    weights: Floats32  # for each unit in turn: its bias, then its input weights
    sizes: Ints  # units in each layer, the inputs first
    units: Floats32  # (all units, rows): write the inputs at the top, read the outputs at the end


def pack(layers: Sequence[Layer], rows: int) -> Network:
    """Lay `layers` out for `forward`, with room to evaluate at least `rows` inputs at once."""
    sizes = np.array([layers[0].weight.shape[1], *(len(layer.bias) for layer in layers)])
    weights = [np.column_stack([layer.bias, layer.weight]).ravel() for layer in layers]
    units = np.zeros((sizes.sum(), -(-rows // BLOCK) * BLOCK), np.float32)
    return Network(np.concatenate(weights, dtype=np.float32), sizes, units)


@piece
def forward(network: Network, rows: int) -> None:
    """Evaluate the first `rows` columns of `network.units`. Every CPU gives the same bits."""
    weights, sizes, units = network.weights, network.sizes, network.units
    cursor = first_input = 0
    for layer in range(1, len(sizes)):
        inputs = sizes[layer - 1]
        floor = 0.0 if layer < len(sizes) - 1 else -math.inf
        for unit in range(first_input + inputs, first_input + inputs + sizes[layer]):
            own = weights[cursor : cursor + 1 + inputs]
            for row in range(0, rows, BLOCK):
                fire(own, units, first_input, unit, row, floor)
            cursor += 1 + inputs
        first_input += inputs


@inlined
def rough_log2(value: Any) -> np.float32:
    """log2(max(value, 1)) to within 0.09, read off the float's bits: the same on every CPU."""
    bits = np.float32(max(value, 1)).view(np.int32)
    return np.float32(np.int32(bits - (127 << 23))) * np.float32(2.0**-23)


@inlined
def rough_exp2(value: float) -> np.float32:
    """The inverse of `rough_log2`, for values from 0 to 60."""
    bits = np.int32(np.float32(min(max(value, 0), 60)) * np.float32(2.0**23)) + (127 << 23)
    return np.int32(bits).view(np.float32)
