"""What the scoring network sees of the front of each lane, and how the queue is scored with it.

The jobs that do not fit are scored first. The best of them would hold the reservation, and those
that fit are then shown what starting them would do to it. The network may put one ahead of it, or
decline to backfill one. Each feature is shifted and scaled to lie mostly between -2 and 2.
"""

from typing import Any, NamedTuple

import numpy as np

from schedbench.arrays import Floats32, Ints, Records
from schedbench.batch.features.evolved import first_step_with
from schedbench.batch.features.forecast import forecaster, habits, outlook, trials, yardstick
from schedbench.batch.features.forecast.forecaster import LOG_RUN, OUTPUTS, URGENCY, USED
from schedbench.batch.features.forecast.habits import SHAPE, USER, kin_at
from schedbench.batch.pool import profile
from schedbench.batch.pool.lanes import goes_before
from schedbench.batch.pool.scoring import OVERDUE
from schedbench.batch.pool.state import DECLINED, Estimates, Sim
from schedbench.kernels.jit import inlined, lean_kernel, piece
from schedbench.kernels.layout import NEVER, NONE, record
from schedbench.nets.model_file import Model
from schedbench.nets.network import forward, rough_exp2, rough_log2
from schedbench.traces.trace import Trace

NAME = "forecast-v0"  # in model files
NAMES = (
    "urgency", "length", "log_run", "request", "share", "log_share", "alike",  # the job
    "log_wait", "late", "overdue", "late_by_then",  # its wait
    "fits", "delay", "likely_delay", "spare", "free", "queue", "fills", "left",  # the machine
    "harmless", "harm", "likely_harm", "head_late", "head_urgency", "head_delay", "head_share",
)  # fmt: skip
_OF_MACHINE, _OF_HEAD = NAMES.index("fits"), NAMES.index("harmless")
SCALES = ("guard",)
FEATURES, ROWS = len(NAMES), 128
LEAST_YARDSTICK = 6 * 3600  # seconds
_WIDE, _DRAIN = 0.25, 0.45  # a share of the machine, and the yardsticks that such a job needs

# By job. `seconds` is the forecast that it started with, and the last three are logarithms.
_FORECAST = record("stamp seconds", "urgency length log_run")
_SEEN = record("arrived started ended yardstick reserved")  # The last is the latest blocked head.


class Memory(NamedTuple):
    habits: habits.Habits
    yardstick: yardstick.Yardstick
    forecaster: forecaster.Forecaster
    forecasts: Records
    seen: Records
    likely_free: Ints


def fits(model: Model) -> bool:
    layers = model.forecaster
    shape = layers and (layers[0].weight.shape[1], len(layers[-1].bias))
    return (model.inputs, model.outputs) == (FEATURES, 2) and shape == (habits.FEATURES, OUTPUTS)


def blank(model: Model, trace: Trace) -> Memory:
    return Memory(
        habits.blank(trace),
        yardstick.blank(len(trace), trace.nodes),
        forecaster.pack(model.forecaster),
        np.zeros(len(trace), _FORECAST),
        np.zeros(1, _SEEN),
        np.zeros(outlook.SPANS, np.int64),
    )


@lean_kernel
def score(sim: Sim, memory: Memory) -> float:
    state = sim.state[0]
    if state.lanes == 1 and not sim.hooks.trials:
        sim.lanes[0].score = 0
        return 0.0
    _catch_up(sim, memory)
    profile.from_releases(sim.profile, state, sim.releases)
    outlook.survey(sim, memory.forecasts, memory.likely_free)
    _score_some(sim, memory, False, NONE)
    head = NONE
    for index in range(state.lanes):
        lane = sim.lanes[index]
        if lane.need > state.free and (head == NONE or goes_before(lane, sim.lanes[head])):
            head = index
    _score_some(sim, memory, True, head)
    if sim.hooks.trials:
        trials.keep_room(sim, memory.forecasts, memory.seen[0].reserved)
        if head != NONE:
            memory.seen[0].reserved = sim.lanes[head].job
    return 0.0


