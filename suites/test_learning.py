"""The committed weights, on the jobs that test them."""

import pytest


@pytest.mark.suite("learning")
def test_learning(case, assert_recorded):
    assert_recorded(case)
