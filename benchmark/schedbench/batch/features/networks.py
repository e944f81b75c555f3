"""Scoring the queue with a network that sees each job by itself."""

from schedbench.batch.features import evolved, picker, zones
from schedbench.batch.pool.scoring import clear_scores, take_scores
from schedbench.batch.pool.state import EVOLVED_NETWORK, PICKER_NETWORK, Sim
from schedbench.kernels.jit import inlined, lean_kernel
from schedbench.nets.network import forward


@lean_kernel
def score(sim: Sim, _memory: int) -> float:
    """Jobs that the network does not see follow the others, in arrival order."""
    lanes, inputs = sim.state[0].lanes, sim.network.units
    clear_scores(sim)
    if sim.rules.stateful == EVOLVED_NETWORK:
        for first_lane in range(0, lanes if lanes > 1 else 0, len(sim.visible)):
            _score_rows(sim, evolved.observe(sim, inputs, first_lane))
    elif sim.rules.stateful == PICKER_NETWORK:
        _score_rows(sim, picker.observe(sim, inputs))
    else:
        count = sim.network.sizes[0] - zones.JOB_FEATURES
        _score_rows(sim, zones.observe(sim, inputs, count))
    return 0.0


@inlined
def _score_rows(sim: Sim, rows: int) -> None:
    forward(sim.network, rows)
    take_scores(sim, sim.network.units[-1], rows)
