"""What the forecasting policy does when waiting jobs get trial runs.

The constants were chosen on the first 70% of the leaderboard's familiar logs. Evolving a network
in their place did no better.
"""

from typing import Any

from schedbench.arrays import Records
from schedbench.batch.pool.scoring import OVERDUE
from schedbench.batch.pool.state import DECLINED, UNTRIED, Sim
from schedbench.core.metrics import SLOWDOWN_BOUND
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NONE
from schedbench.nets.network import rough_log2

_KEPT, _WIDE = 0.05, 0.25  # shares of the machine
_BRIEF = 10  # the logarithm of the seconds for which a job may take the idle processors


@inlined
def rule_out_short(forecast: Any, lasted: int, request: int) -> None:
    """The job has outlived a trial of so many seconds."""
    least = rough_log2(min(2 * lasted, request))
    forecast.log_run, forecast.length = max(forecast.log_run, least), max(forecast.length, least)
    forecast.urgency = min(forecast.urgency, rough_log2(SLOWDOWN_BOUND) - rough_log2(lasted))


@piece
def keep_room(sim: Sim, forecasts: Records, reserved: int) -> None:
    """Hold back the long jobs that would take the room for trials, or the share that is kept idle.

    The job that was `reserved` waits for no trial. A wide job may take what is kept, since it fits
    too seldom to wait again.
    """
    state, size, lanes = sim.state[0], sim.rules.size, sim.lanes[: sim.state[0].lanes]
    widest, most, second = NONE, 0, 0  # of the untried jobs that fit, as none waits for itself
    for lane in lanes:
        if lane.need <= state.free and sim.trials.jobs[lane.job].phase == UNTRIED:
            widest = lane.job if lane.need > most else widest
            most, second = max(most, lane.need), max(second, min(most, lane.need))
    kept = int(_KEPT * size + 0.5) if state.endings else 0  # or else no pass might ever follow
    for lane in lanes:
        wanted = max(state.on_trial, second if lane.job == widest else most)
        room = max(wanted * (lane.job != reserved), kept * (lane.need < _WIDE * size))
        may_wait = lane.score != OVERDUE and forecasts[lane.job].length > _BRIEF
        if may_wait and 0 <= state.free - lane.need < room:
            lane.score = DECLINED
