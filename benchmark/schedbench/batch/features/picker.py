"""What RLScheduler's network sees: up to 128 waiting jobs, with 8 features each."""

from schedbench.arrays import Floats32
from schedbench.batch.pool.state import Sim
from schedbench.kernels import heap
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import at

NAME = "picker-v0"  # in model files
FEATURES, ROWS = 8, 128
SCALES = ("run", "memory", "user", "group", "executable")  # the log's largest of each
WAIT_SCALE = 43_200
LOW, HIGH = 1e-5, 1 - 1e-5


@piece
def observe(sim: Sim, features: Floats32) -> int:
    """Fill `features[feature, row]` and `sim.visible`, and return the number of rows."""
    now, free, jobs, each = sim.state[0].now, sim.state[0].free, sim.jobs, sim.scales
    scales = each[0], each[1], each[2], each[3], each[4]  # read once, not after every write
    rows = _choose_visible(sim)
    for row in range(rows):
        lane = sim.lanes[at(sim.visible[row])]
        job = at(lane.job)
        features[0, row] = min((now - jobs.submit[job]) / WAIT_SCALE, HIGH)
        features[1, row] = min(lane.estimate / scales[0], HIGH)
        features[2, row] = min(jobs.width[job] / sim.rules.procs, HIGH)
        features[3, row] = _share(jobs.memory[job], scales[1])
        features[4, row] = _share(jobs.user[job], scales[2])
        features[5, row] = _share(jobs.group[job], scales[3])
        features[6, row] = _share(jobs.executable[job], scales[4])
        features[7, row] = HIGH if lane.need <= free else LOW
    return rows


@inlined
def _share(value: int, largest: float) -> float:
    return 1.0 if value < 0 else min(value / largest, HIGH)


@inlined
def _choose_visible(sim: Sim) -> int:
    """Fill the rows with all jobs in arrival order, or the shortest and narrowest in turn."""
    count, room = sim.state[0].lanes, len(sim.visible)
    if count <= room:
        for index in range(count):
            sim.visible[index] = index
        return count
    shortest, narrowest = sim.scratch[:count], sim.scratch[count : 2 * count]
    taken = sim.scratch[2 * count : 3 * count]
    for index in range(count):
        heap.push(shortest, index, sim.lanes[index].estimate, index)
        heap.push(narrowest, index, sim.jobs.width[sim.lanes[index].job], index)
        taken[index] = False
    rows = turn = 0
    while rows < room:
        index = heap.pop(narrowest if turn % 2 else shortest, count - turn // 2)
        turn += 1
        if not taken[index]:
            taken[index] = True
            sim.visible[rows] = index
            rows += 1
    return rows
