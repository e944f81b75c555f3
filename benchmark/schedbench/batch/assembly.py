"""Allocating the engine's state, for a trace and a scheduler."""

import threading
from typing import Any

import numba
import numpy as np

from schedbench.arrays import Ints
from schedbench.batch import obeyed
from schedbench.batch.lane_proof import ALL_FACTS, LATER_FACTS
from schedbench.batch.pool import gaussier, state, trials
from schedbench.batch.pool.lanes import SHAPE_SLOTS
from schedbench.batch.pool.own_backfill import own_backfill
from schedbench.batch.pool.state import Hooks, Jobs, Rules, Sim
from schedbench.batch.scorer import Scorer
from schedbench.batch.spec import Scheduler, Weights
from schedbench.core.views import SIGNATURE
from schedbench.errors import SchedbenchError
from schedbench.kernels.hooks import address_of
from schedbench.kernels.jit import JIT_ENABLED
from schedbench.kernels.layout import NEVER, NONE
from schedbench.kernels.pinning import pinned, type_of
from schedbench.nets.network import Layer, pack
from schedbench.traces.protocols import Protocol, protocol_named
from schedbench.traces.trace import Trace

_NO_NETWORK = pack([Layer(np.zeros((1, 1), np.float32), np.zeros(1, np.float32))], rows=1)
_NOTHING_LEARNED = gaussier.blank(0, 0)
_NO_TRIALS = trials.blank(0)
_hooks: dict[Any, int] = {}
_lock = threading.Lock()
SCANS_FOR_EACH_JOB, LEAST_SCANS = 300, 5_000_000  # Past these, a tree is worth its cost.


def with_warm_up(trace: Trace, config: Scheduler) -> Trace:
    """The trace, after as many earlier jobs as a warm start can load."""
    if not config.warm_start:
        return trace
    whole, offset = trace._whole, trace._offset
    earlier = whole._need[max(0, offset - trace.nodes) : offset]
    loaded = int(np.searchsorted(np.cumsum(earlier[::-1]), trace.nodes, side="right"))
    return whole.window(offset - loaded, loaded + len(trace))


def jobs_of(trace: Trace, config: Scheduler) -> Jobs:
    request = trace.run if config.estimates == "exact" else trace.estimate
    return Jobs(
        *(trace.submit, trace.run, trace.width, trace._need, request, trace._user_index),
        *(trace.user, trace.group, trace.executable, trace.memory),
    )


def assemble(
    trace: Trace,
    config: Scheduler,
    scorer: Scorer,
    order: Scorer | None = None,
    resumed_at: int = NONE,
) -> Sim:
    """Allocate a run's state. `config` must have its protocol's defaults filled in."""
    jobs, count = jobs_of(trace, config), len(trace)
    # Jobs that finish on trial join the running ones for an instant, and cancel their slots.
    room = 2 if config.trial else 1
    running = min(count, room * trace.nodes) + 1
    users = trace._whole._users + 1

    stateful = _stateful(scorer, order)
    rules = _rules(trace, config, scorer, order, stateful, resumed_at)
    own_rule, learns = config.is_own("backfill"), config.learns
    learner, learned = gaussier.blank(users, count) if learns else _NOTHING_LEARNED

    def integers(size: int) -> Ints:
        return np.empty(size, np.int64)

    sim = Sim(
        jobs=jobs,
        rules=rules,
        options=config.options,
        state=np.zeros(1, state.STATE),
        start=integers(count),
        estimate=integers(count),
        follower=integers(count),
        lanes=np.empty(count, state.LANE),
        spare_lanes=np.empty(count, state.LANE),
        turns=integers(count),
        lane_tails=integers(max(SHAPE_SLOTS, users)),
        started=integers(count),
        endings=integers(running),
        overruns=integers(running),
        releases=np.zeros(running, state.RELEASE),
        profile=np.empty(2 * room * count + 5, state.STEP),
        floors=np.zeros(1, state.FLOOR),
        openings=np.empty(count, state.OPENING),
        users=np.zeros(users, state.USER),
        weights=Weights(*map(float, vars(stateful.weights).values())),
        network=pack(stateful.model.layers, stateful.rows) if stateful.model else _NO_NETWORK,
        scales=np.array(stateful.scales, np.float64),
        visible=integers(stateful.rows),
        scratch=integers(3 * count if stateful.kind == state.PICKER_NETWORK else running),
        hooks=Hooks(),
        extras=np.empty(count, state.EXTRA),
        learner=learner,
        learned=learned,
        trials=trials.blank(count) if config.trial else _NO_TRIALS,
    )
    sim.state["culprit"], sim.state["stop"] = NONE, count
    if rules.reads_all:
        sim.extras["id"], sim.extras["queue"] = trace.job_id, trace.queue
    if config.estimates == "noisy":
        sim.extras["prediction"] = _noisy(trace, config)
    if stateful.apart:
        memory = pinned(stateful.memory(trace)) if stateful.memory else 0
        sim = sim._replace(hooks=Hooks(memory=memory))
    hooked = order or own_rule or learns or stateful.apart or config.trial
    return with_hooks(sim, config, stateful, order) if hooked else sim


