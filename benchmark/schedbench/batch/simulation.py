"""Running the engine: choosing its loop, and joining users' methods to it."""

import inspect
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from schedbench.batch import obeyed
from schedbench.batch.algorithm import Deciding
from schedbench.batch.assembly import assemble, hook_for, with_warm_up
from schedbench.batch.by_job import ByJob
from schedbench.batch.callbacks import Listener, ask_predictor, facts_of, predicting
from schedbench.batch.methods import files_of, loaded, scheduler_of, seen_by, unfair_test
from schedbench.batch.pool import deep, loops, state
from schedbench.batch.pool.first_come import run_first_come
from schedbench.batch.pool.state import Hooks, Sim
from schedbench.batch.scorer import Scorer, function_scorer, lookahead_scorer, scorer_for
from schedbench.batch.spec import Scheduler
from schedbench.console import note_once, watching
from schedbench.core.calling import call
from schedbench.core.schedule import Runs, Schedule, check_schedule
from schedbench.core.views import RULE_SIGNATURE, SIGNATURE, NonsenseError
from schedbench.errors import SchedbenchError
from schedbench.kernels import heap
from schedbench.kernels.hooks import CallbackError, address_of
from schedbench.kernels.layout import NEVER, NONE
from schedbench.kernels.pinning import Constants, pinned
from schedbench.plugins.files import name_of, place_of
from schedbench.plugins.running import Compiled, made_from, run_with_all
from schedbench.traces.caveats import lack_of_limits
from schedbench.traces.protocols import protocol_named, same_loop
from schedbench.traces.trace import Trace

_SIGNATURES = {"policy": SIGNATURE, "backfill_order": SIGNATURE, "backfill": RULE_SIGNATURE}
_USUAL = Scheduler().under("standard").options

# EASY with a fixed score, and nothing else, has a build of its own that is quicker to compile.
_PLAIN = (
    *((f"hooks.{name}", 0) for name in Hooks._fields),
    *(
        (f"rules.{name}", 0)
        for name in ("single_events", "on_profile", "draws_tickets", "reads_all")
    ),
    *((f"rules.{name}", state.FIXED_FUNCTION) for name in ("scorer", "stateful")),
    ("rules.lanes", state.SAME_SHAPE),
    ("rules.resumed_at", NONE),
    *((f"options.{name}", value) for name, value in _USUAL._asdict().items() if name != "seed"),
)
_plain_fields, _PLAIN_VALUES = attrgetter(*dict(_PLAIN)), tuple(dict(_PLAIN).values())


def simulate(trace: Trace, *arguments: Any, **options: Any) -> Schedule:
    """Schedule a trace under its own protocol. Threads may call this at the same time.

    `policy` is a name, `FILE.py:FUNCTION`, a model file, `Multifactor` weights, or a function
    `(job, machine) -> score`. The lowest score goes first. docs/scheduling.md explains the
    other options, and docs/your-policy.md which of them take your own methods.
    """
    given = _SIGNATURE.bind(trace, *arguments, **options).arguments
    trace, scheduler = given.pop("trace"), scheduler_of(given)
    if not scheduler.is_oracle and (lack := lack_of_limits(trace)):
        note_once(f"{trace.name}: {lack}")
    return run_alone(trace, scheduler)


def run_alone(trace: Trace, scheduler: Scheduler) -> Schedule:
    """Run a scheduler outside a comparison, with a note if it was trained on these jobs."""
    scheduler.under(trace.protocol)  # It names a bad option before any file is read.
    ready = loaded(scheduler, trace)
    if unfair := unfair_test(seen_by(ready), trace):
        note_once(unfair)
    return replace(run(trace, ready), _files=tuple(files_of([scheduler], [trace])))


def _signature() -> inspect.Signature:
    """The scheduler's fields, of which the first four may be given by position."""
    every = list(inspect.signature(Scheduler).parameters.values())
    first = [each.replace(kind=each.POSITIONAL_OR_KEYWORD) for each in every[:4]]
    own = inspect.signature(simulate)
    return own.replace(parameters=[own.parameters["trace"], *first, *every[4:]])


