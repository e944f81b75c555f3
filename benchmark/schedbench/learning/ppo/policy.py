"""The network that scores each row, and the softmax over a decision's rows."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from schedbench.arrays import Floats32, Ints
from schedbench.learning.ppo.rollouts import Rollout, starts_of
from schedbench.learning.torch_networks import export_layers, mlp
from schedbench.nets.network import Layer

_SIDE_WEIGHT = 0.1  # of the features that a unit does not start out on


class RowScorer(nn.Module):
    """A plain ReLU network, whose first layer is learned in units that suit the features.

    The features are linear, yet what matters is whether a job takes a minute or an hour: 0.0001 or
    0.01. So each first unit starts as a ramp, from 1 at zero to 0 at a knee among the values of
    one feature, and that weight moves in steps as large as the ramp is steep. The other features
    are standardised. All of this folds into the exported weights.
    """

    gain: Tensor
    centre: Tensor

    def __init__(self, hidden: Sequence[int], sample: Rollout) -> None:
        super().__init__()
        features = sample.rows.shape[1]
        self.first = nn.Linear(features, hidden[0])
        self.rest = nn.Sequential(nn.ReLU(), *mlp([*hidden, 1]))
        rows = sample.rows.astype(float) if len(sample.rows) else np.zeros((1, features))
        spread = np.where(rows.std(axis=0) > 1e-6, rows.std(axis=0), np.inf)
        gain, centre = (np.tile(part, (hidden[0], 1)) for part in (1 / spread, rows.mean(axis=0)))
        with torch.no_grad():
            self.first.weight.normal_(std=_SIDE_WEIGHT / features**0.5)
            self.first.bias.fill_(1)
            for unit, (feature, knee) in enumerate(_knees(sample, hidden[0])):
                gain[unit, feature], centre[unit, feature] = 1 / knee, 0
                self.first.weight[unit, feature] = -1
        self.register_buffer("gain", torch.tensor(gain, dtype=torch.float32))
        self.register_buffer("centre", torch.tensor(centre, dtype=torch.float32))

    def forward(self, rows: Tensor) -> Tensor:
        return self.rest(nn.functional.linear(rows, *self._folded()))[:, 0]

    @torch.no_grad()
    def score(self, rows: Floats32) -> Floats32:
        return self(torch.from_numpy(rows).to(self.gain.device)).numpy(force=True)

    def layers(self) -> tuple[Layer, ...]:
        first = Layer(*(part.numpy(force=True) for part in self._folded()))
        return (first, *export_layers(self.rest))

    def _folded(self) -> tuple[Tensor, Tensor]:
        weight = self.first.weight * self.gain
        return weight, self.first.bias - (weight * self.centre).sum(dim=1)


def _knees(sample: Rollout, units: int) -> list[tuple[int, float]]:
    """Share the units among the features that tell the rows of one decision apart."""
    leaders = np.repeat(sample.rows[starts_of(sample.choices)], sample.choices, axis=0)
    telling = np.flatnonzero((sample.rows != leaders).any(axis=0))
    knees = []
    for turn, feature in enumerate(telling):
        column, count = sample.rows[:, feature], len(range(turn, units, len(telling)))
        values = column[column > max(0, column.min())]
        if len(values):
            shares = (np.arange(count) + 0.5) / count
            knees += [(int(feature), float(knee)) for knee in np.quantile(values, shares**1.5)]
    return knees


def log_chance_and_entropy(scores: Tensor, choices: Ints, pick: Ints) -> tuple[Tensor, Tensor]:
    """Each decision's log-probability and entropy, under the softmax over its own rows.

    Sums go by segment, which unlike a scatter adds in one order on CUDA too.
    """
    lengths = torch.from_numpy(choices).to(scores.device)
    picked = torch.from_numpy(starts_of(choices) + pick).to(scores.device)
    top = torch.segment_reduce(scores.detach(), "max", lengths=lengths)
    shifted = scores - top.repeat_interleave(lengths, output_size=len(scores))
    odds = shifted.exp()
    total = torch.segment_reduce(odds, "sum", lengths=lengths)
    mean = torch.segment_reduce(odds * shifted, "sum", lengths=lengths) / total
    return shifted[picked] - total.log(), total.log() - mean
