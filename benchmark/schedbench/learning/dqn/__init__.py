"""Deep Q-learning of a dispatcher on `schedbench/Dispatch-v0`."""

import copy
import math
from dataclasses import asdict
from operator import itemgetter
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, nn

from schedbench.console import progress
from schedbench.dispatch.env import FIRST_EPISODE_SEED, DispatchEnv
from schedbench.dispatch.learned import FEATURES, feature_count
from schedbench.dispatch.run import run_dispatch
from schedbench.dispatch.workload import check_seed, generate_workload
from schedbench.learning.dqn.replay import Actor, Replay, Transition
from schedbench.learning.dqn_settings import DqnSettings
from schedbench.learning.torch_networks import choose_device, export_layers, mlp, seeded_torch
from schedbench.nets.model_file import Model
from schedbench.nets.network import Layer

FIRST_VALIDATION_SEED = FIRST_EPISODE_SEED // 2
EXPLORING_SHARE = 0.2  # of the budget, over which random actions fall from all to a few


class QNetwork(nn.Module):
    """The DQN's network. When dueling, its outputs are advantages and then the state's value."""

    def __init__(self, settings: DqnSettings) -> None:
        super().__init__()
        actions = settings.clusters + 1
        inputs = feature_count(settings.clusters, settings.resources)
        self.dueling = settings.dueling
        self.body = mlp([inputs, *settings.hidden, actions + self.dueling])

    def forward(self, features: Tensor) -> Tensor:
        outputs = self.body(features)
        return _duel(outputs) if self.dueling else outputs

    def layers(self) -> tuple[Layer, ...]:
        """Plain layers with the same outputs. Dueling is linear, so it folds into the last one."""
        *hidden, head = export_layers(self.body)
        if self.dueling:
            weight, bias = (torch.from_numpy(part) for part in head)
            head = Layer(_duel(weight.T).T.contiguous().numpy(), _duel(bias).numpy())
        return (*hidden, head)


def _duel(outputs: Tensor) -> Tensor:
    advantage, value = outputs[..., :-1], outputs[..., -1:]
    return value + advantage - advantage.mean(-1, keepdim=True)


def train_dqn(settings: DqnSettings, *, seed: int = 0, device: str = "auto") -> Model:
    """Train a dispatcher, and return the checkpoint that did best on validation workloads."""
    check_seed(seed)
    rng = np.random.default_rng(seed)
    actors = [_actor(settings, index, rng) for index in range(settings.environments)]
    replay = Replay(settings.replay, actors[0])
    rounds = math.ceil(settings.steps / len(actors))
    checkpoints = {
        math.ceil(rounds * (n + 1) / settings.checkpoints) for n in range(settings.checkpoints)
    }
    where = choose_device(device)
    curve, layers_at = [], {}

    with seeded_torch(seed), progress("Training the DQN", rounds) as advance:
        online = QNetwork(settings).to(where)
        target = copy.deepcopy(online)
        optimizer = torch.optim.Adam(online.parameters(), settings.learning_rate, fused=True)
        for done in range(1, rounds + 1):
            exploration = max(settings.exploration, 1 - done / (EXPLORING_SHARE * rounds))
            choices = _choose(online, actors, exploration, rng, where)
            replay.add([actor.step(choice) for actor, choice in zip(actors, choices, strict=True)])

            batch = Transition(
                *(torch.from_numpy(part).to(where) for part in replay.sample(settings.batch, rng))
            )
            optimizer.param_groups[0]["lr"] = settings.learning_rate * (1 - (done - 1) / rounds)
            optimizer.zero_grad()
            _loss(online, target, batch, settings.double).backward()
            optimizer.step()
            if done % settings.target_every == 0:
                target.load_state_dict(online.state_dict())

            if done in checkpoints:
                step = done * len(actors)
                layers_at[step] = online.layers()
                curve.append({"step": step, "value": _validate(layers_at[step], settings)})
            advance(1)

    best = int(max(curve, key=itemgetter("value"))["step"])
    training = {"learner": "dqn", "settings": asdict(settings), "curve": curve, "chosen_step": best}
    return Model(layers_at[best], FEATURES, "dispatch", seed, training=training)


def _actor(settings: DqnSettings, index: int, rng: np.random.Generator) -> Actor:
    env = DispatchEnv(
        clusters=settings.clusters,
        resources=settings.resources,
        steps=settings.episode_steps,
        load=settings.loads[index % len(settings.loads)],
        weights=settings.weights,
        exact_fit=settings.exact_fit,
    )
    return Actor(env, settings, seed=int(rng.integers(2**62)))


@torch.no_grad()
def _choose(
    online: QNetwork,
    actors: list[Actor],
    exploration: float,
    rng: np.random.Generator,
    where: torch.device,
) -> list[int]:
    """Each actor's best allowed output or, with the chance `exploration`, any allowed one."""
    features = np.array([actor.features for actor in actors])
    values = online(torch.from_numpy(features).to(where)).numpy(force=True)
    explores = rng.random((len(actors), 1)) < exploration
    values = np.where(explores, rng.random(values.shape), values)
    return np.where([actor.allowed for actor in actors], values, -np.inf).argmax(1).tolist()


def _loss(online: QNetwork, target: QNetwork, batch: Transition, double: bool) -> Tensor:
    with torch.no_grad():
        next_values = target(batch.next_features)
        ranked = online(batch.next_features) if double else next_values
        next_choice = ranked.masked_fill(~batch.next_allowed, -math.inf).argmax(1, keepdim=True)
        wanted = batch.reward + batch.discount * next_values.gather(1, next_choice)[:, 0]
    values = online(batch.features).gather(1, batch.choice[:, None])[:, 0]
    return nn.functional.mse_loss(values, wanted)


def _validate(layers: tuple[Layer, ...], settings: DqnSettings) -> float:
    """The mean reward per step in the engine, on workloads that no episode uses."""
    workloads = (
        generate_workload(
            clusters=settings.clusters,
            resources=settings.resources,
            steps=settings.episode_steps,
            load=load,
            seed=FIRST_VALIDATION_SEED + number,
        )
        for load in settings.loads
        for number in range(settings.validation_workloads)
    )
    return fmean(
        run_dispatch(
            workload,
            clusters=settings.clusters,
            dispatcher=Model(layers, FEATURES, "dispatch", seed=0),
            weights=settings.weights,
            exact_fit=settings.exact_fit,
            histories=False,
        ).metrics.mean_reward
        for workload in workloads
    )
