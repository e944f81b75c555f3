"""The policy, its critic, and PPO's update of both."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from schedbench.arrays import Floats
from schedbench.learning.ppo.credit import CRITIC_INPUTS, Credit, advantages
from schedbench.learning.ppo.learner import PPOSettings
from schedbench.learning.ppo.policy import RowScorer, log_chance_and_entropy
from schedbench.learning.ppo.rollouts import Rollout, spans, starts_of
from schedbench.learning.torch_networks import choose_device, mlp

_CRITIC_HIDDEN = (32, 32)
_KL_MARGIN = 1.5
_MAX_GRADIENT = 0.5


class Agent(nn.Module):
    def __init__(self, settings: PPOSettings, hidden: Sequence[int], sample: Rollout) -> None:
        super().__init__()
        self.settings, self.device = settings, choose_device(settings.device)
        self.policy = RowScorer(hidden, sample)
        self.critic = mlp([CRITIC_INPUTS, *_CRITIC_HIDDEN, 1])
        # Rewards are centred, so 0 is a fair first guess.
        for part in self.critic[-1].parameters():
            nn.init.zeros_(part)
        self.to(self.device)
        groups = [{"params": network.parameters()} for network in (self.policy, self.critic)]
        self.optimizer = torch.optim.Adam(groups, fused=True)

    def learn(
        self, rollout: Rollout, credit: Credit, budget_left: float, rng: np.random.Generator
    ) -> None:
        """One round of clipped updates. Learning rates fall with the share of the budget left."""
        settings, count = self.settings, len(rollout.pick)
        if count == 0:
            return
        rates = (settings.learning_rate, settings.value_learning_rate)
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * budget_left
        inputs = self._tensor(credit.critic_inputs)
        with torch.no_grad():
            values = self.critic(inputs)[:, 0].numpy(force=True).astype(float)
        gains = advantages(credit, values, settings.gae_lambda)
        returns = self._tensor(values + gains)
        advantage = self._tensor((gains - gains.mean()) / (gains.std() + 1e-8))
        old, _ = log_chance_and_entropy(self._tensor(rollout.scores), rollout.choices, rollout.pick)
        firsts = starts_of(rollout.choices)

        for _ in range(settings.epochs):
            for batch in np.array_split(rng.permutation(count), -(-count // settings.minibatch)):
                choices = rollout.choices[batch]
                rows = self._tensor(rollout.rows.take(spans(firsts[batch], choices), axis=0))
                new, entropy = log_chance_and_entropy(
                    self.policy(rows), choices, rollout.pick[batch]
                )
                log_ratio = new - old[batch]
                ratio = log_ratio.exp()
                if (ratio - 1 - log_ratio).mean().item() > _KL_MARGIN * settings.target_kl:
                    return
                clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
                surrogate = torch.min(ratio * advantage[batch], clipped * advantage[batch])
                error = nn.functional.mse_loss(self.critic(inputs[batch])[:, 0], returns[batch])
                self.optimizer.zero_grad()
                (error - surrogate.mean() - settings.entropy * entropy.mean()).backward()
                nn.utils.clip_grad_norm_(self.policy.parameters(), _MAX_GRADIENT)
                self.optimizer.step()

    def arrays(self) -> dict[str, np.ndarray]:
        """All that `restore` needs to go on exactly from here."""
        tensors = {f"weights/{name}": tensor for name, tensor in self.state_dict().items()}
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= {f"adam/{index}/{name}": tensor for name, tensor in moments.items()}
        return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.load_state_dict(
            {name: torch.tensor(arrays[f"weights/{name}"]) for name in self.state_dict()}
        )
        adam = self.optimizer.state_dict()
        for key in filter(lambda key: key.startswith("adam/"), arrays):
            _, index, name = key.split("/")
            adam["state"].setdefault(int(index), {})[name] = torch.tensor(arrays[key])
        self.optimizer.load_state_dict(adam)

    def _tensor(self, array: Floats | np.ndarray) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self.device)
