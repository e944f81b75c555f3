"""The committed weights on the jobs that test them, and the heuristics that they must beat."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from schedbench.batch.config import BACKFILL_ORDERS, Config
from schedbench.errors import SchedbenchError
from schedbench.learning.evolution_genome import is_first_network
from schedbench.learning.task import part
from schedbench.scorers.model_file import Model
from schedbench.study.case import OTHER_TRAINING, WEIGHTS, Band, Case, Values, mismatches
from schedbench.study.outcome import SHARES, outcome_from, recordable
from schedbench.study.params.batch import Rules, Scheduler
from schedbench.study.params.learning import LearningParams, Training
from schedbench.study.study import Study
from schedbench.study.suites.rlscheduler import over_paper_windows, published
from schedbench.study.suites.scheduling import case_id, checked, prepared, values_of
from schedbench.traces.caveats import caveat_figures
from schedbench.traces.trace import Trace


def cases(study: Study) -> Iterator[Case]:
    if (params := study.params.learning) is None:
        return
    for training in params.trainings():
        if training.experiment == "transfer":
            yield from _transfer(study, params, training)
        else:
            yield _learned(study, params, training, training.traces[0], training.rules)
    if held_out := params.held_out:
        for trace in held_out.traces:
            for scheduler in held_out.heuristics.schedulers():
                yield _heuristic(study, "held-out", trace, scheduler)


def _transfer(study: Study, params: LearningParams, training: Training) -> Iterator[Case]:
    orders = BACKFILL_ORDERS if training.learner == "ppo" else [training.rules.backfill_order]
    for trace in params.transfer.test if params.transfer else ():
        for order in orders:
            rules = training.rules.model_copy(update={"backfill_order": order})
            yield _learned(study, params, training, trace, rules)
        yield _heuristic(study, "transfer", trace, Scheduler(policy="sjf"))
        yield _heuristic(
            study, "transfer", trace, Scheduler(policy="sjf", **training.rules.changes)
        )


def _learned(
    study: Study, params: LearningParams, training: Training, trace: str, rules: Rules
) -> Case:
    scheduler = {"policy": training.learner} | rules.changes
    config: dict[str, Any] = {
        "trace": trace,
        "scheduler": scheduler,
        "training": training.described,
    }
    paper = training.experiment == "paper"
    if paper and "rlscheduler" in study.params.reproduction:
        row = published(study).get((trace, rules.backfill))
        config |= {"published": float(row["mean_bsld"]["rl"])} if row else {}

    def inputs() -> tuple[Trace, Config]:
        study.trace(trace, training.protocol)  # A missing trace is the first thing to say.
        if not (path := study.root / training.path).is_file():
            raise SchedbenchError(f"{training.path} is not trained yet. Run `dvc repro`.")
        return prepared(study, trace, training.protocol, rules.config(path))

    return Case(
        suite="learning",
        group=training.experiment,
        id=f"{training.experiment}/{case_id(trace, scheduler)}/seed{training.seed}",
        config=config,
        inputs=inputs,
        measure=partial(_with_model, paper, {"learner": training.learner} | training.described),
        band=partial(_band, params.quality_band),
    )


def _heuristic(study: Study, experiment: str, trace: str, scheduler: Scheduler) -> Case:
    config = scheduler.config(scheduler.policy_in(study.root))
    return Case(
        suite="learning",
        group=experiment,
        id=f"{experiment}/{case_id(trace, scheduler.described)}",
        config={"trace": trace, "scheduler": scheduler.described},
        inputs=partial(prepared, study, trace, "standard", config),
        measure=_with_validation if experiment == "held-out" else _on_test_part,
    )


def _with_model(paper: bool, asked: dict[str, Any], trace: Trace, config: Config) -> Values:
    model = config.policy
    assert isinstance(model, Model)
    if paper:
        sjf = over_paper_windows(trace, replace(config, policy="sjf"))
        values = over_paper_windows(trace, config) | {"sjf_windows": sjf["windows"]}
    else:
        values = _on_test_part(trace, config)
    said = model.training
    curve = [[point["step"], float(f"{point['value']:.5g}")] for point in said.get("curve", ())]
    named = {"learner": said.get("learner")} | said.get("study", {})
    return values | {
        **{name: said.get(name) for name in ("untrained", "chosen")},
        WEIGHTS: model.digest,
        "curve": curve,
        "learned": bool(said.get("chosen_step")) and not is_first_network(model.layers),
        OTHER_TRAINING: mismatches(asked, named),
    }


def _on_test_part(trace: Trace, config: Config) -> Values:
    schedule = checked(part(trace, "test"), config)
    outcome = recordable(outcome_from(schedule.trace, [schedule]))
    return values_of(schedule, ("mean_bsld", "p99_wait", "max_wait")) | {
        "weeks": outcome["weeks"],
        "outcome": {name: outcome[name] for name in SHARES},
        "caveats": {"raised_estimate_share": caveat_figures(trace)["raised_estimate_share"]},
    }


def _with_validation(trace: Trace, config: Config) -> Values:
    validation = checked(part(trace, "validation"), config).metrics.mean_bsld
    return _on_test_part(trace, config) | {"validation_bsld": validation}


def _band(allowance: float, values: Values) -> Band:
    held = [name for name in ("mean_bsld", "p99_wait", "max_wait") if name in values]
    band: Band = {name: (None, values[name] * (1 + allowance)) for name in held}
    return band | ({"learned": (True, None)} if has_learned(values) else {})


def has_learned(values: Values) -> bool:
    """Training can end by choosing the network that it began with."""
    return bool(values.get("learned", values["chosen"] != values["untrained"]))
