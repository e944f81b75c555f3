"""What an evolved network sees of the front of each lane. It needs no scales from the log.

Each feature is shifted and scaled to lie mostly between -2 and 2, so that one step size suits all.
"""

from schedbench.arrays import Floats32
from schedbench.batch.pool import profile
from schedbench.batch.pool.state import Sim
from schedbench.batch.pool.users import shape_of
from schedbench.kernels.jit import inlined, piece
from schedbench.nets.network import rough_log2

NAME = "evolved-v0"  # in model files
NAMES = (
    "estimate", "share", "log_share", "serial", "wait", "log_wait",  # the job
    "fits", "delay", "spare", "free", "queue",  # the machine
    "expected_run", "repeat", "user_run", "user_accuracy", "user_queue", "gap",  # the user
)  # fmt: skip
FIRST_OF_MACHINE, FIRST_OF_USER = NAMES.index("fits"), NAMES.index("expected_run")
FEATURES, ROWS = len(NAMES), 128
# Assumed of a user until a job has ended: runs of 2**9 seconds, and an eighth of the request.
_USUAL_LOG_RUN, _USUAL_LOG_RATIO = 9.0, -3.0
_LONG_GAP = 4096  # seconds


@piece
def observe(sim: Sim, features: Floats32, first_lane: int) -> int:
    """Fill `features[feature, row]` from `first_lane` on, and return the number of rows."""
    state = sim.state[0]
    if first_lane == 0:
        profile.from_releases(sim.profile, state, sim.releases)
    rows = min(state.lanes - first_lane, len(sim.visible))
    for row in range(rows):
        sim.visible[row] = first_lane + row
        _describe_job(sim, first_lane + row, features[:, row])
    for row in range(rows):
        _describe_machine(sim, sim.lanes[first_lane + row].need, features[FIRST_OF_MACHINE:, row])
    for row in range(rows):
        _describe_user(sim, sim.lanes[first_lane + row].job, features[FIRST_OF_USER:, row])
    return rows


@inlined
def _describe_job(sim: Sim, index: int, out: Floats32) -> None:
    lane, procs = sim.lanes[index], sim.rules.size
    wait = sim.state[0].now - sim.jobs.submit[lane.job]
    out[0] = (rough_log2(lane.estimate) - 12.0) * 0.375
    out[1] = lane.need * (3 / procs)
    out[2] = (rough_log2(lane.need) - rough_log2(procs) + 4.0) * 0.5
    out[3] = lane.need == 1
    out[4] = wait * (1 / 172_800)
    out[5] = (rough_log2(wait) - 10.0) * 0.2


@inlined
def _describe_machine(sim: Sim, need: int, out: Floats32) -> None:
    state, per_proc = sim.state[0], 1 / sim.rules.size
    step = sim.profile[first_step_with(sim, need)]
    out[0] = 2 * (need <= state.free) - 1
    out[1] = (rough_log2(step.time - state.now) - 6.0) * 0.16
    out[2] = (step.free - need) * per_proc * 4
    out[3] = state.free * per_proc * 4
    out[4] = (rough_log2(state.waiting) - 4.0) * 0.375


@inlined
def first_step_with(sim: Sim, need: int) -> int:
    """The profile's first step with `need` processors free. It must hold only running jobs."""
    low, count = 0, sim.state[0].steps
    while count > 1:
        half = count >> 1
        low += half * (sim.profile[low + half - 1].free < need)
        count -= half
    return low


@inlined
def _describe_user(sim: Sim, job: int, out: Floats32) -> None:
    jobs = sim.jobs
    user = sim.users[jobs.user_index[job]]
    log_run = user.mean_log_run if user.finished else _USUAL_LOG_RUN
    log_ratio = user.mean_log_ratio if user.finished else _USUAL_LOG_RATIO
    shape, slot = shape_of(sim, job)
    repeat = user.shapes[slot] == shape
    expected = user.shape_log_runs[slot] if repeat else rough_log2(jobs.request[job]) + log_ratio
    gap = _LONG_GAP
    if job > sim.state[0].first and jobs.user_index[job - 1] == jobs.user_index[job]:
        gap = min(gap, jobs.submit[job] - jobs.submit[job - 1])
    out[0] = (expected - _USUAL_LOG_RUN) * 0.375
    out[1] = repeat
    out[2] = (log_run - _USUAL_LOG_RUN) * 0.375
    out[3] = (log_ratio - _USUAL_LOG_RATIO) * 0.375
    out[4] = (rough_log2(user.waiting) - 2.0) * 0.5
    out[5] = (rough_log2(gap) - 8.0) * 0.25
