"""Scoring the queue with a trained network. Its highest output goes first."""

import math

from schedbench.batch.engine import evolved_view, picker_view, zones_view
from schedbench.batch.engine.state import EVOLVED_NETWORK, PICKER_NETWORK, Sim
from schedbench.jit import inlined, piece
from schedbench.scorers.network import forward


@piece
def score_with_network(sim: Sim) -> None:
    """Jobs that the network does not see follow the others, in arrival order."""
    lanes, inputs = sim.state[0].lanes, sim.network.units
    for index in range(lanes):
        sim.lanes[index].score = math.inf
    if lanes == 1 and sim.rules.scorer == EVOLVED_NETWORK:
        return
    if sim.rules.scorer == EVOLVED_NETWORK:
        for first_lane in range(0, lanes, len(sim.visible)):
            _score_rows(sim, evolved_view.observe(sim, inputs, first_lane))
    elif sim.rules.scorer == PICKER_NETWORK:
        _score_rows(sim, picker_view.observe(sim, inputs))
    else:
        zones = sim.network.sizes[0] - zones_view.JOB_FEATURES
        _score_rows(sim, zones_view.observe(sim, inputs, zones))


@inlined
def _score_rows(sim: Sim, rows: int) -> None:
    forward(sim.network, rows)
    for row in range(rows):
        sim.lanes[sim.visible[row]].score = -sim.network.units[-1, row]
