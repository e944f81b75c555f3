"""A scheduler that searches: at each decision it plays several policies forward, and follows the
one whose plan is best. A plan takes every estimate to be right, and no more jobs to come."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Floats, Ints, Records
from schedbench.batch.pool.releases import expect, shadow_of
from schedbench.batch.pool.scoring import OVERDUE, job_facts, machine_facts
from schedbench.batch.pool.state import LANE, RELEASE, STATE, Sim, may_backfill
from schedbench.core import formulas
from schedbench.core.metrics import SLOWDOWN_BOUND
from schedbench.errors import SchedbenchError, check_count
from schedbench.kernels.jit import inlined, lean_kernel, piece
from schedbench.kernels.layout import record
from schedbench.traces.trace import Trace

NAME = "lookahead"
POLICIES = ("fcfs", "sjf", "saf", "wfp3")  # Of equal plans, the first is followed.
_fcfs, _sjf, _saf, _wfp3 = (inlined(formulas.FORMULAS[name]) for name in POLICIES)
_COUNT, MAX_WINDOW = len(POLICIES), 256
_SETTINGS = record("window", "patience guard")


class Plans(NamedTuple):
    settings: Records
    state: Records  # This and the next are the machine in a plan.
    releases: Records
    scores: Floats  # (lane, policy)
    leaders: Ints  # (policy, place): lanes
    window: Ints  # the lanes that are planned
    queue: Records  # those that a plan has yet to start, in its order


@dataclass(frozen=True)
class Lookahead:
    """Every plan holds the same jobs: the first `window` of each policy's order. In its cost, a
    wait of `patience` seconds counts as much as one unit of slowdown, and grows as its square.
    In every order, jobs that have waited over `guard` seconds go first."""

    window: int = 8
    patience: float = 3600.0
    guard: float = 172_800.0

    def __post_init__(self) -> None:
        check_count("The look-ahead's window", self.window, 1, MAX_WINDOW)
        for name in ("patience", "guard"):
            if not (isinstance(value := getattr(self, name), Real) and float(value) >= 1):
                raise SchedbenchError(
                    f"The look-ahead's {name} must be 1 second or more, not {value!r}."
                )

    def blank(self, trace: Trace) -> Plans:
        planned = _COUNT * self.window
        return Plans(
            np.array([(self.window, self.patience, self.guard)], _SETTINGS),
            np.zeros(1, STATE),
            np.zeros(min(len(trace), trace.nodes) + 1, RELEASE),
            np.empty((len(trace), _COUNT)),
            np.empty((_COUNT, self.window), np.int64),
            np.empty(planned, np.int64),
            np.empty(planned, LANE),
        )


@lean_kernel
def score(sim: Sim, memory: Plans) -> float:
    """Score the queue by the best plan. Each job must have a lane to itself."""
    lanes, wanted, best = sim.state[0].lanes, 0, 0
    for index in range(lanes):
        job, machine = job_facts(sim, sim.lanes[index].job), machine_facts(sim)
        own = memory.scores[index]
        own[0], own[1] = _fcfs(job, machine), _sjf(job, machine)
        own[2], own[3] = _saf(job, machine), _wfp3(job, machine)
        if job.wait > memory.settings[0].guard:
            own[0] = own[1] = own[2] = own[3] = OVERDUE
        wanted += sim.lanes[index].need
    if wanted > sim.state[0].free and lanes > 1:
        count, least = _choose_window(sim, memory), math.inf
        for policy in range(_COUNT):
            cost = _plan(sim, memory, policy, count)
            if cost < least:
                best, least = policy, cost
    for index in range(lanes):
        sim.lanes[index].score = memory.scores[index, best]
    return 0.0


@inlined
def _before(sim: Sim, memory: Plans, policy: int, one: int, other: int) -> bool:
    own, others = memory.scores[one, policy], memory.scores[other, policy]
    return own < others or (own == others and sim.lanes[one].job < sim.lanes[other].job)


@piece
def _choose_window(sim: Sim, memory: Plans) -> int:
    lanes, count = sim.state[0].lanes, 0
    size = min(memory.settings[0].window, lanes)
    for policy in range(_COUNT):
        leaders = memory.leaders[policy]
        for index in range(lanes):
            place = min(index, size)
            while place > 0 and _before(sim, memory, policy, index, leaders[place - 1]):
                if place < size:
                    leaders[place] = leaders[place - 1]
                place -= 1
            if place < size:
                leaders[place] = index
        for index in leaders[:size]:
            if sim.lanes[index].score != -math.inf:  # which marks those that are taken
                sim.lanes[index].score, memory.window[count] = -math.inf, index
                count += 1
    return count


@piece
def _plan(sim: Sim, memory: Plans, policy: int, count: int) -> float:
    """The cost of EASY in the order that the policy has now."""
    real, state, queue = sim.state[0], memory.state[0], memory.queue
    state.now, state.free, state.releases = real.now, real.free, real.releases
    state.horizon, state.due, state.beyond = real.horizon, real.due, real.beyond
    for index in range(real.releases):
        memory.releases[index] = sim.releases[index]
    for taken in range(count):
        lane, place = sim.lanes[memory.window[taken]], taken
        own = memory.scores[memory.window[taken], policy]
        while place > 0 and (own, lane.job) < (queue[place - 1].score, queue[place - 1].job):
            queue[place], place = queue[place - 1], place - 1
        queue[place] = lane
        queue[place].score = own
    # Sums of whole numbers do not depend on the order, so plans that are the same do tie.
    cost = 0
    while True:
        kept, narrowest, shadow, extra = 0, sim.rules.size, 0, 0
        for index in range(count):
            lane = queue[index]
            in_time = kept == 0 or state.now + lane.estimate <= shadow
            # Few jobs fit at all, so asking that first is quicker.
            if lane.need <= state.free and may_backfill(lane.need, in_time, state.free, extra):
                state.free, extra = state.free - lane.need, extra - (0 if in_time else lane.need)
                expect(memory, state.now + lane.estimate, lane.need)
                wait = state.now - sim.jobs.submit[lane.job]
                cost += _cost(wait, lane.estimate, memory.settings[0].patience)
            else:
                if kept == 0:
                    shadow, extra = shadow_of(memory, lane.need)
                queue[kept], kept, narrowest = lane, kept + 1, min(narrowest, lane.need)
        if kept == 0:
            return float(cost)
        count, freed = kept, False
        while not freed or state.free < narrowest:
            release = memory.releases[state.releases - 1]
            state.now, state.free, freed = release.time, state.free + release.procs, True
            expect(memory, release.time, -release.procs)


@inlined
def _cost(wait: int, estimate: int, patience: float) -> int:
    """What a job's wait adds to a plan's cost, in thousandths."""
    slowdown = max(1.0, (wait + estimate) / max(estimate, SLOWDOWN_BOUND))
    return int(1000 * min(slowdown + (wait / patience) * (wait / patience), 1e12))
