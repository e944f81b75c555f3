"""The schedule that Slurm really made, node by node, and what it shows about the site."""

from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Bools, Floats, Ints
from schedbench.reporting.wording import counted
from schedbench.slurm.absences import Absence
from schedbench.slurm.config import Config
from schedbench.slurm.hardware import Hardware, state_of
from schedbench.slurm.hosts import host_list, hosts, in_slurms_order
from schedbench.slurm.jobs import SiteJobs
from schedbench.slurm.window import moment

_MARGIN = 60  # seconds from the last start that ignored a reservation until it is taken as made


class Stays(NamedTuple):
    """A row for each job and each node that it ran on, for the jobs whose nodes are all known."""

    job: Ints
    node: Ints  # as `Hardware` numbers them
    strangers: dict[str, int]  # the nodes that slurm.conf lacks, each with a job that ran there

    def totals(self, values: Ints, jobs: int) -> Floats:
        """For each job, the sum of a value over its nodes."""
        return np.bincount(self.job, values[self.node], jobs).astype(float)

    def overfull(self, jobs: SiteJobs, amounts: Floats, room: Ints) -> Bools:
        """Whether each stay saw the `amounts` on its node add up to more than its `room`."""
        rows = np.flatnonzero((amounts > 0) & (jobs["end"] > jobs["start"])[self.job])
        times = np.concatenate([jobs[name][self.job[rows]] for name in ("end", "start")])
        nodes, steps = np.tile(self.node[rows], 2), np.concatenate([-amounts[rows], amounts[rows]])
        order = np.lexsort((steps, times, nodes))
        over = np.cumsum(steps[order]) > room[nodes[order]] + 1e-6
        before: Ints = (np.cumsum(over) - over)[np.argsort(order)]  # each end, and then each start
        found = np.zeros(len(self.job), bool)
        found[rows] = before[: len(rows)] > before[len(rows) :]
        return found


def stays_of(jobs: SiteJobs, hardware: Hardware) -> Stays:
    unknown: dict[str, int] = {}
    lists: list[list[int]] = []

    def read(text: str) -> None:
        names = [] if text.lower() in ("none assigned", "(null)", "none") else hosts(text)
        strange = [name for name in names if name not in hardware.numbers]
        unknown.update(dict.fromkeys(strange, len(lists)))
        lists.append([] if strange else [hardware.numbers[name] for name in names])

    index = jobs.each_text("NodeList", read)[1]
    sizes = np.fromiter(map(len, lists), np.int64)
    counts = sizes[index] * jobs.ran
    job = np.repeat(np.arange(len(jobs)), counts)
    offsets = (np.cumsum(sizes) - sizes)[index] - (np.cumsum(counts) - counts)
    node = np.fromiter(chain(*lists), np.int64)[offsets[job] + np.arange(len(job))]
    a_job = np.zeros(len(lists), np.int64)
    a_job[index] = np.arange(len(jobs))
    return Stays(job, node, {name: int(a_job[own]) for name, own in unknown.items()})


def as_recorded(config: Config, jobs: SiteJobs, hardware: Hardware) -> Config:
    """The configuration, with what the jobs show of its nodes' states and its reservations."""
    stays, notes = stays_of(jobs, hardware), []
    for name, row in list(stays.strangers.items())[:1]:
        problem = (
            f"this job ran on node {name}, which slurm.conf does not have "
            f"({counted(len(stays.strangers), 'such node')} in all). If the machine was larger "
            "then, add them there."
        )
        notes.append(str(jobs.error(row, problem)))
    used = np.unique(stays.node[~jobs.pinned[stays.job]])  # A draining node keeps its jobs.
    if revived := in_slurms_order([hardware.names[n] for n in used[~hardware.usable[used]]]):
        notes.append(
            f"slurm.conf has {config.nodes[revived[0]]['state']} for {host_list(revived)}, but "
            "jobs ran there, so the replay has those nodes in use."
        )
    absences = []
    for absence in config.absences:
        last = _last_to_ignore(absence, jobs, stays, hardware) if absence.name else 0
        if last and absence.flags is None:
            notes.append(
                f"Some jobs started as if the reservation {absence.name!r} did not exist yet, but "
                "the replay keeps to it from the first. Export the site again, with its Flags."
            )
        elif last:
            absence = absence._replace(made=min(last + _MARGIN, absence.start))
            notes.append(
                f"The reservation {absence.name!r} seems to have been made at about "
                f"{moment(absence.made)}, since jobs that reach into it started until then."
            )
        absences.append(absence)
    return replace(
        config,
        absences=absences,
        in_use=frozenset((name, state_of(config.nodes[name])) for name in revived),
        notes=(*config.notes, *dict.fromkeys(notes)),
    )


def _last_to_ignore(absence: Absence, jobs: SiteJobs, stays: Stays, hardware: Hardware) -> int:
    """The last start that Slurm would have held back had it known of a reservation, or 0."""
    nodes = hardware.numbers_of(absence.nodes)
    start, length = jobs["start"], np.maximum(jobs["requested_time"], jobs["run"])
    suspects = jobs.ran & (start < absence.start) & (start + length > absence.start + _MARGIN)
    rows = np.flatnonzero((suspects & (jobs["Reservation"] < 0))[stays.job])
    rows = rows[np.isin(stays.node[rows], nodes)]
    if len(rows) and (cores := hardware.cores_of(absence)):  # Jobs may have the other cores.
        node, job = stays.node[rows], stays.job[rows]
        wanted = np.bincount(
            node,
            jobs["cpus"][job]
            / np.maximum(jobs["nodes"][job], 1)
            * (jobs["end"][job] > absence.start),
            len(hardware.nodes),
        )
        rows = rows[
            wanted[node]
            > hardware.nodes["cpus"][node] - np.array([cores[n] for n in node.tolist()])
        ]
    return int(start[stays.job[rows]].max(initial=0))


def like_the_site(copy: Config, site: Config) -> Config:
    """An edited copy's configuration, with what was inferred of the parts that it left alone."""
    made = {(each.name, each.start): each.made for each in site.absences}
    absences = [each._replace(made=made.get((each.name, each.start), 0)) for each in copy.absences]
    return replace(copy, absences=absences, in_use=site.in_use)
