from dataclasses import replace

import numpy as np
import pytest
import torch

from schedbench.dispatch import generate_workload, run_dispatch
from schedbench.dispatch.env import DispatchEnv
from schedbench.dispatch.learned import FEATURES
from schedbench.errors import SchedbenchError
from schedbench.kernels.jit import JIT_ENABLED
from schedbench.learning.dqn import QNetwork, train_dqn
from schedbench.learning.dqn.replay import Actor
from schedbench.learning.dqn_settings import DqnSettings
from schedbench.learning.torch_networks import seeded_torch
from schedbench.nets.model_file import Model

TINY = DqnSettings(
    steps=240,
    episode_steps=20,
    loads=(0.7,),
    hidden=(8,),
    batch=16,
    target_every=4,
    checkpoints=2,
    validation_workloads=1,
)


def mean_reward(dispatcher):
    workloads = (generate_workload(steps=300, seed=seed) for seed in range(5))
    return np.mean([run_dispatch(w, dispatcher=dispatcher).metrics.mean_reward for w in workloads])


@pytest.mark.skipif(not JIT_ENABLED, reason="too slow when the network is interpreted")
def test_it_learns_to_beat_least_load_on_unseen_workloads():
    settings = DqnSettings(
        steps=8000, episode_steps=300, environments=12, checkpoints=1, validation_workloads=1
    )
    untrained, trained = (train_dqn(one) for one in (replace(settings, steps=1), settings))
    assert mean_reward(trained) > mean_reward("least-load") > mean_reward(untrained)


def test_one_seed_gives_one_model_and_each_option_another():
    digest = train_dqn(TINY).digest
    assert train_dqn(TINY).digest == digest
    assert train_dqn(TINY, seed=1).digest != digest
    assert train_dqn(replace(TINY, double=False)).digest != digest
    assert train_dqn(replace(TINY, dueling=False)).digest != digest


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_training_on_cuda_repeats():
    assert train_dqn(TINY, device="cuda").digest == train_dqn(TINY, device="cuda").digest


def test_the_best_checkpoint_of_the_curve_is_kept():
    training = train_dqn(TINY).training
    assert [point["step"] for point in training["curve"]] == [120, 240]
    assert training["chosen_step"] == max(training["curve"], key=lambda p: p["value"])["step"]


@pytest.mark.parametrize("dueling", [False, True])
def test_the_engine_decides_as_the_torch_network_does(dueling):
    settings = DqnSettings(dueling=dueling)
    with seeded_torch(0):
        network = QNetwork(settings)
    # The inputs decide among the clusters, and a job is held only when none has room.
    network.body[-1].bias.data.zero_()[settings.clusters] = -10
    workload = generate_workload(steps=100, load=2)
    actor = Actor(DispatchEnv(workload=workload), settings, seed=0)
    model = Model(network.layers(), FEATURES, "dispatch", seed=0)
    result = run_dispatch(workload, dispatcher=model)

    chosen, choices = [], set()
    while len(chosen) < np.count_nonzero(result.start < workload.steps):
        values = network(torch.from_numpy(actor.features)).detach().numpy()
        choice = np.where(actor.allowed, values, -np.inf).argmax()
        if choice != settings.clusters:
            chosen.append(actor.actions[choice])
        choices.add(choice)
        actor.step(choice)
    assert len(choices) == settings.clusters + 1
    assert chosen == result.cluster[: len(chosen)].tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"steps": 0}, "steps must be a whole number"),
        ({"discount": 1}, "between 0 and 1"),
        ({"hidden": ()}, "one hidden layer"),
        ({"clusters": 1000}, "limit of 256 inputs"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(SchedbenchError, match=message):
        DqnSettings(**settings)