@piece
def _catch_up(sim: Sim, memory: Memory) -> None:
    """Take in all that has happened since the last call, in its order."""
    state, jobs, seen = sim.state[0], sim.jobs, memory.seen[0]
    if seen.arrived == 0:
        seen.arrived = memory.yardstick.state[0].arrived = state.first
    while True:
        ended = sim.extras[seen.ended].ended if seen.ended < state.ended else NONE
        started = sim.started[seen.started] if seen.started < state.started else NONE
        end = NEVER if ended == NONE else sim.start[ended] + jobs.run[ended]
        start = NEVER if started == NONE else sim.start[started]
        arrival = jobs.submit[seen.arrived] if seen.arrived < state.arrived else NEVER
        if min(end, start, arrival) == NEVER:
            break
        if end <= min(start, arrival):
            seen.ended += 1
            if ended >= state.first:
                habits.note_end(memory.habits, jobs, ended)
                yardstick.believe(memory.yardstick, ended, jobs.run[ended])
        elif arrival <= start:
            job, seen.arrived = seen.arrived, seen.arrived + 1
            habits.note_submission(memory.habits, jobs, job)
            yardstick.believe(memory.yardstick, job, habits.rough_run(memory.habits, jobs, job))
        else:
            seen.started += 1
            if started >= state.first:
                own = memory.forecasts[started]
                rough = habits.rough_run(memory.habits, jobs, started)
                own.seconds = int(rough_exp2(own.length)) if own.stamp else rough
                habits.note_start(memory.habits, started, start)
                yardstick.await_end(memory.yardstick, started, jobs.request[started])
    longest = yardstick.longest_wait(memory.yardstick, jobs, state.arrived, state.now)
    seen.yardstick = max(longest, LEAST_YARDSTICK)


@inlined
def _forecast(sim: Sim, memory: Memory, job: int) -> None:
    """Afresh, once a job of its user has started or ended, or the last start is 4 times as old."""
    now, own, user = sim.state[0].now, memory.forecasts[job], kin_at(memory.habits, job, USER)
    age = rough_log2(now - memory.habits.notes[user.last_started].start) if user.started else 0
    lasted = sim.trials.jobs[job].lasted if sim.hooks.trials else 0
    stamp = 1 + (user.started + user.finished) * 128 + (lasted > 0) * 64 + int(age) // 2
    if own.stamp == stamp:
        return
    own.stamp, request = stamp, sim.jobs.request[job]
    if sim.options.estimates == Estimates.EXACT:
        own.length = own.log_run = rough_log2(request)
        own.urgency = rough_log2(habits.urgency_of(request) * 2**20) - 20
        return
    units = memory.forecaster.units
    habits.describe(memory.habits, sim.jobs, sim.rules.procs, job, now, units)
    forecaster.forward(memory.forecaster)
    outputs = units[len(units) - OUTPUTS :]
    own.urgency, own.log_run = min(0, outputs[URGENCY]), outputs[LOG_RUN]
    own.length = rough_log2(request) + min(0, outputs[USED])
    if lasted:
        trials.rule_out_short(own, lasted, request)


@piece
def _score_some(sim: Sim, memory: Memory, fitting: bool, head: int) -> None:
    state, units, rows = sim.state[0], sim.network.units, 0
    for index in range(state.lanes):
        lane = sim.lanes[index]
        if (lane.need <= state.free) == fitting:
            _forecast(sim, memory, lane.job)
            _describe_job(sim, memory, lane, units[:, rows])
            _describe_machine(sim, memory, lane, units[_OF_MACHINE:, rows])
            _describe_head(sim, memory, lane, head, units[_OF_HEAD:, rows])
            sim.visible[rows], rows = index, rows + 1
        if rows == len(sim.visible) or (rows and index == state.lanes - 1):
            forward(sim.network, rows)
            for row in range(rows):
                _take(sim, memory, sim.lanes[sim.visible[row]], head, units[-2:, row])
            rows = 0


