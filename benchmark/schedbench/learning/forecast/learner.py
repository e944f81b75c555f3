"""How a forecasting policy is trained, and its genome.

That is an evolved network's, followed by one linear unit that says when to decline a backfill.
"""

import numpy as np
from pydantic import Field, PositiveInt

from schedbench.arrays import Floats
from schedbench.batch.features.forecast.view import FEATURES, NAMES
from schedbench.learning.es import learner as es
from schedbench.learning.learners import Learner, Settings
from schedbench.nets.model_file import Model
from schedbench.nets.network import Layer


class ForecastSettings(Settings):
    forecaster: tuple[PositiveInt, ...] = Field(default=(32, 16), max_length=4)  # hidden units
    fitting_steps: int = Field(default=6000, ge=1, le=1_000_000)

    generations: int = Field(default=400, ge=1, le=100_000)
    population: int = Field(default=24, ge=8, le=1024)
    windows: int = Field(default=1, ge=1, le=1024)  # fresh ones for each generation
    window_jobs: int = Field(default=4096, ge=2)
    draws: int = Field(default=2, ge=1, le=1024)  # each window is the hardest of this many
    reshaped: float = Field(default=0.3, ge=0, le=1)  # the share of windows on another machine

    # A window's longest wait is free up to `tail_limit` times FCFS's, and then costs this much.
    tail_limit: float = Field(default=1.5, ge=1, le=1000)
    tail_weight: float = Field(default=0.5, ge=0, le=100)
    guard: float = Field(default=1.65, ge=1, le=1000)  # yardsticks, after which a job goes first

    hidden: int = Field(default=2, ge=0, le=64)  # ReLU units beside the linear score
    step_size: float = Field(default=1.0, ge=1e-6, le=100)
    learning_rate: float = Field(default=0.3, gt=0, le=1)
    validations: int = Field(default=2, ge=1, le=40)


# Jobs that may well end at once, and take little; in time, any job.
_FIRST_SCORE = {
    "urgency": 3, "length": -2, "log_run": -0.5, "request": -0.5, "share": -1, "log_share": -1,
    "fits": 1, "delay": -1, "log_wait": 0.5, "late": 1, "overdue": 2, "harm": -1,
}  # fmt: skip
# A backfill is declined only if it would long outlast an urgent head's wait.
_FIRST_REFUSAL, _FIRST_BIAS = {"likely_harm": 1, "head_urgency": 1, "urgency": -1}, -2


def first_genome(hidden: int) -> Floats:
    score, refusal = (
        es.linear_genome(_FIRST_SCORE, NAMES, hidden),
        es.linear_genome(_FIRST_REFUSAL, NAMES, 0),
    )
    return np.concatenate([score, [_FIRST_BIAS], refusal])


def layers_of(genome: Floats) -> tuple[Layer, ...]:
    """The outputs are the score, and a number that is above 0 to decline."""
    units, signs = es.layers_of(genome[: -1 - FEATURES], FEATURES)
    refusal = genome[-1 - FEATURES :].astype(np.float32)
    outputs = np.zeros((2, len(units.bias) + 1), np.float32)
    outputs[0, :-1], outputs[1, -1] = signs.weight[0], 1
    first = Layer(np.vstack([units.weight, refusal[1:]]), np.append(units.bias, refusal[0]))
    return first, Layer(outputs, np.zeros(2, np.float32))


def _first_layers(model: Model, _backfills: bool) -> tuple[Layer, ...]:
    return layers_of(first_genome(max(len(model.layers[0].bias) - 3, 0)))


LEARNER = Learner(
    settings=ForecastSettings,
    trainer="schedbench.learning.forecast.train:train_forecast",
    title="forecasting",
    steps="generations",
    first_layers=_first_layers,
)
