"""One step of JobPicker, for a whole batch."""

from typing import Any

import numpy as np

from schedbench.arrays import Bools, Floats32, Ints, Records
from schedbench.batch.engine import events, lottery, picker_view
from schedbench.batch.engine.protocols import await_pick, serve_pick
from schedbench.batch.engine.state import NEVER, Policy, Sim
from schedbench.jit import inlined, kernel, piece
from schedbench.learning.slots import FRESH, PLAYING, pause

SKIP_SECONDS = 360
EMPTY_ROW = np.array([0, 1, 1, 1, 1, 1, 1, 0], np.float32)
SKIP_ROW = np.array([1, 1, 1, 1, 1, 1, 1, 0], np.float32)


@kernel
def step_all(
    sims: Any,
    policy: Policy,
    slots: Records,
    masks: Bools,
    actions: Ints,
    observations: Floats32,
    skip: bool,
    shuffle: bool,
) -> None:
    """`observations` comes filled with empty rows, and `masks` with False."""
    for index in range(len(slots)):
        sim, slot = sims[index], slots[index]
        _advance(sim, policy, slot, actions[index], skip)
        _show(sim, slot, observations[index], masks[index], skip, shuffle)


@piece
def _advance(sim: Sim, policy: Policy, slot: Any, row: int, skip: bool) -> None:
    if slot.phase == FRESH:
        events.reset(sim, slot.first)
    elif slot.phase == PLAYING:
        if skip and row == slot.rows and _can_skip(sim, slot.rows):
            _skip(sim)
        else:
            serve_pick(sim, policy, sim.visible[row if row < slot.rows else 0])
    await_pick(sim)


@piece
def _show(
    sim: Sim, slot: Any, observation: Floats32, mask: Bools, skip: bool, shuffle: bool
) -> None:
    rows = picker_view.observe(sim, observation.T)
    pause(sim, slot, mask, rows)
    if shuffle:
        _shuffle(sim, observation, rows)
    if skip and _can_skip(sim, rows):
        mask[rows] = True
        for feature in range(picker_view.FEATURES):
            observation[rows, feature] = SKIP_ROW[feature]


@inlined
def _can_skip(sim: Sim, rows: int) -> bool:
    return 0 < rows < len(sim.visible) and _next_event(sim) != NEVER


@inlined
def _skip(sim: Sim) -> None:
    state = sim.state[0]
    if state.now + SKIP_SECONDS < _next_event(sim):
        state.now += SKIP_SECONDS
    else:
        events.take_event(sim)


@inlined
def _next_event(sim: Sim) -> int:
    return min(events.next_arrival(sim), events.next_end(sim))


@inlined
def _shuffle(sim: Sim, observation: Floats32, rows: int) -> None:
    state, visible = sim.state[0], sim.visible
    for row in range(1, rows):
        other = int((row + 1) * lottery.draw(sim.rules.seed, state.now + state.started, row))
        visible[row], visible[other] = visible[other], visible[row]
        one, another = observation[row], observation[other]
        for feature in range(picker_view.FEATURES):
            one[feature], another[feature] = another[feature], one[feature]
