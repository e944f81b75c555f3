"""A ReLU network as plain arrays, evaluated inside kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Floats32, Ints
from schedbench.jit import inlined, piece


class Layer(NamedTuple):
    weight: Floats32  # (outputs, inputs), as torch stores it
    bias: Floats32


class Network(NamedTuple):
    """Weights, and the scratch space to evaluate them. One thread at a time may use it."""

    weights: Floats32  # for each unit in turn: its bias, then its input weights
    sizes: Ints  # units in each layer, the inputs first
    units: Floats32  # (all units, rows): write the inputs at the top, read the outputs at the end


def pack(layers: Sequence[Layer], rows: int) -> Network:
    """Lay `layers` out for `forward`, with room to evaluate `rows` inputs at once."""
    sizes = np.array([layers[0].weight.shape[1], *(len(layer.bias) for layer in layers)])
    weights = [np.column_stack([layer.bias, layer.weight]).ravel() for layer in layers]
    units = np.zeros((sizes.sum(), rows), np.float32)
    return Network(np.concatenate(weights, dtype=np.float32), sizes, units)


@piece
def forward(network: Network, rows: int) -> None:
    """Evaluate the first `rows` columns of `network.units`.

    The vector lanes run across rows, so each sum keeps one order and every CPU gives the same bits.
    """
    weights, sizes, units = network
    cursor = first_input = 0
    for layer in range(1, len(sizes)):
        first_unit = first_input + sizes[layer - 1]
        for unit in range(first_unit, first_unit + sizes[layer]):
            total = units[unit]
            bias = weights[cursor]
            for row in range(rows):
                total[row] = bias
            for source in range(first_input, first_unit):
                cursor += 1
                weight, values = weights[cursor], units[source]
                for row in range(rows):
                    total[row] += weight * values[row]
            cursor += 1
            if layer < len(sizes) - 1:
                for row in range(rows):
                    total[row] = max(total[row], np.float32(0))
        first_input = first_unit


@inlined
def rough_log2(value: float) -> np.float32:
    """log2(max(value, 1)) to within 0.09, read off the float's bits: the same on every CPU."""
    bits = np.float32(max(value, 1)).view(np.int32)
    return np.float32(bits - (127 << 23)) * np.float32(2.0**-23)
