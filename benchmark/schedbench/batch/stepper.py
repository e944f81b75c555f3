"""A simulation that stops for each decision: `advance` to it, `look` at it, and `start` a job.

The environments are driven here.
"""

from schedbench.arrays import Floats32
from schedbench.batch.features import picker, zones
from schedbench.batch.pool import events
from schedbench.batch.pool.loops import await_pick, backfill_behind, schedule_pass, serve_pick
from schedbench.batch.pool.scoring import best_lane, clear_scores, start_front, take_scores
from schedbench.batch.pool.state import PICKER_NETWORK, Sim
from schedbench.core.views import Policy
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NEVER, NONE

begin = events.reset


@piece
def advance(sim: Sim) -> bool:
    """Take events until a job waits. False when every job has started."""
    if sim.rules.single_events:
        return await_pick(sim)
    while sim.state[0].waiting == 0 and events.has_work(sim):
        events.take_instant(sim, NEVER)
    return events.has_work(sim)


@inlined
def look(sim: Sim, features: Floats32) -> int:
    """Fill `features[feature, row]` and `sim.visible`, the rows' lanes. Returns how many rows."""
    if sim.rules.scorer == PICKER_NETWORK:
        return picker.observe(sim, features)
    return zones.observe(sim, features, len(features) - zones.JOB_FEATURES)


@piece
def start(sim: Sim, policy: Policy, lane: int) -> None:
    """Hold the machine for one lane's job, backfilling behind it, until it has started."""
    if sim.rules.single_events:
        serve_pick(sim, policy, lane)
        return
    state = sim.state[0]
    state.head = lane
    while sim.lanes[state.head].need > state.free:
        backfill_behind(sim, policy, state.head)
        events.take_instant(sim, NEVER)
    start_front(sim, policy, state.head)


@piece
def pass_next_instant(sim: Sim, policy: Policy) -> None:
    events.take_instant(sim, NEVER)
    schedule_pass(sim, policy)


@inlined
def blocked(sim: Sim) -> int:
    """The blocked job's lane if any job behind it fits after a pass, or else NONE."""
    state = sim.state[0]
    for index in range(state.lanes):
        if sim.lanes[index].need <= state.free:
            return best_lane(sim) if state.head == NONE else state.head
    return NONE


@inlined
def prefer(sim: Sim, scores: Floats32, rows: int) -> None:
    """Backfill the visible jobs highest score first, and then the rest in arrival order."""
    clear_scores(sim)
    take_scores(sim, scores, rows)


@inlined
def can_idle(sim: Sim) -> bool:
    return events.next_event(sim) != NEVER


@inlined
def idle(sim: Sim, seconds: int) -> None:
    """Start nothing until the next event, or for `seconds` if that is sooner."""
    if sim.state[0].now + seconds < events.next_event(sim):
        sim.state[0].now += seconds
    elif sim.rules.single_events:
        events.take_event(sim)
    else:
        events.take_instant(sim, NEVER)
