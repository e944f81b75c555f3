"""What the tests of sweeps run."""

import os
import signal
from pathlib import Path

from schedbench.batch.simulation import run
from schedbench.batch.spec import Scheduler
from schedbench.learning.es.learner import EvolutionSettings
from schedbench.learning.ppo.learner import PPOSettings
from schedbench.learning.task import held_out_task
from schedbench.traces.synthetic import synthetic_trace

SHORT_EVOLUTION = EvolutionSettings(generations=3, population=8, windows=1, window_jobs=200)
SHORT_PPO = PPOSettings(
    steps=200, window_jobs=32, windows=2, plays=2, validations=1, validation_windows=1, device="cpu"
)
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


def small_task():
    config = Scheduler(backfill="next-release", selection="commit")
    return held_out_task([synthetic_trace(2000, load=1.2)], config, "mean_bsld", seed=0)


def starts(trace, config):
    return run(trace, config).start.tolist()


def starts_unless_first(trace, config, marker):
    """The first process to be given a marker dies on the spot."""
    if marker and not Path(marker).exists():
        Path(marker).write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return starts(trace, config)
