"""Every dispatcher at every load and cluster shape, on the same seeded workloads."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from itertools import product
from statistics import fmean, median_low
from typing import Any

from schedbench.dispatch.result import DispatchResult, Histories
from schedbench.dispatch.run import Dispatcher, model_path, run_dispatch
from schedbench.dispatch.state import RewardWeights
from schedbench.dispatch.workload import generate_workload
from schedbench.errors import SchedbenchError
from schedbench.plugins.files import load_function, names_function
from schedbench.scorers.model_file import Model, load_model
from schedbench.study.case import OTHER_TRAINING, WEIGHTS, Band, Case, Values, mismatches
from schedbench.study.params.dispatch import parse_shape
from schedbench.study.study import Study

YARDSTICK = "least-load"  # always run
MEASURES = ("reward", "imbalance", "wait", "slowdown")
HISTORY_POINTS = 200
RETRAINING_SLACK = 0.02  # of reward, for each cluster
RETRAINING_STEPS = 2  # of a workload's longest wait, beyond half again


def cases(study: Study) -> Iterator[Case]:
    if (params := study.params.dispatch) is None:
        return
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
            band=partial(_band, clusters) if name == "dqn" else None,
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
