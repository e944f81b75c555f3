"""A method hears the news of a machine, and in each round it sets the waiting jobs' levels."""

from typing import NamedTuple

from schedbench.arrays import Ints, Records
from schedbench.batch.follower import Follower, score, take, waiting_job
from schedbench.core.news import ROUND
from schedbench.kernels.jit import lean_kernel
from schedbench.steering.levels import MOST_FACTOR, relevel


class Steered(NamedTuple):
    follower: Follower
    news: Records
    factors: Ints  # by job
    levels: Ints  # scratch space
    step: int
    budget: int  # of updates in a round


@lean_kernel
def hear(steered: Steered, index: int) -> float:
    """Take in one piece of news. Returns a job's estimate, or the number of a round's updates."""
    follower, news, step = steered.follower, steered.news[index], steered.step
    if news.kind != ROUND:
        return float(take(follower, news))
    count = score(follower, news)
    levels = steered.levels[:count]
    for place in range(count):
        levels[place] = steered.factors[waiting_job(follower, place)] // step
    changes = relevel(follower.scores[:count], levels, MOST_FACTOR // step, steered.budget)
    for place in range(count):
        steered.factors[waiting_job(follower, place)] = levels[place] * step
    return float(changes)


@lean_kernel
def score_after(follower: Follower, news: Records, jobs: Ints) -> int:
    """Take in all the news, of which the last is a round. Lists and counts the waiting jobs."""
    for index in range(len(news) - 1):
        take(follower, news[index])
    count = score(follower, news[len(news) - 1])
    for place in range(count):
        jobs[place] = waiting_job(follower, place)
    return count
