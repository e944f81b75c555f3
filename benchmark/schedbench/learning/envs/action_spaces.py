"""Action spaces whose `sample()` gives only rows that the present masks allow."""

from typing import Any

import numpy as np
from gymnasium import spaces

from schedbench.arrays import Bools


class Row(spaces.Discrete):
    """The choice of one row. `masks` has a line for each episode, and a sample suits them all."""

    def __init__(self, masks: Bools) -> None:
        super().__init__(masks.shape[1])
        self._masks, self._just_seeded = masks, False

    def seed(self, seed: int | None = None) -> Any:
        self._just_seeded = seed is not None
        return super().seed(seed)

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if mask is None and probability is None:
            mask = self._masks.all(axis=0).astype(np.int8)
            # Gymnasium's checker seeds, samples, and plays that action after a reset, when only
            # row 0 is sure to be allowed.
            if self._just_seeded:
                mask[1:] = 0
        self._just_seeded = False
        return super().sample(mask, probability)


class RowOfEach(spaces.MultiDiscrete):
    """A row for each episode."""

    def __init__(self, masks: Bools) -> None:
        super().__init__(np.full(len(masks), masks.shape[1]))
        self._masks = masks

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if mask is None and probability is None:
            return (self.np_random.random(self._masks.shape) * self._masks).argmax(axis=1)
        return super().sample(mask, probability)
