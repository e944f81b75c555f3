"""Backfilling in a policy's order, and by a user's rule. Each job has a lane to itself."""

import math

from schedbench.batch.pool.backfill import Backfill, Order
from schedbench.batch.pool.events import start_now
from schedbench.batch.pool.releases import shadow_of
from schedbench.batch.pool.scoring import job_facts, machine_facts, score_apart
from schedbench.batch.pool.state import MULTIFACTOR, PICKER_NETWORK, Sim
from schedbench.batch.pool.turns import heapify, sink
from schedbench.batch.pool.users import priority
from schedbench.core.views import Gap, NonsenseError
from schedbench.kernels.hooks import call_at
from schedbench.kernels.jit import inlined, lean_kernel, piece
from schedbench.kernels.layout import natural


@lean_kernel
def own_backfill(sim: Sim, head: int) -> float:
    if sim.options.backfill_order == Order.OWN:
        _give_keys(sim)
    if sim.options.backfill == Backfill.OWN:
        _ask_rule(sim, head)
    return 0.0


@piece
def _give_keys(sim: Sim) -> None:
    lanes, scorer = sim.lanes[: sim.state[0].lanes], sim.rules.order_scorer
    if scorer >= PICKER_NETWORK:  # It writes over the lanes' scores, so the two swap places.
        for lane in lanes:
            sim.extras[lane.job].key = lane.score
        score_apart(sim)
        for lane in lanes:
            sim.extras[lane.job].key, lane.score = lane.score, sim.extras[lane.job].key
        return
    for lane in lanes:
        if scorer == MULTIFACTOR:
            key = -priority(sim, lane.job)
        else:
            key = call_at(sim.hooks.order, job_facts(sim, lane.job), machine_facts(sim))
        if math.isnan(key):
            sim.state[0].culprit = lane.job
            raise NonsenseError("backfill_order")
        sim.extras[lane.job].key = key


@inlined
def _ask_rule(sim: Sim, head: int) -> None:
    state, fitting, count = sim.state[0], sim.spare_lanes, 0
    for index in range(state.lanes):
        if sim.lanes[index].need <= state.free:
            fitting[count], sim.turns[count] = sim.lanes[index], count
            count += 1
    if count == 0:
        return
    heapify(sim, count, False)
    shadow, extra = shadow_of(sim, sim.lanes[head].need)
    time_left, head_facts = shadow - state.now, job_facts(sim, sim.lanes[head].job)
    while count > 0 and state.free > 0:
        lane, count = fitting[sim.turns[0]], count - 1
        sim.turns[0] = sim.turns[count]
        sink(sim, 0, count, False)
        if lane.need > state.free:
            continue
        gap = Gap(int(time_left), int(extra), int(state.free), head_facts)
        if rule_allows(sim, lane.job, gap):
            extra = max(0, extra - lane.need) if lane.estimate > time_left else extra
            start_now(sim, lane.job)


@inlined
def rule_allows(sim: Sim, job: int, gap: Gap) -> bool:
    answer = call_at(sim.hooks.rule, job_facts(sim, natural(job)), gap)
    if answer not in (0, 1):
        sim.state[0].culprit = job
        raise NonsenseError("backfill")
    return answer == 1
