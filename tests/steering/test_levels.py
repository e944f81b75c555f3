"""From scores to levels."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from schedbench import SchedbenchError
from schedbench.slurm.rules import values_of
from schedbench.steering.levels import MOST_FACTOR, relevel, step_for

SCORES = st.sampled_from([np.nan, -np.inf, np.inf, *map(float, range(8))])


@given(st.lists(st.tuples(SCORES, st.integers(-1, 30)), max_size=25), st.integers(1, 40))
def test_levels_fall_as_scores_rise_and_then_stay(jobs, top):
    scores, levels = np.array([s for s, _ in jobs], float), np.array([n for _, n in jobs], int)
    before = levels.copy()

    changes = relevel(scores, levels, top, 100)

    order = sorted(np.flatnonzero(scores == scores), key=lambda job: scores[job])[:top]
    assert all(a > b for a, b in pairwise([top + 1, *levels[order], 0]))
    assert not np.delete(levels, np.array(order, int)).any()
    assert changes == np.sum(levels != before)
    assert relevel(scores, levels, top, 100) == 0


def test_a_new_job_moves_few_of_the_200_that_wait():
    random, scores, levels, updates = np.random.RandomState(0), np.zeros(0), np.zeros(0, int), 0
    for step in range(2000):
        kept = np.argsort(scores)[len(scores) >= 200 :]
        scores = np.append(scores[kept], step + 100 * random.rand())
        levels = np.append(levels[kept], 0)
        updates += relevel(scores, levels, 2**17, 300)
    assert updates / 2000 < 10


def test_a_small_budget_goes_to_the_front_of_the_queue():
    levels = np.array([95, 0, 0, 0, 0])
    assert relevel(np.array([np.nan, 4, 3, 2, 1]), levels, 100, 3) == 3
    assert levels[4] > levels[3] > 0 == levels[:3].max()


def test_a_step_is_above_slurms_own_priorities_and_leaves_room():
    values = values_of({}, {}) | {"PriorityWeightAge": 30_000, "PriorityWeightTRES": {"cpu": 3000}}
    assert (step_for(values, 0), step_for(values, 2**16)) == (2**16, 2**17)
    with pytest.raises(SchedbenchError, match="too little room"):
        step_for(values, MOST_FACTOR / 10)
