"""Jobs that wait for others: at gates, which their parents' starts and ends open."""

from typing import Any

from schedbench.kernels import heap
from schedbench.kernels.jit import inlined, piece
from schedbench.kernels.layout import NOT_STARTED
from schedbench.slurm.engine.state import ENDS, MAKES_ROOM, Site


@inlined
def open_first_gates(site: Site) -> None:
    for gate in site.gates:
        if not gate.missing:
            _let_through(site, gate, gate.at_once, NOT_STARTED)


@piece
def tell(site: Site, head: int, event: int, time: int) -> None:
    """A job has started, or ended for good."""
    for link in site.links[site.link_bounds[head] : site.link_bounds[head + 1]]:
        gate = site.gates[link.gate]
        if link.event == MAKES_ROOM and event == ENDS:
            _let_through(site, gate, 1, time)
        elif link.event == event and gate.missing:
            gate.missing, gate.time = gate.missing - 1, max(gate.time, time + link.lag)
            if not gate.missing:
                _let_through(site, gate, gate.at_once, gate.time)


@piece
def _let_through(site: Site, gate: Any, count: int, time: int) -> None:
    if count < 0:  # More tasks are running than the throttle allows.
        return
    if gate.at_once < 0:
        gate.at_once += 1
        return
    first, gate.next = gate.next, min(gate.next + count, gate.last)
    for head in site.gated[first : gate.next]:
        release(site, head, max(time, site.jobs[head].eligible))


@piece
def release(site: Site, head: int, time: int) -> None:
    """Make a job eligible at a time, in each of its partitions."""
    state, number = site.state[0], head
    while True:
        job = site.jobs[number]
        job.accrues = job.submitted if site.rules.accrue_always else time
        job.eligible = job.since = time
        job.start, job.next_look, number = NOT_STARTED, 0, job.twin
        if number == head:
            break
    heap.push(site.released, state.released, max(time, state.now), head)
    state.released += 1
