"""What was trained outside this package, on its environments, as a scheduler like any other."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from gymnasium.vector.utils import create_empty_array

from schedbench.batch.methods import learned_from
from schedbench.batch.scorer import scorer_for
from schedbench.batch.spec import Scheduler
from schedbench.core.schedule import Schedule
from schedbench.errors import SchedbenchError
from schedbench.learning.envs.adapters import OverEpisodes, first_of
from schedbench.learning.envs.episodes import OVER, Episodes, Window
from schedbench.nets.model_file import Model, check_layers, save_model
from schedbench.nets.network import Layer
from schedbench.plugins.files import describe_error, name_of, place_of
from schedbench.traces.trace import Trace

# The options that a whole run replaces.
_OF_TRAINING = ("trace", "traces", "jobs", "filtering", "references", "scales")


class Agent:
    """A trained agent, to pass as `algorithm=`. `act` is a function `(observation, mask) ->
    action`, or a model with MaskablePPO's `predict`. `env` is the environment that it was trained
    in, whose options and scales it keeps."""

    def __init__(self, act: Any, env: Any) -> None:
        episodes, options = _episodes_of(env), env.unwrapped._options
        if options.get("critic_view"):
            raise SchedbenchError(
                "critic_view shows the future, so an agent cannot be run with it."
            )
        self._act, self.training = act, _training(episodes)
        self._kind: Callable[..., Episodes] = type(episodes)
        self._options = {k: v for k, v in options.items() if k not in _OF_TRAINING}
        self._options["scales"] = episodes.scales[0]
        self.__name__ = name_of(act)

    def _schedule(self, trace: Trace, scheduler: Scheduler) -> Schedule:
        if scheduler.trial:
            raise SchedbenchError("An agent's environment has no trial runs. Leave trial out.")
        if others := [name for name in scheduler.changes if name not in ("seed", "warm_start")]:
            raise SchedbenchError(f"An agent takes {others[0]} from its environment. Leave it out.")
        options = self._options | {"jobs": len(trace), "warm_start": scheduler.warm_start}
        episodes = self._kind(1, trace, **options)
        episodes.begin(0, Window(0, 0, scheduler.seed))
        observations = episodes.step(create_empty_array(episodes.action_space))
        while episodes.slots[0]["phase"] != OVER:
            observations = episodes.step(self._choose(episodes, first_of(observations)))
        return Schedule(trace, episodes.schedule(0).start)

    def _choose(self, episodes: Episodes, observation: Any) -> Any:
        def first_job() -> str:
            return "".join(f", with job {job} in row 0" for job in episodes.visible_jobs(0)[:1])

        act, mask = self._act, episodes.masks[0]
        try:
            if hasattr(act, "predict"):
                action = act.predict(observation, action_masks=mask, deterministic=True)[0]
            else:
                action = act(observation, mask.copy())
        except Exception as error:
            problem = f"{self.__name__} raised {describe_error(error)}{first_job()}."
            raise SchedbenchError(problem) from error
        row = np.asarray(action.get("row") if isinstance(action, dict) else action)
        if not (row.size == 1 and row.dtype.kind in "iu" and 0 <= row < len(mask) and mask[row]):
            raise SchedbenchError(
                f"{self.__name__}{place_of(act)} chose {action!r}{first_job()}. An action is the "
                "number of a row that the mask allows."
            )
        return {k: [v] for k, v in action.items()} if isinstance(action, dict) else row.reshape(1)


def save_network(network: Any, env: Any, path: str | os.PathLike[str], *, seed: int = 0) -> None:
    """Save a network that gives one row of `env`'s observation a score, the highest going first.

    `network` is a torch Sequential of Linear layers with a ReLU between each two, or a list of
    (weight, bias) arrays for the same. The file then serves as a policy, without torch.
    """
    episodes = _episodes_of(env)
    scales = episodes.scales[0] | {"rows": episodes.rows}
    protocol = episodes.traces[0].protocol
    try:
        layers = tuple(Layer(*(np.array(a, np.float32) for a in pair)) for pair in _pairs(network))
        check_layers(layers)
    except (ValueError, TypeError) as error:
        raise SchedbenchError(f"This network cannot be saved: {error}.") from None
    model = Model(layers, episodes.features, protocol, seed, scales, _training(episodes))
    shown = episodes.observation_space.shape
    if shown and (model.inputs, model.outputs) != (shown[-1], 1):
        raise SchedbenchError(
            f"The network has {model.inputs} inputs and {model.outputs} outputs, and must have "
            f"{shown[-1]} and 1: it scores one row at a time."
        )
    scorer_for(model, protocol)  # It refuses features that the engine cannot show.
    save_model(model, path)


def _pairs(network: Any) -> Iterable[Any]:
    if not hasattr(network, "state_dict"):
        return network
    kinds = [type(each).__name__ for each in network.children()]
    if kinds != ["Linear", "ReLU"] * (len(kinds) // 2) + ["Linear"]:
        raise ValueError(f"it has {', '.join(kinds)}, not Linear layers with a ReLU between")
    linear = list(network.children())[::2]
    biases = (
        each.weight.new_zeros(each.out_features) if each.bias is None else each.bias
        for each in linear
    )
    return [
        (each.weight.tolist(), bias.tolist()) for each, bias in zip(linear, biases, strict=True)
    ]


def _episodes_of(env: Any) -> Episodes:
    if not isinstance(inner := getattr(env, "unwrapped", None), OverEpisodes):
        raise SchedbenchError("Give a JobPicker-v0, Zones-v0 or Backfill-v0 from gymnasium.make.")
    if inner.observation_space != env.observation_space:  # type: ignore[attr-defined]
        raise SchedbenchError(
            "A wrapper changes this environment's observations. Give the environment without it, "
            "and make the same change in the agent."
        )
    if any(each != inner._episodes.scales[0] for each in inner._episodes.scales):
        raise SchedbenchError(
            "This environment has several sets of scales. Give it one as scales=."
        )
    return inner._episodes


def _training(episodes: Episodes) -> dict[str, Any]:
    counts = {trace.name: len(trace) for trace in episodes.traces}
    return {"jobs": counts} | learned_from(episodes.traces, episodes.config)
