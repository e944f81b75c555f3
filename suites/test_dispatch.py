"""Every dispatcher at every load and cluster shape of params.yaml."""

import pytest


@pytest.mark.suite("dispatch")
def test_dispatch(case, assert_recorded):
    assert_recorded(case)
