"""Checking a packing against the rules, with none of the engine's code."""

import numpy as np

from schedbench.arrays import Ints
from schedbench.errors import SchedbenchError
from schedbench.kernels.layout import NONE
from schedbench.packing.run import Packed
from schedbench.packing.workload import WHOLE


def check_packing(packed: Packed) -> None:
    """Raise unless each placed pod has what it asked for, no node is overfilled, and no dropped
    pod would have fitted. Nodes only fill, so the first drop of each kind stands for them all."""
    workload, nodes = packed.workload, packed.nodes
    machines, kinds = workload.machines, workload.kind_of[packed.pods]
    pods, placed, gpus = workload.kinds[kinds], nodes != NONE, np.arange(machines["gpus"].max())
    bits = packed.gpus[:, None] >> gpus & 1
    needs = np.column_stack([pods["cpu"], pods["memory"], bits * pods["milli"][:, None]])
    free = np.column_stack(
        [machines["cpu"], machines["memory"], WHOLE * (gpus < machines["gpus"][:, None])]
    )

    def refuse(turns: Ints, problem: str) -> None:
        if len(turns):
            name = workload.pods[packed.pods[turns[0]]].name
            raise SchedbenchError(f"Arrival {turns[0]:,}, the pod {name}, {problem}.")

    refuse(
        np.flatnonzero(placed & (bits.sum(axis=1) != pods["gpus"])), "has too few GPUs or too many"
    )
    allowed = workload.allowed[pods["spec"], machines["model"][nodes]]
    refuse(np.flatnonzero(placed & ~allowed), "is on a model that it does not allow")
    dropped, done = np.flatnonzero(~placed), 0
    for turn in [*np.sort(dropped[np.unique(kinds[dropped], return_index=True)[1]]), len(nodes)]:
        rows = done + np.flatnonzero(placed[done:turn])
        np.subtract.at(free, nodes[rows], needs[rows])
        refuse(rows[(free[nodes[rows]] < 0).any(axis=1)][::-1], "is on a node that is overfilled")
        if (done := turn) < len(nodes):
            pod = pods[turn]
            fit = (free[:, 0] >= pod["cpu"]) & (free[:, 1] >= pod["memory"])
            fit &= np.count_nonzero(free[:, 2:] >= pod["milli"], axis=1) >= pod["gpus"]
            fit &= workload.allowed[pod["spec"], machines["model"]]
            refuse(np.array([turn])[: int(fit.any())], "was dropped although it fitted")
