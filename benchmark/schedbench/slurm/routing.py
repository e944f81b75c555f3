"""Where jobs are sent: to several partitions at once, or elsewhere by a what-if."""

from dataclasses import replace

import numpy as np

from schedbench.arrays import Bools
from schedbench.errors import SchedbenchError
from schedbench.slurm.config import Config, Move
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.submit_line import option


def routed(jobs: SiteJobs, config: Config) -> SiteJobs:
    """The jobs, followed by a twin for each further partition that one names.

    `head` is the row of the job that a row belongs to, and `twin` the next such row in a ring.
    """
    names, columns = [*config.partitions, *(config.qos or ())], dict(jobs.columns)
    codes = {name: len(jobs.texts) - 1 + place for place, name in enumerate(names)}
    is_placed = jobs.pinned.copy()
    for move in config.moves:
        goal, own = "QOS" if move.to == "qos" else move.to, moved_by(move, jobs) & ~jobs.pinned
        columns[goal] = np.where(own, codes[move.target], columns.get(goal, jobs[goal]))
        is_placed |= own & (goal == "partition")
    several = ~is_placed & (
        jobs.having("SubmitLine", "--partition") | jobs.having("partition", ",")
    )
    heads, places, ring, twin = list[int](), list[int](), list[int](), np.arange(len(jobs))
    for row in np.flatnonzero(several).tolist():
        used, *listed = jobs.texts[jobs["partition"][row]].split(",")
        asked = option(jobs.texts[jobs["SubmitLine"][row]], "partition").split(",")
        listed = listed or (asked if used in asked else [])  # An operator may have moved it.
        if others := [n for n in dict.fromkeys(listed) if n != used and n in config.partitions]:
            twin[row] = first = len(jobs) + len(heads)
            ring += [*range(first + 1, first + len(others)), row]
            heads += [row] * len(others)
            places += [codes[name] for name in others]
    rows = np.append(np.arange(len(jobs)), heads).astype(np.int64)
    if heads:
        columns = {name: column[rows] for name, column in columns.items()}
        columns["partition"][len(jobs) :], columns["counted"][len(jobs) :] = places, 0
    columns |= {"head": rows, "twin": np.append(twin, ring).astype(np.int64)}
    return replace(jobs, columns=columns, texts=[*jobs.texts[:-1], *names, ""])


def moved_by(move: Move, jobs: SiteJobs) -> Bools:
    column, owner = "group" if move.kind == "account" else move.kind, move.owner.lower()
    own = jobs.numbers(column, lambda name: name.partition(",")[0].lower() == owner) > 0
    if jobs.counted.any() and not own.any():
        raise SchedbenchError(f"no job belongs to {move.kind} {move.owner}. Check the name.")
    return own
