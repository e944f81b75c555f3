"""Train one batch scheduling model of the study, named by its path."""

from dataclasses import replace

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.experiments.learning.params import Training, trainings
from schedbench.experiments.learning.references import window_table
from schedbench.learning.learners import learner_named
from schedbench.learning.task import held_out_task, paper_task
from schedbench.nets.model_file import Model, load_model
from schedbench.study.records import file_stem
from schedbench.study.study import Study
from schedbench.traces.sources import DamagedTraceError, MissingTraceError


def run(study: Study, path: str) -> None:
    training = next((each for each in trainings(study.params.learning) if each.path == path), None)
    if training is None:
        raise SchedbenchError(f"The `learning` section of params.yaml asks for no model {path}.")
    file = study.root / path
    try:
        model = _train(study, training)
    except MissingTraceError as error:
        # Succeeding tells DVC that the weights are up to date, so they must be.
        kept = load_model(file).training.get("study") if file.exists() else None
        if study.strict or isinstance(error, DamagedTraceError) or kept != training.described:
            raise SchedbenchError(f"Cannot train {path}. {error}") from None
        note(f"Kept {path}: a trace that it is trained on is missing.")
        return
    model = replace(model, training=model.training | {"study": training.described})
    study.save_trained(model, file)
    note(
        f"On validation: {model.training['untrained']:.4g} untrained, "
        f"{model.training['chosen']:.4g} trained."
    )


def _train(study: Study, training: Training) -> Model:
    traces = [study.trace(name, training.protocol) for name in training.traces]
    learner, settings = learner_named(training.learner), training.section.settings
    goal, paper = (
        (training.rules, training.section.objective, training.seed),
        training.trial == "paper",
    )
    task = paper_task(traces[0], *goal) if paper else held_out_task(traces, *goal)
    more = {}
    if paper and learner.window:
        kind = str(training.rules.backfill), learner.window(settings)
        more["references"] = window_table(study, training.traces[0], *kind)
    checkpoint = study.root / "data/checkpoints" / file_stem(training.path)
    return learner.train(task, settings, checkpoint, **more)
