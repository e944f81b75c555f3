"""Run a workload under a dispatcher given by name, model or function."""

import os
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

from schedbench.console import watching
from schedbench.dispatch import engine
from schedbench.dispatch.engine import DISPATCHERS, Rule
from schedbench.dispatch.learned import check_model
from schedbench.dispatch.own_function import Choose, run_function
from schedbench.dispatch.result import DispatchResult, collect
from schedbench.dispatch.state import (
    CLOCK,
    DEFAULT_WEIGHTS,
    MAX_CLUSTER_STEPS,
    STARTED,
    RewardWeights,
    State,
    new_state,
)
from schedbench.dispatch.workload import Workload, check_seed, generate_workload
from schedbench.errors import SchedbenchError
from schedbench.nets.model_file import Model, load_model
from schedbench.nets.network import Layer, pack
from schedbench.plugins.files import load_function, names_function

Dispatcher: TypeAlias = str | os.PathLike[str] | Model | Choose

_NO_LAYERS: tuple[Layer, ...] = (Layer(np.zeros((1, 1), np.float32), np.zeros(1, np.float32)),)


def run_dispatch(
    workload: Workload,
    *,
    clusters: int = 3,
    dispatcher: Dispatcher = "least-load",
    seed: int = 0,
    weights: RewardWeights = DEFAULT_WEIGHTS,
    exact_fit: bool = True,
    histories: bool = True,
) -> DispatchResult:
    """Dispatch every job of `workload`.

    `dispatcher` is one of DISPATCHERS, a model or its path, a function `choose(clusters, job)`
    or its address "file.py:choose". `seed` drives the random dispatchers.
    """
    check_seed(seed)
    idle = partial(
        new_state, workload, clusters, weights=weights, exact_fit=exact_fit, histories=histories
    )
    if isinstance(dispatcher, str) and names_function(dispatcher):
        dispatcher = load_function(dispatcher, default_name="choose")
    if callable(dispatcher):
        state = run_function(idle, dispatcher)
    else:
        state = idle()
        with watching("Dispatching", len(workload), lambda: state.counts[STARTED]):
            engine.run_rule(state, _rule(dispatcher, state, seed))
    if state.counts[STARTED] < len(workload):
        raise SchedbenchError(
            f"Jobs were still waiting at step {state.counts[CLOCK]:,}, past the limit of "
            f"{MAX_CLUSTER_STEPS:,} cluster-steps. Count time in longer steps, or lower the load."
        )
    return collect(workload, state)


def model_path(clusters: int, resources: int) -> Path:
    """Where the dispatcher `dqn` is kept, from the root of a study."""
    return Path("models", "dispatch", f"dqn-{clusters}x{resources}.safetensors")


def _rule(dispatcher: str | os.PathLike[str] | Model, state: State, seed: int) -> Rule:
    clusters, resources = state.use.shape
    if isinstance(dispatcher, str) and dispatcher in DISPATCHERS[: engine.DQN]:
        kind, layers = DISPATCHERS.index(dispatcher), _NO_LAYERS
    else:
        model = _model(dispatcher, clusters, resources)
        check_model(model, clusters, resources)
        kind, layers = engine.DQN, model.layers
    # A stream of its own, so that the draws do not echo a workload made from the same seed.
    draws = np.random.default_rng(seed).spawn(1)[0].random(len(state.arrival))
    observation = np.zeros((clusters + 1, resources), np.float32)
    return Rule(kind, draws, pack(layers, rows=1), observation, np.arange(clusters + 1))


def _model(source: str | os.PathLike[str] | Model, clusters: int, resources: int) -> Model:
    if isinstance(source, Model):
        return source
    if source == "dqn":
        source = model_path(clusters, resources)
        if not source.is_file():
            raise SchedbenchError(
                f"There is no {source} in this folder. Train it with: schedbench dispatch "
                f"--clusters {clusters} --resources {resources} --train {source}"
            )
    if not isinstance(source, str | os.PathLike) or not (
        Path(source).suffix or Path(source).is_file()
    ):
        raise SchedbenchError(
            f"Unknown dispatcher {source!r}. Choose one of {', '.join(DISPATCHERS)}, "
            "or give a model file or FILE.py:FUNCTION."
        )
    return load_model(source)


def compile_engine() -> None:
    """Dispatch a few jobs, so that the engine's compiled code is in the cache."""
    for dispatcher in ("least-load", lambda clusters, job: 0):
        run_dispatch(generate_workload(steps=10), dispatcher=dispatcher)
