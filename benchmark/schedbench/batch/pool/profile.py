"""Free processors over future time, as steps. Each lasts until the next, and the last one for ever.

Every start and end has a step of its own, so moving one costs only the steps that it passes. Of
several steps at one time, only the last has a meaning. A step at NEVER closes the profile.
"""

from typing import Any

from schedbench.arrays import Records
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NEVER, at


@piece
def from_releases(profile: Records, state: Any, releases: Records) -> None:
    """Begin with the running jobs alone."""
    count, free = state.releases, state.free
    profile[0].time, profile[0].free = state.now, free
    for step in range(1, count + 1):
        release = releases[at(count - step)]
        free += release.procs
        profile[at(step)].time, profile[at(step)].free = release.time, free
    state.steps, profile[count + 1].time, state.dip_time = count + 1, NEVER, NEVER


@inlined
def earliest_slot(
    profile: Records,
    state: Any,
    need: int,
    length: int,
    first: int,
    limit: int,
    held: int,
    near: int,
) -> int:
    """The first time with `need` free for `length`, for a job that has a slot from `held`.

    It looks from `first`, which is near step `near`, and gives `limit` if there is none before
    that. `state.finger` is left near the answer.
    """
    step = found = step_near(profile, state, first, near)
    start = time = first
    while start < limit:
        following = profile[at(step + 1)].time
        blocked = (profile[at(step)].free < need) & (following > time)
        start, found = (following, step) if blocked else (start, found)
        if following >= min(start + length, held):
            break
        step, time = step + 1, following
    state.finger = found
    return min(start, limit)


@inlined
def fits_now(profile: Records, state: Any, need: int, length: int) -> bool:
    """While room only shrinks. Most jobs are stopped by the same dip as the last one was."""
    if need > state.dip_free and state.now + length > state.dip_time:
        return False
    for step in range(state.steps):
        own = profile[at(step)]
        if own.time >= state.now + length:
            break
        if own.free < need and profile[at(step + 1)].time > own.time:
            state.dip_time, state.dip_free = own.time, own.free
            return False
    return True


@piece
def take(profile: Records, state: Any, start: int, end: int, procs: int) -> None:
    add_step(profile, state, start, -procs)
    add_step(profile, state, end, procs)


@inlined
def add_step(profile: Records, state: Any, time: int, procs: int) -> None:
    """Record that `procs` more processors are free from `time` on."""
    state.steps += 1
    profile[at(state.steps)].time = NEVER
    bring_forward(profile, state.steps - 1, time, procs)


@inlined
def bring_forward(profile: Records, step: int, time: int, procs: int) -> int:
    """Move a change of `procs` from the first step at its time to an earlier `time`.

    Returns no less than the most that is then free in between.
    """
    most = 0
    while profile[at(step - 1)].time > time:
        free = profile[at(step - 1)].free + procs
        profile[at(step)].time, profile[at(step)].free = profile[at(step - 1)].time, free
        step, most = step - 1, max(most, free)
    free = profile[at(step - 1)].free + procs
    profile[at(step)].time, profile[at(step)].free = time, free
    return max(most, free)


@piece
def forget_past(profile: Records, state: Any) -> None:
    past = step_near(profile, state, state.now, 0)
    if past > 0:
        state.steps -= past
        for step in range(state.steps + 1):
            profile[at(step)] = profile[at(step + past)]
    profile[0].time = state.now


@inlined
def step_near(profile: Records, state: Any, time: int, guess: int) -> int:
    """The step in force at `time`. The better the guess, the sooner it is found."""
    step, stride = min(guess, state.steps - 1), 1
    while profile[at(step)].time > time:
        step, stride = max(0, step - stride), 2 * stride
    stride = 1
    while profile[at(min(step + stride, state.steps))].time <= time:
        step, stride = step + stride, 2 * stride
    while stride > 1:
        stride >>= 1
        step += stride * (profile[at(min(step + stride, state.steps))].time <= time)
    return step
