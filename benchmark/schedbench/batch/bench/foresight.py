"""Whether a method knows run times before it could have seen them, however it looks jobs up.

Accuracy cannot tell: a forest that was fitted to the test jobs may be less accurate than an
honest average. So the method runs on a decoy, a copy of the jobs in which the run times are
shuffled among jobs of one width and request. Nothing in the decoy's past says which of two such
jobs really ran longer. A method that can tell all the same has seen them before.
"""

import math
from dataclasses import replace

import numpy as np

from schedbench.arrays import Ints
from schedbench.batch.simulation import run
from schedbench.batch.spec import Scheduler
from schedbench.traces.trace import Trace

# The share of pairs that a method may put in their true order; guessing gets a half. Twins are
# jobs that differ only in when they came. The comments give the most that we have seen an honest
# predictor reach on a large sample, from averages to boosted trees trained on the familiar logs.
TWINS_ON_THE_DECOY = 0.6  # 0.57
SAME_SHAPE_ON_THE_DECOY = 0.75  # 0.57, and a method may know a familiar log's users
TWINS_AS_RECORDED = 0.8  # 0.71. This is for a method that looks jobs up by earlier run times.
OVERTAKES_ON_THE_DECOY = 0.75
_PAIRS_OF_A_KIND = 8  # so that one user's thousands of like jobs do not decide
_MARGIN = 3  # standard errors


def has_foresight(jobs: Trace, scheduler: Scheduler) -> bool:
    # Trials let twins overtake each other by the thousand, which would hide the method's own part.
    scheduler, random = replace(scheduler, trial=0), np.random.RandomState(0)
    shapes = _kinds(jobs.width, jobs.estimate)
    twins = _kinds(shapes, jobs.user, jobs.group, jobs.executable, jobs.memory, jobs.queue)
    shuffled = np.empty_like(jobs.run)
    shuffled[np.argsort(shapes, kind="stable")] = jobs.run[_mixed_within(shapes, random)]
    decoy = run(replace(jobs, run=shuffled, _source=None, _offset=0), scheduler)

    def foresees(guesses: Ints | None, kinds: Ints, allowed: float) -> bool:
        order = _mixed_within(kinds, random)
        pairs = order[:-1:2], order[1::2]
        return guesses is not None and _orders(guesses, jobs.run, kinds, *pairs, allowed)

    # A policy or a whole scheduler shows what it knows by letting a twin overtake an older one.
    order = np.argsort(twins, kind="stable")
    overtaken = np.flatnonzero(decoy.start[order[1:]] < decoy.start[order[:-1]])
    overtakes = order[overtaken], order[overtaken + 1]
    return (
        _orders(decoy.start, jobs.run, twins, *overtakes, OVERTAKES_ON_THE_DECOY)
        or foresees(decoy.predictions, twins, TWINS_ON_THE_DECOY)
        or foresees(decoy.predictions, shapes, SAME_SHAPE_ON_THE_DECOY)
        or (
            scheduler.is_own("estimates")
            and foresees(run(jobs, scheduler).predictions, twins, TWINS_AS_RECORDED)
        )
    )


def _kinds(*columns: Ints) -> Ints:
    """A number for each job, which is the same for jobs that agree in all these columns."""
    order, kinds = np.lexsort(columns), np.zeros(len(columns[0]), np.int64)
    kinds[order[1:]] = np.cumsum(np.diff(np.array(columns)[:, order]).any(axis=0))
    return kinds


def _mixed_within(kinds: Ints, random: np.random.RandomState) -> Ints:
    """The jobs' rows, kind by kind, and in a random order within each kind."""
    return np.lexsort((random.permutation(len(kinds)), kinds))


def _orders(guesses: Ints, runs: Ints, kinds: Ints, a: Ints, b: Ints, allowed: float) -> bool:
    """Whether clearly more than the `allowed` share of the pairs (a, b) are guessed in order.

    The pairs come kind by kind. One counts if it is of one kind, and one job ran twice as long.
    """
    counts = (kinds[a] == kinds[b]) & ((runs[a] >= 2 * runs[b]) | (runs[b] >= 2 * runs[a]))
    a, b = a[counts], b[counts]
    early = np.arange(len(a)) - np.searchsorted(kinds[a], kinds[a]) < _PAIRS_OF_A_KIND
    signs = (np.sign(guesses[a] - guesses[b]) * np.sign(runs[a] - runs[b]))[early]
    right, guessed = np.sum(signs > 0), np.count_nonzero(signs)
    return bool(right > allowed * guessed + _MARGIN * math.sqrt(guessed) / 2)