_SIGNATURE = simulate.__signature__ = _signature()  # type: ignore[attr-defined]


class _Present(NamedTuple):
    """The moment at which a rollout takes over."""

    running: int  # the trace's first jobs, with their starts as submit times
    now: int


def run(
    trace: Trace, scheduler: Scheduler, *, shortcuts: bool = True, present: _Present | None = None
) -> Schedule:
    """Schedule a trace. Without `shortcuts`, users' functions run as Python on every job."""
    scheduler = loaded(scheduler.under(trace.protocol), trace)
    if scheduler.starts is not None:
        return _from_outside(trace, scheduler.starts)
    methods = {role: getattr(scheduler, role) for role in ("policy", "backfill_order")}
    methods = {role: method for role, method in methods.items() if callable(method)}
    if scheduler.is_own("backfill"):
        methods["backfill"] = scheduler.backfill
    if scheduler.is_own("estimates") and not isinstance(scheduler.estimates, ByJob):
        methods["estimates"] = scheduler.estimates
    if scheduler.algorithm and not lookahead_scorer(scheduler.algorithm):
        methods["algorithm"] = scheduler.algorithm
    work = partial(_run, trace, scheduler, present)
    # A rollout is part of a run, whose methods are copies already.
    return run_with_all(methods, _SIGNATURES, work, compiling=shortcuts, copying=not present)


def _from_outside(trace: Trace, given: ByJob) -> Schedule:
    try:
        check_schedule(trace, times := given.of(trace))
    except SchedbenchError as error:
        raise SchedbenchError(f"{given} is no schedule of {trace.name}. {error}") from None
    if len(others := given.others_in_the_way(trace)):
        raise SchedbenchError(
            f"{given} also holds jobs that may have delayed these {len(trace):,} of {trace.name}: "
            f"{len(others):,} in all, such as job {others[0]}. Compare on all of its jobs, with no "
            "window or split; or give the other simulator these jobs alone, which write_swf and "
            "`schedbench simulate --swf` write out."
        )
    return Schedule(trace, np.floor(times).astype(np.int64))


def _run(
    trace: Trace, scheduler: Scheduler, present: _Present | None, own: dict[str, Any]
) -> Schedule:
    def scorer_of(role: str) -> Scorer:
        if role in own:
            scorer = function_scorer(own[role])
            return naming_jobs(scorer) if own[role].rescued else scorer
        return scorer_for(getattr(scheduler, role), trace.protocol)

    protocol, searching = protocol_named(trace.protocol), lookahead_scorer(scheduler.algorithm)
    scorer = searching or scorer_of("policy")
    name = protocol.conservative_loop if scheduler.backfill == "conservative" else protocol.loop
    loop, listeners = getattr(loops, name), list[Listener]()
    jobs = with_warm_up(trace, scheduler)
    first = present.running if present else len(jobs) - len(trace)
    order = scorer_of("backfill_order") if scheduler.is_own("backfill_order") else None
    sim = assemble(jobs, scheduler, scorer, order, present.now if present else NONE)
    hooks = {}
    if "backfill" in own:
        hooks["rule"] = address_of(own["backfill"].function, RULE_SIGNATURE)
    with ExitStack() as stack:
        if isinstance(scheduler.estimates, ByJob):
            given = scheduler.estimates.of(trace)
            sim.extras["prediction"][first:] = np.floor(given)
        elif scheduler.is_own("estimates"):
            name = name_of(scheduler.estimates)
            made = stack.enter_context(made_from(own["estimates"], name, "predict"))
            answers = predicting(name, made, sim, facts_of(sim, jobs, first, earliest=1), first)
            listeners.append(Listener(answers))
            hooks |= {
                "predict": hook_for(ask_predictor, sim),
                "python_predictor": listeners[-1].address,
            }
        if searching:
            _check_loop(trace)
        elif scheduler.algorithm:
            name = name_of(scheduler.algorithm)
            made = stack.enter_context(made_from(own["algorithm"], name, "decide"))
            if hasattr(made, "_schedule"):  # an agent, which brings its environment
                return made._schedule(trace, scheduler)
            _check_loop(trace)
            deciding = Deciding(name, made, sim, jobs, first, _play_on)
            listeners.append(Listener(deciding.answers()))
            hooks["python_algorithm"], loop = listeners[-1].address, loops.run_algorithm
        sim = sim._replace(hooks=sim.hooks._replace(**hooks)) if hooks else sim
        try:
            with watching("Simulating", len(jobs), sim.state["started"].item):
                quick = loop is loops.run_standard and _is_first_come(sim, scheduler, own)
                if not (quick and call(run_first_come, sim, scorer.compiled)):
                    constants = _constants(sim) if loop is loops.run_standard else ()
                    call(loop, sim, scorer.compiled, first, constants=constants)
                if sim.state[0]["started"] < len(jobs) and sim.rules.scan_limit != NEVER:
                    index = pinned(deep.blank(sim.jobs, sim.options.backfill_order))
                    call(deep.run_deep, sim, scorer.compiled, index)
        except CallbackError:
            error = next(each.error for each in listeners if each.error)
            raise error from error.__cause__
        except NonsenseError as nonsense:
            raise explained(nonsense, sim, jobs, scheduler) from None
    predicted = sim.options.estimates >= state.Estimates.HISTORY
    predictions = sim.extras["prediction"][first:].copy() if predicted else None
    trace = trace.window(first) if present else trace
    killed = _killed(sim, first) if scheduler.trial else None
    return Schedule(trace, sim.start[first:], predictions, killed)


