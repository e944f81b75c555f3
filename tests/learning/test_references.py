import pytest

from schedbench import SchedbenchError, load_trace, simulate
from schedbench.batch.spec import Scheduler
from schedbench.learning.references import window_references


@pytest.mark.parametrize(
    ("protocol", "rules"),
    [
        ("rlscheduler", {"backfill": "none"}),
        ("rlscheduler", {"backfill": "shadow"}),
        ("rlscheduler", {"backfill": "shadow", "warm_start": True, "seed": 3}),
        ("standard", {"backfill": "easy"}),
    ],
)
def test_each_reference_is_a_simulation_of_its_window(protocol, rules):
    trace = load_trace("synthetic", protocol).window(500, 160)
    expected = [
        simulate(trace.window(start, 64), "sjf", **rules).metrics.mean_bsld for start in range(97)
    ]
    references = window_references(trace, Scheduler(policy="f1", **rules), jobs=64)
    assert references.tolist() == pytest.approx(expected, rel=1e-12)


def test_a_window_longer_than_the_trace_is_refused():
    with pytest.raises(SchedbenchError, match="does not fit"):
        window_references(load_trace("synthetic", "rlscheduler").window(0, 100), Scheduler())
