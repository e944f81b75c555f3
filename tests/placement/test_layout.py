import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from schedbench.kernels.jit import kernel
from schedbench.placement.layout import added_cost, empty_layout, restore, total_cost
from schedbench.placement.local_search import move_change, swap_change
from schedbench.placement.problem import as_problem
from tests.placement import plain


@kernel
def rearrange(problem, layout, genome):
    restore(problem, layout, genome)


@kernel
def price_adding(problem, layout, task, node):
    return added_cost(problem, layout, task, node)


@kernel
def price_changes(problem, layout, task, node, other):
    return move_change(problem, layout, task, node), swap_change(problem, layout, task, other)


def genomes(instance, lowest):
    tasks = len(instance.job())
    return st.lists(st.integers(lowest, len(instance.nodes) - 1), min_size=tasks, max_size=tasks)


def close_to(value):
    return pytest.approx(value, abs=1e-8)


@given(plain.instances(), st.data())
def test_running_cost_equals_cost_from_scratch(instance, data):
    problem = as_problem(instance)
    layout = empty_layout(problem)
    for _ in range(3):
        genome = data.draw(genomes(instance, lowest=-1))
        rearrange(problem, layout, np.array(genome))
        assert total_cost(problem, layout) == close_to(plain.cost(instance, genome))
        assert (layout.room >= 0).all() == plain.within_capacity(instance, genome)


@given(plain.instances(), st.data())
def test_adding_moving_and_swapping_are_priced_as_from_scratch(instance, data):
    problem = as_problem(instance)
    layout = empty_layout(problem)
    genome = data.draw(genomes(instance, lowest=0))
    task, other = (data.draw(st.integers(0, len(genome) - 1)) for _ in range(2))
    node = data.draw(st.integers(0, len(instance.nodes) - 1))
    without, moved = plain.changed(genome, task, -1), plain.changed(genome, task, node)
    swapped = plain.changed(plain.changed(genome, task, genome[other]), other, genome[task])

    rearrange(problem, layout, np.array(without))
    added = plain.cost(instance, moved) - plain.cost(instance, without)
    assert price_adding(problem, layout, task, node) == close_to(added)

    rearrange(problem, layout, np.array(genome))
    changes = [plain.cost(instance, g) - plain.cost(instance, genome) for g in (moved, swapped)]
    assert list(price_changes(problem, layout, task, node, other)) == close_to(changes)
