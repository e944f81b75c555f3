import numpy as np
import pytest
from scipy import stats

from schedbench.errors import SchedbenchError
from schedbench.traces import lublin
from schedbench.traces.loading import load_trace
from schedbench.traces.protocols import PROTOCOLS
from schedbench.traces.sources import fetch_trace
from schedbench.traces.synthetic import ROUND_REQUESTS, synthetic_trace
from tests.traces.samples import contents, real_trace


@pytest.fixture(scope="module")
def model():
    random = np.random.RandomState(0)
    width = lublin.draw_widths(random, 100_000, 256)
    run = lublin.draw_run_times(random, width)
    submit = lublin.follow_the_day(np.cumsum(lublin.draw_gaps(random, 100_000)))
    return width, run, np.diff(submit)


def test_the_model_matches_a_file_from_the_authors_generator(model):
    reference = real_trace("lublin_256")
    columns = reference.width, reference.run, np.diff(reference.submit)
    for ours, theirs in zip(model, columns, strict=True):
        assert stats.ks_2samp(ours, theirs, method="asymp").statistic < 0.02


def test_serial_jobs_follow_the_published_mixture(model):
    width, run, _ = model
    seconds = np.array([3, 10, 100, 1000, 10_000, 30_000])
    short, long = stats.gamma(4.2, scale=0.94), stats.gamma(312, scale=0.03)
    share = 0.78 - 0.0054
    below = share * short.cdf(np.log(seconds)) + (1 - share) * long.cdf(np.log(seconds))
    assert np.mean(width == 1) == pytest.approx(0.244, abs=0.005)
    assert np.mean(run[width == 1, None] < seconds, axis=0) == pytest.approx(below, abs=0.01)


def test_the_daily_cycle_has_the_gammas_mass():
    gamma, expected = stats.gamma(8.1737, scale=3.9631), np.zeros(48)
    for i in range(11, 59):
        expected[(i - 1) % 48] = gamma.cdf(i + 0.5) - gamma.cdf(i - 0.5)
    expected /= expected.mean()
    assert lublin.slot_weights() == pytest.approx(expected, rel=1e-5)
    arrivals = np.bincount(lublin.follow_the_day(np.arange(86_400)) // 1800)
    assert arrivals / 1800 == pytest.approx(expected, abs=0.001)


def test_the_built_in_jobs_never_change():
    assert fetch_trace("synthetic") == (
        None,
        "5e4ba2bad13ff479ccbb0e206dbe5dcf481c38c4909e2088da3e0f9c8ba72082",
    )


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_protocol_keeps_the_same_jobs(protocol):
    trace = load_trace("synthetic", protocol)
    assert (trace.name, len(trace), trace.procs) == ("synthetic", 30_000, 256)
    assert contents(trace) == contents(synthetic_trace())
    assert not any(trace.cleaning.values())


@pytest.mark.parametrize(("procs", "load"), [(1, 0.5), (100, 0.9), (4096, 1.2)])
def test_other_sizes_reach_their_load(procs, load):
    trace = synthetic_trace(20_000, procs=procs, load=load, seed=3)
    assert (len(trace), trace.procs) == (20_000, procs)
    assert trace.load == pytest.approx(load, rel=0.01)
    assert trace.name.startswith("synthetic-")


def test_users_repeat_jobs_and_ask_for_round_times():
    trace = synthetic_trace()
    assert np.isin(trace.estimate, ROUND_REQUESTS).all()
    assert (trace.estimate >= trace.run).all()
    log_run = np.log(trace.run[trace.user == 1])
    assert np.corrcoef(log_run[1:], log_run[:-1])[0, 1] > 0.5


@pytest.mark.parametrize(
    "options", [{"jobs": 0}, {"procs": 0}, {"load": float("nan")}, {"seed": -1}, {"load": 0.001}]
)
def test_impossible_requests_are_refused(options):
    with pytest.raises(SchedbenchError, match=next(iter(options))):
        synthetic_trace(**options)