def _constants(sim: Sim) -> Constants:
    """Asking whether there are trials would cost every other run a few percent."""
    if _plain_fields(sim) == _PLAIN_VALUES:
        return _PLAIN
    return () if sim.hooks.trials else (("hooks.trials", 0),)


def _killed(sim: Sim, first: int) -> Runs:
    """The last pass starts every job that waits, which ends any trial that is still on."""
    trials, start = sim.trials.jobs[first:], sim.start[first:]
    rows = np.flatnonzero((trials["phase"] != state.UNTRIED) & (trials["start"] < start))
    ends = np.where(trials["phase"] == state.TRIED, trials["start"] + trials["lasted"], start)
    return Runs(rows, trials["start"][rows], ends[rows])


def naming_jobs(scorer: Scorer) -> Scorer:
    """An error names the job, whose id the engine fills in only for functions that read it."""
    return replace(scorer, facts=scorer.facts | {"id"})


def _is_first_come(sim: Sim, scheduler: Scheduler, own: dict[str, Compiled]) -> bool:
    """A rule in Python may keep state, so it must not meet a loop that can begin again."""
    return (
        (scheduler.policy, scheduler.algorithm) == ("fcfs", None)
        and obeyed.FIRST_COME.obeys(obeyed.settings_of(scheduler))
        and ("backfill" not in own or own["backfill"].source is not None)
        and sim.rules.resumed_at == NONE
        and sim.rules.size < 1 << heap.ORDINAL_BITS
    )


def _check_loop(trace: Trace) -> None:
    if not same_loop("standard", trace.protocol):
        raise SchedbenchError("An algorithm runs under protocol blind or standard only.")


def _play_on(trace: Trace, scheduler: Scheduler, running: int, now: int) -> Schedule:
    return run(trace, scheduler, present=_Present(running, now))


def explained(error: NonsenseError, sim: Sim, jobs: Trace, scheduler: Scheduler) -> SchedbenchError:
    method, job = getattr(scheduler, error.args[0]), jobs.job_id[sim.state[0]["culprit"]]
    problem = (
        f"answered neither True nor False for job {job}"
        if error.args[0] == "backfill"
        else f"gave job {job} the score NaN. Every score must be a number"
    )
    return SchedbenchError(f"{name_of(method)}{place_of(method)} {problem}.")
