"""`place`: the one way in to every method."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.random import Generator

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.placement.evolution import evolve
from schedbench.placement.exact import optimal_nodes
from schedbench.placement.fits import best_fit, first_fit, random_fit
from schedbench.placement.generator import generate_instance
from schedbench.placement.instance import Instance
from schedbench.placement.layout import NOWHERE, Layout, empty_layout
from schedbench.placement.own_method import OwnMethod, own_placement
from schedbench.placement.problem import PS, Problem, as_problem
from schedbench.placement.reading import Source, load_instance
from schedbench.placement.result import Placement, score
from schedbench.placement.settings import GaSettings, classic_plan, ga_plan
from schedbench.placement.squeeze import squeeze_in
from schedbench.plugins.files import names_function

GENETIC_METHODS = ("ga-classic", "ga")
METHODS = ("first-fit", "random-fit", "best-fit", *GENETIC_METHODS, "exact")
NO_SERVER = (
    "This job has no parameter server. The model prices only pairs of a server and a worker, so "
    "its network cost is 0 wherever it goes, and says nothing about all-reduce traffic."
)


def place(
    instance: Source,
    *,
    method: str | OwnMethod = "ga",
    seed: int = 0,
    settings: GaSettings | None = None,
    time_limit: float | None = None,
) -> Placement:
    """Give every task of a job a node.

    `instance` is a JSON file, a mapping of the same shape, or an `Instance`. `method` is one of
    first-fit, random-fit, best-fit, ga-classic, ga and exact, or a function of your own. The result
    depends on the arguments alone, unless `time_limit` (in seconds) cuts a genetic algorithm short.
    """
    _check_options(method, seed, settings, time_limit)
    instance = load_instance(instance)
    problem, rng = as_problem(instance), np.random.default_rng(seed)
    history: list[float] = []
    if not problem.role_total[PS]:
        note(NO_SERVER)
    if not isinstance(method, str) or names_function(method):
        method, node_of = own_placement(method, instance, problem, seed)
    elif method == "exact":
        _check_solvable(instance)
        node_of = optimal_nodes(problem)
    elif method in GENETIC_METHODS:
        plan = ga_plan(problem) if method == "ga" else classic_plan(problem)
        plan = plan.changed_by(settings or GaSettings())
        fallback = _fit(instance, problem, "first-fit", rng)
        node_of, history = evolve(problem, plan, fallback, rng, time_limit or math.inf)
    else:
        node_of = _fit(instance, problem, method, rng).node_of
    return score(instance, problem, method, node_of, history)


def _fit(instance: Instance, problem: Problem, method: str, rng: Generator) -> Layout:
    layout = empty_layout(problem)
    if method == "random-fit":
        random_fit(problem, layout, rng)
    else:
        (first_fit if method == "first-fit" else best_fit)(problem, layout)
    if not squeeze_in(problem, layout, rng):
        left_over = instance.job()[np.flatnonzero(layout.node_of == NOWHERE)[0]]
        raise SchedbenchError(
            "The job does not fit in any way that was tried: the nodes have enough free in total, "
            f"but split so that task {left_over.id!r} found no room. Add nodes or shrink the job."
        )
    return layout


def check_method(method: str) -> None:
    if method not in METHODS:
        raise SchedbenchError(f"Unknown method {method!r}. Choose from {', '.join(METHODS)}.")


def _check_options(method: Any, seed: object, settings: object, time_limit: object) -> None:
    if not (callable(method) or names_function(str(method))):
        check_method(method)
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise SchedbenchError(f"The seed should be a whole number of 0 or more, not {seed!r}.")
    if not isinstance(settings, GaSettings | None):
        raise SchedbenchError(f"The settings should be a GaSettings, not {settings!r}.")
    if time_limit is not None and not (isinstance(time_limit, Real) and float(time_limit) > 0):
        raise SchedbenchError(f"The time limit should be above 0 seconds, not {time_limit!r}.")
    if method not in GENETIC_METHODS and (settings not in (None, GaSettings()) or time_limit):
        raise SchedbenchError(
            f"GA settings and the time limit are for 'ga' and 'ga-classic', not {method!r}."
        )


def _check_solvable(instance: Instance) -> None:
    if instance.load_weight:
        raise SchedbenchError(
            f"'exact' handles the network cost only, and the load weight is "
            f"{instance.load_weight:g}. Set it to 0, or use the method 'ga'."
        )
    for task in instance.job():
        if (task.gpus, task.cpus, task.memory) != (1, 0, 0):
            raise SchedbenchError(
                f"'exact' handles one-GPU tasks with no other demand, and task {task.id!r} has "
                "demands of its own. Use the method 'ga'."
            )


def compile_methods() -> None:
    """Run every method on a tiny instance, so that its compiled code is in the cache."""
    instance = generate_instance(ps=1, workers=2, nodes=8, racks=2, domains=1)
    for method in METHODS:
        place(instance, method=method)
    problem = as_problem(instance)
    squeeze_in(problem, empty_layout(problem), np.random.default_rng(0))
