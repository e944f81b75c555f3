"""Every dispatcher at every load and cluster shape, on the same seeded workloads."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from itertools import product
from statistics import fmean, median_low
from typing import Annotated, Any

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from schedbench.dispatch.engine import DISPATCHERS
from schedbench.dispatch.result import DispatchResult, Histories
from schedbench.dispatch.run import Dispatcher, model_path, run_dispatch
from schedbench.dispatch.state import DEFAULT_WEIGHTS, RewardWeights
from schedbench.dispatch.workload import generate_workload
from schedbench.errors import SchedbenchError
from schedbench.experiments.dispatch.page import MEASURES, YARDSTICK, chapter
from schedbench.learning.dqn_settings import DqnSettings
from schedbench.nets.model_file import Model, load_model
from schedbench.plugins.files import load_function, names_function
from schedbench.study.case import OTHER_TRAINING, WEIGHTS, Band, Case, Values, mismatches
from schedbench.study.experiment import Experiment
from schedbench.study.params import Section
from schedbench.study.study import Study

HISTORY_POINTS = 200
RETRAINING_SLACK = 0.02  # of reward, for each cluster
RETRAINING_STEPS = 2  # of a workload's longest wait, beyond half again


def parse_shape(shape: str) -> tuple[int, int]:
    """The clusters and resources of a shape such as 3x2."""
    clusters, resources = shape.split("x")
    return int(clusters), int(resources)


def _is_shape(shape: str) -> str:
    if not re.fullmatch(r"[1-9]\d*x[1-9]\d*", shape):
        raise ValueError(f"{shape!r} is no shape; give CLUSTERSxRESOURCES, such as 3x2")
    return shape


def _is_dispatcher(name: str) -> str:
    if not (name in DISPATCHERS or names_function(name)):
        raise ValueError(
            f"unknown dispatcher {name!r}; give FILE.py:FUNCTION or one of {', '.join(DISPATCHERS)}"
        )
    return name


class DqnParams(Section):
    seed: NonNegativeInt = 0
    steps: PositiveInt = 200_000
    double: bool = True
    dueling: bool = True


class DispatchParams(Section):
    shapes: tuple[Annotated[str, AfterValidator(_is_shape)], ...] = ("3x2",)
    loads: tuple[PositiveFloat, ...] = Field(default=(0.5, 0.7, 0.9), min_length=1)
    dispatchers: tuple[Annotated[str, AfterValidator(_is_dispatcher)], ...] = ()
    workloads: PositiveInt = 30
    steps: PositiveInt = 800
    weights: RewardWeights = DEFAULT_WEIGHTS
    exact_fit: bool = True
    dqn: DqnParams = DqnParams()

    def dqn_settings(self, shape: str) -> DqnSettings:
        clusters, resources = parse_shape(shape)
        return DqnSettings(
            clusters=clusters,
            resources=resources,
            loads=self.loads,
            episode_steps=self.steps,
            weights=self.weights,
            exact_fit=self.exact_fit,
            **self.dqn.model_dump(exclude={"seed"}),
        )


def cases(study: Study, params: DispatchParams) -> Iterator[Case]:
    for shape, load, name in product(params.shapes, params.loads, (YARDSTICK, *params.dispatchers)):
        clusters, resources = parse_shape(shape)
        config = {
            "dispatcher": name,
            "clusters": clusters,
            "resources": resources,
            "load": load,
            "steps": params.steps,
            "workloads": params.workloads,
            "reward_weights": list(params.weights),
            "exact_fit": params.exact_fit,
            "history": shape == params.shapes[0] and load == median_low(params.loads),
        }
        asked = {}
        if name == "dqn":
            asked = asdict(params.dqn_settings(shape)) | {"seed": params.dqn.seed}
        yield Case(
            suite="dispatch",
            group=shape,
            id=f"{shape}/load-{load:g}/{name}",
            config=config | ({"dqn": params.dqn.model_dump()} if name == "dqn" else {}),
            inputs=partial(_inputs, study, config),
            measure=partial(_measure, asked),
            model=study.root / model_path(clusters, resources) if name == "dqn" else None,
            band=partial(_band, clusters),
        )


def _inputs(study: Study, config: dict[str, Any]) -> tuple[Dispatcher, dict[str, Any]]:
    dispatcher = config["dispatcher"]
    if names_function(dispatcher):
        dispatcher = load_function(str(study.root / dispatcher), default_name="choose")
    elif dispatcher == "dqn":
        path = study.root / model_path(config["clusters"], config["resources"])
        if not path.is_file():
            raise SchedbenchError(f"There is no {path}. Train it: schedbench stage dispatch")
        dispatcher = load_model(path)
    _run(dispatcher, config, seed=0)  # so that compiling is not timed
    return dispatcher, config


def _measure(asked: dict[str, Any], dispatcher: Dispatcher, config: dict[str, Any]) -> Values:
    metrics = [_run(dispatcher, config, seed).metrics for seed in range(config["workloads"])]
    by_workload = {name: [getattr(one, f"mean_{name}") for one in metrics] for name in MEASURES}
    values: Values = {f"mean_{name}": fmean(each) for name, each in by_workload.items()}
    values["by_workload"] = by_workload
    if config["history"] and (histories := _run(dispatcher, config, seed=0).histories):
        values["history"] = _thinned(histories)
    if isinstance(dispatcher, Model):
        values |= {WEIGHTS: dispatcher.digest, "curve": dispatcher.training.get("curve", [])}
        named = dispatcher.training.get("settings", {}) | {"seed": dispatcher.seed}
        values[OTHER_TRAINING] = mismatches(asked, named)
        values["longest_wait"] = fmean(one.max_wait for one in metrics)
    return values


def _run(dispatcher: Dispatcher, config: dict[str, Any], seed: int) -> DispatchResult:
    shape = {name: config[name] for name in ("clusters", "resources", "steps", "load")}
    return run_dispatch(
        generate_workload(seed=seed, **shape),
        clusters=config["clusters"],
        dispatcher=dispatcher,
        seed=seed,
        weights=RewardWeights(*config["reward_weights"]),
        exact_fit=config["exact_fit"],
        histories=config["history"],
    )


def _thinned(histories: Histories) -> Values:
    """A list for each cluster, short enough to record."""
    every = max(1, len(histories.use) // HISTORY_POINTS)
    return {
        "every": every,
        "use": histories.mean_use[::every].T.round(3),
        "imbalance": histories.imbalance[::every].T.round(4),
    }


def _band(clusters: int, values: Values) -> Band:
    band: Band = {"mean_reward": (values["mean_reward"] - RETRAINING_SLACK * clusters, None)}
    if "longest_wait" in values:
        band["longest_wait"] = (None, 1.5 * values["longest_wait"] + RETRAINING_STEPS)
    return band


def _train(study: Study, *shapes: str) -> None:
    """Train the dispatcher `dqn` for some of the shapes in params.yaml, or for all."""
    from schedbench.learning.dqn import train_dqn  # It needs torch.

    if (params := study.params.dispatch) is None:
        raise SchedbenchError("params.yaml has no `dispatch` section. Add one.")
    if unknown := sorted(set(shapes) - set(params.shapes)):
        raise SchedbenchError(f"Add {', '.join(unknown)} to dispatch.shapes in params.yaml first.")
    for shape in shapes or params.shapes:
        model = train_dqn(params.dqn_settings(shape), seed=params.dqn.seed)
        study.save_trained(model, study.root / model_path(*parse_shape(shape)))


EXPERIMENT = Experiment(
    section="dispatch",
    params=DispatchParams,
    suites={"dispatch": cases},
    question="Which dispatcher keeps clusters busy and balanced?",
    chapter=chapter,
    place=5,
    stages={"dispatch": _train},
)
