from dataclasses import replace

import numpy as np
import pytest

from schedbench import load_trace
from schedbench.batch.spec import Scheduler
from schedbench.learning.checkpoint import Checkpoint
from schedbench.learning.task import Task


def task_from(start):
    jobs = (load_trace("synthetic").window(start, 50),)
    return Task(jobs, jobs, Scheduler())


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "run.checkpoint"
    arrays = {"matrix": np.arange(6.0).reshape(2, 3).T, "scalar": np.float32(2)}
    Checkpoint(path, task_from(0), "settings").save(arrays, {"round": 3})
    return path


def test_the_same_run_gets_back_what_it_saved_until_it_discards_it(path):
    checkpoint = Checkpoint(path, task_from(0), "settings")
    arrays, facts = checkpoint.load()
    assert arrays["matrix"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert (arrays["scalar"].shape, facts) == ((), {"round": 3})
    checkpoint.discard()
    assert checkpoint.load() is None


@pytest.mark.parametrize(
    ("start", "changes", "settings"),
    [
        (1, {}, "settings"),
        (0, {"seed": 1}, "settings"),
        (0, {"objective": "mean_wait"}, "settings"),
        (0, {"config": Scheduler(backfill="none")}, "settings"),
        (0, {}, "others"),
    ],
)
def test_another_run_is_never_resumed(path, capsys, start, changes, settings):
    assert Checkpoint(path, replace(task_from(start), **changes), settings).load() is None
    assert "another run" in capsys.readouterr().err


@pytest.mark.parametrize("damage", [lambda data: data[:40], lambda data: data[:-1] + b"\x01"])
def test_a_damaged_checkpoint_is_named_and_not_used(path, capsys, damage):
    path.write_bytes(damage(path.read_bytes()))
    assert Checkpoint(path, task_from(0), "settings").load() is None
    assert "damaged" in capsys.readouterr().err
