"""Each test runs once for every case of its section in params.yaml, and is skipped without one."""

import pytest


@pytest.mark.suite("batch")
def test_batch(case, assert_recorded):
    assert_recorded(case)


@pytest.mark.suite("learning")
def test_learning(case, assert_recorded):
    assert_recorded(case)


@pytest.mark.suite("placement")
def test_placement(case, assert_recorded):
    assert_recorded(case)


@pytest.mark.suite("dispatch")
def test_dispatch(case, assert_recorded):
    assert_recorded(case)
