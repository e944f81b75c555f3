"""The members of a genetic algorithm, and the choice of parents among them."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from schedbench.arrays import Bools, Floats, Ints

TOURNAMENT = 3


class Population(NamedTuple):
    genomes: Ints  # [member, task] the task's node
    costs: Floats  # [member]
    barred: Bools  # [member, node] where the classic operators may put nothing

    def take(self, members: Ints) -> "Population":
        return Population(self.genomes[members], self.costs[members], self.barred[members])

    def joined(self, other: "Population") -> "Population":
        return Population._make(np.concatenate(pair) for pair in zip(self, other, strict=True))

    def best(self, members: int) -> "Population":
        """The cheapest few, with each cost taken once so that copies do not crowd others out."""
        return self.take(np.unique(self.costs, return_index=True)[1][:members])


class Brood(NamedTuple):
    """Copies of parents, and what is to be done to each."""

    children: Population
    mates: Ints  # [child, task] the other parent's genome
    crosses: Bools  # [child]
    mutates: Bools  # [child]


def choose_parents(
    population: Population, size: int, crossover_rate: float, mutation_rate: float, rng: Generator
) -> Brood:
    return Brood(
        children=population.take(_tournaments(population.costs, size, rng)),
        mates=population.genomes[_tournaments(population.costs, size, rng)],
        crosses=rng.random(size) < crossover_rate,
        mutates=rng.random(size) < mutation_rate,
    )


def _tournaments(costs: Floats, winners: int, rng: Generator) -> Ints:
    entrants = (rng.random((winners, TOURNAMENT)) * len(costs)).astype(np.int64)
    return entrants[np.arange(winners), costs[entrants].argmin(axis=1)]
