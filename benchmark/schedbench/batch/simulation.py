"""Running the engine."""

import threading
from collections.abc import Callable
from typing import Any, Literal

import numba

from schedbench.batch.assembly import assemble, with_warm_up
from schedbench.batch.config import Config, PolicyLike
from schedbench.batch.engine import protocols
from schedbench.batch.engine.state import Policy, Sim
from schedbench.batch.schedule import Schedule
from schedbench.batch.scorer import SIGNATURE, Scorer, function_scorer, load_policy, scorer_for
from schedbench.jit import JIT_ENABLED
from schedbench.plugins.running import run_with
from schedbench.traces.trace import Trace, engine_rules

_LOOPS: dict[str, Callable[[Sim, Policy, int], None]] = {
    "standard": protocols.run_standard,
    "rlscheduler": protocols.run_rlscheduler,
    "sc15": protocols.run_sc15,
}
_entry_points: dict[Any, Callable[..., Any]] = {}
_lock = threading.Lock()


def simulate(
    trace: Trace,
    policy: PolicyLike = "fcfs",
    backfill: str | None = None,
    backfill_order: str = "priority",
    estimates: str = "requested",
    *,
    selection: str | None = None,
    reservations: int | Literal["all"] = 1,
    depth: int | None = None,
    starvation_limit: int | None = None,
    warm_start: bool = False,
    seed: int = 0,
) -> Schedule:
    """Schedule a trace under its own protocol. Threads may call this at the same time.

    Args:
        policy: A name, `FILE.py:FUNCTION`, a model file, `Multifactor` weights, or a function
            `(job, machine) -> score`. The lowest score goes first.
        backfill: `none`, `easy`, `conservative`, `shadow` or `next-release`. By default `easy`,
            and `none` under protocol `rlscheduler`.
        backfill_order: `priority`, `fcfs`, `sjf` or `random`.
        estimates: `requested`, `history`, or `exact` (an oracle).
        selection: `rerank`, or `commit` to keep a blocked job at the head until it starts.
        reservations: How many blocked jobs `easy` protects, or `all`.
        depth: How many jobs after the head `easy` looks at.
        starvation_limit: Jobs that have waited longer than these seconds go first.
        warm_start: Load the machine with the jobs just before the window.
        seed: For `random` policies and orders, and the warm start.
    """
    config = Config(
        policy=policy,
        backfill=backfill,
        backfill_order=backfill_order,
        estimates=estimates,
        selection=selection,
        reservations=reservations,
        depth=depth,
        starvation_limit=starvation_limit,
        warm_start=warm_start,
        seed=seed,
    )
    return run(trace, config)


def run(trace: Trace, config: Config) -> Schedule:
    config = config.under(trace.protocol)
    policy = load_policy(config.policy, trace.protocol)
    if callable(policy):
        return run_with(policy, SIGNATURE, lambda each: _run(trace, config, function_scorer(each)))
    return _run(trace, config, scorer_for(policy, trace.protocol))


def _run(trace: Trace, config: Config, scorer: Scorer) -> Schedule:
    loaded, rules = with_warm_up(trace, config), engine_rules(trace.protocol)
    sim, first = assemble(loaded, config, scorer), len(loaded) - len(trace)
    loop = _LOOPS[rules]
    if config.backfill == "conservative" and rules == "standard":
        loop = protocols.run_conservative
    call(loop, sim, scorer.compiled, first)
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
