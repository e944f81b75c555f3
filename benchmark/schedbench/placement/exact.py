"""The proven optimum for one-GPU tasks, by a dynamic program up the tree.

Every pair would cost the cross-domain price, less a saving for each group that holds both its
ends. A group with p servers and w workers holds p w pairs, so the most that a subtree can save
depends on (p, w) alone, and a parent's table is the max-plus convolution of its children's.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.errors import SchedbenchError
from schedbench.kernels.jit import kernel
from schedbench.placement.problem import CROSS_DOMAIN, GPUS, NODE, PS, WORKER, Problem

MAX_STEPS = 2 * 10**10
MAX_CELLS = 5 * 10**7


class _Group(NamedTuple):
    level: int
    first_node: int
    gpus: int
    children: list["_Group"]


class _Solved(NamedTuple):
    group: _Group
    saving: Floats  # [p, w] -inf where they do not fit
    children: list["_Solved"]
    before: list[Floats]  # [child] the table of the children before it


def optimal_nodes(problem: Problem) -> Ints:
    """The node of each task in a placement of least network cost."""
    root = _tree(problem, np.flatnonzero(problem.free[:, GPUS]).tolist(), CROSS_DOMAIN)
    steps, cells = _work(problem, root)
    if steps > MAX_STEPS or cells > MAX_CELLS:
        raise SchedbenchError(
            f"This instance is too large for 'exact': it takes {steps:.1e} steps over {cells:.1e} "
            f"table cells, and the limits are {MAX_STEPS:.0e} and {MAX_CELLS:.0e} (about 500 tasks "
            "on 1,500 nodes). Use the method 'ga'."
        )
    placed = np.zeros((len(problem.free), 2), np.int64)
    _trace_back(_solve(problem, root), *problem.role_total, placed)
    node_of = np.empty_like(problem.role)
    for role in (PS, WORKER):
        node_of[problem.role == role] = np.repeat(np.arange(len(placed)), placed[:, role])
    return node_of


def _tree(problem: Problem, nodes: list[int], level: int) -> _Group:
    if level == NODE:
        return _Group(level, nodes[0], int(problem.free[nodes[0], GPUS]), [])
    members: dict[int, list[int]] = {}
    for node in nodes:
        members.setdefault(problem.group[node, level - 1], []).append(node)
    children = [_tree(problem, part, level - 1) for part in members.values()]
    return _Group(level, nodes[0], sum(child.gpus for child in children), children)


def _shape(problem: Problem, gpus: int) -> tuple[int, int]:
    return min(problem.role_total[PS], gpus) + 1, min(problem.role_total[WORKER], gpus) + 1


def _work(problem: Problem, group: _Group) -> tuple[int, int]:
    """Upper bounds on the additions that `_solve` makes, and on the cells that it keeps."""
    steps, cells, gpus = 0, prod(_shape(problem, group.gpus)), 0
    for child in group.children:
        child_steps, child_cells = _work(problem, child)
        before = prod(_shape(problem, gpus))
        steps += child_steps + before * prod(_shape(problem, child.gpus))
        cells += child_cells + before
        gpus += child.gpus
    return steps, cells


def _solve(problem: Problem, group: _Group) -> _Solved:
    children = [_solve(problem, child) for child in group.children]
    ps, workers = np.indices(_shape(problem, group.gpus), sparse=True)
    tables, gpus = [np.zeros((1, 1))], 0
    for child in children:
        gpus += child.group.gpus
        tables.append(np.full(_shape(problem, gpus), -np.inf))
        _convolve(tables[-2], child.saving, tables[-1])
    saving = tables.pop() if children else np.where(ps + workers <= group.gpus, 0.0, -np.inf)
    if group.level != CROSS_DOMAIN:
        per_pair = problem.pair_cost[group.level + 1] - problem.pair_cost[group.level]
        saving += per_pair * (ps * workers)
    return _Solved(group, saving, children, tables)


@kernel
def _convolve(left: Floats, right: Floats, best: Floats) -> None:
    for ps in range(right.shape[0]):
        for workers in range(right.shape[1]):
            saving = right[ps, workers]
            if saving == -np.inf:
                break
            for more_ps in range(min(left.shape[0], best.shape[0] - ps)):
                source, target = left[more_ps], best[ps + more_ps, workers:]
                for more_workers in range(min(len(source), len(target))):
                    target[more_workers] = max(target[more_workers], source[more_workers] + saving)


def _trace_back(solved: _Solved, ps: int, workers: int, placed: Ints) -> None:
    """Share out the tasks among the children as the best saving did, from the last to the first."""
    if not solved.children:
        placed[solved.group.first_node] = ps, workers
        return
    for child, before in zip(solved.children[::-1], solved.before[::-1], strict=True):
        its_ps, its_workers = (
            np.arange(max(total - others + 1, 0), min(total + 1, own))
            for total, others, own in zip(
                (ps, workers), before.shape, child.saving.shape, strict=True
            )
        )
        savings = child.saving[np.ix_(its_ps, its_workers)]
        savings += before[np.ix_(ps - its_ps, workers - its_workers)]
        row, column = np.unravel_index(savings.argmax(), savings.shape)
        share = its_ps.item(row), its_workers.item(column)
        _trace_back(child, *share, placed)
        ps, workers = ps - share[0], workers - share[1]
