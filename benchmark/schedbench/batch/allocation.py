"""Which nodes each job runs on.

The engine only counts nodes. This numbers them afterwards, for pictures and for other tools.
"""

from typing import NamedTuple

import numpy as np

from schedbench.arrays import Ints
from schedbench.core.schedule import Schedule, check_schedule
from schedbench.kernels.jit import kernel


class Spans(NamedTuple):
    """Runs of nodes, ordered by job and then by node. A job has several if none was long enough."""

    job: Ints  # its place in `Schedule.runs`, where the killed trials follow the jobs
    low: Ints
    high: Ints  # one past the last node


def allocate(schedule: Schedule) -> Spans:
    trace = schedule.trace
    check_schedule(trace, schedule.start, schedule.killed)
    row, start, end = schedule.runs
    # Ends come first in a stable sort, so nodes freed at an instant can be used at that instant.
    events = np.argsort(np.concatenate([end, start]), kind="stable")
    job, low, high = _allocate(events, trace._need[row], trace.nodes).T
    order = np.lexsort((low, job))
    return Spans(job[order], low[order], high[order])


@kernel
def _allocate(events: Ints, need: Ints, nodes: int) -> Ints:
    """Event j is the end of job j, and event j + len(need) its start."""
    gaps, spans = [(0, nodes)], [(0, 0, 0) for _ in range(0)]  # The empty list is typed this way.
    held = np.zeros((len(need), 2), np.int64)  # each job's part of `spans`
    for event in events:
        job = event % len(need)
        if event < len(need):
            for _, low, high in spans[held[job, 0] : held[job, 1]]:
                _release(gaps, low, high)
            continue
        held[job, 0], missing = len(spans), need[job]
        while missing:
            low, high = _take(gaps, missing)
            spans.append((job, low, high))
            missing -= high - low
        held[job, 1] = len(spans)
    return np.array(spans, np.int64)


@kernel
def _take(gaps: list[tuple[int, int]], wanted: int) -> tuple[int, int]:
    """Take nodes from the first gap that is long enough, or else all of the longest."""
    best, length = 0, 0
    for index, (low, high) in enumerate(gaps):
        if high - low > length:
            best, length = index, min(high - low, wanted)
            if length == wanted:
                break
    low, high = gaps[best]
    if low + length == high:
        gaps.pop(best)
    else:
        gaps[best] = (low + length, high)
    return low, low + length


@kernel
def _release(gaps: list[tuple[int, int]], low: int, high: int) -> None:
    """Gaps stay in order, and those that touch are joined."""
    index = 0
    while index < len(gaps) and gaps[index][0] < low:
        index += 1
    if index < len(gaps) and gaps[index][0] == high:
        high = gaps.pop(index)[1]
    if index > 0 and gaps[index - 1][1] == low:
        gaps[index - 1] = (gaps[index - 1][0], high)
    else:
        gaps.insert(index, (low, high))
