"""What each job needs of its nodes.

sacct keeps only totals, so a job's shape is inferred from what it and its like were given.
"""

import re
from collections.abc import Callable
from functools import cache

import numpy as np

from schedbench.arrays import Bools, Ints
from schedbench.slurm.engine.state import ALL_MEMORY
from schedbench.slurm.hardware import Hardware
from schedbench.slurm.jobs import SiteJobs, distinct
from schedbench.slurm.recorded import Stays, stays_of
from schedbench.slurm.resources import kilobytes, resources_in
from schedbench.traces import values
from schedbench.traces.log import UNKNOWN

_FOR_A_CPU, _FOR_A_NODE = 1, 2


def shapes_of(jobs: SiteJobs, hardware: Hardware) -> dict[str, Ints]:
    """New columns. `nodes` is 0 for a job that may spread. It needs `gpus` on each node, and
    `more_gpus` wherever those have them. A GPU type is a code of `jobs.texts`, which grows."""
    stays, totals = stays_of(jobs, hardware), _totals_reader(jobs.texts)
    (asked_memory, asked_gpus, gpu_type, _), (given_memory, given_gpus, given_type, billing) = (
        jobs.numbers(name, totals).T for name in ("ReqTRES", "AllocTRES")
    )
    asked_cpus = np.maximum(
        np.where(jobs["requested"] > 0, jobs["requested"], jobs["allocated"]), 1
    )
    given_cpus = np.maximum(jobs["allocated"], asked_cpus)
    listed_nodes, asked_nodes = (jobs.numbers(name, _count) for name in ("NNodes", "ReqNodes"))
    given_nodes = np.where(jobs.ran, listed_nodes, 0)
    asked_nodes = np.where(asked_nodes > 0, asked_nodes, listed_nodes)
    nodes = np.minimum(np.maximum(asked_nodes, given_nodes), given_cpus)
    spread, whole = given_nodes > asked_nodes, stays.totals(hardware.nodes["cpus"], len(jobs))
    took_all = jobs.ran & np.where(whole > 0, given_cpus >= whole, given_cpus > asked_cpus)

    # One job that fits a node does not show whether it asked for one. The user's others do.
    like = _sharing(jobs["user"], jobs["partition"])
    exclusive = took_all & like(took_all & (given_cpus > asked_cpus))
    # A job with whole nodes is given GPUs that it did not ask for.
    as_asked = took_all & ~(spread & (asked_gpus > 0))
    gpus = np.maximum(asked_gpus, given_gpus * ~as_asked)
    gpus = np.maximum(gpus, jobs.numbers("ReqGRES", _gpus) * np.maximum(nodes, 1))
    spreads = (spread | (like(spread) & (asked_nodes <= 1))) & (gpus == 0)
    nodes = np.where(spreads, 0, np.maximum(nodes, gpus > 0))
    each = _gpus_on_each(jobs, hardware, stays, gpus, np.maximum(nodes, 1))
    asked_nodes = np.maximum(asked_nodes, 1)
    asked, given = (asked_memory, asked_cpus, asked_nodes), (given_memory, given_cpus, given_nodes)
    return {
        "cpus": np.where(exclusive, np.maximum(asked_cpus, nodes), given_cpus),
        "nodes": nodes,
        "least_nodes": asked_nodes,
        "exclusive": exclusive.astype(np.int64),
        "gpus": each,
        "more_gpus": np.maximum(gpus - each * nodes, 0),
        "gpu_type": gpu_type,
        "given_gpu_type": given_type,
        "billing": np.where(billing == UNKNOWN, given_cpus, billing),
    } | _memories(jobs, hardware, stays, asked, given)


def _sharing(*columns: Ints) -> Callable[[Bools], Bools]:
    """A test of whether something is seen in any job that has the same values in these columns."""
    kin = distinct(*columns)[1]
    return lambda seen: (np.bincount(kin, seen) > 0)[kin]


