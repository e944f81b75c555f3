from dataclasses import replace

import pytest

from schedbench.learning.es import train as evolution
from schedbench.learning.seeds import train_seeds
from tests.parallel.sweeping import SHORT_EVOLUTION, small_task


def test_an_interrupted_run_keeps_its_finished_seeds(tmp_path, monkeypatch):
    train, started = evolution.train_evolution, []

    def interrupted_once(task, *rest, **options):
        started.append(task.seed)
        if started == [5, 6]:
            raise KeyboardInterrupt
        return train(task, *rest, **options)

    monkeypatch.setattr(evolution, "train_evolution", interrupted_once)
    checkpoint = tmp_path / "model.checkpoint"
    with pytest.raises(KeyboardInterrupt):
        train_seeds(small_task(), "es", SHORT_EVOLUTION, [5, 6], checkpoint=checkpoint)
    models = train_seeds(small_task(), "es", SHORT_EVOLUTION, [5, 6], checkpoint=checkpoint)
    assert started == [5, 6, 6]
    assert not list(tmp_path.iterdir())
    for seed, model in zip([5, 6], models, strict=True):
        alone = train(replace(small_task(), seed=seed), SHORT_EVOLUTION)
        assert (model.seed, model.digest, model.training) == (seed, alone.digest, alone.training)
