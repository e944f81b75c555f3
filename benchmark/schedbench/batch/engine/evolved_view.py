"""What an evolved network sees of the front of each lane. It needs no scales from the log."""

from schedbench.arrays import Floats32
from schedbench.batch.engine.releases import shadow_of
from schedbench.batch.engine.state import Sim
from schedbench.jit import piece
from schedbench.scorers.network import rough_log2

FEATURES, ROWS = 11, 128


@piece
def observe(sim: Sim, features: Floats32, first_lane: int) -> int:
    """Fill `features[feature, row]` from `first_lane` on, and return the number of rows."""
    state = sim.state[0]
    rows = min(state.lanes - first_lane, len(sim.visible))
    for row in range(rows):
        sim.visible[row] = first_lane + row
        lane = sim.lanes[first_lane + row]
        user = sim.users[sim.jobs.user_index[lane.job]]
        fits = lane.need <= state.free
        delay = 0 if fits else shadow_of(sim, lane.need)[0] - state.now
        wait = state.now - sim.jobs.submit[lane.job]
        features[0, row] = (rough_log2(lane.estimate) - 11) / 3
        features[1, row] = (rough_log2(lane.need) - rough_log2(sim.rules.nodes) + 5) / 2
        features[2, row] = (rough_log2(wait) - 10) / 5
        features[3, row] = wait / 172_800
        features[4, row] = fits
        features[5, row] = 2 * state.free / sim.rules.nodes
        features[6, row] = (rough_log2(state.waiting) - 4) / 3
        features[7, row] = rough_log2(delay) / 8
        features[8, row] = (user.mean_log_run - 9) / 3
        features[9, row] = user.mean_log_ratio / 3
        features[10, row] = rough_log2(user.waiting) / 3
    return rows
