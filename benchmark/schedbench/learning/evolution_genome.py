"""From the vector that CMA-ES varies to a network.

The score is linear in the features, plus ReLU units that add and subtract in turn. The units need
no output weights, since scaling a unit's inputs does the same.
"""

import numpy as np

from schedbench.arrays import Floats
from schedbench.batch.engine.evolved_view import FEATURES, NAMES
from schedbench.scorers.network import Layer

# Short, narrow jobs first, by their estimates and their users' records; and in time, any job.
_FIRST_SCORE = {
    "estimate": -3, "expected_run": -1.5, "user_run": -1, "user_accuracy": -1,
    "share": -1, "log_share": -1, "serial": 1, "fits": 1, "delay": -1, "wait": 1.5, "log_wait": 1,
}  # fmt: skip
# With no backfill a blocked job holds up all the others, so fitting counts for far more.
_FIRST_SCORE_WITHOUT_BACKFILL = {"estimate": -2, "expected_run": -2, "log_share": -2, "fits": 3}


def first_genome(hidden: int, *, backfills: bool) -> Floats:
    score = _FIRST_SCORE if backfills else _FIRST_SCORE_WITHOUT_BACKFILL
    linear = [score.get(name, 0.0) for name in NAMES]
    return np.concatenate([linear, np.zeros(hidden * (1 + FEATURES))])


def layers_of(genome: Floats) -> tuple[Layer, ...]:
    """A plain ReLU network. Its first two units carry the linear score: max(z, 0) - max(-z, 0)."""
    linear = np.append(0, genome[:FEATURES])
    units = np.vstack([linear, -linear, genome[FEATURES:].reshape(-1, 1 + FEATURES)])
    units = units.astype(np.float32)
    signs = np.resize(np.array([1, -1], np.float32), (1, len(units)))
    return Layer(units[:, 1:], units[:, 0]), Layer(signs, np.zeros(1, np.float32))


def is_first_network(layers: tuple[Layer, ...]) -> bool:
    """Whether these are the weights that evolution starts from."""
    hidden = len(layers[0].bias) - 2
    starts = (first_genome(max(hidden, 0), backfills=each) for each in (True, False))
    return any(np.array_equal(layers[0].weight, layers_of(start)[0].weight) for start in starts)
