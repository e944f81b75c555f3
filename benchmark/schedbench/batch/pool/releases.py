"""When the running jobs are expected to give their processors back.

Releases are sorted with the soonest last, where short jobs come and go cheaply. `state.due` counts
the processors released by `state.horizon`, and `state.beyond` the releases after it, so each search
for a shadow time resumes from the last one.
"""

from typing import Protocol

from schedbench.arrays import Records
from schedbench.kernels.jit import inlined
from schedbench.kernels.layout import at


class Timeline(Protocol):
    """A simulation, or a machine that a scheduler imagines."""

    @property
    def state(self) -> Records: ...

    @property
    def releases(self) -> Records: ...


@inlined
def expect(sim: Timeline, time: int, procs: int) -> None:
    """Expect `procs` back at `time`; a negative number withdraws an expectation."""
    state, releases = sim.state[0], sim.releases
    state.due += procs * (time <= state.horizon)
    index = _later_than(sim, time)
    if index < state.releases and releases[at(index)].time == time:
        releases[at(index)].procs += procs
        if releases[at(index)].procs == 0:
            state.releases -= 1
            state.beyond -= time > state.horizon
            for sooner in range(index, state.releases):
                releases[at(sooner)] = releases[at(sooner + 1)]
    else:
        for sooner in range(state.releases, index, -1):
            releases[at(sooner)] = releases[at(sooner - 1)]
        releases[at(index)].time, releases[at(index)].procs = time, procs
        state.releases += 1
        state.beyond += time > state.horizon


@inlined
def _later_than(sim: Timeline, time: int) -> int:
    """How many releases come after `time`."""
    low, count = 0, sim.state[0].releases
    while count > 1:
        half = count >> 1
        low += half * (sim.releases[at(low + half - 1)].time > time)
        count -= half
    return low + count * (sim.releases[at(low)].time > time)


@inlined
def shadow_of(sim: Timeline, need: int) -> tuple[int, int]:
    """The time at which `need` processors will be free, and how many more will be free then."""
    state, releases = sim.state[0], sim.releases
    lacking, due, index = need - state.free, state.due, state.beyond
    while due < lacking:
        index -= 1
        due += releases[at(index)].procs
    while due - releases[at(index)].procs >= lacking:
        due -= releases[at(index)].procs
        index += 1
    state.horizon, state.due, state.beyond = releases[at(index)].time, due, index
    return state.horizon, due - lacking


@inlined
def next_release(sim: Timeline) -> int:
    return sim.releases[sim.state[0].releases - 1].time
