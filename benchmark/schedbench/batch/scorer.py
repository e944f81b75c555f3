"""From a policy as the user names it to what the engine needs to score jobs."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from schedbench.batch import lookahead
from schedbench.batch.features import evolved, networks, picker, zones
from schedbench.batch.features.forecast import view as forecast
from schedbench.batch.lane_proof import ALL_FACTS, FIXED_FACTS, facts_read, serves_oldest_first
from schedbench.batch.pool import state
from schedbench.batch.spec import Multifactor, PolicyLike
from schedbench.core.calling import built_in
from schedbench.core.formulas import FORMULAS, LEARNED, POLICY_NAMES
from schedbench.core.views import Policy
from schedbench.errors import SchedbenchError
from schedbench.nets.model_file import Model, load_model
from schedbench.plugins.files import load_function, names_function
from schedbench.plugins.running import Compiled
from schedbench.traces.protocols import same_loop
from schedbench.traces.trace import Trace

_SHIPPED = Path(__file__).parents[1] / f"shipped/{LEARNED}.safetensors"


@dataclass(frozen=True)
class Scorer:
    kind: int
    lanes: int
    function: Policy | None = None
    facts: frozenset[str] = frozenset()  # of the job and the machine that it reads
    weights: Multifactor = field(default_factory=Multifactor)
    model: Model | None = None
    rows: int = 0  # how many jobs the network sees at once
    scales: tuple[float, ...] = ()
    memory: Callable[[Trace], Any] | None = None  # makes what `apart` keeps during a run

    @property
    def apart(self) -> Any:
        """The kernel that scores the whole queue, if there is one."""
        if self.kind == state.FORECAST_NETWORK:
            return forecast.score
        if self.kind == state.LOOKAHEAD:
            return lookahead.score
        return networks.score if self.model else None

    @property
    def compiled(self) -> Policy:
        """The kernels take a function even where they never ask it."""
        return built_in("fcfs") if self.function is None else self.function


def load_policy(policy: PolicyLike, protocol: str, folder: Path = Path()) -> PolicyLike:
    """Read a policy from its file, if it has one, so that it can travel to another machine."""
    if not isinstance(policy, str | os.PathLike) or (name := os.fspath(policy)) in POLICY_NAMES:
        return policy
    if file := model_file_of(name, folder):
        model = load_model(file)
        _for_model(model, name, protocol)  # A mismatch is reported while the file's name is known.
        return model
    return load_function(name, "score", folder) if names_function(name) else name


def model_file_of(policy: object, folder: Path = Path()) -> Path | None:
    """Where the model is kept that a policy names, if it names one."""
    if not isinstance(policy, str | os.PathLike):
        return None
    if (name := os.fspath(policy)) in POLICY_NAMES or names_function(name):
        return _SHIPPED if name == LEARNED else None
    exists = os.path.isfile(folder / name)  # noqa: PTH113 (never raises)
    return folder / name if exists or name.endswith(".safetensors") else None


def scorer_for(policy: PolicyLike, protocol: str) -> Scorer:
    """The scorer of a loaded policy that is not a user's function."""
    if model := model_of(policy):
        return _for_model(model, "The model", protocol)
    if isinstance(policy, Multifactor):
        return Scorer(state.MULTIFACTOR, state.SAME_SHAPE_AND_USER, weights=policy)
    name = str(policy)
    if name in FORMULAS:
        return _for_formula(name)
    if name == "multifactor":
        return scorer_for(Multifactor(), protocol)
    raise SchedbenchError(
        f"Unknown policy {name!r}. Give FILE.py:FUNCTION, a model file, or one of: "
        f"{', '.join(POLICY_NAMES)}."
    )


def lookahead_scorer(algorithm: Any) -> Scorer | None:
    """The look-ahead's scorer, if a loaded algorithm is the look-ahead."""
    if getattr(algorithm, "func", algorithm) is not lookahead.Lookahead:
        return None
    return Scorer(state.LOOKAHEAD, state.SINGLE_JOBS, memory=algorithm().blank)


def model_of(policy: PolicyLike) -> Model | None:
    """The model that a loaded policy stands for, if it stands for one."""
    return _shipped() if policy == LEARNED else policy if isinstance(policy, Model) else None


@cache
def _shipped() -> Model:
    return load_model(_SHIPPED)


@cache
def _for_formula(name: str) -> Scorer:
    return function_scorer(Compiled(built_in(name), FORMULAS[name]))


def function_scorer(compiled: Compiled) -> Scorer:
    # Code that runs as Python may keep state of its own, so nothing is assumed about it.
    source = compiled.source
    facts = facts_read(source) if source else ALL_FACTS
    lanes = state.SINGLE_JOBS
    if source and serves_oldest_first(source):
        lanes = state.SAME_SHAPE_AND_USER if "user" in facts else state.SAME_SHAPE
    kind = state.FIXED_FUNCTION if facts <= FIXED_FACTS else state.FUNCTION
    return Scorer(kind, lanes, compiled.function, facts)


def _for_model(model: Model, name: str, protocol: str) -> Scorer:
    scales: tuple[str, ...] = ()
    memory = None
    if model.features == picker.NAME:
        kind, lanes, rows = state.PICKER_NETWORK, state.ARRIVAL_ORDER, picker.ROWS
        scales, fits = picker.SCALES, model.inputs == picker.FEATURES
    elif model.features == zones.NAME:
        kind, lanes, rows = state.ZONES_NETWORK, state.ARRIVAL_ORDER, zones.ROWS
        scales, fits = zones.SCALES, model.inputs >= zones.JOB_FEATURES
    elif model.features == evolved.NAME:
        kind, lanes, rows = state.EVOLVED_NETWORK, state.SAME_SHAPE_AND_USER, evolved.ROWS
        fits = model.inputs == evolved.FEATURES
    elif model.features == forecast.NAME:
        kind, lanes, rows = state.FORECAST_NETWORK, state.SAME_SHAPE_AND_USER, forecast.ROWS
        scales, fits, memory = forecast.SCALES, forecast.fits(model), partial(forecast.blank, model)
    else:
        raise SchedbenchError(
            f"{name} reads features {model.features!r}, so it is not a batch scheduling policy."
        )
    fits &= model.outputs == 1 or kind == state.FORECAST_NETWORK
    if not fits or any(model.scales.get(key, 0) <= 0 for key in scales):
        raise SchedbenchError(
            f"{name} does not match its features, {model.features}: it has {model.inputs} inputs, "
            f"{model.outputs} outputs and scales {model.scales}. Train it again."
        )
    if not same_loop(model.protocol, protocol):
        raise SchedbenchError(
            f"{name} was trained under protocol {model.protocol}, and the trace is under "
            f"{protocol}. Load the trace with protocol {model.protocol}."
        )
    values = tuple(model.scales[key] for key in scales)
    rows = int(model.scales.get("rows", rows))
    return Scorer(kind, lanes, model=model, rows=rows, scales=values, memory=memory)
