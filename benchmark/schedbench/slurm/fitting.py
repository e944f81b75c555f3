"""Whether a job fits an empty machine, and in what form."""

from functools import cache
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Ints
from schedbench.kernels.layout import NONE
from schedbench.slurm.engine.state import ALL_MEMORY
from schedbench.slurm.hardware import Hardware


class Needs(NamedTuple):
    """Those of the engine's fields that say where a job fits."""

    cpus: int
    nodes: int
    gpus: int
    more_gpus: int
    cpu_memory: int
    node_memory: int
    gpu_kind: int
    choices: int
    exclusive: int
    first_choices: int = NONE


class Fitting:
    def __init__(self, hardware: Hardware, choices: list[Ints], gpu_kinds: list[str]) -> None:
        self._hardware, self._choices, self._gpu_kinds = hardware, choices, gpu_kinds
        self._sizes = cache(self._sizes_of)
        self.widest = np.array([hardware.nodes["cpus"][each].max(initial=0) for each in choices])

    def as_it_fits(self, job: Needs, reserved: int, flexible: bool) -> Needs | None:
        """The job in the first form that fits. `reserved` is its set of nodes in a reservation.

        Slurm's parts may be uneven, and a reservation's nodes may have left slurm.conf since.
        """
        places = [] if reserved == NONE or flexible else [job._replace(choices=reserved)]
        for form in (*places, job._replace(first_choices=reserved)):
            forms = [form]
            if form.nodes > 1 and form.gpus > 1:
                forms.append(form._replace(gpus=1, more_gpus=form.nodes * (form.gpus - 1)))
            if form.nodes > 1 and not form.gpus:
                forms.append(form._replace(nodes=0))
            if form.nodes > 1 and form.gpus:  # Its CPUs may follow its GPUs.
                forms += [each._replace(cpus=self._even_cpus(each)) for each in forms]
            if found := next(filter(self._fits, forms), None):
                return found
        return None

    def _even_cpus(self, job: Needs) -> int:
        """The most CPUs that even parts can come to, if uneven ones could hold all of the job's."""
        nodes = self._choices[job.choices]
        nodes = nodes[self._hardware.gpus_of(self._gpu_kinds[job.gpu_kind])[nodes] > 0]
        largest = np.sort(self._hardware.nodes["cpus"][nodes])[-job.nodes :]
        return min(job.cpus, int(largest[0]) * job.nodes) if largest.sum() >= job.cpus else job.cpus

    def _sizes_of(self, choices: int, gpu_kind: int) -> list[tuple[list[int], int]]:
        """The GPUs, CPUs, memory and number of each size of node, most GPUs first."""
        nodes, gpus = self._hardware.nodes, self._hardware.gpus_of(self._gpu_kinds[gpu_kind])
        table = np.column_stack([gpus, nodes["cpus"], nodes["memory"]])[self._choices[choices]]
        sizes, counts = np.unique(table, axis=0, return_counts=True)
        return list(zip(sizes.tolist(), counts.tolist(), strict=True))[::-1]

    def _fits(self, job: Needs) -> bool:
        least = -(-job.cpus // job.nodes) if job.nodes else 1
        missing, more_gpus = job.nodes or job.cpus, job.more_gpus
        for (gpus, cpus, memory), many in self._sizes(job.choices, job.gpu_kind):
            memory -= job.node_memory % ALL_MEMORY
            cpus = min(cpus, memory // job.cpu_memory) if job.cpu_memory else cpus
            if cpus >= least and memory >= 0 and gpus >= job.gpus and missing > 0:
                more_gpus -= min(many, missing) * (gpus - job.gpus)
                missing -= many * (1 if job.nodes else cpus)
        return missing <= 0 and more_gpus <= 0
