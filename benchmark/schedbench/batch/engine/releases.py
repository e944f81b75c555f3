"""When the running jobs are expected to give their nodes back.

Releases are sorted with the soonest last, where short jobs come and go cheaply. `state.due` counts
the nodes released by `state.horizon`, so each search for a shadow time resumes from the last one.
"""

from schedbench.batch.engine.state import Sim
from schedbench.jit import inlined


@inlined
def expect(sim: Sim, time: int, nodes: int) -> None:
    """Expect `nodes` back at `time`; a negative number withdraws an expectation."""
    state, releases = sim.state[0], sim.releases
    state.due += nodes * (time <= state.horizon)
    index = _later_than(sim, time)
    if index < state.releases and releases[index].time == time:
        releases[index].nodes += nodes
        if releases[index].nodes == 0:
            state.releases -= 1
            for sooner in range(index, state.releases):
                releases[sooner] = releases[sooner + 1]
    else:
        for sooner in range(state.releases, index, -1):
            releases[sooner] = releases[sooner - 1]
        releases[index].time, releases[index].nodes = time, nodes
        state.releases += 1


@inlined
def _later_than(sim: Sim, time: int) -> int:
    """How many releases come after `time`."""
    low, count = 0, sim.state[0].releases
    while count > 1:
        half = count >> 1
        low += half * (sim.releases[low + half - 1].time > time)
        count -= half
    return low + count * (sim.releases[low].time > time)


@inlined
def shadow_of(sim: Sim, need: int) -> tuple[int, int]:
    """When `need` nodes, more than are free now, will be free; and how many extra there will be."""
    state, releases = sim.state[0], sim.releases
    lacking, due = need - state.free, state.due
    index = _later_than(sim, state.horizon)
    while due < lacking:
        index -= 1
        due += releases[index].nodes
    while due - releases[index].nodes >= lacking:
        due -= releases[index].nodes
        index += 1
    state.horizon, state.due = releases[index].time, due
    return state.horizon, due - lacking


@inlined
def next_release(sim: Sim) -> int:
    return sim.releases[sim.state[0].releases - 1].time
