"""Running the engine: its state is allocated here, for a trace and a scheduler."""

import inspect
import threading
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from schedbench.arrays import Ints
from schedbench.batch.pool import loops, state
from schedbench.batch.pool.lanes import SHAPE_SLOTS
from schedbench.batch.pool.state import Jobs, Policy, Rules, Sim
from schedbench.batch.schedule import Schedule
from schedbench.batch.scorer import SIGNATURE, Scorer, function_scorer, load_policy, scorer_for
from schedbench.batch.spec import Scheduler, Weights
from schedbench.jit import JIT_ENABLED
from schedbench.nets.network import Layer, pack
from schedbench.plugins.running import run_with
from schedbench.traces.protocols import protocol_named
from schedbench.traces.trace import Trace

_NO_NETWORK = pack([Layer(np.zeros((1, 1), np.float32), np.zeros(1, np.float32))], rows=1)
_entry_points: dict[Any, Callable[..., Any]] = {}
_lock = threading.Lock()


def simulate(trace: Trace, *arguments: Any, **options: Any) -> Schedule:
    """Schedule a trace under its own protocol. Threads may call this at the same time.

    `policy` is a name, `FILE.py:FUNCTION`, a model file, `Multifactor` weights, or a function
    `(job, machine) -> score`. The lowest score goes first. docs/scheduling.md explains the rest.
    """
    given = _SIGNATURE.bind(trace, *arguments, **options).arguments
    return run(given.pop("trace"), Scheduler(**given))


def _signature() -> inspect.Signature:
    """The scheduler's fields, of which the first four may be given by position."""
    every = list(inspect.signature(Scheduler).parameters.values())
    first = [each.replace(kind=each.POSITIONAL_OR_KEYWORD) for each in every[:4]]
    own = inspect.signature(simulate)
    return own.replace(parameters=[own.parameters["trace"], *first, *every[4:]])


_SIGNATURE = simulate.__signature__ = _signature()  # type: ignore[attr-defined]


def run(trace: Trace, scheduler: Scheduler) -> Schedule:
    scheduler = scheduler.under(trace.protocol)
    policy = load_policy(scheduler.policy, trace.protocol)
    if callable(policy):
        return run_with(policy, SIGNATURE, lambda own: _run(trace, scheduler, function_scorer(own)))
    return _run(trace, scheduler, scorer_for(policy, trace.protocol))


def _run(trace: Trace, scheduler: Scheduler, scorer: Scorer) -> Schedule:
    loaded, protocol = with_warm_up(trace, scheduler), protocol_named(trace.protocol)
    sim, first = assemble(loaded, scheduler, scorer), len(loaded) - len(trace)
    loop = protocol.conservative_loop if scheduler.backfill == "conservative" else protocol.loop
    call(getattr(loops, loop), sim, scorer.compiled, first)
    return Schedule(trace, sim.start[first:])


def call(kernel: Any, sim: Sim, policy: Policy, *more: Any) -> Any:
    """Call a kernel that takes a policy, typed as any function so that one build serves them all.

    Each kernel must always be given the same types, which are therefore looked at only once.
    """
    if not JIT_ENABLED:
        return kernel(sim, policy, *more)
    with _lock:
        if kernel not in _entry_points:
            types = numba.typeof(sim), numba.types.FunctionType(SIGNATURE), *map(numba.typeof, more)
            _entry_points[kernel] = kernel.compile(types)
    return _entry_points[kernel](sim, policy, *more)


def with_warm_up(trace: Trace, config: Scheduler) -> Trace:
    """The trace, after as many earlier jobs as a warm start can load."""
    if not config.warm_start:
        return trace
    whole, offset = trace._whole, trace._offset
    earlier = whole._need[max(0, offset - trace.nodes) : offset]
    loaded = int(np.searchsorted(np.cumsum(earlier[::-1]), trace.nodes, side="right"))
    return whole.window(offset - loaded, loaded + len(trace))


def jobs_of(trace: Trace, config: Scheduler) -> Jobs:
    request = trace.run if config.is_oracle else trace.estimate
    return Jobs(
        *(trace.submit, trace.run, trace.width, trace._need, request, trace._user_index),
        *(trace.user, trace.group, trace.executable, trace.memory),
    )


def assemble(trace: Trace, config: Scheduler, scorer: Scorer) -> Sim:
    """`config` must be `under` the trace's protocol. Untouched pages cost no memory."""
    jobs, count = jobs_of(trace, config), len(trace)
    running = min(count, trace.nodes) + 1
    users = int(jobs.user_index.max()) + 2

    def integers(size: int) -> Ints:
        return np.empty(size, np.int64)

    return Sim(
        jobs=jobs,
        rules=_rules(trace, config, scorer),
        options=config.options,
        state=np.zeros(1, state.STATE),
        start=integers(count),
        estimate=integers(count),
        follower=integers(count),
        lanes=np.empty(count, state.LANE),
        spare_lanes=np.empty(count, state.LANE),
        lane_tails=integers(max(SHAPE_SLOTS, users)),
        started=integers(count),
        endings=integers(running),
        overruns=integers(running),
        releases=np.zeros(running, state.RELEASE),
        profile=np.empty(2 * count + 5, state.STEP),
        users=np.zeros(users, state.USER),
        weights=Weights(*map(float, vars(scorer.weights).values())),
        network=pack(scorer.model.layers, scorer.rows) if scorer.model else _NO_NETWORK,
        scales=np.array(scorer.scales, np.float64),
        visible=integers(scorer.rows),
        scratch=integers(3 * count if scorer.kind == state.PICKER_NETWORK else running),
    )


def _rules(trace: Trace, scheduler: Scheduler, scorer: Scorer) -> Rules:
    single_events, lanes = protocol_named(trace.protocol).single_events, scorer.lanes
    if single_events or scheduler.backfill == "conservative":
        lanes = state.ARRIVAL_ORDER
    elif scheduler.backfill_order == "random":
        lanes = min(lanes, state.SINGLE_JOBS)
    sizes = int(trace.procs), int(trace.nodes)
    return Rules(*sizes, single_events, scorer.kind, lanes, scorer.draws_tickets)
