"""What this process may use of the machine that it runs on."""

import os


def switched_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() not in ("", "0", "false", "no")


def is_offline() -> bool:
    return switched_on("SCHEDBENCH_OFFLINE")


def usable_cores() -> int:
    """Inside a Slurm job or under taskset, fewer than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
