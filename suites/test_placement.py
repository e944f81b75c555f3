"""Every placement instance under every method and GA variant of params.yaml."""

import pytest


@pytest.mark.suite("placement")
def test_placement(case, assert_recorded):
    assert_recorded(case)
