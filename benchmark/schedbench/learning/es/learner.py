"""How a policy is evolved, and the genome: the vector that CMA-ES varies.

The score is linear in the features, plus ReLU units that add and subtract in turn. The units need
no output weights, since scaling a unit's inputs does the same.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import Field

from schedbench.arrays import Floats
from schedbench.batch.features.evolved import FEATURES, NAMES
from schedbench.learning.learners import Learner, Settings
from schedbench.nets.model_file import Model
from schedbench.nets.network import Layer


class EvolutionSettings(Settings):
    generations: int = Field(default=250, ge=1, le=100_000)
    population: int = Field(default=48, ge=8, le=1024)
    windows: int = Field(default=1, ge=1, le=1024)  # fresh ones for each generation
    window_jobs: int = Field(default=2048, ge=2)
    draws: int = Field(default=4, ge=1, le=1024)  # each window is the hardest of this many
    tail_weight: float = Field(default=0.3, ge=0, le=100)  # of the longest wait, in the cost

    hidden: int = Field(default=4, ge=0, le=64)  # ReLU units beside the linear score
    step_size: float = Field(default=1.0, ge=1e-6, le=100)  # CMA-ES's first sigma
    learning_rate: float = Field(default=0.4, gt=0, le=1)  # how far its centre follows the best

    validations: int = Field(default=5, ge=1, le=40)
    validation_windows: int = Field(default=64, ge=1, le=1024)  # only for in-sample tasks


# Short, narrow jobs first, by their estimates and their users' records; and in time, any job.
_FIRST_SCORE = {
    "estimate": -3, "expected_run": -1.5, "user_run": -1, "user_accuracy": -1,
    "share": -1, "log_share": -1, "serial": 1, "fits": 1, "delay": -1, "wait": 1.5, "log_wait": 1,
}  # fmt: skip
# With no backfill a blocked job holds up all the others, so fitting counts for far more.
_FIRST_SCORE_WITHOUT_BACKFILL = {"estimate": -2, "expected_run": -2, "log_share": -2, "fits": 3}


def first_genome(hidden: int, *, backfills: bool) -> Floats:
    return linear_genome(
        _FIRST_SCORE if backfills else _FIRST_SCORE_WITHOUT_BACKFILL, NAMES, hidden
    )


def linear_genome(score: Mapping[str, float], names: Sequence[str], hidden: int) -> Floats:
    linear = [score.get(name, 0.0) for name in names]
    return np.concatenate([linear, np.zeros(hidden * (1 + len(names)))])


def layers_of(genome: Floats, features: int = FEATURES) -> tuple[Layer, ...]:
    """A plain ReLU network. Its first two units carry the linear score: max(z, 0) - max(-z, 0)."""
    linear = np.append(0, genome[:features])
    units = np.vstack([linear, -linear, genome[features:].reshape(-1, 1 + features)])
    units = units.astype(np.float32)
    signs = np.resize(np.array([1, -1], np.float32), (1, len(units)))
    return Layer(units[:, 1:], units[:, 0]), Layer(signs, np.zeros(1, np.float32))


def _first_layers(model: Model, backfills: bool) -> tuple[Layer, ...]:
    return layers_of(first_genome(max(len(model.layers[0].bias) - 2, 0), backfills=backfills))


LEARNER = Learner(
    settings=EvolutionSettings,
    trainer="schedbench.learning.es.train:train_evolution",
    title="evolved",
    steps="generations",
    first_layers=_first_layers,
)
