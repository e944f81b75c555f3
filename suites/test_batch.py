"""Every scheduler under `batch` in params.yaml, on every whole trace under `traces`.

A case measures `simulate(trace, **options)` on the trace and on each `trace.shaken(seed)`, and
checks that each schedule is possible.
Its record is in recorded/batch/TRACE.json.
"""

import pytest


@pytest.mark.suite("batch")
def test_batch(case, benchmark, measure, assert_recorded):
    values = benchmark.pedantic(measure, (case,))

    # Counts, waits and the hash of all start times must be equal. Only sums of floats may differ.
    assert_recorded(case, values, rel=2e-9)
