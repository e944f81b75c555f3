"""Train one batch scheduling model of the study, named by its path."""

from dataclasses import replace

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.learning.learners import train
from schedbench.learning.task import held_out_task, paper_task
from schedbench.scorers.model_file import Model, load_model, save_model
from schedbench.study.params.learning import Training
from schedbench.study.records import file_stem
from schedbench.study.stages.reference import window_table
from schedbench.study.study import Study
from schedbench.traces.sources import MissingTraceError


def run(study: Study, path: str) -> None:
    trainings = study.params.learning.trainings() if study.params.learning else ()
    training = next((each for each in trainings if each.path == path), None)
    if training is None:
        raise SchedbenchError(f"The `learning` section of params.yaml asks for no model {path}.")
    file = study.root / path
    try:
        model = _train(study, training)
    except MissingTraceError as error:
        # Succeeding tells DVC that the weights are up to date, so they must be.
        kept = load_model(file).training.get("study") if file.exists() else None
        if study.strict or kept != training.described:
            raise SchedbenchError(f"Cannot train {path}. {error}") from None
        note(f"Kept {path}: a trace that it is trained on is missing.")
        return
    save_model(replace(model, training=model.training | {"study": training.described}), file)
    note(
        f"On validation: {model.training['untrained']:.4g} untrained, "
        f"{model.training['chosen']:.4g} trained."
    )


def _train(study: Study, training: Training) -> Model:
    traces = [study.trace(name, training.protocol) for name in training.traces]
    goal = (training.rules.config(), training.objective, training.seed)
    paper = training.experiment == "paper"
    task = paper_task(traces[0], *goal) if paper else held_out_task(traces, *goal)
    checkpoint = study.root / "data/checkpoints" / file_stem(training.path)
    references = None
    if paper and training.learner == "ppo":
        kind = training.rules.backfill, training.settings.window_jobs
        references = window_table(study, training.traces[0], *kind)
    return train(task, training.settings, checkpoint, references)