def with_hooks(sim: Sim, config: Scheduler, scorer: Scorer, order: Scorer | None = None) -> Sim:
    """Addresses hold only within one process."""
    hooks = Hooks(
        predict=hook_for(gaussier.predict, sim) if config.learns else 0,
        backfill=hook_for(own_backfill, sim) if order or config.is_own("backfill") else 0,
        score=hook_for(scorer.apart, sim, sim.hooks.memory) if scorer.apart else 0,
        memory=sim.hooks.memory,
        order=address_of(order.compiled, SIGNATURE) if order else 0,
        trials=hook_for(trials.advance, sim) if config.trial else 0,
    )
    return sim._replace(hooks=hooks)


def hook_for(kernel: Any, sim: Sim, memory: Any = 0) -> int:
    with _lock:
        if kernel not in _hooks:
            second = type_of(memory) if memory and JIT_ENABLED else numba.int64
            signature = numba.float64(type_of(sim), second) if JIT_ENABLED else None
            _hooks[kernel] = address_of(kernel, signature)
    return _hooks[kernel]


def _noisy(trace: Trace, config: Scheduler) -> Ints:
    """Each run time, multiplied or divided by a seeded factor from 1 to 1 + noise."""
    error = np.random.RandomState(config.seed).uniform(-1, 1, len(trace)) * config.noise / 100
    return np.where(error > 0, trace.run * (1 + error), trace.run / (1 + abs(error))).astype(
        np.int64
    )


def _stateful(scorer: Scorer, order: Scorer | None) -> Scorer:
    """The engine keeps one set of weights, and one network."""
    if order is None or order.kind < state.MULTIFACTOR:
        return scorer
    if scorer.kind >= state.MULTIFACTOR:
        raise SchedbenchError(
            "Only one of the policy and the backfill order can be multifactor or a model. To "
            "backfill in the policy's own order, leave the order out."
        )
    return order


def _loop_for(
    scheduler: Scheduler, protocol: Protocol, scorer: Scorer, settings: obeyed.Settings
) -> obeyed.Loop:
    if protocol.single_events:
        return obeyed.RLSCHEDULER
    if scheduler.algorithm and scorer.kind != state.LOOKAHEAD:
        return obeyed.ALGORITHM
    if scheduler.backfill == "conservative":
        return obeyed.CONSERVATIVE
    if scheduler.is_own("backfill"):
        return obeyed.OWN_RULE
    planned = scheduler.backfill == "easy" and not obeyed.GENERAL.obeys(settings)
    return obeyed.PROFILE if planned else obeyed.GENERAL


def _rules(
    trace: Trace,
    scheduler: Scheduler,
    scorer: Scorer,
    order: Scorer | None,
    stateful: Scorer,
    resumed_at: int,
) -> Rules:
    protocol, lanes, facts = protocol_named(trace.protocol), scorer.lanes, scorer.facts
    settings, kind = obeyed.settings_of(scheduler), scorer.kind
    loop = _loop_for(scheduler, protocol, scorer, settings)
    loop.check(settings)
    if protocol.loop == "run_sc15":
        obeyed.SC15.check(settings)
    if stateful.kind >= state.PICKER_NETWORK:
        obeyed.NETWORK.check(settings)
    if resumed_at != NONE:
        obeyed.ROLLOUT.check(settings)
    if kind == state.FIXED_FUNCTION and not obeyed.KEPT_SCORES.obeys(settings):
        kind = state.FUNCTION
    if order:
        lanes, facts = min(lanes, order.lanes), facts | order.facts
    if scheduler.is_own("backfill"):
        facts = ALL_FACTS
    repredicted = scheduler.trial and scheduler.estimates not in ("requested", "exact")
    if protocol.single_events or scheduler.backfill == "conservative":
        lanes = state.ARRIVAL_ORDER
    elif scheduler.algorithm or repredicted or not obeyed.LANES.obeys(settings):
        lanes = min(lanes, state.SINGLE_JOBS)
    tried_by = scheduler.backfill_order
    indexable = (
        kind == state.FIXED_FUNCTION
        and (protocol.loop, loop) == ("run_standard", obeyed.GENERAL)
        and obeyed.DEEP.obeys(settings)
    )
    return Rules(
        procs=int(trace.procs),
        size=int(trace.nodes),
        single_events=protocol.single_events,
        scorer=kind,
        on_profile=loop is obeyed.PROFILE,
        lanes=lanes,
        draws_tickets="ticket" in facts,
        reads_all=not LATER_FACTS.isdisjoint(facts),
        stateful=stateful.kind,
        order_scorer=order.kind if order else NONE,
        caps_doubling=protocol.caps_doubling,
        backfills_oldest_first=(scheduler.policy if tried_by == "priority" else tried_by) == "fcfs",
        scan_limit=LEAST_SCANS + SCANS_FOR_EACH_JOB * len(trace) if indexable else NEVER,
        resumed_at=resumed_at,
    )
