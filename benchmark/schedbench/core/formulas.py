"""The formula policies. The lowest score goes first.

Each is written as a user's own would be. Powers are products, which round the same on every CPU.
A product of whole numbers begins with a float, so that it cannot wrap around.
"""

import math

from schedbench.core.views import Job, Machine, Policy


def fcfs(job: Job, machine: Machine) -> float:
    return job.submit


def sjf(job: Job, machine: Machine) -> float:
    return job.estimate


def smallest(job: Job, machine: Machine) -> float:
    return job.width


def saf(job: Job, machine: Machine) -> float:
    return float(job.estimate) * job.width


# Protocol `rlscheduler` keeps estimates and submit times of zero or less, hence the floors below.


def wfp3(job: Job, machine: Machine) -> float:
    stretch = job.wait / max(job.estimate, 1.0)
    return -(stretch * stretch * stretch) * job.width


def unicep(job: Job, machine: Machine) -> float:
    return -job.wait / (math.log2(max(job.width, 2.0)) * max(job.estimate, 1.0))


def f1(job: Job, machine: Machine) -> float:
    return math.log10(max(job.estimate, 0.1)) * job.width + 870 * math.log10(max(job.submit, 0.1))


def f2(job: Job, machine: Machine) -> float:
    return math.sqrt(max(job.estimate, 0.1)) * job.width + 25600 * math.log10(max(job.submit, 0.1))


def f3(job: Job, machine: Machine) -> float:
    return float(job.estimate) * job.width + 6860000 * math.log10(max(job.submit, 0.1))


def f4(job: Job, machine: Machine) -> float:
    return job.estimate * math.sqrt(job.width) + 530000 * math.log10(max(job.submit, 0.1))


def random(job: Job, machine: Machine) -> float:
    return job.ticket


# RLScheduler's code reads a start time that is still -1, so its "wait" never changes.


def wfp3_published(job: Job, machine: Machine) -> float:
    if job.estimate == 0:
        return math.inf
    stretch = (-1 - job.submit) / job.estimate
    return -(stretch * stretch * stretch) * job.width


def unicep_published(job: Job, machine: Machine) -> float:
    if job.estimate == 0:
        return math.inf
    return -(-1 - job.submit + 1e-15) / (math.log2(job.width + 1e-15) * job.estimate)


FORMULAS: dict[str, Policy] = {
    formula.__name__.replace("_", "-"): formula
    for formula in (
        *(fcfs, sjf, smallest, saf, wfp3, unicep, f1, f2, f3, f4, random),
        *(wfp3_published, unicep_published),
    )
}
LEARNED = "learned"  # the model that comes with the package
POLICY_NAMES = (*FORMULAS, "multifactor", LEARNED)
