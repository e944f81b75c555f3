"""Every placement instance under every method and GA variant of params.yaml."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

from schedbench.errors import SchedbenchError
from schedbench.experiments.placement.page import chapter
from schedbench.experiments.placement.params import InstanceEntry, PlacementParams
from schedbench.placement import GaSettings, Instance, place
from schedbench.placement.methods import GENETIC_METHODS
from schedbench.placement.problem import PS, WORKER, as_problem
from schedbench.study.case import Case, Expected, Values
from schedbench.study.experiment import Experiment
from schedbench.study.study import EXPECTED, Study

SEEDED_METHODS = ("random-fit", *GENETIC_METHODS)

_WARM_UP = {"ps": 1, "workers": 1, "nodes": [{"id": 0, "rack": 0, "domain": 0, "gpus": 2}]}


def cases(study: Study, params: PlacementParams) -> Iterator[Case]:
    references = _references(study)
    for entry in params.instances:
        about = {"instance": entry.model_dump(mode="json", exclude_none=True)}
        as_published = about["instance"].keys() == {"name", "path"}
        reference = references.get(entry.name, {}) if as_published else {}
        case = partial(Case, suite="placement", group=entry.name)
        yield case(
            id=f"{entry.name}/instance",
            config=about,
            inputs=partial(_prepared, entry, study.root, "first-fit"),
            measure=partial(_describe, original_cost=reference.get("yao_ga_median_cost")),
        )
        for method, changes in _runs(params, entry.name):
            seeds = params.seeds if method in SEEDED_METHODS else 1
            run: dict[str, Any] = {"method": method, "changes": changes, "seeds": seeds}
            proven = reference and method == "exact"
            yield case(
                id=",".join([f"{entry.name}/{method}", *(f"{k}={v}" for k, v in changes.items())]),
                config=about | run,
                inputs=partial(_prepared, entry, study.root, method),
                measure=partial(_measure, **run),
                expected={"mean_cost": Expected(reference["optimum"])} if proven else {},
            )


def _references(study: Study) -> dict[str, dict[str, float]]:
    """The known optimum of each instance, and the cost that the original program reached."""
    known = (study.root / EXPECTED / "placement.csv").exists()
    rows = study.expected("placement.csv") if known else []
    return {row.pop("instance"): {name: float(row[name]) for name in row} for row in rows}


def _runs(params: PlacementParams, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for method in params.methods:
        yield method, {}
    if params.variants_on is None or name in params.variants_on:
        for variant in params.variants:
            yield variant.method, {}  # A variant is judged against its method's defaults.
            yield variant.method, variant.changes


def _prepared(entry: InstanceEntry, root: Path, method: str) -> tuple[Instance]:
    _warm_up(method)
    return (entry.load(root),)


@cache
def _warm_up(method: str) -> None:
    place(_WARM_UP, method=method)


def _describe(instance: Instance, original_cost: float | None) -> Values:
    problem = as_problem(instance)
    return {
        "ps": problem.role_total[PS],
        "workers": problem.role_total[WORKER],
        "nodes": len(instance.nodes),
        "gpus_needed": sum(task.gpus for task in instance.job()),
        "gpus_free": sum(node.gpus - node.gpus_used for node in instance.nodes),
        "original_cost": original_cost,
    }


def _measure(instance: Instance, method: str, changes: dict[str, Any], seeds: int) -> Values:
    settings = GaSettings(**changes)
    try:
        runs = [place(instance, method=method, seed=n, settings=settings) for n in range(seeds)]
    except SchedbenchError:
        if method != "exact":
            raise
        return {"mean_cost": None, "costs": []}  # Out of its reach, which the report shows.
    costs = [run.cost for run in runs]
    values: Values = {"mean_cost": fmean(costs), "costs": costs}
    if method in GENETIC_METHODS:
        histories = [run.history for run in runs]
        values["generations"] = fmean(len(history) - 1 for history in histories)
        values["curve"] = _curve(histories)
    return values


def _curve(histories: list[tuple[float, ...]]) -> list[tuple[int, float]]:
    """The mean best cost after 0, 1, 2, 4, ... generations. A run that has ended keeps its last."""
    last = max(map(len, histories)) - 1
    generations = sorted({0, last, *(2**power for power in range(last.bit_length()))})
    return [(n, fmean(run[min(n, len(run) - 1)] for run in histories)) for n in generations]


EXPERIMENT = Experiment(
    section="placement",
    params=PlacementParams,
    suites={"placement": cases},
    question="Which method should place a training job?",
    chapter=chapter,
    place=4,
)
