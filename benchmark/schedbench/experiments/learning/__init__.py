"""The committed weights on the jobs that test them, and the heuristics that they must beat."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from schedbench.analysis.outcome import SHARES, outcome_from, recordable
from schedbench.batch.spec import OPTIONS, Scheduler
from schedbench.errors import SchedbenchError
from schedbench.experiments.learning import references, training
from schedbench.experiments.learning.page import chapter
from schedbench.experiments.learning.params import ZONES, Params, Training, trainings
from schedbench.experiments.learning.runs import has_learned
from schedbench.experiments.papers.rlscheduler import over_paper_windows, published
from schedbench.experiments.scheduling import checked, prepared, values_of
from schedbench.learning.learners import learner_named
from schedbench.nets.model_file import Model
from schedbench.study.case import OTHER_TRAINING, WEIGHTS, Band, Case, Values, mismatches
from schedbench.study.experiment import Experiment
from schedbench.study.study import Study
from schedbench.traces.caveats import caveat_figures
from schedbench.traces.trace import Trace


def cases(study: Study, params: Any) -> Iterator[Case]:
    for model in trainings(params):
        for trace in params.transfer.test if model.trial == "transfer" else model.traces:
            rivals, orders = [], [model.rules.backfill_order]
            if model.trial == "held-out":
                rivals = model.section.heuristics.schedulers()
            elif model.trial == "transfer":
                rivals = [Scheduler(policy="sjf"), replace(model.rules, policy="sjf")]
                orders = [*OPTIONS["backfill_order"].names] if model.learner == ZONES else orders
            for order in orders:
                rules = replace(model.rules, policy=model.learner, backfill_order=order)
                yield _learned(study, model, trace, rules, params.quality_band)
            yield from (_heuristic(study, model.trial, trace, rival) for rival in rivals)


def _learned(study: Study, model: Training, trace: str, rules: Scheduler, slack: float) -> Case:
    config: dict[str, Any] = {
        "trace": trace,
        "scheduler": rules.described,
        "training": model.described,
    }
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
        measure=partial(_with_model, paper, {"learner": model.learner} | model.described),
        band=partial(_band, slack),
    )


def _heuristic(study: Study, trial: str, trace: str, scheduler: Scheduler) -> Case:
    return Case(
        suite="learning",
        group=trial,
        id=f"{trial}/{trace}/{scheduler.id}",
        config={"trace": trace, "scheduler": scheduler.described},
        inputs=partial(prepared, study, trace, "standard", scheduler),
        measure=_with_validation if trial == "held-out" else _on_test_part,
    )


def _with_model(paper: bool, asked: dict[str, Any], trace: Trace, config: Scheduler) -> Values:
    model = config.policy
    assert isinstance(model, Model)
    if paper:
        sjf = over_paper_windows(trace, replace(config, policy="sjf"))
        values = over_paper_windows(trace, config) | {"sjf_windows": sjf["windows"]}
    else:
        values = _on_test_part(trace, config)
    said, untrained = model.training, learner_named(asked["learner"]).is_untrained(model)
    return values | {
        **{name: said.get(name) for name in ("untrained", "chosen")},
        WEIGHTS: model.digest,
        "curve": [[at["step"], float(f"{at['value']:.5g}")] for at in said.get("curve", ())],
        "learned": bool(said.get("chosen_step")) and not untrained,
        OTHER_TRAINING: mismatches(asked, {"learner": said.get("learner")} | said.get("study", {})),
    }


def _on_test_part(trace: Trace, config: Scheduler) -> Values:
    schedule = checked(trace.part("test"), config)
    outcome = recordable(outcome_from(schedule.trace, [schedule]))
    return values_of(schedule, ("mean_bsld", "p99_wait", "max_wait")) | {
        "weeks": outcome["weeks"],
        "outcome": {name: outcome[name] for name in SHARES},
        "caveats": {"raised_estimate_share": caveat_figures(trace)["raised_estimate_share"]},
    }


def _with_validation(trace: Trace, config: Scheduler) -> Values:
    validation = checked(trace.part("validation"), config).metrics.mean_bsld
    return _on_test_part(trace, config) | {"validation_bsld": validation}


def _band(allowance: float, values: Values) -> Band:
    held = [name for name in ("mean_bsld", "p99_wait", "max_wait") if name in values]
    band: Band = {name: (None, values[name] * (1 + allowance)) for name in held}
    return band | ({"learned": (True, None)} if has_learned(values) else {})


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
