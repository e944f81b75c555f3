from itertools import groupby

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from schedbench import simulate, trace_from_frame
from schedbench.batch.allocation import allocate

PROCS = 12
JOBS = st.lists(
    st.tuples(st.integers(0, 20), st.integers(1, 15), st.integers(1, 7)), min_size=1, max_size=40
)


def slow_allocation(schedule):
    free_at, nodes = [0] * PROCS, {}
    for job in sorted(range(len(schedule.trace)), key=schedule.start.__getitem__):
        nodes[job] = []
        while missing := schedule.trace.width[job] - len(nodes[job]):
            runs = groupby(range(PROCS), lambda n, now=schedule.start[job]: free_at[n] <= now)
            for node in max((list(run)[:missing] for free, run in runs if free), key=len):
                free_at[node] = schedule.end[job]
                nodes[job].append(node)
    return sorted((job, node) for job in nodes for node in nodes[job])


@given(JOBS)
def test_allocation_agrees_with_a_node_by_node_version(jobs):
    frame = pd.DataFrame(jobs, columns=["submit", "run", "width"])
    schedule = simulate(trace_from_frame(frame, procs=PROCS))
    spans = zip(*allocate(schedule), strict=True)
    found = [(job, node) for job, low, high in spans for node in range(low, high)]
    assert found == slow_allocation(schedule)
