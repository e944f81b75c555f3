"""Playing one episode in every slot of a batch, and keeping the decisions."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Floats32, Ints
from schedbench.learning.envs.episodes import PLAYING, Episodes, Window


class Rollout(NamedTuple):
    """Steps with a single choice teach nothing, and empty rows say nothing: neither is here."""

    # By row, with the rows of each decision together:
    rows: Floats32
    scores: Floats32
    # By decision, in the order they were made:
    choices: Ints  # how many rows it has
    pick: Ints
    episode: Ints
    time: Ints
    steps: int  # with those left out


def play(
    episodes: Episodes,
    windows: Sequence[Window],
    score: Callable[[Floats32], Floats32],
    rng: np.random.Generator,
) -> Rollout:
    """Pick rows by the softmax of their scores."""
    for index, window in enumerate(windows):
        episodes.begin(index, window)
    slots, shape = episodes.slots, episodes.masks.shape
    picks, table = np.zeros(episodes.count, np.int64), np.zeros(shape, np.float32)
    record, steps = [], 0
    takes_scores = episodes.takes_scores
    while True:
        observations = episodes.step({"row": picks, "scores": table} if takes_scores else picks)
        playing = int(np.count_nonzero(slots["phase"] == PLAYING))
        if not playing:
            break
        steps += playing
        deciding = np.flatnonzero(slots["rows"] > 1)
        choices = slots["rows"][deciding]
        cells = spans(deciding * episodes.rows, choices)
        rows = observations.reshape(table.size, -1).take(cells, axis=0)
        table.flat[cells] = scores = score(rows) if len(rows) else np.zeros(0, np.float32)
        # The highest of the scores, each plus Gumbel noise, is a draw from their softmax.
        noisy = np.full(shape, -np.inf, np.float32)
        noisy.flat[cells] = scores - np.log(rng.standard_exponential(len(cells)))
        picks = noisy.argmax(axis=1)
        record.append((rows, scores, choices, picks[deciding], deciding, slots["now"][deciding]))
    return Rollout._make([*map(np.concatenate, zip(*record, strict=True)), steps])


def spans(firsts: Ints, lengths: Ints) -> Ints:
    """The ranges from each of `firsts`, joined."""
    return np.repeat(firsts - starts_of(lengths), lengths) + np.arange(lengths.sum())


def starts_of(lengths: Ints) -> Ints:
    return np.cumsum(lengths) - lengths
