"""Every trace under every scheduler of params.yaml."""

import pytest


@pytest.mark.suite("batch")
def test_batch(case, assert_recorded):
    assert_recorded(case)
