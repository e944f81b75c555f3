"""Allocating the engine's state for a trace and a configuration."""

import numpy as np

from schedbench.arrays import Ints
from schedbench.batch.config import BACKFILL_ORDERS, BACKFILLS, Config, Multifactor
from schedbench.batch.engine import state
from schedbench.batch.engine.lanes import SHAPE_SLOTS
from schedbench.batch.engine.state import NEVER, Jobs, Rules, Sim, Weights
from schedbench.batch.scorer import Scorer
from schedbench.scorers.network import Layer, pack
from schedbench.traces.trace import PROTOCOLS, Trace, engine_rules

_NO_NETWORK = pack([Layer(np.zeros((1, 1), np.float32), np.zeros(1, np.float32))], rows=1)


def with_warm_up(trace: Trace, config: Config) -> Trace:
    """The trace, after as many earlier jobs as a warm start can load."""
    if not config.warm_start:
        return trace
    whole, offset = trace._whole, trace._offset
    earlier = whole._need[max(0, offset - trace.nodes) : offset]
    loaded = int(np.searchsorted(np.cumsum(earlier[::-1]), trace.nodes, side="right"))
    return whole.window(offset - loaded, loaded + len(trace))


def jobs_of(trace: Trace, config: Config) -> Jobs:
    request = trace.run if config.estimates == "exact" else trace.estimate
    return Jobs(
        *(trace.submit, trace.run, trace.width, trace._need, request, trace._user_index),
        *(trace.user, trace.group, trace.executable, trace.memory),
    )


def assemble(trace: Trace, config: Config, scorer: Scorer) -> Sim:
    """`config` must be `under` the trace's protocol. Untouched pages cost no memory."""
    jobs, count = jobs_of(trace, config), len(trace)
    running = min(count, trace.nodes) + 1
    users = int(jobs.user_index.max()) + 2

    def integers(size: int) -> Ints:
        return np.empty(size, np.int64)

    return Sim(
        jobs=jobs,
        rules=_rules(trace, config, scorer),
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
        weights=_weights(scorer.weights),
        network=pack(scorer.model.layers, scorer.rows) if scorer.model else _NO_NETWORK,
        scales=np.array(scorer.scales, np.float64),
        visible=integers(scorer.rows),
        scratch=integers(3 * count if scorer.kind == state.PICKER_NETWORK else running),
    )


def _rules(trace: Trace, config: Config, scorer: Scorer) -> Rules:
    paper = trace.protocol == "rlscheduler"
    lanes = scorer.lanes
    if paper or config.backfill == "conservative":
        lanes = state.ARRIVAL_ORDER
    elif config.backfill_order == "random":
        lanes = min(lanes, state.SINGLE_JOBS)
    return Rules(
        protocol=PROTOCOLS.index(engine_rules(trace.protocol)),
        procs=int(trace.procs),
        nodes=int(trace.nodes),
        backfill=BACKFILLS.index(config.backfill),
        backfill_order=BACKFILL_ORDERS.index("fcfs" if paper else config.backfill_order),
        reservations=NEVER if config.reservations == "all" else int(config.reservations),
        depth=_limit(config.depth),
        commit=config.selection == "commit",
        predicts=config.estimates == "history",
        starvation_limit=_limit(config.starvation_limit),
        warm_start=bool(config.warm_start),
        seed=int(config.seed),
        scorer=scorer.kind,
        lanes=lanes,
        draws_tickets=scorer.draws_tickets,
    )


def _weights(given: Multifactor) -> Weights:
    return Weights(
        age=float(given.age),
        job_size=float(given.job_size),
        fair_share=float(given.fair_share),
        max_age=float(given.max_age),
        half_life=float(given.half_life),
        favor_small=bool(given.favor_small),
    )


def _limit(value: int | None) -> int:
    return NEVER if value is None else int(value)
