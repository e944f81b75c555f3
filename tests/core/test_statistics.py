import numpy as np
import pytest
from scipy import stats

from schedbench import SchedbenchError, load_trace, simulate
from schedbench.core.statistics import (
    Interval,
    blocks_of,
    combined_ratio,
    mean_interval,
    paired_ratio,
)
from schedbench.reporting.wording import interval, verdict
from schedbench.traces.log import WEEK
from tests.batch.made_up import trace_of


def test_pairing_sees_a_steady_gain_through_wild_blocks():
    baseline = np.random.RandomState(0).lognormal(0, 2, 40)
    assert paired_ratio(0.9 * baseline, baseline) == pytest.approx((0.9, 0.9, 0.9))


@pytest.mark.parametrize("traces", [1, 4])
def test_the_interval_holds_the_truth_about_95_times_in_100(traces):
    random = np.random.RandomState(0)
    intervals = [combined_ratio(list(random.gamma(2, size=(traces, 2, 60)))) for _ in range(500)]
    assert 0.93 <= np.mean([each.side() == 0 for each in intervals]) <= 0.98


def verdict_share(trace, jobs, policies, windows=200):
    random, verdicts = np.random.RandomState(jobs), []
    for number in range(windows):
        window = trace.window(random.randint(len(trace) - jobs), jobs)
        runs = (simulate(window, p, seed=2 * number + n) for n, p in enumerate(policies))
        totals = [np.bincount(blocks_of(window), run.bsld) for run in runs]
        verdicts.append(paired_ratio(*totals).side() != 0)
    return np.mean(verdicts)


@pytest.mark.parametrize("jobs", [250, 500, 1000, 2000, 8000])
def test_two_seeds_of_random_get_a_verdict_about_5_times_in_100(jobs):
    shares = [verdict_share(load_trace("synthetic"), jobs, ("random", "random"))]
    for name in ("KTH-SP2-1996-2.1-cln", "CTC-SP2-1996-3.1-cln", "SDSC-SP2-1998-4.2-cln"):
        try:
            shares.append(verdict_share(load_trace(name, "blind"), jobs, ("random", "random")))
        except SchedbenchError:
            continue
    # Two standard errors above 5%, for this many windows.
    assert np.mean(shares) <= 0.05 + 2 * (0.05 * 0.95 / (200 * len(shares))) ** 0.5


def test_a_true_difference_still_gets_its_verdict():
    assert verdict_share(load_trace("synthetic"), 8000, ("sjf", "fcfs"), windows=30) >= 0.8


def test_a_mean_of_independent_values_has_students_interval():
    values = np.random.RandomState(0).normal(size=7)
    assert mean_interval(values)[1:] == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


def test_blocks_that_move_together_widen_the_interval():
    slow_wave = np.sin(np.arange(40) / 4)
    assert mean_interval(slow_wave, in_order=True).high > 2 * mean_interval(slow_wave).high


def test_traces_combine_by_geometric_mean():
    ones = np.ones(8)
    assert combined_ratio([(4 * ones, ones), (ones, ones)]).value == pytest.approx(2)


def test_a_few_blocks_give_no_interval():
    assert paired_ratio([1, 2], [2, 4]) == (0.5, None, None)


def test_blocks_are_the_weeks_that_have_jobs():
    submits = [0, 5, *range(2 * WEEK, 12 * WEEK, WEEK)]
    assert blocks_of(trace_of([(s, 1, 1, 1) for s in submits], 1)).tolist() == [0, *range(11)]


@pytest.mark.parametrize(
    ("ends", "text", "judged"),
    [
        ((1.002, 1.0004, 1.004), "1.0020 (1.0004 to 1.0040)", "worse"),
        ((0.9, 0.8, 0.9996), "0.9000 (0.8000 to 0.9996)", "better"),
        ((0.61, 0.55, 0.7), "0.61 (0.55 to 0.70)", "better"),
        ((1.11, 1.08, 1.14), "1.11 (1.08 to 1.14)", "worse"),
    ],
)
def test_the_digits_bear_the_verdict_out(ends, text, judged):
    assert (interval(Interval(*ends)), verdict(Interval(*ends))) == (text, judged)
