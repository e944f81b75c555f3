"""What the step kernels and Python share about each episode of a batch."""

from typing import Any

import numpy as np

from schedbench.arrays import Bools
from schedbench.batch.engine.events import has_work
from schedbench.batch.engine.state import Sim
from schedbench.jit import inlined

OVER, FRESH, PLAYING = range(3)

_FIELDS = [
    ("phase", "i8"),
    ("first", "i8"),  # jobs before this one only warm the machine up
    ("rows", "i8"),  # how many hold a job
    ("now", "i8"),
    ("reward", "f8"),
]
SLOT = np.dtype((np.record, _FIELDS), align=True)


@inlined
def pause(sim: Sim, slot: Any, mask: Bools, rows: int) -> None:
    """Note where a step has stopped, with `rows` jobs to choose from."""
    slot.phase = PLAYING if has_work(sim) else OVER
    slot.rows, slot.now = rows, sim.state[0].now
    # The last observation allows row 0 too, so that a masked policy never divides by zero.
    for row in range(max(1, rows)):
        mask[row] = True
