"""Forecasting how long each waiting job will run, from the habits of its kin."""

from typing import NamedTuple

import numpy as np

from schedbench.arrays import Floats32, Ints
from schedbench.batch.features.forecast import habits
from schedbench.kernels.jit import piece
from schedbench.nets.network import Layer

# Each is a logarithm to base 2: of the mean urgency, and of the mean share of the request that is
# used; and the mean of the logarithm of the run time.
URGENCY, USED, LOG_RUN, OUTPUTS = range(4)


class Forecaster(NamedTuple):
    """A ReLU network that is evaluated for one job at a time, and so by inputs, not by rows."""

    weights: Floats32  # for each layer: its biases, then each input's weights
    sizes: Ints
    units: Floats32


def pack(layers: tuple[Layer, ...]) -> Forecaster:
    sizes = np.array([habits.FEATURES, *(len(layer.bias) for layer in layers)])
    weights = [np.vstack([layer.bias, layer.weight.T]).ravel() for layer in layers]
    units = np.zeros(sizes.sum(), np.float32)
    return Forecaster(np.concatenate(weights, dtype=np.float32), sizes, units)


@piece
def forward(forecaster: Forecaster) -> None:
    """Evaluate the network. Each sum keeps its order, so every CPU gives the same bits."""
    weights, sizes, units = forecaster.weights, forecaster.sizes, forecaster.units
    cursor = first = 0
    for layer in range(1, len(sizes)):
        inputs, count = sizes[layer - 1], sizes[layer]
        outputs = units[first + inputs : first + inputs + count]
        for unit in range(count):
            outputs[unit] = weights[cursor + unit]
        for index in range(inputs):
            value = units[first + index]
            if value > 0 or layer == 1:
                own = weights[cursor + (1 + index) * count :]
                for unit in range(count):
                    outputs[unit] += value * own[unit]
        cursor, first = cursor + (1 + inputs) * count, first + inputs