@inlined
def _take(sim: Sim, memory: Memory, lane: Any, head: int, outputs: Floats32) -> None:
    """A wide job is overdue sooner, since the machine has yet to drain for it."""
    lane.score = -outputs[0]
    drain = _DRAIN * min(1, lane.need / (_WIDE * sim.rules.size))
    if _lateness(sim, memory, lane) + drain > sim.scales[0]:
        lane.score = OVERDUE
    elif head != NONE and outputs[1] > 0 and lane.score > sim.lanes[head].score:
        lane.score = DECLINED


@inlined
def _lateness(sim: Sim, memory: Memory, lane: Any) -> float:
    return (sim.state[0].now - sim.jobs.submit[lane.job]) / memory.seen[0].yardstick


@inlined
def _describe_job(sim: Sim, memory: Memory, lane: Any, out: Floats32) -> None:
    own, shape = memory.forecasts[lane.job], kin_at(memory.habits, lane.job, SHAPE)
    late, size = _lateness(sim, memory, lane), sim.rules.size
    out[0], out[1] = (own.urgency + 5) * 0.4, (own.length - 11) * 0.3
    out[2], out[3] = (own.log_run - 9) * 0.3, (rough_log2(lane.estimate) - 12) * 0.375
    out[4], out[5] = lane.need * (3 / size), (rough_log2(lane.need) - rough_log2(size) + 4) * 0.5
    out[6] = (rough_log2(shape.submitted - shape.started) - 1) * 0.5
    out[7] = (rough_log2(sim.state[0].now - sim.jobs.submit[lane.job]) - 10) * 0.2
    out[8], out[9] = 2 * late, 4 * max(0, late - 1)
    out[10] = min(4, late + _delay(sim, lane.need) / memory.seen[0].yardstick)


@inlined
def _describe_machine(sim: Sim, memory: Memory, lane: Any, out: Floats32) -> None:
    state, size, need = sim.state[0], sim.rules.size, lane.need
    step, fit = _first_with(sim, need), need <= state.free
    out[0], out[1] = 2 * fit - 1, (rough_log2(step.time - state.now) - 6) * 0.16
    out[2] = 0 if fit else (outlook.log_delay(memory.likely_free, need) - 10) * 0.3
    out[3], out[4] = (step.free - need) * (4 / size), state.free * (4 / size)
    out[5] = (rough_log2(state.waiting) - 4) * 0.375
    out[6] = 2 * need / state.free if fit else 0
    out[7] = (rough_log2(state.free - need + 1) - rough_log2(size) + 5) * 0.4 if fit else 0


@inlined
def _describe_head(sim: Sim, memory: Memory, lane: Any, head: int, out: Floats32) -> None:
    if head == NONE:
        for index in range(FEATURES - _OF_HEAD):
            out[index] = 0
        return
    blocked, length = sim.lanes[head], memory.forecasts[lane.job].length
    shadow, likely = (
        _first_with(sim, blocked.need),
        outlook.log_delay(memory.likely_free, blocked.need),
    )
    time_left = shadow.time - sim.state[0].now
    harmless = lane.estimate <= time_left or lane.need <= shadow.free - blocked.need
    out[0] = harmless
    out[1] = 0 if harmless else rough_log2(1 + 4 * rough_exp2(length) / max(1, time_left)) * 0.3
    out[2], out[3] = max(-1.0, (length - likely) * 0.3), 2 * _lateness(sim, memory, blocked)
    out[4], out[5] = (memory.forecasts[blocked.job].urgency + 5) * 0.4, (likely - 10) * 0.3
    out[6] = blocked.need * (3 / sim.rules.size)


@inlined
def _first_with(sim: Sim, need: int) -> Any:
    return sim.profile[0 if need <= sim.state[0].free else first_step_with(sim, need)]


@inlined
def _delay(sim: Sim, need: int) -> int:
    return _first_with(sim, need).time - sim.state[0].now
