"""Results that other people published, or that other programs gave."""

import pytest


@pytest.mark.suite("rlscheduler")
def test_rlscheduler(case, assert_recorded):
    assert_recorded(case)


@pytest.mark.suite("sc15")
def test_sc15(case, assert_recorded):
    assert_recorded(case)


@pytest.mark.suite("simulators")
def test_simulators(case, assert_recorded):
    assert_recorded(case)
