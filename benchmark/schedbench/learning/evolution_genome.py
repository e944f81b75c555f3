"""From the vector that CMA-ES varies to a network.

The score is linear in the features, plus ReLU units that add and subtract in turn. The units need
no output weights, since scaling a unit's inputs does the same.
"""

import numpy as np

from schedbench.arrays import Floats
from schedbench.batch.engine.evolved_view import FEATURES, NAMES
from schedbench.scorers.network import Layer

# Much like `saf`: small, short jobs first, and those that fit before those that do not.
_FIRST_SCORE = {"estimate": -0.7, "expected_run": -0.7, "log_share": -0.7, "fits": 1.0}


def first_genome(hidden: int) -> Floats:
    linear = [_FIRST_SCORE.get(name, 0.0) for name in NAMES]
    return np.concatenate([linear, np.zeros(hidden * (1 + FEATURES))])


def layers_of(genome: Floats) -> tuple[Layer, ...]:
    """A plain ReLU network. Its first two units carry the linear score: max(z, 0) - max(-z, 0)."""
    linear = np.append(0, genome[:FEATURES])
    units = np.vstack([linear, -linear, genome[FEATURES:].reshape(-1, 1 + FEATURES)])
    units = units.astype(np.float32)
    signs = np.resize(np.array([1, -1], np.float32), (1, len(units)))
    return Layer(units[:, 1:], units[:, 0]), Layer(signs, np.zeros(1, np.float32))
