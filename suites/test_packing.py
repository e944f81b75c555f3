"""Packing pods: each policy on each list, and FGD's claim on other seeds.

A case measures `schedbench.pack(name, policy)`. Where the authors archived the same runs, it must
also have their mean allocations. The stage `packing-archive` checks every point of those runs.
"""

import pytest


@pytest.mark.suite("packing")
def test_packing(case, benchmark, measure, assert_recorded):
    assert_recorded(case, benchmark.pedantic(measure, (case,)), rel=2e-9)


@pytest.mark.suite("fgd")
def test_fgd(case, benchmark, measure, assert_recorded):
    assert_recorded(case, benchmark.pedantic(measure, (case,)), rel=2e-9)
