"""What the tests of sweeps run."""

import os
import signal
from pathlib import Path

from schedbench.batch.simulation import run

POLICY = """
import weighing

def score(job, machine):
    return job.estimate + weighing.WIDTH * job.width
"""


def write_policy(folder, width=50.0):
    """A policy file that imports its neighbour."""
    (folder / "weighing.py").write_text(f"WIDTH = {width}\n")
    (folder / "mine.py").write_text(POLICY)
    return f"{folder / 'mine.py'}:score"


def starts(trace, config):
    return run(trace, config).start.tolist()


def starts_unless_first(trace, config, marker):
    """The first process to be given a marker dies on the spot."""
    if marker and not Path(marker).exists():
        Path(marker).write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return starts(trace, config)