def _gpus_on_each(
    jobs: SiteJobs, hardware: Hardware, stays: Stays, total: Ints, nodes: Ints
) -> Ints:
    """An even part of a job's GPUs, or 1 if the record shows that the parts were not even."""
    uneven = total % nodes > 0
    if (several := (nodes > 1) & (total > nodes)).any():
        parts = np.where(uneven, 1.0, total / nodes)[stays.job]
        uneven[stays.job[stays.overfull(jobs, parts, hardware.gpu_counts)]] = True
    return np.where(uneven & several, 1, -(-total // nodes))


def _memories(
    jobs: SiteJobs,
    hardware: Hardware,
    stays: Stays,
    asked: tuple[Ints, Ints, Ints],
    given: tuple[Ints, Ints, Ints],
) -> dict[str, Ints]:
    """Each job's memory for each CPU or node, from the memory, CPUs and nodes that it asked for
    and those that it got."""
    old, unit = jobs.numbers("ReqMem", _memory).T  # Before 21.08 it said what it was for.
    total, (got, got_cpus, got_nodes) = np.where(asked[0] > 0, asked[0], old), given
    each_cpu, each_node = (np.where(unit > 0, old, total // count) for count in asked[1:])
    as_cpus, as_nodes = (
        np.isclose(got * 1.0 * a, total * 1.0 * b, 1e-3)
        for a, b in zip(asked[1:], given[1:], strict=True)
    )
    by_node = np.where(unit > 0, unit == _FOR_A_NODE, (got > 0) & ~as_cpus)
    # A job that names no amount is shown as asking for some default, or for none. It may have got
    # another default, such as DefMemPerGPU, or all of each node's memory.
    otherwise = (got > 0) & np.where(unit > 0, old == 0, ~(as_cpus | as_nodes))
    sizes, there = hardware.nodes["memory"], stays.totals(hardware.nodes["memory"], len(jobs))
    got_all = np.where(there > 0, got >= there, np.isin(got // np.maximum(got_nodes, 1), sizes))
    takes_all = _sharing(each_node, jobs["partition"])(otherwise & got_all) & (got_all | ~jobs.ran)
    first, same = distinct(jobs["ReqTRES"], jobs["ReqMem"], jobs["partition"])
    default = np.zeros(len(first), np.int64)
    default[same[otherwise]] = (got // got_cpus)[otherwise]
    default = np.where(jobs.ran, got // got_cpus * otherwise, default[same])
    return {
        "node_memory": np.where(takes_all, ALL_MEMORY, each_node * (by_node & (default == 0))),
        "cpu_memory": np.where(default > 0, default, each_cpu * ~by_node) * ~takes_all,
    }


def _totals_reader(texts: list[str]) -> Callable[[str], tuple[int, int, int, int]]:
    """Reads a list of resources as its memory, its GPUs, their types and its billing."""

    @cache
    def code_of(types: str) -> int:
        texts.insert(-1, types)
        return len(texts) - 2

    def totals(text: str) -> tuple[int, int, int, int]:
        found = resources_in(text)
        typed = {
            name[9:]: count
            for name, count in found.items()
            if name.startswith("gres/gpu:") and count
        }
        types = code_of(",".join(typed)) if typed else UNKNOWN
        gpus = found.get("gres/gpu", sum(typed.values()))
        return found.get("mem", 0), gpus, types, found.get("billing", UNKNOWN)

    return totals


def _memory(text: str) -> tuple[int, int]:
    unit = {"c": _FOR_A_CPU, "n": _FOR_A_NODE}.get(text[-1:], 0)
    return kilobytes(text.rstrip("cn?") or "0"), unit


def _count(text: str) -> int:
    return max(0, values.count(text.partition("-")[0]))


def _gpus(text: str) -> int:
    found = re.search(r"gpu(?::[^:,]*[^\d:,][^:,]*)?(?::(\d{1,6}))?", text)
    return int(found[1] or 1) if found else 0
