"""Free procs over future time, as steps. Each lasts until the next, and the last one for ever."""

from typing import Any

from schedbench.arrays import Records
from schedbench.batch.pool.state import NEVER
from schedbench.jit import inlined, piece


@piece
def from_releases(profile: Records, state: Any, releases: Records) -> None:
    """Begin with the running jobs alone."""
    profile[0].time, profile[0].free = state.now, state.free
    state.steps = state.releases + 1
    for step in range(1, state.steps):
        release = releases[state.releases - step]
        profile[step].time = release.time
        profile[step].free = profile[step - 1].free + release.procs


@piece
def earliest_slot(
    profile: Records, state: Any, need: int, length: int, not_before: int, held: int
) -> int:
    """The first time with `need` free for `length`, for a job that has a slot from `held`."""
    step = step_at(profile, state, not_before)
    start = max(not_before, profile[step].time)
    while start < held:
        following = profile[step + 1].time if step + 1 < state.steps else NEVER
        if profile[step].free < need:
            start = following
        elif following >= min(start + length, held):
            return start
        step += 1
    return held


@piece
def fits_now(profile: Records, state: Any, need: int, length: int) -> bool:
    for step in range(state.steps):
        if profile[step].time >= state.now + length:
            break
        if profile[step].free < need:
            return False
    return True


@piece
def take(profile: Records, state: Any, start: int, end: int, procs: int) -> None:
    """Take `procs` from `start` until `end`; a negative number gives them back."""
    if start < end:
        first = _split(profile, state, start)
        stop = _split(profile, state, end)
        for step in range(first, stop):
            profile[step].free -= procs
        _merge(profile, state, stop)
        _merge(profile, state, first)


@piece
def forget_past(profile: Records, state: Any) -> None:
    past = step_at(profile, state, state.now)
    if past > 0:
        state.steps -= past
        for step in range(state.steps):
            profile[step] = profile[step + past]
    profile[0].time = state.now


@inlined
def step_at(profile: Records, state: Any, time: int) -> int:
    low, count = 0, state.steps
    while count > 1:
        half = count >> 1
        low += half * (profile[low + half].time <= time)
        count -= half
    return low


@inlined
def _split(profile: Records, state: Any, time: int) -> int:
    step = step_at(profile, state, time)
    if profile[step].time == time:
        return step
    for later in range(state.steps, step, -1):
        profile[later] = profile[later - 1]
    profile[step + 1].time = time
    state.steps += 1
    return step + 1


@inlined
def _merge(profile: Records, state: Any, step: int) -> None:
    if step > 0 and profile[step].free == profile[step - 1].free:
        state.steps -= 1
        for later in range(step, state.steps):
            profile[later] = profile[later + 1]
