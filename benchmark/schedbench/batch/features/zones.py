"""What a Zones network sees: the oldest waiting jobs, each beside the machine's zones."""

from schedbench.arrays import Floats32
from schedbench.batch.pool.state import Sim
from schedbench.kernels.jit import piece

NAME = "zones-v0"  # in model files
JOB_FEATURES, ZONES, ROWS = 4, 16, 64
SCALES = ("run",)  # the seconds that count as 1


@piece
def observe(sim: Sim, features: Floats32, zones: int) -> int:
    """Fill `features[feature, row]` and `sim.visible`, and return the number of rows."""
    state, longest = sim.state[0], sim.scales[0]
    rows = min(state.lanes, len(sim.visible))
    for row in range(rows):
        lane = sim.lanes[row]
        sim.visible[row] = row
        features[0, row] = (state.now - sim.jobs.submit[lane.job]) / longest
        features[1, row] = lane.estimate / longest
        features[2, row] = lane.need / sim.rules.size
        features[3, row] = lane.need <= state.free
    # Releases are stored latest first, which is how the zones line the processors up.
    passed = release = 0
    for zone in range(zones):
        position = max(1, round((zone + 1) * sim.rules.size / zones))
        while release < state.releases and passed + sim.releases[release].procs < position:
            passed += sim.releases[release].procs
            release += 1
        remaining = sim.releases[release].time - state.now if release < state.releases else 0
        for row in range(rows):
            features[JOB_FEATURES + zone, row] = remaining / longest
    return rows
