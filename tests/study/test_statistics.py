import numpy as np
import pytest

from schedbench.study.statistics import WEEK, blocks_of, combined_ratio, paired_ratio
from tests.batch.made_up import trace_of


def test_pairing_sees_a_steady_gain_through_wild_blocks():
    baseline = np.random.RandomState(0).lognormal(0, 2, 40)
    assert paired_ratio(0.9 * baseline, baseline) == pytest.approx((0.9, 0.9, 0.9))


def test_the_interval_holds_the_truth_about_95_times_in_100():
    random = np.random.RandomState(0)
    intervals = [paired_ratio(*random.gamma(2, size=(2, 60))) for _ in range(200)]
    assert 0.89 <= np.mean([each.side() == 0 for each in intervals]) <= 0.99


def test_traces_combine_by_geometric_mean():
    ones = np.ones(8)
    assert combined_ratio([(4 * ones, ones), (ones, ones)]).value == pytest.approx(2)


def test_a_few_blocks_give_no_interval():
    assert paired_ratio([1, 2], [2, 4]) == (0.5, None, None)


def test_blocks_are_the_weeks_that_have_jobs():
    submits = [0, 5, *range(2 * WEEK, 12 * WEEK, WEEK)]
    assert blocks_of(trace_of([(s, 1, 1, 1) for s in submits], 1)).tolist() == [0, *range(11)]
