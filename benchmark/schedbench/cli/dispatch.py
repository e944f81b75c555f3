"""`schedbench dispatch`: run jobs over multi-resource clusters."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from schedbench.cli.options import JsonOption, Values, flag, print_metrics, with_flags
from schedbench.console import note
from schedbench.dispatch import RewardWeights, generate_workload, read_workload, run_dispatch
from schedbench.errors import SchedbenchError
from schedbench.plugins.files import split_at_commas
from schedbench.reporting.document import Table
from schedbench.reporting.wording import number
from schedbench.reporting.writers import text_table
from schedbench.storage import check_outputs, write_file

GENERATED, LEARNING = "Generated workload", "Training a DQN"


@with_flags(
    shape=[
        flag("resources", int, 2, "Resources per cluster.", GENERATED),
        flag("load", float, 0.7, "The share of each resource to keep busy.", GENERATED),
    ],
    learner=[
        flag("train_steps", int, 200_000, "Decisions to learn from.", LEARNING),
        flag("double", bool, True, "Use double Q-learning.", LEARNING),
        flag("dueling", bool, True, "Use a dueling network.", LEARNING),
    ],
)
def command(
    *,
    jobs: Annotated[
        Path | None,
        Argument(help="A CSV with Arrival, Duration and a column per resource. Default: generate."),
    ] = None,
    dispatcher: Annotated[
        list[str] | None,
        Option(
            help="random, random-queued, round-robin, round-robin-queued, first-fit, least-load, "
            "greedy, dqn, a model file, or FILE.py:FUNCTION. To compare several, repeat it or "
            "put commas between them.",
            show_default="least-load",
        ),
    ] = None,
    clusters: Annotated[int, Option(help="How many clusters there are.")] = 3,
    steps: Annotated[
        int | None,
        Option(help="Steps to measure.", show_default="800, or as many as the CSV's jobs span"),
    ] = None,
    seed: Annotated[int, Option(help="Seeds the workload, random dispatchers and training.")] = 0,
    weights: Annotated[
        tuple[float, float, float],
        Option(metavar="USE WITHIN BETWEEN", help="The weights of the reward's three terms."),
    ] = (1.3, 1.0, 1.0),
    exact_fit: Annotated[bool, Option(help="Let a job fill a cluster exactly.")] = True,
    as_json: JsonOption = False,
    out: Annotated[Path | None, Option(help="Write each job's cluster and start as CSV.")] = None,
    histories: Annotated[
        Path | None, Option(help="Write use and imbalance by step and cluster as CSV.")
    ] = None,
    shape: Values,
    train: Annotated[
        Path | None,
        Option(help="Train a DQN, save it here and dispatch with it.", rich_help_panel=LEARNING),
    ] = None,
    learner: Values,
) -> None:
    """Dispatch jobs over clusters that each have several resources."""
    if learner and not train:
        raise SchedbenchError("--train-steps, --double and --dueling need --train FILE. Add it.")
    if train and dispatcher:
        raise SchedbenchError("--train dispatches with the new model. Leave out --dispatcher.")
    names = [name for text in dispatcher or () for name in _listed(text)]
    if len(names) > 1 and (out or histories):
        raise SchedbenchError("--out and --histories describe one run. Give one --dispatcher.")
    check_outputs([out, histories, train], [jobs] if jobs else [])
    if jobs and shape:
        raise SchedbenchError(
            "--resources and --load shape a generated workload. Drop them, or the CSV."
        )
    shape |= {} if steps is None else {"steps": steps}
    if jobs:
        workload = read_workload(jobs, **shape)
    else:
        workload = generate_workload(clusters=clusters, seed=seed, **shape)
    rules: Values = {"clusters": clusters, "weights": RewardWeights(*weights)}
    rules["exact_fit"] = exact_fit
    if train:
        learner = {name.removeprefix("train_"): value for name, value in learner.items()}
        _train(train, seed, resources=workload.resources, **rules, **learner)
    metrics = {}
    for name in [train] if train else names or ["least-load"]:
        result = run_dispatch(
            workload, dispatcher=name, seed=seed, histories=histories is not None, **rules
        )
        metrics[str(name)] = asdict(result.metrics)
    for path, table in ((out, result), (histories, result.histories)):
        if path and table:
            write_file(path, table.to_frame().to_csv(index=False, lineterminator="\n"))
    last = asdict(result.metrics)
    if as_json:
        print(json.dumps(metrics if len(metrics) > 1 else last))
    elif len(metrics) > 1:
        rows = [[key, *(number(each[key], 4) for each in metrics.values())] for key in last]
        print(text_table(Table(["", *metrics], rows)))
        note("These figures are of one workload. A study gives intervals over many.")
    else:
        print_metrics(last, decimals=4)


def _listed(text: str) -> list[str]:
    """A comma may also be in a file's name, or among a function's parameters."""
    file, _, rest = text.partition(":")
    is_one = os.path.isfile(file) and "," not in rest  # noqa: PTH113 (never raises)
    return [text] if is_one else [each.strip() for each in split_at_commas(text)]


def _train(path: Path, seed: int, **settings: Any) -> None:
    from schedbench.learning.dqn import train_dqn
    from schedbench.learning.dqn_settings import DqnSettings
    from schedbench.nets.model_file import save_model

    save_model(train_dqn(DqnSettings(**settings), seed=seed), path)
    note(f"Saved the model to {path}.")
