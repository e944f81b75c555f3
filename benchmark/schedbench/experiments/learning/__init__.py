"""The committed weights on the jobs that test them, and the heuristics that they must beat."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from schedbench.batch.comparison.outcome import SHARES, outcome_from, outcome_of, recordable
from schedbench.batch.spec import OPTIONS, Scheduler
from schedbench.core.schedule import starts_digest
from schedbench.errors import SchedbenchError
from schedbench.experiments.learning import references, training
from schedbench.experiments.learning.page import chapter
from schedbench.experiments.learning.params import ZONES, Params, Training, trainings
from schedbench.experiments.learning.runs import has_learned
from schedbench.experiments.papers.rlscheduler import over_paper_windows, published
from schedbench.experiments.scheduling import checked, prepared
from schedbench.learning.learners import learner_named, untrained
from schedbench.nets.model_file import Model
from schedbench.study.case import OTHER_TRAINING, WEIGHTS, Band, Case, Values, mismatches
from schedbench.study.experiment import Experiment
from schedbench.study.study import Study
from schedbench.traces.caveats import caveat_figures
from schedbench.traces.trace import Trace


def cases(study: Study, params: Any) -> Iterator[Case]:
    for model in trainings(params):
        blind, learner = model.protocol == "blind", learner_named(model.learner)
        rivals, orders = [], [model.rules.backfill_order]
        if model.trial == "transfer":
            rivals = [Scheduler(policy="sjf"), replace(model.rules, policy="sjf")]
            orders = [*OPTIONS["backfill_order"].names] if model.learner == ZONES else orders
        if model.trial == "held-out" or blind:
            rivals += model.testing.heuristics.schedulers()
        for trace in params.transfer.test if model.trial == "transfer" else model.traces:
            for order in orders:
                rules = replace(model.rules, policy=model.learner, backfill_order=order)
                yield (case := _learned(study, model, trace, rules, params.quality_band))
            if blind and learner.first_layers and model.seed == model.section.seeds[0]:
                yield _untrained(case, model)
            yield from (_heuristic(study, model, trace, rival) for rival in rivals)


def _about(model: Training, trace: str, scheduler: Scheduler) -> dict[str, Any]:
    about: dict[str, Any] = {"trace": trace, "scheduler": scheduler.described}
    about["protocol"] = model.protocol
    return about | ({"replicates": model.testing.replicates} if model.testing.replicates else {})


def _learned(study: Study, model: Training, trace: str, rules: Scheduler, slack: float) -> Case:
    config = _about(model, trace, rules) | {"training": model.described}
    paper = model.trial == "paper"
    if paper and "rlscheduler" in (study.params.reproduction or ()):
        row = published(study).get((trace, str(rules.backfill)))
        config |= {"published": float(row["mean_bsld"]["rl"])} if row else {}

    def inputs() -> tuple[Trace, Scheduler]:
        study.trace(trace, model.protocol)  # A missing trace is the first thing to say.
        if not (study.root / model.path).is_file():
            raise SchedbenchError(f"{model.path} is not trained yet. Run `dvc repro`.")
        return prepared(study, trace, model.protocol, replace(rules, policy=model.path))

    return Case(
        suite="learning",
        group=model.trial,
        id=f"{model.trial}/{trace}/{rules.id}/seed{model.seed}",
        config=config,
        inputs=inputs,
        measure=partial(
            _with_model, {"learner": model.learner} | model.described, model.testing.replicates
        ),
        model=study.root / model.path,
        band=partial(_band, slack),
    )


def _untrained(trained: Case, model: Training) -> Case:
    def inputs() -> tuple[Trace, Scheduler]:
        trace, scheduler = trained.inputs()
        return trace, untrained(scheduler)

    return replace(
        trained,
        id=f"{trained.id.rpartition('/')[0]}/untrained",
        config={k: v for k, v in trained.config.items() if k != "training"} | {"untrained": True},
        inputs=inputs,
        measure=partial(_without_evolution, model.testing.replicates),
    )


def _heuristic(study: Study, model: Training, trace: str, scheduler: Scheduler) -> Case:
    measure = _with_validation if model.trial == "held-out" else _on_test_part
    return Case(
        suite="learning",
        group=model.trial,
        id=f"{model.trial}/{trace}/{scheduler.id}",
        config=_about(model, trace, scheduler),
        inputs=partial(prepared, study, trace, model.protocol, scheduler),
        measure=partial(measure, model.testing.replicates),
    )


def _without_evolution(replicates: int, trace: Trace, config: Scheduler) -> Values:
    assert isinstance(config.policy, Model)
    return _on_test_part(replicates, trace, config) | {WEIGHTS: config.policy.digest}


def _with_model(asked: dict[str, Any], replicates: int, trace: Trace, config: Scheduler) -> Values:
    model = config.policy
    assert isinstance(model, Model)
    if trace.protocol == "rlscheduler":
        sjf = over_paper_windows(trace, replace(config, policy="sjf"))
        values = over_paper_windows(trace, config) | {"sjf_windows": sjf["windows"]}
    else:
        values = _on_test_part(replicates, trace, config)
    said, unchanged = model.training, learner_named(asked["learner"]).is_untrained(model)
    return values | {
        **{name: said.get(name) for name in ("untrained", "chosen")},
        WEIGHTS: model.digest,
        "curve": [[at["step"], float(f"{at['value']:.5g}")] for at in said.get("curve", ())],
        "learned": bool(said.get("chosen_step")) and not unchanged,
        OTHER_TRAINING: mismatches(asked, {"learner": said.get("learner")} | said.get("study", {})),
    }


def _on_test_part(replicates: int, trace: Trace, config: Scheduler) -> Values:
    """A scheduler's values on the test part. All but the hash are means over any replicates."""
    schedule = checked(test := _part(trace, "test"), config)
    outcome = recordable(
        outcome_of(test, config, replicates, checked)
        if replicates
        else outcome_from(test, [schedule])
    )
    return {name: outcome[name] for name in ("mean_bsld", "p99_wait", "max_wait")} | {
        "starts": starts_digest(schedule.start),
        "weeks": outcome["weeks"],
        "outcome": {name: outcome[name] for name in SHARES},
        "caveats": {"raised_estimate_share": caveat_figures(trace)["raised_estimate_share"]},
    }


def _with_validation(replicates: int, trace: Trace, config: Scheduler) -> Values:
    validation = checked(_part(trace, "validation"), config).metrics.mean_bsld
    return _on_test_part(replicates, trace, config) | {"validation_bsld": validation}


_part = lru_cache(maxsize=8)(Trace.part)  # so that cases share its replicates


def _band(allowance: float, values: Values) -> Band:
    held = [name for name in ("mean_bsld", "p99_wait", "max_wait") if name in values]
    band: Band = {name: (None, values[name] * (1 + allowance)) for name in held}
    return band | ({"learned": (True, None)} if "chosen" in values and has_learned(values) else {})


def _traces(params: Any) -> list[str]:
    trained_on = [trace for model in trainings(params) for trace in model.traces]
    return trained_on + list(params.transfer.test if params.transfer else ())


EXPERIMENT = Experiment(
    section="learning",
    params=Params,
    suites={"learning": cases},
    question="Do the learned policies hold up?",
    chapter=chapter,
    place=3,
    stages={"reference": references.run, "train": training.run},
    traces=_traces,
)
