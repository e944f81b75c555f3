"""Joining a scheduler's methods to a pool that follows another machine."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from schedbench.arrays import Ints
from schedbench.batch.assembly import assemble, hook_for
from schedbench.batch.by_job import ByJob
from schedbench.batch.callbacks import Facts, Listener, ask_predictor, predicting, tickets_of
from schedbench.batch.features.forecast import habits
from schedbench.batch.follower import ROWS, Follower
from schedbench.batch.pool import state
from schedbench.batch.pool.state import Jobs
from schedbench.batch.scorer import Scorer, function_scorer, lookahead_scorer, scorer_for
from schedbench.batch.simulation import explained
from schedbench.batch.spec import Scheduler
from schedbench.core.views import SIGNATURE, Job, NonsenseError
from schedbench.kernels.hooks import CallbackError, address_of
from schedbench.kernels.layout import NEVER, NONE, NOT_STARTED
from schedbench.plugins.files import name_of
from schedbench.plugins.running import made_from
from schedbench.traces.trace import COLUMNS, Trace

_NO_HABITS = habits.Habits(
    np.zeros((0, habits.KINDS), np.int64), np.zeros(0, habits.KIN), np.zeros(0, habits.NOTE)
)


def pool_of(procs: int, columns: Mapping[str, Any]) -> Trace:
    """Jobs as they were submitted, with none of their times."""
    unknown = np.full(len(columns["width"]), NONE)
    own: dict[str, Any] = dict.fromkeys(COLUMNS, unknown)
    own |= {"submit": 0 * unknown, "run": 0 * unknown, **columns}
    own |= {"width": np.clip(own["width"], 1, procs), "estimate": np.maximum(own["estimate"], 1)}
    return Trace("the site", "standard", procs, procs, **own)


def own_methods(scheduler: Scheduler) -> dict[str, Any]:
    """The user's policy and predictor in a loaded scheduler, by role."""
    own = {"policy": scheduler.policy} if callable(scheduler.policy) else {}
    is_code = scheduler.is_own("estimates") and not isinstance(scheduler.estimates, ByJob)
    return own | ({"estimates": scheduler.estimates} if is_code else {})


@contextmanager
def following(
    jobs: Trace,
    scheduler: Scheduler,
    own: Mapping[str, Any],
    *,
    slots: int,
    predictions: Ints | None = None,
) -> Iterator[Follower]:
    """A follower of these jobs, whose methods' mistakes become errors that name the job.

    `own` has the user's methods by role, as `run_with_all` hands them over. Policy `multifactor`
    stands for the machine's own priority.
    """
    rows = np.arange(slots) % len(jobs)
    padded = replace(jobs, **{name: getattr(jobs, name)[rows] for name in COLUMNS})
    scorer, memory = _scorer(scheduler, own), None
    if scorer.memory:
        memory = scorer.memory(padded)
        scorer = replace(scorer, memory=lambda _: memory)
    sim = assemble(padded, scheduler, scorer)
    more = (padded.job_id, padded.queue, rows if predictions is None else predictions[rows], rows)
    known = np.array([*sim.jobs, *more])
    columns = known.copy()
    (views := columns.view()).flags.writeable = False
    sim = sim._replace(
        jobs=Jobs(*views[: len(Jobs._fields)]),
        rules=sim.rules._replace(lanes=state.ARRIVAL_ORDER, reads_all=True, draws_tickets=True),
        endings=np.empty(slots + 1, np.int64),  # Jobs may share CPUs there.
        releases=np.zeros(slots + 1, state.RELEASE),
    )
    sim.state["free"], sim.state["narrowest"] = jobs.procs, NEVER
    sim.state["best"] = sim.state["head"] = sim.users["shapes"] = NONE
    sim.start[:], listener = NOT_STARTED, None
    kin = memory.habits if memory and scorer.kind == state.FORECAST_NETWORK else _NO_HABITS
    with ExitStack() as stack:
        if "estimates" in own:
            name, facts = name_of(scheduler.estimates), _arrivals(columns, scheduler.seed)
            made = stack.enter_context(made_from(own["estimates"], name, "predict"))
            listener = Listener(predicting(name, made, sim, facts, 0))
            hooks = {"predict": hook_for(ask_predictor, sim), "python_predictor": listener.address}
            sim = sim._replace(hooks=sim.hooks._replace(**hooks))
        policy = address_of(scorer.function, SIGNATURE) if scorer.function else 0
        try:
            yield Follower(
                *(sim, policy, known, columns, np.zeros(len(jobs), np.int64)),
                *(kin.kin_of.copy(), kin, np.empty(slots)),
            )
        except CallbackError:
            assert listener
            assert listener.error
            raise listener.error from listener.error.__cause__
        except NonsenseError as nonsense:
            raise explained(
                nonsense, sim, replace(padded, job_id=columns[ROWS.index("id")]), scheduler
            ) from None


def _scorer(scheduler: Scheduler, own: Mapping[str, Any]) -> Scorer:
    if "policy" in own:
        return function_scorer(own["policy"])
    if scheduler.policy == "multifactor":
        return Scorer(state.FUNCTION, state.ARRIVAL_ORDER)
    return lookahead_scorer(scheduler.algorithm) or scorer_for(scheduler.policy, "standard")


def _arrivals(columns: Ints, seed: int) -> Facts:
    """Each slot is read only once a job has arrived in it."""
    tickets = tickets_of(seed, columns.shape[1])
    for slot in count():
        own: dict[str, Any] = dict(zip(ROWS, columns[:, slot].tolist(), strict=True))
        own |= {"submit": max(1, own["submit"]), "wait": 0, "estimate": own["request"]}
        own |= {"ticket": float(tickets[slot]), "position": slot, "tried": 0}
        yield tuple(own[name] for name in Job._fields)
